#include "live/live.h"

#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/signals.h"
#include "base/units.h"
#include "capture/decode.h"
#include "capture/events.h"
#include "capture/stream.h"
#include "chunk/merge.h"
#include "host/namespaces.h"
#include "live/live_events.h"
#include "process/workload.h"
#include "sampling/chunk_builder.h"
#include "sampling/sampler.h"

#define BACKLOG_SIZE (96 * MIB)
/* A chunk goes on for this much longer while samples wait for their names. */
#define CHUNK_GRACE (500 * MILLISECOND)

enum {
	TICK_MS = 20,
	CHUNK_SAMPLES = 32768, /* few enough to be in the cache still when they are read */
};

struct live {
	const struct live_options *options;
	struct hc_events *events;
	struct hc_stream *stream;
	struct fields *fields;
	struct chunk_builder *builder;
	struct workload workload;
	char anchor[PATH_MAX];
	uint64_t anchor_made; /* when a cgroup was made at the anchor's path, until it is watched */
	int signals;
	sigset_t callers_mask;

	uint64_t start;
	uint64_t end; /* UINT64_MAX while it is not known */
	uint64_t chunk_start;
	int64_t since;
	bool has_ended;
};

static void notify(const struct live *live, const char *message)
{
	if (message && live->options->notify)
		live->options->notify(message, live->options->context);
}

static int take_over_signals(struct live *live, struct hc_error *error)
{
	const sigset_t *caught =
		live->options->until_signal ? SIGNALS(SIGINT, SIGTERM) : SIGNALS(0);

	live->signals = signals_catch(caught, &live->callers_mask, error);
	return live->signals < 0 ? -1 : 0;
}

static void give_back_signals(struct live *live)
{
	struct signalfd_siginfo taken;

	if (live->signals < 0)
		return;
	while (read(live->signals, &taken, sizeof(taken)) > 0)
		continue;
	close_descriptor(&live->signals);
	sigprocmask(SIG_SETMASK, &live->callers_mask, NULL);
}

static bool samples_code(const struct hc_events *events)
{
	array_for_each(event, &events->list)
		if ((*event)->attr.sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN))
			return true;
	return false;
}

static void notice_cgroup(const char *path, uint64_t time, void *context)
{
	struct live *live = context;

	if (strcmp(path, live->anchor) == 0 && time > live->start && live->start)
		live->anchor_made = time;
}

static int open_events(struct live *live, struct hc_error *error)
{
	if (live_events_open(live->events, live->options, live->anchor, live->workload.pid, error) <
	    0)
		return -1;
	return hc_stream_add(live->stream, live->events, error);
}

static int start_chunk_builder(struct live *live, struct hc_error *error)
{
	const struct live_options *options = live->options;
	struct hc_target command = { .size = sizeof(command),
				     .threads = &live->workload.pid,
				     .thread_count = 1 };
	struct chunk_builder_options building = {
		.scope = options->cgroup ?: "/",
		.anchor = live->anchor,
		.cgroup_made = notice_cgroup,
		.context = live,
		.target = options->only_command ? &command : NULL,
		.events = live->events,
		.fields = live->fields,
		.without_code = !samples_code(live->events),
		.exact_times = true,
		.backlog_size = BACKLOG_SIZE,
	};

	if (!(live->builder = chunk_builder_new(&building, error)))
		return -1;
	sampler_find_anchor(&live->builder->tracker->layout, building.scope, live->anchor);
	notify(live, chunk_builder_kernel_warning(live->builder));
	if (!options->only_command)
		notify(live, namespaces_warning(&live->builder->tracker->layout));
	return 0;
}

static int start(struct live *live, struct hc_error *error)
{
	const struct live_options *options = live->options;

	if (!(live->events = live_events_make(options, error)) ||
	    (!field_choice_is_empty(&options->fields) &&
	     !(live->fields = live_events_fields(live->events, &options->fields, error))) ||
	    take_over_signals(live, error) < 0 ||
	    (options->command && workload_prepare(&live->workload, options->command,
						  &live->callers_mask, true, error) < 0))
		return -1;
	/* Each event takes a descriptor for each CPU and thread. */
	allow_many_descriptors();
	if (start_chunk_builder(live, error) < 0 || !(live->stream = hc_stream_new(NULL, error)) ||
	    open_events(live, error) < 0 || hc_stream_watch(live->stream, live->signals, error) < 0)
		return -1;
	live->chunk_start = live->start = clock_monotonic();
	live->since = (int64_t)live->start + live->builder->resolver.chunk->clock_offset;
	live->builder->resolver.chunk->since = live->since;
	if (options->duration_ns)
		live->end = live->start + (uint64_t)options->duration_ns;
	if (!options->only_command && hc_events_enable(live->events, error) < 0)
		return -1;
	return workload_release(&live->workload, error);
}

struct live *live_start(const struct live_options *options, struct hc_error *error)
{
	struct live *live = allocate(sizeof(*live), error);

	if (!live)
		return NULL;
	*live = (struct live){
		.options = options, .workload = WORKLOAD_NONE, .signals = -1, .end = UINT64_MAX
	};
	if (start(live, error) < 0)
		live_free(TAKE(live));
	return live;
}

void live_free(struct live *live)
{
	if (!live)
		return;
	hc_events_free(live->events);
	give_back_signals(live);
	workload_stop(&live->workload);
	chunk_builder_free(live->builder);
	hc_stream_free(live->stream);
	fields_free(live->fields);
	free(live);
}

int64_t live_since(const struct live *live)
{
	return live->since;
}

void live_recycle(struct live *live, struct chunk *chunk)
{
	chunk_builder_recycle(live->builder, chunk);
}

static bool command_has_ended(struct live *live)
{
	const struct workload *workload = &live->workload;
	char message[256];

	if (!workload_has_ended(&live->workload))
		return false;
	if (WIFEXITED(workload->status))
		snprintf(message, sizeof(message), "%.128s exited with status %d", workload->name,
			 WEXITSTATUS(workload->status));
	else
		snprintf(message, sizeof(message), "%.128s ended: %s", workload->name,
			 strsignal(WTERMSIG(workload->status)));
	notify(live, workload->status ? message : NULL);
	return true;
}

static bool is_from(const struct chunk *chunk, uint32_t row, const void *time)
{
	return chunk->samples.items[row].time >= *(const int64_t *)time;
}

/*
 * Cuts at `time`, or before the oldest sample that still waits. What is later than the cut moves to
 * the next chunk, so that whoever pairs or prints samples gets them in order.
 */
static int cut(struct live *live, uint64_t time, struct chunk **finished, struct hc_error *error)
{
	time = MAX(MIN(time, chunk_builder_oldest_waiting(live->builder)), live->chunk_start);

	uint64_t lost_since = stream_loss_ahead(live->stream);
	struct chunk *chunk = chunk_builder_cut(live->builder, time, error);

	if (!chunk)
		return -1;
	/* The count comes with a later pass, but a pair that spans the loss cannot wait. */
	if (lost_since < time)
		chunk_add(chunk, losses, .since = (int64_t)lost_since + chunk->clock_offset,
			  .until = chunk->until,
			  .kind = chunk_add_string(chunk, loss_name(LOSS_LOST_RECORDS)));
	chunk_sort(chunk);

	uint32_t kept = chunk->samples.count;

	while (kept > 0 && is_from(chunk, kept - 1, &chunk->until))
		kept--;
	if (kept < chunk->samples.count && !live->has_ended)
		chunk_merge_samples(live->builder->resolver.chunk, chunk, is_from, &chunk->until);
	chunk->samples.count = kept;
	live->chunk_start = time;
	if (chunk->failed) {
		chunk_free(chunk);
		return error_memory(error);
	}
	*finished = chunk;
	return 0;
}

/* A service that restarts gets a new cgroup at the old path, which the open events do not cover. */
static int follow_anchor(struct live *live, struct hc_error *error)
{
	const struct live_options *options = live->options;
	uint64_t since = live->anchor_made;

	live->anchor_made = 0;
	if (!since || options->only_command || options->pid_count ||
	    !cgroup_id_of(&live->builder->tracker->layout.sampled, live->anchor))
		return 0;
	events_close(live->events);
	if (open_events(live, error) < 0 || hc_events_enable(live->events, error) < 0)
		return -1;
	resolver_add_loss(&live->builder->resolver, LOSS_SCOPE_REPLACED, 1, since,
			  clock_monotonic());
	return 0;
}

static void follow_cpus(struct live *live)
{
	struct hc_error failure = { 0 };

	chunk_builder_follow_cpus(live->builder, live->events, live->stream, &failure);
	if (failure.code)
		notify(live, failure.message);
}

static int read_records(struct live *live, int wait_ms, struct hc_error *error)
{
	int open = hc_stream_wait(live->stream, wait_ms, error);

	return open < 0 || chunk_builder_read(live->builder, live->stream, error) < 0 ? -1 : open;
}

static int finish(struct live *live, struct chunk **chunk, struct hc_error *error)
{
	chunk_builder_leave_cpus(live->builder);
	live->has_ended = true;
	live->end = MIN(live->end, clock_monotonic());
	if (hc_events_disable(live->events, error) < 0)
		return -1;
	do {
		if (read_records(live, chunk_builder_is_waiting(live->builder) ? TICK_MS : 1,
				 error) < 0)
			return -1;
	} while (chunk_builder_is_waiting(live->builder) ||
		 hc_stream_time(live->stream) < live->end ||
		 stream_loss_ahead(live->stream) != UINT64_MAX);
	give_back_signals(live);
	workload_stop(&live->workload);
	return cut(live, live->end, chunk, error);
}

static bool chunk_is_due(const struct live *live, uint64_t time)
{
	uint64_t due = live->chunk_start + (uint64_t)(live->options->chunk_ns ?: SECOND);

	if (chunk_builder_is_waiting(live->builder))
		return MIN(time, chunk_builder_oldest_waiting(live->builder)) >= due + CHUNK_GRACE;
	return time >= due || live->builder->resolver.chunk->samples.count >= CHUNK_SAMPLES;
}

int live_step(struct live *live, int wait_ms, struct chunk **chunk, struct hc_error *error)
{
	*chunk = NULL;
	if (live->has_ended)
		return 0;

	int open = read_records(live, MIN(wait_ms, TICK_MS), error);
	uint64_t time = hc_stream_time(live->stream);

	if (open < 0 || follow_anchor(live, error) < 0)
		return -1;
	follow_cpus(live);
	if (command_has_ended(live) || !open || stream_is_interrupted(live->stream) ||
	    time >= live->end)
		return finish(live, chunk, error);
	if (!chunk_is_due(live, time))
		return 1;
	return cut(live, time, chunk, error) < 0 ? -1 : 1;
}
