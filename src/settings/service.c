#include "settings/service.h"

#include <stdio.h>

#include "settings/fleet_settings.h"
#include "settings/http_settings.h"

const struct service *const services[SERVICE_LIMIT + 1] = {
	&http_service,
	&fleet_service,
	NULL,
};

static int index_of(const struct service *service, const char *key)
{
	for (int i = 0; i < SERVICE_KEY_LIMIT && service->keys[i].name; i++)
		if (strcmp(service->keys[i].name, key) == 0)
			return i;
	return -1;
}

bool service_knows(const struct service *service, const char *key, struct suggestion *suggestion)
{
	if (index_of(service, key) >= 0)
		return true;
	for (int i = 0; i < SERVICE_KEY_LIMIT && service->keys[i].name; i++)
		suggestion_offer(suggestion, service->keys[i].name);
	return false;
}

int service_set(const struct service *service, struct service_settings *settings, const char *key,
		const char *value, struct hc_error *error)
{
	int index = index_of(service, key);

	if (index < 0)
		return error_set(error, EINVAL, "%s has no setting '%s'", service->name, key);
	if (!value[0])
		return error_set(error, EINVAL,
				 "the value is missing; give one or remove the line");
	if (service->keys[index].check && service->keys[index].check(value, error) < 0)
		return -1;
	snprintf(settings->values[index], INI_VALUE_SIZE, "%s", value);
	return 0;
}

void service_put_words(const struct service *service, const struct service_settings *settings,
		       struct buffer *words)
{
	for (int i = 0; i < SERVICE_KEY_LIMIT; i++)
		if (settings->values[i][0])
			buffer_printf(words, "%s=%s%c", service->keys[i].name, settings->values[i],
				      '\0');
}

int service_check_path(const char *value, struct hc_error *error)
{
	return value[0] == '/' ? 0
			       : error_set(error, EINVAL, "'%s' is not an absolute path", value);
}
