#include "perfrecord/record_values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "capture/call_graph.h"
#include "host/cpus.h"
#include "host/procfs.h"
#include "perfrecord/record_options.h"
#include "process/control.h"

enum {
	HIGHEST_ZSTD_LEVEL = 22
};

struct unit {
	char suffix;
	uint64_t worth;
};

static const struct unit size_units[] = {
	{ 'B', 1 }, { 'K', KIB }, { 'M', MIB }, { 'G', GIB }, { 0 }
};
static const struct unit time_units[] = {
	{ 's', SECOND }, { 'm', MINUTE }, { 'h', HOUR }, { 'd', DAY }, { 0 }
};

/* Digits and one of the suffixes. As in perf, case matters: 1M is a size, and 1m a minute. */
static bool read_amount(const char *text, const struct unit *units, uint64_t *amount)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || errno || (*end && end[1]))
		return false;
	for (; units->worth; units++)
		if (*end == units->suffix)
			return !__builtin_mul_overflow(number, units->worth, amount) &&
			       *amount <= INT64_MAX;
	return false;
}

int set_nothing(const char *text UNUSED, void *field UNUSED, struct hc_error *error UNUSED)
{
	return 0;
}

int set_text(const char *text, void *field, struct hc_error *error)
{
	*(const char **)field = text;
	return *text ? 0 : error_set(error, EINVAL, "the value is empty");
}

int set_count(const char *text, void *field, struct hc_error *error)
{
	if (!number_parse(text, INT64_MAX, field) || !*(uint64_t *)field)
		return error_set(error, EINVAL, "'%s' is not a whole number above 0", text);
	return 0;
}

/* perf's other values say where its threads run, and ours are not tied to CPUs or to rings. */
int set_threads(const char *text, void *field, struct hc_error *error)
{
	if (!text || strcmp(text, "cpu") == 0)
		*(uint64_t *)field = CPU_LIMIT;
	else if (set_count(text, field, NULL) < 0)
		return error_set(
			error, EINVAL,
			"'%s' is not a number of threads; give one, or `cpu` for one a CPU", text);
	return 0;
}

int set_size(const char *text, void *field, struct hc_error *error)
{
	if (!read_amount(text, size_units, field) && !number_parse(text, INT64_MAX, field))
		return error_set(error, EINVAL, "'%s' is not a size; write it like 512K, 64M or 1G",
				 text);
	return 0;
}

int set_id_list(const char *text, void *field, struct hc_error *error)
{
	for (const char *id = text;; id++) {
		size_t digits = strspn(id, "0123456789");

		if (digits == 0 || digits > 9 || *id == '0' || (id[digits] && id[digits] != ','))
			return error_set(error, EINVAL, "'%s' is not a list of ids, like 812,4055",
					 text);
		id += digits;
		if (!*id)
			return set_text(text, field, error);
	}
}

int set_events(const char *text, void *field, struct hc_error *error)
{
	struct record_options *options = field;

	options->latest_events = options->events->list.count;
	return hc_events_parse(options->events, text, error);
}

int set_trigger(const char *text, void *field, struct hc_error *error)
{
	return hc_events_parse(*(struct hc_events **)field, text, error);
}

int set_filter(const char *text, void *field, struct hc_error *error)
{
	struct record_options *options = field;

	if (!options->events->list.count)
		return error_set(error, EINVAL,
				 "it applies to the -e before it, and there is none");
	for (size_t index = options->latest_events; index < options->events->list.count; index++) {
		struct hc_event *event = options->events->list.items[index];

		if (event->attr.type != PERF_TYPE_TRACEPOINT && event->attr.type < PERF_TYPE_MAX)
			return error_set(error, EINVAL, "%s is no tracepoint, so it has no fields",
					 event->name);
		if (hc_event_add_filter(event, text, error) < 0)
			return -1;
	}
	return 0;
}

int set_exclude_self(const char *text UNUSED, void *field, struct hc_error *error)
{
	struct record_options *options = field;
	char filter[32];

	options->excludes_self = true;
	snprintf(filter, sizeof(filter), "common_pid != %d", getpid());
	return set_filter(filter, options, error);
}

static int place_next_event(struct record_options *options, const char *path, size_t length,
			    struct hc_error *error)
{
	struct hc_event *event = hc_events_at(options->events, options->placed_events++);
	size_t slashes = strspn(path, "/");

	if (!event)
		return error_set(error, EINVAL,
				 "a cgroup has no event to go with; give each after its -e");
	if (length &&
	    asprintf(&event->cgroup, "/%.*s", (int)(length - slashes), path + slashes) < 0) {
		event->cgroup = NULL;
		return error_memory(error);
	}
	return 0;
}

int set_cgroups(const char *text, void *field, struct hc_error *error)
{
	struct record_options *options = field;
	bool covers_all = !strchr(text, ',');

	for (size_t length;; text += covers_all ? 0 : length + 1) {
		length = strcspn(text, ",");
		if (place_next_event(options, text, length, error) < 0)
			return -1;
		if (covers_all ? options->placed_events == options->events->list.count
			       : !text[length])
			return 0;
	}
}

int set_cpus(const char *text, void *field, struct hc_error *error)
{
	AUTO_ARRAY cpu_list cpus = { 0 };

	return cpu_list_parse(text, &cpus, error) < 0 ? -1 : set_text(text, field, error);
}

int set_frequency(const char *text, void *field, struct hc_error *error)
{
	if (strcmp(text, "max") != 0)
		return set_count(text, field, error);
	*(uint64_t *)field = (uint64_t)procfs_kernel_setting("perf_event_max_sample_rate", 100000);
	return 0;
}

int set_call_graph(const char *text, void *field, struct hc_error *error)
{
	const char **mode = field;

	*mode = text ?: *mode ?: "fp";
	return call_graph_apply(&(struct perf_event_attr){ 0 }, *mode, error);
}

int set_pages(const char *text, void *field, struct hc_error *error)
{
	uint64_t *pages = field;
	uint64_t amount = 0;

	if (strchr(text, ','))
		return error_set(error, EINVAL, "AUX areas are not supported; give one size");
	if (read_amount(text, size_units, &amount))
		amount = howmany(amount, (uint64_t)getpagesize());
	else if (!number_parse(text, INT64_MAX, &amount))
		amount = 0;
	if (amount == 0 || amount > INT32_MAX)
		return error_set(error, EINVAL,
				 "'%s' is neither a number of pages nor a size like 512K or 16M",
				 text);
	for (*pages = 1; *pages < amount;)
		*pages *= 2;
	return 0;
}

int set_clock(const char *text, void *field, struct hc_error *error)
{
	static const struct {
		const char *name;
		clockid_t clock;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
	};
	const char *name = strncasecmp(text, "CLOCK_", 6) == 0 ? text + 6 : text;
	uint64_t number;
	bool is_number = number_parse(text, INT64_MAX, &number);

	for (size_t index = 0; index < LENGTH(clocks); index++) {
		if (is_number ? number == (uint64_t)clocks[index].clock
			      : strcasecmp(name, clocks[index].name) == 0) {
			*(clockid_t *)field = clocks[index].clock;
			return 0;
		}
	}
	return error_set(
		error, EINVAL,
		"unknown clock '%s'; use monotonic, monotonic_raw, realtime, boottime or tai",
		text);
}

int set_compression(const char *text, void *field, struct hc_error *error)
{
	uint64_t level = 1;

	if (text && !number_parse(text, HIGHEST_ZSTD_LEVEL, &level))
		return error_set(error, EINVAL, "'%s' is not a level from 1 to %d", text,
				 HIGHEST_ZSTD_LEVEL);
	*(int *)field = (int)MAX(level, 1);
	return 0;
}

int set_delay(const char *text, void *field, struct hc_error *error)
{
	uint64_t delay_ms;

	if (strcmp(text, "-1") == 0)
		*(int64_t *)field = START_DISABLED;
	else if (number_parse(text, INT32_MAX, &delay_ms))
		*(int64_t *)field = (int64_t)delay_ms;
	else
		return error_set(error, EINVAL, "'%s' is neither milliseconds nor -1", text);
	return 0;
}

int set_rotation(const char *text, void *field, struct hc_error *error)
{
	struct rotation *rotation = field;

	if (!text || strcmp(text, "signal") == 0)
		rotation->cause = ROTATE_ON_SIGNAL;
	else if (read_amount(text, size_units, &rotation->every) && rotation->every)
		rotation->cause = ROTATE_BY_SIZE;
	else if (read_amount(text, time_units, &rotation->every) && rotation->every)
		rotation->cause = ROTATE_BY_TIME;
	else
		return error_set(error, EINVAL,
				 "'%s' is not `signal`, a size like 100M or a time like 30s", text);
	return 0;
}

int set_control(const char *text, void *field, struct hc_error *error)
{
	*(const char **)field = text;
	return control_check(text, error);
}
