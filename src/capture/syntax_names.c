/* The events whose numbers are the same on every machine. */
#include <stdio.h>
#include <string.h>

#include "capture/event.h"
#include "capture/syntax.h"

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

#define OPERATION(name) (1U << PERF_COUNT_HW_CACHE_OP_##name)
#define ANY_OPERATION (OPERATION(READ) | OPERATION(WRITE) | OPERATION(PREFETCH))

static const struct {
	const char *name;
	unsigned operations;
} caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = { "L1-dcache", ANY_OPERATION },
	[PERF_COUNT_HW_CACHE_L1I] = { "L1-icache", OPERATION(READ) | OPERATION(PREFETCH) },
	[PERF_COUNT_HW_CACHE_LL] = { "LLC", ANY_OPERATION },
	[PERF_COUNT_HW_CACHE_DTLB] = { "dTLB", ANY_OPERATION },
	[PERF_COUNT_HW_CACHE_ITLB] = { "iTLB", OPERATION(READ) },
	[PERF_COUNT_HW_CACHE_BPU] = { "branch", OPERATION(READ) },
	[PERF_COUNT_HW_CACHE_NODE] = { "node", ANY_OPERATION },
};

#define CACHE_CONFIG(operation, result) \
	(PERF_COUNT_HW_CACHE_OP_##operation << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct cache_ending {
	const char *name;
	const char *alias;
	unsigned config;
} cache_endings[] = {
	{ "loads", "load", CACHE_CONFIG(READ, ACCESS) },
	{ "stores", "store", CACHE_CONFIG(WRITE, ACCESS) },
	{ "prefetches", "prefetch", CACHE_CONFIG(PREFETCH, ACCESS) },
	{ "load-misses", "loads-misses", CACHE_CONFIG(READ, MISS) },
	{ "store-misses", "stores-misses", CACHE_CONFIG(WRITE, MISS) },
	{ "prefetch-misses", "prefetches-misses", CACHE_CONFIG(PREFETCH, MISS) },
};

static bool is_either(const char *text, const char *name, const char *alias)
{
	return strcmp(text, name) == 0 || (alias && strcmp(text, alias) == 0);
}

static bool cache_has(size_t cache, const struct cache_ending *ending)
{
	return caches[cache].operations & 1U << (uint8_t)(ending->config >> 8);
}

static bool found(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
	attr->type = type;
	attr->config = config;
	return true;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
	for (size_t cache = 0; cache < LENGTH(caches); cache++) {
		size_t length = strlen(caches[cache].name);

		if (strncmp(name, caches[cache].name, length) != 0 || name[length] != '-')
			continue;
		for (const struct cache_ending *ending = cache_endings;
		     ending < cache_endings + LENGTH(cache_endings); ending++)
			if (is_either(name + length + 1, ending->name, ending->alias) &&
			    cache_has(cache, ending))
				return found(attr, PERF_TYPE_HW_CACHE, cache | ending->config);
	}
	return false;
}

static bool find_raw_event(const char *name, struct perf_event_attr *attr)
{
	if (*name++ != 'r')
		return false;
	if (has_prefix(name, "0x"))
		name += 2;

	size_t digits = strspn(name, "0123456789abcdefABCDEF");

	return digits >= 1 && digits <= 16 && !name[digits] &&
	       found(attr, PERF_TYPE_RAW, strtoull(name, NULL, 16));
}

bool syntax_find_name(const char *name, struct perf_event_attr *attr)
{
	for (const struct named_event *named = named_events;
	     named < named_events + LENGTH(named_events); named++)
		if (is_either(name, named->name, named->alias))
			return found(attr, named->type, named->config);
	return find_cache_event(name, attr) || find_raw_event(name, attr);
}

const char *event_standard_name(const struct perf_event_attr *attr)
{
	for (size_t index = 0; index < LENGTH(named_events); index++)
		if (named_events[index].type == attr->type &&
		    named_events[index].config == attr->config)
			return named_events[index].name;
	return NULL;
}

void syntax_offer_names(struct suggestion *suggestion, struct buffer *names)
{
	for (size_t index = 0; index < LENGTH(named_events); index++) {
		suggestion_offer(suggestion, named_events[index].name);
		if (named_events[index].alias)
			suggestion_offer(suggestion, named_events[index].alias);
	}
	for (size_t cache = 0; cache < LENGTH(caches); cache++)
		for (size_t ending = 0; ending < LENGTH(cache_endings); ending++)
			if (cache_has(cache, &cache_endings[ending]))
				buffer_printf(names, "%s-%s%c", caches[cache].name,
					      cache_endings[ending].name, '\0');
	syntax_offer(suggestion, names);
}

void syntax_offer(struct suggestion *suggestion, const struct buffer *names)
{
	if (names->failed)
		return;
	names_for_each(name, names)
		suggestion_offer(suggestion, name);
}
