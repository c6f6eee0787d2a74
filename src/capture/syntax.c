/* Event names, as perf spells them. */
#include <string.h>

#include "capture/events.h"
#include "host/tracefs.h"

enum {
	DEFAULT_FREQUENCY = 4000
};

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name

static const struct named_event {
	uint32_t type;
	uint64_t config;
	const char *name;
	const char *alias;
} named_events[] = {
	{ HARDWARE(CPU_CYCLES), "cycles", "cpu-cycles" },
	{ HARDWARE(INSTRUCTIONS), "instructions", NULL },
	{ HARDWARE(CACHE_REFERENCES), "cache-references", NULL },
	{ HARDWARE(CACHE_MISSES), "cache-misses", NULL },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "branches", "branch-instructions" },
	{ HARDWARE(BRANCH_MISSES), "branch-misses", NULL },
	{ HARDWARE(BUS_CYCLES), "bus-cycles", NULL },
	{ HARDWARE(REF_CPU_CYCLES), "ref-cycles", NULL },
	{ HARDWARE(STALLED_CYCLES_FRONTEND), "stalled-cycles-frontend", NULL },
	{ HARDWARE(STALLED_CYCLES_BACKEND), "stalled-cycles-backend", NULL },
	{ SOFTWARE(CPU_CLOCK), "cpu-clock", NULL },
	{ SOFTWARE(TASK_CLOCK), "task-clock", NULL },
	{ SOFTWARE(PAGE_FAULTS), "page-faults", "faults" },
	{ SOFTWARE(PAGE_FAULTS_MIN), "minor-faults", NULL },
	{ SOFTWARE(PAGE_FAULTS_MAJ), "major-faults", NULL },
	{ SOFTWARE(CONTEXT_SWITCHES), "context-switches", "cs" },
	{ SOFTWARE(CPU_MIGRATIONS), "cpu-migrations", "migrations" },
	{ SOFTWARE(ALIGNMENT_FAULTS), "alignment-faults", NULL },
	{ SOFTWARE(EMULATION_FAULTS), "emulation-faults", NULL },
	{ SOFTWARE(DUMMY), "dummy", NULL },
	{ SOFTWARE(BPF_OUTPUT), "bpf-output", NULL },
	{ SOFTWARE(CGROUP_SWITCHES), "cgroup-switches", NULL },
};

static int add_tracepoint(const char *name, uint64_t id, void *events, struct hc_error *error)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = id,
		.sample_period = 1,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
	};

	return hc_events_add(events, &attr, name, error) ? 0 : -1;
}

static int add_named(struct hc_events *events, const struct named_event *named, const char *name,
		     struct hc_error *error)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = named->type,
		.config = named->config,
		.freq = 1,
		.sample_freq = DEFAULT_FREQUENCY,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD,
	};

	return hc_events_add(events, &attr, name, error) ? 0 : -1;
}

static int add_event(struct hc_events *events, char *name, struct hc_error *error)
{
	for (const struct named_event *named = named_events;
	     named < named_events + LENGTH(named_events); named++)
		if (strcmp(name, named->name) == 0 ||
		    (named->alias && strcmp(name, named->alias) == 0))
			return add_named(events, named, name, error);

	const char *system = strsep(&name, ":");

	if (!name)
		return error_set(
			error, EINVAL,
			"unknown event '%s'; name one like cpu-clock, cycles or sched:sched_switch",
			system);

	int found = tracefs_find(system, name, add_tracepoint, events, error);

	if (found == 0)
		return error_set(error, ENOENT,
				 "this kernel has no tracepoint %s:%s; see `perf list`", system,
				 name);
	return found < 0 ? -1 : 0;
}

int hc_events_parse(struct hc_events *events, const char *text, struct hc_error *error)
{
	AUTO_FREE char *copy = strdup(text);
	size_t count = events->list.count;

	if (!copy)
		return error_memory(error);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		if (add_event(events, name, error) < 0) {
			events_truncate(events, count);
			return -1;
		}
	}
	return 0;
}
