#include "perfrecord/record_values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "capture/call_graph.h"
#include "host/cpus.h"
#include "host/procfs.h"
#include "process/control.h"

/* Every setter has the same parameters, and few need them all. */
#define SETTER(name)                                                                               \
	int name(UNUSED struct record_options *options, UNUSED const struct record_option *option, \
		 UNUSED const char *text, UNUSED struct hc_error *error)

#define FIELD(type) (*(type *)((char *)options + option->detail))

enum {
	HIGHEST_ZSTD_LEVEL = 22
};

struct unit {
	char suffix;
	uint64_t worth;
};

static const struct unit no_unit[] = { { '\0', 1 }, { 0 } };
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

SETTER(set_nothing)
{
	return 0;
}

SETTER(set_flag)
{
	FIELD(bool) = true;
	return 0;
}

SETTER(set_text)
{
	FIELD(const char *) = text;
	return *text ? 0 : error_set(error, EINVAL, "the value is empty");
}

SETTER(set_count)
{
	if (!read_amount(text, no_unit, &FIELD(uint64_t)) || !FIELD(uint64_t))
		return error_set(error, EINVAL, "'%s' is not a whole number above 0", text);
	return 0;
}

/* perf's other values say where its threads run, and ours are not tied to CPUs or to rings. */
SETTER(set_threads)
{
	if (!text || strcmp(text, "cpu") == 0)
		options->threads = CPU_LIMIT;
	else if (set_count(options, option, text, NULL) < 0)
		return error_set(
			error, EINVAL,
			"'%s' is not a number of threads; give one, or `cpu` for one a CPU", text);
	return 0;
}

SETTER(set_size)
{
	if (!read_amount(text, size_units, &FIELD(uint64_t)) &&
	    !read_amount(text, no_unit, &FIELD(uint64_t)))
		return error_set(error, EINVAL, "'%s' is not a size; write it like 512K, 64M or 1G",
				 text);
	return 0;
}

SETTER(set_id_list)
{
	for (const char *id = text;; id++) {
		size_t digits = strspn(id, "0123456789");

		if (digits == 0 || digits > 9 || *id == '0' || (id[digits] && id[digits] != ','))
			return error_set(error, EINVAL, "'%s' is not a list of ids, like 812,4055",
					 text);
		id += digits;
		if (!*id)
			return set_text(options, option, text, error);
	}
}

SETTER(set_sample_field)
{
	options->sampling.fields |= option->detail;
	return 0;
}

SETTER(set_events)
{
	options->latest_events = options->events->list.count;
	return hc_events_parse(options->events, text, error);
}

SETTER(set_trigger)
{
	return hc_events_parse(options->triggers, text, error);
}

SETTER(set_filter)
{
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

SETTER(set_exclude_self)
{
	char filter[32];

	options->excludes_self = true;
	snprintf(filter, sizeof(filter), "common_pid != %d", getpid());
	return set_filter(options, option, filter, error);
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

SETTER(set_cgroups)
{
	bool covers_all = !strchr(text, ',');

	for (const char *path = text;;) {
		size_t length = strcspn(path, ",");

		if (place_next_event(options, path, length, error) < 0)
			return -1;
		if (covers_all ? options->placed_events == options->events->list.count
			       : !path[length])
			return 0;
		if (!covers_all)
			path += length + 1;
	}
}

SETTER(set_cpus)
{
	cpu_list cpus = { 0 };
	int result = cpu_list_parse(text, &cpus, error);

	array_free(&cpus);
	return result < 0 ? -1 : set_text(options, option, text, error);
}

SETTER(set_frequency)
{
	if (strcmp(text, "max") != 0)
		return set_count(options, option, text, error);
	FIELD(uint64_t) = (uint64_t)procfs_kernel_setting("perf_event_max_sample_rate", 100000);
	return 0;
}

SETTER(set_call_graph)
{
	if (text || !options->sampling.call_graph)
		options->sampling.call_graph = text ? text : "fp";
	return call_graph_apply(&(struct perf_event_attr){ 0 }, options->sampling.call_graph,
				error);
}

SETTER(set_pages)
{
	uint64_t amount = 0;

	if (strchr(text, ','))
		return error_set(error, EINVAL, "AUX areas are not supported; give one size");
	if (read_amount(text, size_units, &amount))
		amount = howmany(amount, (uint64_t)getpagesize());
	else if (!read_amount(text, no_unit, &amount))
		amount = 0;
	if (amount == 0 || amount > INT32_MAX)
		return error_set(error, EINVAL,
				 "'%s' is neither a number of pages nor a size like 512K or 16M",
				 text);
	for (options->pages = 1; options->pages < amount;)
		options->pages *= 2;
	return 0;
}

SETTER(set_clock)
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
	bool is_number = read_amount(text, no_unit, &number);

	for (size_t index = 0; index < LENGTH(clocks); index++) {
		if (is_number ? number == (uint64_t)clocks[index].clock
			      : strcasecmp(name, clocks[index].name) == 0) {
			options->sampling.clock = clocks[index].clock;
			return 0;
		}
	}
	return error_set(
		error, EINVAL,
		"unknown clock '%s'; use monotonic, monotonic_raw, realtime, boottime or tai",
		text);
}

SETTER(set_compression)
{
	uint64_t level = 1;

	if (text && (!read_amount(text, no_unit, &level) || level > HIGHEST_ZSTD_LEVEL))
		return error_set(error, EINVAL, "'%s' is not a level from 1 to %d", text,
				 HIGHEST_ZSTD_LEVEL);
	options->zstd_level = (int)MAX(level, 1);
	return 0;
}

SETTER(set_delay)
{
	uint64_t delay_ms;

	if (strcmp(text, "-1") == 0)
		options->delay_ms = START_DISABLED;
	else if (read_amount(text, no_unit, &delay_ms) && delay_ms <= INT32_MAX)
		options->delay_ms = (int64_t)delay_ms;
	else
		return error_set(error, EINVAL, "'%s' is neither milliseconds nor -1", text);
	return 0;
}

SETTER(set_rotation)
{
	struct rotation *rotation = &options->rotation;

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

SETTER(set_control)
{
	options->control = text;
	return control_check(text, error);
}
