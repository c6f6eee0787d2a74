#include "settings/history_settings.h"
#include "host/cgroup_pattern.h"
#include "process/cost.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
	MOST_PERCENT = 100000
};

const struct history_settings history_defaults = {
	.cgroup = "/",
	.event = "cpu-clock",
	.frequency = HISTORY_FREQUENCY,
	.waits = true,
	.wait_threshold_ns = MILLISECOND,
	.max_size = GIB,
	.max_age_ns = 7 * DAY,
};

static int parse_text(const char *value, void *field, struct hc_error *error UNUSED)
{
	snprintf(field, INI_VALUE_SIZE, "%s", value);
	return 0;
}

static int parse_cgroup(const char *value, void *field, struct hc_error *error)
{
	return parse_text(cgroup_pattern_from_pasted(value), field, error);
}

static int parse_frequency(const char *value, void *field, struct hc_error *error)
{
	char *unit;

	errno = 0;
	*(uint64_t *)field = strtoull(value, &unit, 10);
	unit += strspn(unit, " ");
	if (!isdigit((unsigned char)*value) || errno || (*unit && strcasecmp(unit, "Hz") != 0))
		return error_set(error, EINVAL,
				 "'%s' is not a whole number of samples a second, like 99", value);
	return 0;
}

static int parse_size(const char *value, void *field, struct hc_error *error)
{
	return size_parse(value, field, error);
}

static int parse_duration(const char *value, void *field, struct hc_error *error)
{
	return duration_parse(value, field, error);
}

/* systemd writes months as M, and reading those as minutes would remove the history. */
static int parse_age(const char *value, void *field, struct hc_error *error)
{
	if (duration_parse(value, field, error) < 0)
		return -1;
	if (strcmp(value + strspn(value, "0123456789. "), "M") == 0)
		return error_set(error, EINVAL,
				 "'%s' could be minutes or months; write it like 30min or 180d",
				 value);
	return 0;
}

static int parse_unwind(const char *value, void *field, struct hc_error *error)
{
	*(bool *)field = strcasecmp(value, "fp") == 0;
	if (!*(bool *)field && strcasecmp(value, "auto") != 0)
		return error_set(error, EINVAL, "'%s' is not a way to unwind; give auto or fp",
				 value);
	return 0;
}

static void put_unwind(const void *field, struct buffer *text)
{
	buffer_printf(text, "%s", *(const bool *)field ? "fp" : "auto");
}

/* A bare number could be a percentage or a number of CPUs. */
static int parse_budget(const char *value, void *field, struct hc_error *error)
{
	size_t length = strspn(value, "0123456789.");
	const char *unit = value + length + strspn(value + length, " ");
	char *end;
	double percent = strtod(value, &end);

	*(double *)field = 0;
	if (strcasecmp(value, "auto") == 0)
		return 0;
	if (end != value + length || strcmp(unit, "%") != 0 || percent <= 0 ||
	    percent > MOST_PERCENT)
		return error_set(error, EINVAL,
				 "'%s' is not a percentage of one CPU; give one like 5%%, or auto",
				 value);
	*(double *)field = percent / 100;
	return 0;
}

static void put_budget(const void *field, struct buffer *text)
{
	double cpus = *(const double *)field;

	if (cpus > 0)
		buffer_printf(text, "%g%%", 100 * cpus);
	else
		buffer_printf(text, "auto");
}

static int parse_switch(const char *value, void *field, struct hc_error *error)
{
	return ini_parse_switch(value, field, error);
}

static void put_switch(const void *field, struct buffer *text)
{
	buffer_printf(text, "%s", *(const bool *)field ? "on" : "off");
}

static void put_text(const void *field, struct buffer *text)
{
	buffer_printf(text, "%s", (const char *)field);
}

static void put_number(const void *field, struct buffer *text)
{
	buffer_printf(text, "%" PRIu64, *(const uint64_t *)field);
}

struct unit {
	uint64_t scale;
	const char *name;
};

/* In the first unit that loses nothing. The last has a scale of 1. */
static void put_exactly(uint64_t value, const struct unit *unit, struct buffer *text)
{
	while (value % unit->scale)
		unit++;
	buffer_printf(text, "%" PRIu64 "%s", value / unit->scale, unit->name);
}

static void put_size(const void *field, struct buffer *text)
{
	static const struct unit units[] = { { GIB, "G" }, { MIB, "M" }, { KIB, "K" }, { 1, "" } };

	put_exactly(*(const uint64_t *)field, units, text);
}

static void put_duration(const void *field, struct buffer *text)
{
	static const struct unit units[] = { { DAY, "d" },          { HOUR, "h" },
					     { MINUTE, "m" },       { SECOND, "s" },
					     { MILLISECOND, "ms" }, { 1, "ns" } };

	put_exactly((uint64_t)(*(const int64_t *)field), units, text);
}

#define FIELD(name) offsetof(struct history_settings, name)

static const struct key {
	const char *name;
	size_t offset;
	int (*parse)(const char *value, void *field, struct hc_error *error);
	void (*put)(const void *field, struct buffer *text);
} keys[] = {
	{ "cgroup", FIELD(cgroup), parse_cgroup, put_text },
	{ "event", FIELD(event), parse_text, put_text },
	{ "frequency", FIELD(frequency), parse_frequency, put_number },
	{ "unwind", FIELD(frame_pointers_only), parse_unwind, put_unwind },
	{ "waits", FIELD(waits), parse_switch, put_switch },
	{ "wait-threshold", FIELD(wait_threshold_ns), parse_duration, put_duration },
	{ "max-size", FIELD(max_size), parse_size, put_size },
	{ "max-age", FIELD(max_age_ns), parse_age, put_duration },
	{ "cpu-budget", FIELD(cpu_budget), parse_budget, put_budget },
};

bool history_settings_know(struct suggestion *key)
{
	return suggestion_find(key, keys) != NULL;
}

int history_settings_set(struct history_settings *settings, const char *key, const char *value,
			 struct hc_error *error)
{
	const struct key *known = suggestion_find(&(struct suggestion){ .typed = key }, keys);

	if (!known)
		return error_set(error, EINVAL, "history has no setting '%s'", key);
	if (!value[0])
		return error_set(error, EINVAL,
				 "the value is missing; give one or remove the line");
	if (known->parse(value, (char *)settings + known->offset, error) < 0)
		return -1;

	struct history_options options = history_settings_options(settings);

	return history_check(&options, error);
}

void history_settings_put_words(const struct history_settings *settings, struct buffer *words)
{
	for (size_t i = 0; i < LENGTH(keys); i++) {
		buffer_printf(words, "%s=", keys[i].name);
		keys[i].put((const char *)settings + keys[i].offset, words);
		buffer_put_zeros(words, 1);
	}
}

static uint64_t measure_own_cpu_ns(void)
{
	int64_t cpu_ns = cost_measure(getpid(), true).cpu_ns;

	return (uint64_t)MAX(cpu_ns, 0);
}

struct history_options history_settings_options(const struct history_settings *settings)
{
	return (struct history_options){
		.cgroup = settings->cgroup,
		.event = settings->event,
		.frequency = settings->frequency,
		.frame_pointers_only = settings->frame_pointers_only,
		.waits = settings->waits,
		.wait_threshold_ns = settings->wait_threshold_ns,
		.max_size = settings->max_size,
		.max_age_ns = settings->max_age_ns,
		.cpu_budget = settings->cpu_budget,
		.measure_cpu_ns = measure_own_cpu_ns,
	};
}
