#include "settings/fleet_settings.h"

#include "base/units.h"
#include "fleet/cursor.h"

#define DEFAULT_INTERVAL_NS MINUTE
#define LONGEST_INTERVAL_NS (10 * MINUTE)

static int check_url(const char *value, struct hc_error *error)
{
	return fleet_address_parse(value, &(struct fleet_address){ 0 }, error);
}

static int check_interval(const char *value, struct hc_error *error)
{
	int64_t interval_ns;

	if (duration_parse(value, &interval_ns, error) < 0)
		return -1;
	if (interval_ns < FLEET_STEP_NS || interval_ns > LONGEST_INTERVAL_NS)
		return error_set(error, ERANGE, "'%s' is out of range; give %s to %s", value,
				 duration_format(FLEET_STEP_NS).text,
				 duration_format(LONGEST_INTERVAL_NS).text);
	return 0;
}

const struct service fleet_service = {
	.name = FLEET_SESSION,
	.command = "ship",
	.section = "fleet",
	.keys = {
		[FLEET_KEY_URL] = { "url", check_url },
		[FLEET_KEY_PASSWORD_FILE] = { "password-file", service_check_path },
		[FLEET_KEY_INTERVAL] = { "interval", check_interval },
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
