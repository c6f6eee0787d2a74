#include "settings/history_settings.h"

#include <ctype.h>
#include <inttypes.h>

#include "process/cost.h"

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

static int read_frequency(const char *value, void *field, struct hc_error *error)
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

/* systemd writes months as M, and reading those as minutes would remove the history. */
static int read_age(const char *value, void *field, struct hc_error *error)
{
	if (duration_parse(value, field, error) < 0)
		return -1;
	if (strcmp(value + strspn(value, "0123456789. "), "M") == 0)
		return error_set(error, EINVAL,
				 "'%s' could be minutes or months; write it like 30min or 180d",
				 value);
	return 0;
}

static int read_unwind(const char *value, void *field, struct hc_error *error)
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
static int read_budget(const char *value, void *field, struct hc_error *error)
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

static void put_frequency(const void *field, struct buffer *text)
{
	buffer_printf(text, "%" PRIu64, *(const uint64_t *)field);
}

#define FIELD(name) offsetof(struct history_settings, name)

const struct config_key history_keys[] = {
	{ "cgroup", FIELD(cgroup), value_cgroup, value_write_text },
	{ "event", FIELD(event), value_text, value_write_text },
	{ "frequency", FIELD(frequency), read_frequency, put_frequency },
	{ "unwind", FIELD(frame_pointers_only), read_unwind, put_unwind },
	{ "waits", FIELD(waits), value_switch, value_write_switch },
	{ "wait-threshold", FIELD(wait_threshold_ns), value_duration, value_write_duration },
	{ "max-size", FIELD(max_size), value_size, value_write_size },
	{ "max-age", FIELD(max_age_ns), read_age, value_write_duration },
	{ "cpu-budget", FIELD(cpu_budget), read_budget, put_budget },
	{ 0 },
};

int history_settings_check(const struct history_settings *settings, struct hc_error *error)
{
	struct history_options options = history_settings_options(settings);

	return history_check(&options, error);
}

int history_read_frequency(const char *value, void *field, struct hc_error *error)
{
	struct history_settings settings = history_defaults;

	if (read_frequency(value, field, error) < 0)
		return -1;
	settings.frequency = *(uint64_t *)field;
	return history_settings_check(&settings, error);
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
