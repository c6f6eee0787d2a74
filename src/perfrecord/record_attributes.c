#include "perfrecord/record_attributes.h"

#include "capture/call_graph.h"

int record_add_default_event(struct hc_events *events, struct hc_error *error)
{
	if (hc_events_parse(events, "cycles:P", error) < 0)
		return -1;
	return event_rename(*array_last(&events->list), error, "cycles");
}

static bool follows_children(const struct record_options *options)
{
	return !record_watches_cpus(options) && !options->scope.no_inherit &&
	       (!options->scope.threads || options->scope.processes);
}

/* The rest start when the recording enables them. */
static bool starts_at_exec(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;

	return !record_watches_cpus(options) && !scope->processes && !scope->threads &&
	       !scope->user;
}

static uint64_t sample_fields(const struct record_options *options, bool backward)
{
	uint64_t fields = options->sampling.fields;

	if (record_watches_cpus(options))
		fields |= PERF_SAMPLE_CPU;
	/* A dump is read long afterwards, when nothing else can tell where a task was. */
	if (backward || options->rotation.cause != ROTATE_NEVER)
		fields |= PERF_SAMPLE_CGROUP;
	return fields;
}

static void set_rate(struct perf_event_attr *attr, const struct record_sampling *sampling)
{
	if (!sampling->frequency && !sampling->period)
		return;
	attr->freq = sampling->frequency != 0;
	attr->sample_period = attr->freq ? sampling->frequency : sampling->period;
}

static void set_levels(struct hc_event *event, const struct record_sampling *sampling)
{
	if (!sampling->user_only && !sampling->kernel_only)
		return;
	event->attr.exclude_kernel = event->attr.exclude_hv = sampling->user_only;
	event->attr.exclude_user = sampling->kernel_only;
	event->fixed |= FIXED_LEVELS;
}

static int configure_event(struct hc_event *event, const struct record_options *options,
			   struct hc_error *error)
{
	const struct record_sampling *sampling = &options->sampling;
	struct perf_event_attr *attr = &event->attr;

	if (!(event->fixed & FIXED_RATE))
		set_rate(attr, sampling);
	if (!(event->fixed & FIXED_LEVELS))
		set_levels(event, sampling);
	if (!(event->fixed & FIXED_INHERIT))
		attr->inherit = follows_children(options);
	if (!(event->fixed & FIXED_OVERWRITE))
		attr->write_backward = sampling->overwrite;
	if (!(event->fixed & FIXED_CALL_GRAPH) && sampling->call_graph &&
	    call_graph_apply(attr, sampling->call_graph, error) < 0)
		return -1;
	if (attr->write_backward && (event->fixed & FIXED_TIME) &&
	    !(attr->sample_type & PERF_SAMPLE_TIME))
		return error_set(error, EINVAL, "a dump cannot name %s without times; drop time=0",
				 event->name);

	/* A period that never changes is in the attributes. */
	if (!attr->freq && attr->sample_period > 1)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	else if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	attr->sample_type |= sample_fields(options, attr->write_backward);
	attr->exclude_callchain_kernel |= sampling->user_chains_only;
	attr->exclude_callchain_user |= sampling->kernel_chains_only;
	attr->enable_on_exec = starts_at_exec(options) && !options->delay_ms;
	attr->wakeup_events = sampling->unbuffered;
	attr->clockid = sampling->clock;
	return 0;
}

static void configure_trigger(struct perf_event_attr *attr, const struct record_options *options)
{
	if (attr->freq) {
		attr->freq = 0;
		attr->sample_period = 1;
	}
	attr->sample_type = 0;
	attr->wakeup_events = 1;
	attr->write_backward = 0;
	attr->inherit = follows_children(options);
	attr->enable_on_exec = starts_at_exec(options);
}

int record_set_attributes(struct record_options *options, struct hc_error *error)
{
	array_for_each(event, &options->events->list)
		if (configure_event(*event, options, error) < 0)
			return -1;
	array_for_each(trigger, &options->triggers->list)
		configure_trigger(&(*trigger)->attr, options);

	/* These are as frequent as samples, so they share their rings and are lost with them. */
	options->events->list.items[0]->attr.context_switch = options->side_band.switches;
	return 0;
}

struct hc_event *record_add_side_band(struct hc_events *events,
				      const struct record_options *options, struct hc_error *error)
{
	const struct record_side_band *wanted = &options->side_band;
	uint64_t fields = sample_fields(options, false);
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | (fields & PERF_SAMPLE_CPU),
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.inherit = !record_watches_cpus(options),
		.enable_on_exec = starts_at_exec(options),
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		.mmap2 = 1,
		.mmap_data = (fields & PERF_SAMPLE_ADDR) || record_copies_stacks(options),
		.cgroup = (fields & PERF_SAMPLE_CGROUP) != 0,
		.build_id = wanted->build_ids,
		.namespaces = wanted->namespaces,
		.ksymbol = !wanted->no_bpf,
		.use_clockid = 1,
		.clockid = options->sampling.clock,
	};

	return hc_events_add(events, &attr, "dummy:u", error);
}
