#include "settings/fleet_settings.h"

#include "base/units.h"
#include "fleet/cursor.h"

#define DEFAULT_INTERVAL_NS MINUTE
#define LONGEST_INTERVAL_NS (10 * MINUTE)

static int read_url(const char *value, void *field, struct hc_error *error)
{
	value_text(value, field, error);
	return fleet_address_parse(value, &(struct fleet_address){ 0 }, error);
}

static int read_interval(const char *value, void *field, struct hc_error *error)
{
	int64_t interval_ns;

	if (duration_parse(value, &interval_ns, error) < 0)
		return -1;
	if (interval_ns < FLEET_STEP_NS || interval_ns > LONGEST_INTERVAL_NS)
		return error_set(error, ERANGE, "'%s' is out of range; give %s to %s", value,
				 duration_format(FLEET_STEP_NS).text,
				 duration_format(LONGEST_INTERVAL_NS).text);
	return value_text(value, field, error);
}

const struct service fleet_service = {
	.name = FLEET_SESSION,
	.command = "ship",
	.section = "fleet",
	.keys = {
		SERVICE_KEY(FLEET_KEY_URL, "url", read_url),
		SERVICE_KEY(FLEET_KEY_PASSWORD_FILE, "password-file", value_path),
		SERVICE_KEY(FLEET_KEY_INTERVAL, "interval", read_interval),
	},
};

int64_t fleet_interval_ns(const struct service_settings *settings)
{
	const char *value = settings->values[FLEET_KEY_INTERVAL];
	int64_t interval_ns = DEFAULT_INTERVAL_NS;

	if (value[0])
		duration_parse(value, &interval_ns, NULL);
	return interval_ns;
}
