#include "collect/waits/wait_resolver.h"

#include <assert.h>

#include "collect/waits/wait_collector.h"
#include "identity/service.h"
#include "sampling/chunk_builder.h"

#define WAIT_RESOLVER_PATIENCE (1500 * MILLISECOND)

enum {
	QUEUE_LIMIT = 32768,
	MOST_RELISTINGS = 4, /* between two checkpoints */
};

struct queued_entry {
	struct wait_entry entry;
	uint64_t deadline;
};

struct wait_resolver {
	const struct collector_settings *settings;
	struct resolver *resolver;
	struct hc_consumer *consumer;
	struct wait_collector *collector;
	int64_t checkpoint; /* the start of the last chunk in which every span was entered */
	/* A span may last for days, so one that was written without its names is written again. */
	bool lacks_names;
	unsigned relistings;
	/* In order, since the end of a span must not be written before its start. */
	ARRAY(struct queued_entry) queue;
};

static uint64_t to_us(uint64_t ns)
{
	return (ns + MICROSECOND / 2) / MICROSECOND;
}

static int64_t wall_time(const struct wait_resolver *wait_resolver, uint64_t time)
{
	int64_t wall = (int64_t)time + wait_resolver->resolver->chunk->clock_offset;

	return wall - wall % MICROSECOND;
}

static uint64_t cgroup_of(const struct wait_resolver *wait_resolver,
			  const struct wait_identity *identity)
{
	if (identity->cgroup == CGROUP_ROOT_ID &&
	    cgroup_layout_is_split(&wait_resolver->settings->builder->tracker->layout))
		return identity->unified | CGROUP_KEY_UNIFIED;
	return identity->cgroup;
}

/* If the identity stands for several processes of one name, `member` is the pid of one. */
static uint32_t add_identity(struct wait_resolver *wait_resolver,
			     const struct wait_identity *identity, int32_t member, int32_t tid,
			     uint64_t time)
{
	struct chunk *chunk = wait_resolver->resolver->chunk;
	char comm[sizeof(identity->comm) + 1] = { 0 };

	if (!identity->cgroup)
		return 0;
	if (!identity->pid)
		return chunk_add(chunk, threads, .comm = chunk_add_string(chunk, "swapper"));
	memcpy(comm, identity->comm, sizeof(identity->comm));

	int32_t pid = identity->pid > 0 || identity->nameless ? identity->pid : member;
	const struct hc_task *leader =
		pid > 0 ? tasks_lookup(wait_resolver->resolver->tasks, pid, time) : NULL;
	const char *process = leader && leader->names.count ? hc_task_name(leader, time) : NULL;

	if (!identity->nameless && tid == identity->pid && tid > 0)
		process = comm;
	return chunk_add(chunk, threads, .pid = identity->pid, .tid = tid,
			 .comm = chunk_add_string(chunk, comm),
			 .process = chunk_add_string(chunk, process ?: ""),
			 .cgroup = resolver_add_cgroup(wait_resolver->resolver,
						       cgroup_of(wait_resolver, identity)),
			 .flags = (process ? 0 : CHUNK_THREAD_PROCESS_UNKNOWN) |
				  (identity->nameless ? CHUNK_THREAD_COMM_UNKNOWN : 0) |
				  (identity->and_below ? CHUNK_THREAD_AND_BELOW : 0));
}

static uint32_t add_period(struct wait_resolver *wait_resolver, uint64_t since, uint64_t until)
{
	return chunk_add(wait_resolver->resolver->chunk, wait_periods,
			 wall_time(wait_resolver, since), wall_time(wait_resolver, until),
			 to_us(wait_resolver->settings->wait_threshold_ns));
}

/* Every stack ends in the scheduler and in our hook, which would make all leaves the same. */
static void drop_scheduler_frames(struct stack_trace *trace)
{
	size_t dropped = 0;

	for (size_t depth = 0; depth + 1 < trace->depth; depth++) {
		const char *name = trace->frames[depth].location.symbol;

		if (trace->frames[depth].kind != CHUNK_BINARY_KERNEL)
			break;
		if (strcmp(name, "__schedule") == 0 ||
		    (dropped == depth && has_prefix(name, "schedule")))
			dropped = depth + 1;
	}
	trace->depth -= dropped;
	memmove(trace->frames, trace->frames + dropped, trace->depth * sizeof(*trace->frames));
}

/* Leaves the row in the stack's cache. False if it may wait and would gain by it. */
static bool add_stack(struct wait_resolver *wait_resolver, const struct wait_entry *entry,
		      bool may_wait)
{
	struct resolver *resolver = wait_resolver->resolver;
	struct wait_stack *stack = entry->stack;
	struct hc_record record = {
		.kind = HC_RECORD_SAMPLE,
		.pid = entry->member_pid,
		.tid = entry->member_tid,
		.time = entry->seen,
		.header = &(struct perf_event_header){ .misc = PERF_RECORD_MISC_GUEST_KERNEL },
		.sample = { .callchain = stack->chain, .callchain_length = stack->length },
	};

	if (stack->cache.chunk == resolver->chunk->since && stack->cache.pid == record.pid)
		return true;

	symbolizer_expect_waits(resolver->symbolizer, true);

	bool is_named = sample_resolver_look(&wait_resolver->settings->builder->samples, &record);

	symbolizer_expect_waits(resolver->symbolizer, false);
	if (!is_named) {
		if (may_wait)
			return false;
		wait_resolver->lacks_names |= entry->kind == ENTRY_SPAN && !entry->until;
		resolver_add_loss_of(resolver,
				     service_of_cgroup(resolver->cgroups,
						       cgroup_of(wait_resolver, &entry->self)),
				     LOSS_LATE_NAMES, 1, record.time, record.time);
	}
	drop_scheduler_frames(&resolver->trace);
	stack->cache.chunk = is_named ? resolver->chunk->since : 0;
	stack->cache.pid = record.pid;
	stack->cache.row = stack_trace_store(&resolver->trace, resolver->chunk);
	stack->cache.flags = stack->flags | (resolver->trace.truncated ? CHUNK_WAIT_TRUNCATED : 0);
	return true;
}

static void add_time(struct wait_resolver *wait_resolver, const struct wait_entry *entry,
		     uint32_t thread)
{
	const struct wait_tally *tally = &entry->tally;
	struct chunk *chunk = wait_resolver->resolver->chunk;
	struct chunk_thread_time row = {
		.period = add_period(wait_resolver, entry->since, entry->until),
		.thread = thread,
		.on_cpu_us = to_us(tally->on_cpu),
		.cpu_wait_us = to_us(tally->cpu_wait),
		.throttled_us = to_us(tally->throttled),
		.brief_us = to_us(tally->brief),
		.unexplained_us = to_us(tally->unexplained),
		.longest_us = to_us(tally->longest),
		.longest_flags = tally->longest_flags,
	};

	if (tally->longest)
		row.longest_age_us = (uint64_t)(wall_time(wait_resolver, entry->until) -
						wall_time(wait_resolver, tally->longest_start)) /
				     MICROSECOND;
	if (entry->tid < 0) {
		row.longest_tid = tally->longest ? entry->member_tid : 0;
		row.busy_cpu_wait_us = to_us(entry->busy_cpu_wait);
	}
	memcpy(row.cpu_waits, tally->cpu_waits, sizeof(row.cpu_waits));
	chunk_add_row(chunk, &chunk->thread_times.set, &row);
}

static void add_wait(struct wait_resolver *wait_resolver, const struct wait_entry *entry,
		     uint32_t thread)
{
	struct chunk *chunk = wait_resolver->resolver->chunk;
	const struct wait_sum *sum = &entry->sum;
	uint32_t other = add_identity(wait_resolver, &entry->other, (int32_t)sum->other_pid, -1,
				      entry->seen);
	uint32_t stack = entry->stack ? entry->stack->cache.row : 0;
	uint32_t flags = entry->flags | (entry->stack ? entry->stack->cache.flags : 0);
	uint32_t end_flags = entry->other.interrupt ? CHUNK_WAIT_INTERRUPT : 0;

	if (entry->kind == ENTRY_SPAN)
		chunk_add(chunk, wait_spans, .start = wall_time(wait_resolver, entry->since),
			  .thread = thread, .stack = stack, .flags = flags, .waker = other,
			  .end_flags = end_flags, .summed_us = to_us(entry->earlier),
			  .length_us =
				  entry->until ? MAX(to_us(entry->until - entry->since), 1) : 0);
	else if (entry->kind == ENTRY_CONTENDER)
		chunk_add(chunk, contenders,
			  .period = add_period(wait_resolver, entry->since, entry->until),
			  .thread = thread, .holder = other, .us = to_us(sum->total));
	else
		chunk_add(chunk, wait_sums,
			  .period = add_period(wait_resolver, entry->since, entry->until),
			  .thread = thread, .stack = stack, .waker = other,
			  .flags = flags | end_flags, .count = (uint32_t)sum->count,
			  .us = to_us(sum->total),
			  .longest_age_us =
				  to_us(entry->until - MIN(sum->longest_start, entry->until)),
			  .longest_us = to_us(sum->longest), .earlier_us = to_us(entry->earlier),
			  .longest_tid = entry->tid < 0 ? entry->member_tid : 0);
}

static struct wait_stack *stack_of(const struct wait_entry *entry)
{
	return entry->kind == ENTRY_TIME ? NULL : entry->stack;
}

static bool add_entry(struct wait_resolver *wait_resolver, const struct wait_entry *entry,
		      bool may_wait)
{
	if (stack_of(entry) && !add_stack(wait_resolver, entry, may_wait))
		return false;

	uint32_t thread = add_identity(wait_resolver, &entry->self, entry->member_pid, entry->tid,
				       entry->seen);

	(entry->kind == ENTRY_TIME ? add_time : add_wait)(wait_resolver, entry, thread);
	return true;
}

static void retry(struct wait_resolver *wait_resolver, uint64_t now)
{
	size_t done = 0;

	array_for_each(queued, &wait_resolver->queue) {
		if (!add_entry(wait_resolver, &queued->entry, now < queued->deadline))
			break;
		wait_stack_release(stack_of(&queued->entry));
		done++;
	}
	if (done == wait_resolver->queue.count)
		array_free(&wait_resolver->queue);
	else if (done)
		array_remove(&wait_resolver->queue, 0, done);
}

static void take_entry(const struct wait_entry *entry, void *context)
{
	struct wait_resolver *wait_resolver = context;
	bool in_turn = !wait_resolver->queue.count || entry->kind != ENTRY_SPAN;

	if (in_turn && add_entry(wait_resolver, entry, true))
		return;
	/* Looking starts the capture of its binaries, so that it need not wait for its turn. */
	if (!in_turn && entry->stack)
		add_stack(wait_resolver, entry, true);
	if (wait_resolver->queue.count < QUEUE_LIMIT &&
	    array_append(
		    &wait_resolver->queue,
		    (struct queued_entry){ *entry, clock_monotonic() + WAIT_RESOLVER_PATIENCE })) {
		wait_stack_hold(entry->stack);
		return;
	}
	retry(wait_resolver, UINT64_MAX);
	add_entry(wait_resolver, entry, false);
}

static void take_loss(uint64_t service, enum loss_kind kind, uint64_t count, uint64_t since,
		      uint64_t until, void *context)
{
	resolver_add_loss_of(((struct wait_resolver *)context)->resolver, service, kind, count,
			     since, until);
}

static struct wait_place place_of(const struct wait_identity *identity, void *context)
{
	struct wait_resolver *wait_resolver = context;
	uint64_t cgroup = cgroup_of(wait_resolver, identity);

	static_assert(WAIT_KEY_UNIFIED == CGROUP_KEY_UNIFIED, "the kernel's side makes such keys");
	return (struct wait_place){ cgroup,
				    service_of_cgroup(wait_resolver->resolver->cgroups, cgroup),
				    scope_covers(wait_resolver->resolver->cgroups, cgroup) };
}

static uint64_t count_threads(uint64_t service, void *context)
{
	const struct resolver *resolver = ((struct wait_resolver *)context)->resolver;
	uint64_t count = 0;

	tasks_for_each(task, resolver->tasks)
		count += task->end == HC_TASK_ALIVE &&
			 service_of_task(resolver->cgroups, task) == service;
	return count;
}

static void read_reports(void *self)
{
	struct wait_resolver *wait_resolver = self;
	const struct chunk *chunk = wait_resolver->resolver->chunk;

	retry(wait_resolver, clock_monotonic());
	if (chunk->flags & CHUNK_CHECKPOINT && wait_resolver->checkpoint != chunk->since) {
		wait_resolver->checkpoint = chunk->since;
		wait_resolver->relistings = 0;
		wait_collector_take_checkpoint(wait_resolver->collector);
	}
	wait_collector_read(wait_resolver->collector);
	if (!wait_resolver->queue.count)
		hc_consumer_advance(wait_resolver->consumer,
				    wait_collector_period(wait_resolver->collector));
}

static int get_descriptor(const void *self)
{
	return wait_collector_descriptor(((const struct wait_resolver *)self)->collector);
}

static void close_period(void *self, struct readings_writer *period UNUSED)
{
	struct wait_resolver *wait_resolver = self;
	uint64_t since = wait_collector_period(wait_resolver->collector);

	/* A queue that never empties must not hold tasks for ever, and none of it is older. */
	hc_consumer_advance(wait_resolver->consumer,
			    since - MIN(since, 2 * WAIT_RESOLVER_PATIENCE));
	if (wait_resolver->lacks_names && !wait_resolver->queue.count &&
	    wait_resolver->relistings < MOST_RELISTINGS) {
		wait_resolver->lacks_names = false;
		wait_resolver->relistings++;
		wait_collector_take_checkpoint(wait_resolver->collector);
	}
	wait_collector_close(wait_resolver->collector);
	add_period(wait_resolver, since, wait_collector_period(wait_resolver->collector));
}

static bool is_waiting(const void *self)
{
	return ((const struct wait_resolver *)self)->queue.count;
}

static int follow_anchor(void *self, struct hc_error *error UNUSED)
{
	struct wait_resolver *wait_resolver = self;

	wait_collector_set_anchor(wait_resolver->collector, wait_resolver->settings->anchor);
	return 0;
}

static bool is_wanted(const struct collector_settings *settings)
{
	return settings->wait_threshold_ns;
}

static void close_waits(void *self)
{
	struct wait_resolver *wait_resolver = self;

	wait_collector_free(wait_resolver->collector);
	hc_consumer_free(wait_resolver->consumer);
	array_free(&wait_resolver->queue);
	free(wait_resolver);
}

static void *open_waits(const struct collector_settings *settings, struct hc_error *error)
{
	struct wait_resolver *wait_resolver = allocate(sizeof(*wait_resolver), error);
	struct chunk_builder *builder = settings->builder;
	struct wait_options options = {
		.threshold_ns = settings->wait_threshold_ns,
		.anchor = settings->anchor ?: CGROUP_ROOT_ID,
		.perf_event_on_v1 = builder->tracker->layout.sampled.version == 1,
		.layout_is_split = cgroup_layout_is_split(&builder->tracker->layout),
		.kernel_ranges = symbolizer_kernel_ranges(builder->symbolizer),
	};

	if (!wait_resolver)
		return NULL;
	*wait_resolver =
		(struct wait_resolver){ .settings = settings, .resolver = &builder->resolver };
	if (!(wait_resolver->consumer =
		      hc_consumer_new(builder->tracker->tasks, NULL, NULL, error)) ||
	    !(wait_resolver->collector = wait_collector_start(
		      &options,
		      &(struct wait_listener){ take_entry, take_loss, place_of, count_threads,
					       wait_resolver, builder->resolver.budget },
		      error))) {
		close_waits(wait_resolver);
		return NULL;
	}
	return wait_resolver;
}

const struct collector_type waits_collector = {
	.thread = ON_SAMPLING_THREAD,
	.failure = "cannot record waits, so `why` has only the cgroup files",
	.failure_loss = LOSS_NO_WAITS,
	.open = open_waits,
	.collect = close_period,
	.close = close_waits,
	.is_wanted = is_wanted,
	.poll = read_reports,
	.descriptor = get_descriptor,
	.is_waiting = is_waiting,
	.reconfigure = follow_anchor,
};
