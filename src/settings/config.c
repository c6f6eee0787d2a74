#include "settings/config.h"

#include <argz.h>

void config_free(struct config *config)
{
	array_free(&config->sessions);
	array_free(&config->monitors);
	array_free(&config->triggers);
	buffer_free(&config->warnings);
}

struct plan *config_find(const struct config *config, const char *name)
{
	array_for_each(plan, &config->sessions)
		if (strcmp(plan->name, name) == 0)
			return plan;
	return NULL;
}

struct trigger_rule *config_find_trigger(const struct config *config, const char *name)
{
	array_for_each(rule, &config->triggers)
		if (strcmp(rule->name, name) == 0)
			return rule;
	return NULL;
}

const char *config_next_warning(const struct config *config, const char *previous)
{
	if (config->warnings.failed)
		return NULL;
	return argz_next(config->warnings.data, config->warnings.size, previous);
}

char **plan_arguments(const struct plan *plan, const char *const *command, int *count)
{
	size_t leading = 0;

	while (command[leading])
		leading++;
	*count = (int)(leading + argz_count(plan->words, plan->words_size));

	char **arguments = calloc((size_t)*count + 1, sizeof(*arguments));

	if (arguments) {
		memcpy(arguments, command, leading * sizeof(*arguments));
		argz_extract(plan->words, plan->words_size, arguments + leading);
	}
	return arguments;
}
