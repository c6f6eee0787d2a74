/* Opening a recording's events, in the order that lets no task go unnamed. */
#include <sys/sysinfo.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/adapt.h"
#include "host/procfs.h"
#include "perfrecord/record_attributes.h"
#include "perfrecord/recorder.h"

#define USUAL_RING_SIZE (512 * KIB)
#define FLOOD_RING_SIZE (16 * MIB)
#define FLOOD_RINGS_TOTAL (128 * MIB)

static void print_notice(const char *message, void *recorder)
{
	recorder_notice(recorder, "%s", message);
}

static void warn_of_unused_options(const struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	const struct record_scope *scope = &options->scope;
	bool has_ids = scope->processes || scope->threads;

	if (has_ids && scope->user)
		recorder_notice(recorder, "-p and -t take the place of -u");
	if ((has_ids || scope->user) && (scope->all_cpus || scope->cpus))
		recorder_notice(recorder, "-p, -t and -u take the place of -a and -C");
	if (options->triggers->list.count && options->rotation.every)
		recorder_notice(
			recorder,
			"--switch-output-event takes the place of --switch-output's size or time");
	if (options->max_size && !record_has_rings(options, false))
		recorder_notice(recorder, "--max-size does not limit a dump; -m sets its size");
}

static void limit_frequencies(const struct recorder *recorder)
{
	uint64_t highest = (uint64_t)procfs_kernel_setting("perf_event_max_sample_rate", LONG_MAX);
	bool lowered = false;

	array_for_each(event, &recorder->options->events->list) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (attr->freq && attr->sample_freq > highest) {
			attr->sample_freq = highest;
			lowered = true;
		}
	}
	if (lowered)
		recorder_notice(recorder,
				"sampling at %ju Hz, the most that "
				"kernel.perf_event_max_sample_rate allows",
				(uintmax_t)highest);
}

static int map_rings(struct hc_events *events, size_t pages, struct hc_error *error)
{
	struct hc_map_options rings = { .size = sizeof(rings), .pages = pages };

	return hc_events_map(events, &rings, error);
}

/* After a failure to map them the events are closed, so this may be repeated. */
static int open_and_map(struct recorder *recorder, size_t sample_pages, size_t side_band_pages,
			struct hc_error *error)
{
	struct hc_events *events = recorder->options->events;
	struct hc_target target = record_target_sampled(&recorder->target);
	struct hc_target followed = record_target_followed(&recorder->target);

	events_close(recorder->side_band);
	events_truncate(recorder->side_band, 0);
	if (record_has_rings(recorder->options, false) &&
	    (!record_add_side_band(recorder->side_band, recorder->options, error) ||
	     hc_events_open(recorder->side_band, &followed, error) < 0 ||
	     map_rings(recorder->side_band, side_band_pages, error) < 0))
		return -1;
	if (events_open_adapting(events, &target, print_notice, recorder, error) < 0)
		return -1;
	return map_rings(events, sample_pages, error);
}

/* Nothing limits a tracepoint's rate, and it can fill the usual ring in a millisecond or two. */
static size_t default_ring_size(const struct record_options *options)
{
	size_t size = USUAL_RING_SIZE;

	if (record_has_rings(options, true))
		return size;
	array_for_each(event, &options->events->list) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if ((!attr->freq && attr->sample_period == 1) ||
		    attr->sample_type & PERF_SAMPLE_STACK_USER)
			size = FLOOD_RING_SIZE;
	}
	while (size > USUAL_RING_SIZE && size * (size_t)get_nprocs() > FLOOD_RINGS_TOTAL)
		size /= 2;
	return size;
}

/* The kernel would wait until a ring is half full, which wastes half of a large one's headroom. */
static void wake_early(struct hc_events *events, size_t ring_size)
{
	array_for_each(event, &events->list) {
		struct perf_event_attr *attr = &(*event)->attr;

		if (attr->write_backward || (attr->wakeup_events && !attr->watermark))
			continue;
		attr->watermark = 1;
		attr->wakeup_watermark = (uint32_t)MIN(ring_size / 2, USUAL_RING_SIZE);
	}
}

/* Rings whose size was not given shrink until they fit what this user may lock. */
static int open_within_limits(struct recorder *recorder, struct hc_error *error)
{
	size_t page_size = (size_t)getpagesize();
	size_t given = recorder->options->pages * page_size;
	struct hc_error failure;

	for (size_t size = given ? USUAL_RING_SIZE : default_ring_size(recorder->options);;
	     size /= 2) {
		wake_early(recorder->options->events, given ?: size);
		if (open_and_map(recorder, (given ?: size) / page_size,
				 MIN(size, USUAL_RING_SIZE) / page_size, &failure) == 0) {
			if (size < USUAL_RING_SIZE && !given)
				recorder_notice(recorder,
						"rings of %s, as `ulimit -l` allows no more",
						size_format(size).text);
			return 0;
		}
		if (failure.code != EPERM || size == page_size)
			return error_set(error, failure.code, "%s", failure.message);
	}
}

static int open_triggers(struct recorder *recorder, struct hc_error *error)
{
	struct hc_events *triggers = recorder->options->triggers;
	struct hc_target target = record_target_sampled(&recorder->target);

	if (!triggers->list.count)
		return 0;
	if (events_open_adapting(triggers, &target, NULL, NULL, error) < 0 ||
	    map_rings(triggers, 1, error) < 0)
		return error_prefix(error, "--switch-output-event");
	return 0;
}

static void warn_of_hidden_kernel(const struct recorder *recorder)
{
	bool samples_kernel = false;

	array_for_each(event, &recorder->options->events->list)
		samples_kernel |= !(*event)->attr.exclude_kernel;
	if (samples_kernel && !recorder->catalogue.kernel.size)
		recorder_notice(recorder, "kernel frames will have no names: /proc/kallsyms hides "
					  "its addresses; see `hindcast doctor`");
}

static int enable_unless_at_exec(struct hc_events *events, struct hc_error *error)
{
	if (!events->list.count || events->list.items[0]->attr.enable_on_exec)
		return 0;
	return hc_events_enable(events, error);
}

static int enable_events(struct recorder *recorder, struct hc_error *error)
{
	const struct record_options *options = recorder->options;

	if (recorder_drains(recorder) && (enable_unless_at_exec(recorder->side_band, error) < 0 ||
					  forward_rings_begin(&recorder->forward, error) < 0))
		return -1;
	if (recorder->backward && backward_rings_start(recorder->backward, error) < 0)
		return -1;
	recorder->file.since = (uint64_t)clock_read(options->sampling.clock);
	if (options->delay_ms)
		recorder_log(recorder, "Events disabled");
	else if (enable_unless_at_exec(options->events, error) < 0)
		return -1;
	if (options->delay_ms > 0)
		recorder->enable_at = clock_monotonic() + (uint64_t)options->delay_ms * MILLISECOND;
	if (options->rotation.cause == ROTATE_BY_TIME)
		recorder->rotate_at = clock_monotonic() + options->rotation.every;
	if (enable_unless_at_exec(options->triggers, error) < 0)
		return -1;
	return workload_release(&recorder->workload, error);
}

static int open_events(struct recorder *recorder, struct hc_error *error)
{
	const struct record_options *options = recorder->options;

	warn_of_unused_options(recorder);
	/* An event takes a descriptor for each CPU and thread. The command keeps its own limit. */
	allow_many_descriptors();
	if (!options->sampling.strict_frequency)
		limit_frequencies(recorder);
	if (!(recorder->side_band = hc_events_new(error)) ||
	    record_target_find(&recorder->target, options, recorder->workload.pid, error) < 0)
		return -1;
	if (record_has_rings(options, true) &&
	    !(recorder->backward = backward_rings_new(options, &recorder->target, error)))
		return -1;
	if (open_triggers(recorder, error) < 0 || open_within_limits(recorder, error) < 0)
		return -1;
	/* A dump's mappings bear build ids, and readers look for those only if an event says so. */
	if (recorder->backward)
		options->events->list.items[0]->attr.build_id = 1;
	return event_catalogue_make(&recorder->catalogue, options->events, recorder->side_band,
				    error);
}

int recorder_start(struct recorder *recorder, struct hc_error *error)
{
	const struct record_options *options = recorder->options;
	struct record_file *file = &recorder->file;

	if (open_events(recorder, error) < 0)
		return -1;
	warn_of_hidden_kernel(recorder);
	if (options->verbose)
		recorder_list_events(recorder, "-v");
	recorder->forward = (struct forward_rings){ .options = options,
						    .target = &recorder->target,
						    .side_band = recorder->side_band,
						    .file = file };
	if (record_file_make_room(options, &recorder->place, error) < 0 ||
	    record_file_create(file, error) < 0)
		return -1;
	return enable_events(recorder, error);
}
