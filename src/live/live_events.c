#include "live/live_events.h"

#include <stdio.h>

#include "base/units.h"
#include "capture/adapt.h"
#include "capture/call_graph.h"
#include "host/limits.h"
#include "host/procfs.h"
#include "perfdata/describe.h"
#include "tracepoints/probes.h"
#include "unwind/arch.h"

#define STACK_COPY_SIZE (16 * KIB)
#define MIN_RING_SIZE (512 * KIB)
#define MAX_RING_SIZE (16 * MIB)
#define ALL_RINGS_SIZE (128 * MIB)

enum {
	DEFAULT_FREQUENCY = 999
};

typedef ARRAY(pid_t) thread_list;

bool live_events_add(struct live_events *events, const char *text, bool is_filter)
{
	if (events->count == MOST_LIVE_ITEMS)
		return false;
	events->items[events->count].text = text;
	events->items[events->count++].is_filter = is_filter;
	return true;
}

/* The length of a probe, or of all up to the next one. */
static size_t part_length(const char *text)
{
	const char *comma = strchrnul(text, ',');

	while (*comma && !probe_is_named(text) && !probe_is_named(comma + 1))
		comma = strchrnul(comma + 1, ',');
	return (size_t)(comma - text);
}

static int add_named(struct hc_events *events, const char *text, struct hc_error *error)
{
	for (size_t length;; text += length + 1) {
		AUTO_FREE char *part = strndup(text, length = part_length(text));

		if (!part)
			return error_memory(error);
		if ((probe_is_named(part) ? probe_add : hc_events_parse)(events, part, error) < 0)
			return -1;
		if (!text[length])
			return 0;
	}
}

static int add_filter(struct hc_events *events, size_t first, const char *filter,
		      struct hc_error *error)
{
	for (size_t i = first; i < events->list.count; i++) {
		struct hc_event *event = events->list.items[i];

		if (event->attr.type != PERF_TYPE_TRACEPOINT)
			return error_set(
				error, EINVAL,
				"%s is not a tracepoint, so it cannot be filtered; give it "
				"an -e of its own, after the --filter",
				event->name);
		if (hc_event_add_filter(event, filter, error) < 0)
			return -1;
	}
	return 0;
}

static int add_items(struct hc_events *events, const struct live_events *given,
		     struct hc_error *error)
{
	size_t leading = 0;
	size_t first = 0;

	while (leading < given->count && given->items[leading].is_filter)
		leading++;
	for (size_t i = leading; i < given->count; i++) {
		const char *text = given->items[i].text;

		if (!given->items[i].is_filter)
			first = events->list.count;
		if ((given->items[i].is_filter ? add_filter(events, first, text, error)
					       : add_named(events, text, error)) < 0)
			return -1;
	}
	for (size_t i = 0; i < leading; i++)
		if (add_filter(events, 0, given->items[i].text, error) < 0)
			return -1;
	return 0;
}

/* A copy of the stack costs about as much as a uprobe's hit, and many times a tracepoint's. */
static int ask_for_stacks(struct hc_event *event, const char *call_graph, struct hc_error *error)
{
	struct perf_event_attr *attr = &event->attr;

	if (event->fixed & FIXED_CALL_GRAPH)
		return 0;
	if (call_graph)
		return call_graph_apply(attr, call_graph, error);
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	if (attr->freq || event_is_user_probe(event)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = arch.sampled_registers;
		attr->sample_stack_user = attr->sample_stack_user ?: STACK_COPY_SIZE;
	}
	return 0;
}

/* Printing a system call is one too, which would feed itself. */
static int exclude_self(struct hc_event *event, struct hc_error *error)
{
	const char *colon = strchr(event->name, ':');
	char filter[32];

	if (event->attr.type != PERF_TYPE_TRACEPOINT || !colon ||
	    !memmem(event->name, (size_t)(colon - event->name), "syscalls", strlen("syscalls")))
		return 0;
	snprintf(filter, sizeof(filter), "common_pid != %d", getpid());
	return hc_event_add_filter(event, filter, error);
}

static bool watches_threads(const struct hc_events *events, const struct live_options *options)
{
	/* A child cannot inherit a probe: the kernel would seek its name in the wrong memory. */
	array_for_each(event, &events->list)
		if (event_is_probe(*event))
			return false;
	return options->only_command || options->pid_count;
}

static int configure(struct hc_event *event, const struct live_options *options,
		     struct hc_error *error)
{
	struct perf_event_attr *attr = &event->attr;
	bool has_fields = attr->type == PERF_TYPE_TRACEPOINT || event_is_probe(event);
	bool wants_fields = !field_choice_is_empty(&options->fields);

	if (attr->write_backward || (event->fixed & FIXED_TIME))
		return error_set(error, EINVAL,
				 "the terms overwrite and time of %s are for `hindcast record`; "
				 "leave them out",
				 event->name);
	if (attr->freq && !(event->fixed & FIXED_RATE))
		attr->sample_freq = DEFAULT_FREQUENCY;
	attr->exclude_idle |= event_is_clock(attr);
	/* A ring knows its CPU. */
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_CPU | PERF_SAMPLE_IP);
	attr->sample_type |= PERF_SAMPLE_CGROUP;
	if (options->code < (has_fields ? LIVE_LEAVES_OF_SAMPLING : LIVE_NO_CODE))
		attr->sample_type |= PERF_SAMPLE_IP;
	if (options->code == LIVE_STACKS && ask_for_stacks(event, options->call_graph, error) < 0)
		return -1;
	if (wants_fields)
		probe_sample_registers(event);
	else
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
	return 0;
}

/* Two events of one name would count each hit twice. */
static int drop_repeats(struct hc_events *events, struct hc_error *error)
{
	for (size_t later = events->list.count; later-- > 0;) {
		struct hc_event *event = events->list.items[later];
		struct hc_event **earlier = events->list.items;
		bool is_alone =
			event->leader == event && (later + 1 == events->list.count ||
						   events->list.items[later + 1]->leader != event);

		while (strcmp((*earlier)->name, event->name) != 0)
			earlier++;
		if (*earlier == event)
			continue;
		if (!is_alone ||
		    (event->filter && strcmp(event->filter, (*earlier)->filter ?: "") != 0))
			return error_set(
				error, EINVAL,
				"%s is given twice; tell the two apart, as in %s/name=other/",
				event->name, event->name);
		array_remove(&events->list, later, 1);
		event_unref(event);
	}
	return 0;
}

static int make(struct hc_events *events, const struct live_options *options,
		struct hc_error *error)
{
	if (add_items(events, &options->events, error) < 0 || drop_repeats(events, error) < 0)
		return -1;
	array_for_each(event, &events->list)
		if (configure(*event, options, error) < 0)
			return -1;
	if (options->only_command && !watches_threads(events, options))
		return error_set(error, EINVAL,
				 "a probe cannot follow a command's children; in place of "
				 "--only-command, select by --cgroup or --comm");
	return 0;
}

struct hc_events *live_events_make(const struct live_options *options, struct hc_error *error)
{
	struct hc_events *events = hc_events_new(error);

	if (events && make(events, options, error) < 0)
		hc_events_free(TAKE(events));
	return events;
}

struct fields *live_events_fields(const struct hc_events *events, const struct field_choice *choice,
				  struct hc_error *error)
{
	size_t count = events->list.count;
	AUTO_FREE struct perfdata_output_event *described = calloc(count, sizeof(*described));
	AUTO_BUFFER struct buffer formats = { 0 };

	if (!described) {
		error_memory(error);
		return NULL;
	}
	for (size_t i = 0; i < count; i++) {
		described[i].name = events->list.items[i]->name;
		described[i].attr = &events->list.items[i]->attr;
	}
	if (describe_tracepoints(&formats, described, count, error) < 0)
		return NULL;
	return fields_new(&(struct fields_request){ choice, reader_make(formats.data, formats.size),
						    true, (const void *)events->list.items, count },
			  error);
}

static int add_thread(const struct procfs_task *task, void *threads, struct hc_error *error)
{
	return task->exited || array_append((thread_list *)threads, task->tid)
		       ? 0
		       : error_memory(error);
}

static int find_threads(thread_list *threads, const struct live_options *options, pid_t command,
			struct hc_error *error)
{
	if (options->only_command)
		return array_append(threads, command) ? 0 : error_memory(error);
	for (size_t i = 0; i < options->pid_count; i++) {
		size_t before = threads->count;
		bool is_repeated = false;

		for (size_t earlier = 0; earlier < i; earlier++)
			is_repeated |= options->pids[earlier] == options->pids[i];
		if (is_repeated)
			continue;
		if (procfs_walk_threads(PROCFS_ROOT, options->pids[i], add_thread, threads, error) <
		    0)
			return -1;
		if (threads->count == before)
			return error_set(error, ESRCH, "there is no process %d", options->pids[i]);
	}
	return 0;
}

/* Other users may lock little more than the least. */
static size_t choose_ring_size(void)
{
	size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	size_t size = MIN_RING_SIZE;

	while (geteuid() == 0 && size < MAX_RING_SIZE && 2 * size * cpus <= ALL_RINGS_SIZE)
		size *= 2;
	return allowance_fit_ring(size);
}

int live_events_open(struct hc_events *events, const struct live_options *options,
		     const char *anchor, pid_t command, struct hc_error *error)
{
	AUTO_ARRAY thread_list threads = { 0 };
	size_t ring_size = choose_ring_size();

	if (watches_threads(events, options) && find_threads(&threads, options, command, error) < 0)
		return -1;

	struct hc_target target = { .size = sizeof(target),
				    .threads = threads.items,
				    .thread_count = threads.count,
				    .cgroup = threads.count || !anchor[1] ? NULL : anchor };

	array_for_each(event, &events->list) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (!((*event)->fixed & FIXED_INHERIT))
			attr->inherit = threads.count > 0;
		attr->enable_on_exec = options->only_command && (*event)->leader == *event;
		/* Waking early leaves most of the ring for a burst, and the rest in the cache. */
		attr->watermark = 1;
		attr->wakeup_watermark = (uint32_t)MIN(ring_size / 4, MIB);
		if (!threads.count && !target.cgroup && exclude_self(*event, error) < 0)
			return -1;
	}
	if (events_open_adapting(events, &target, options->notify, options->context, error) < 0)
		return -1;
	return hc_events_map(events,
			     &(struct hc_map_options){ .size = sizeof(struct hc_map_options),
						       .pages = ring_size / (size_t)getpagesize() },
			     error);
}
