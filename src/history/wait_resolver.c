#include "history/wait_resolver.h"

#include <assert.h>

#include "collect/waits/wait_collector.h"
#include "identity/service.h"
#include "sampling/task_rows.h"

#define CLERK_PATIENCE (1500 * MILLISECOND)

enum {
	QUEUE_LIMIT = 32768,
	MOST_RELISTINGS = 4, /* between two censuses */
};

struct queued_entry {
	struct wait_entry entry;
	uint64_t deadline;
};

struct wait_clerk {
	struct scribe *scribe;
	const struct roster *roster;
	struct resolver *resolver;
	struct hc_consumer *consumer;
	struct wait_ledger *ledger;
	uint64_t threshold_ns;
	int64_t census; /* the start of the last chunk in which every span was entered */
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

static int64_t wall_time(const struct wait_clerk *clerk, uint64_t time)
{
	int64_t wall = (int64_t)time + clerk->resolver->chunk->clock_offset;

	return wall - wall % MICROSECOND;
}

static uint64_t cgroup_of(const struct wait_clerk *clerk, const struct wait_party *party)
{
	if (party->cgroup == CGROUP_ROOT_ID &&
	    cgroup_layout_is_split(&clerk->roster->tracker->layout))
		return party->unified | CGROUP_KEY_UNIFIED;
	return party->cgroup;
}

/* If the party stands for several processes of one name, `member` is the pid of one. */
static uint32_t add_party(struct wait_clerk *clerk, const struct wait_party *party, int32_t member,
			  int32_t tid, uint64_t time)
{
	struct chunk *chunk = clerk->resolver->chunk;
	char comm[sizeof(party->comm) + 1] = { 0 };

	if (!party->cgroup)
		return 0;
	if (!party->pid)
		return chunk_add(chunk, threads, .comm = chunk_add_string(chunk, "swapper"));
	memcpy(comm, party->comm, sizeof(party->comm));

	int32_t pid = party->pid > 0 || party->nameless ? party->pid : member;
	const struct hc_task *leader =
		pid > 0 ? tasks_lookup(clerk->resolver->tasks, pid, time) : NULL;
	const char *process = leader && leader->names.count ? hc_task_name(leader, time) : NULL;

	if (!party->nameless && tid == party->pid && tid > 0)
		process = comm;
	return chunk_add(chunk, threads, .pid = party->pid, .tid = tid,
			 .comm = chunk_add_string(chunk, comm),
			 .process = chunk_add_string(chunk, process ?: ""),
			 .cgroup = resolver_add_cgroup(clerk->resolver, cgroup_of(clerk, party)),
			 .flags = (process ? 0 : CHUNK_THREAD_PROCESS_UNKNOWN) |
				  (party->nameless ? CHUNK_THREAD_COMM_UNKNOWN : 0) |
				  (party->and_below ? CHUNK_THREAD_AND_BELOW : 0));
}

static uint32_t add_period(struct wait_clerk *clerk, uint64_t since, uint64_t until)
{
	return chunk_add(clerk->resolver->chunk, wait_periods, wall_time(clerk, since),
			 wall_time(clerk, until), to_us(clerk->threshold_ns));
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
		    (dropped == depth && strncmp(name, "schedule", strlen("schedule")) == 0))
			dropped = depth + 1;
	}
	trace->depth -= dropped;
	memmove(trace->frames, trace->frames + dropped, trace->depth * sizeof(*trace->frames));
}

/* Leaves the row in the stack's memo. False if it may wait and would gain by it. */
static bool add_stack(struct wait_clerk *clerk, const struct wait_entry *entry, bool may_wait)
{
	struct resolver *resolver = clerk->resolver;
	struct wait_stack *stack = entry->stack;
	struct hc_record record = {
		.kind = HC_RECORD_SAMPLE,
		.pid = entry->member_pid,
		.tid = entry->member_tid,
		.time = entry->seen,
		.header = &(struct perf_event_header){ .misc = PERF_RECORD_MISC_GUEST_KERNEL },
		.sample = { .callchain = stack->chain, .callchain_length = stack->length },
	};

	if (stack->memo.chunk == resolver->chunk->since && stack->memo.pid == record.pid)
		return true;

	symbolizer_expect_waits(resolver->symbolizer, true);

	bool is_named = scribe_look(clerk->scribe, &record);

	symbolizer_expect_waits(resolver->symbolizer, false);
	if (!is_named) {
		if (may_wait)
			return false;
		clerk->lacks_names |= entry->kind == ENTRY_SPAN && !entry->until;
		resolver_add_loss_of(
			resolver,
			service_of_cgroup(resolver->cgroups, cgroup_of(clerk, &entry->self)),
			"late-names", 1, record.time, record.time);
	}
	drop_scheduler_frames(&resolver->trace);
	stack->memo.chunk = is_named ? resolver->chunk->since : 0;
	stack->memo.pid = record.pid;
	stack->memo.row = stack_trace_store(&resolver->trace, resolver->chunk);
	stack->memo.flags = stack->flags | (resolver->trace.truncated ? CHUNK_WAIT_TRUNCATED : 0);
	return true;
}

static void add_time(struct wait_clerk *clerk, const struct wait_entry *entry, uint32_t thread)
{
	const struct wait_tally *tally = &entry->tally;
	struct chunk *chunk = clerk->resolver->chunk;
	struct chunk_thread_time row = {
		.period = add_period(clerk, entry->since, entry->until),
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
		row.longest_age_us = (uint64_t)(wall_time(clerk, entry->until) -
						wall_time(clerk, tally->longest_start)) /
				     MICROSECOND;
	if (entry->tid < 0) {
		row.longest_tid = tally->longest ? entry->member_tid : 0;
		row.busy_cpu_wait_us = to_us(entry->busy_cpu_wait);
	}
	memcpy(row.cpu_waits, tally->cpu_waits, sizeof(row.cpu_waits));
	chunk_add_row(chunk, &chunk->thread_times.set, &row);
}

static void add_wait(struct wait_clerk *clerk, const struct wait_entry *entry, uint32_t thread)
{
	struct chunk *chunk = clerk->resolver->chunk;
	const struct wait_sum *sum = &entry->sum;
	uint32_t other = add_party(clerk, &entry->other, (int32_t)sum->other_pid, -1, entry->seen);
	uint32_t stack = entry->stack ? entry->stack->memo.row : 0;
	uint32_t flags = entry->flags | (entry->stack ? entry->stack->memo.flags : 0);
	uint32_t end_flags = entry->other.interrupt ? CHUNK_WAIT_INTERRUPT : 0;

	if (entry->kind == ENTRY_SPAN)
		chunk_add(chunk, wait_spans, .start = wall_time(clerk, entry->since),
			  .thread = thread, .stack = stack, .flags = flags, .waker = other,
			  .end_flags = end_flags, .summed_us = to_us(entry->earlier),
			  .length_us =
				  entry->until ? MAX(to_us(entry->until - entry->since), 1) : 0);
	else if (entry->kind == ENTRY_RIVAL)
		chunk_add(chunk, rivals, .period = add_period(clerk, entry->since, entry->until),
			  .thread = thread, .holder = other, .us = to_us(sum->total));
	else
		chunk_add(chunk, wait_sums, .period = add_period(clerk, entry->since, entry->until),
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

static bool add_entry(struct wait_clerk *clerk, const struct wait_entry *entry, bool may_wait)
{
	if (stack_of(entry) && !add_stack(clerk, entry, may_wait))
		return false;

	uint32_t thread =
		add_party(clerk, &entry->self, entry->member_pid, entry->tid, entry->seen);

	(entry->kind == ENTRY_TIME ? add_time : add_wait)(clerk, entry, thread);
	return true;
}

static void retry(struct wait_clerk *clerk, uint64_t now)
{
	size_t done = 0;

	array_for_each(queued, &clerk->queue) {
		if (!add_entry(clerk, &queued->entry, now < queued->deadline))
			break;
		wait_stack_release(stack_of(&queued->entry));
		done++;
	}
	if (done == clerk->queue.count)
		array_free(&clerk->queue);
	else if (done)
		array_remove(&clerk->queue, 0, done);
}

static void take_entry(const struct wait_entry *entry, void *context)
{
	struct wait_clerk *clerk = context;
	bool in_turn = !clerk->queue.count || entry->kind != ENTRY_SPAN;

	if (in_turn && add_entry(clerk, entry, true))
		return;
	/* Looking starts the capture of its binaries, so that it need not wait for its turn. */
	if (!in_turn && entry->stack)
		add_stack(clerk, entry, true);
	if (clerk->queue.count < QUEUE_LIMIT &&
	    array_append(&clerk->queue,
			 (struct queued_entry){ *entry, clock_monotonic() + CLERK_PATIENCE })) {
		wait_stack_hold(entry->stack);
		return;
	}
	retry(clerk, UINT64_MAX);
	add_entry(clerk, entry, false);
}

static void take_loss(uint64_t service, const char *kind, uint64_t count, uint64_t since,
		      uint64_t until, void *context)
{
	resolver_add_loss_of(((struct wait_clerk *)context)->resolver, service, kind, count, since,
			     until);
}

static struct wait_home home_of(const struct wait_party *party, void *context)
{
	struct wait_clerk *clerk = context;
	uint64_t cgroup = cgroup_of(clerk, party);

	static_assert(WAIT_KEY_UNIFIED == CGROUP_KEY_UNIFIED, "the kernel's side makes such keys");
	return (struct wait_home){ cgroup, service_of_cgroup(clerk->resolver->cgroups, cgroup),
				   roster_covers_cgroup(clerk->roster, cgroup) };
}

void wait_clerk_read(struct wait_clerk *clerk)
{
	if (!clerk)
		return;

	const struct chunk *chunk = clerk->resolver->chunk;

	retry(clerk, clock_monotonic());
	if (chunk->flags & CHUNK_CENSUS && clerk->census != chunk->since) {
		clerk->census = chunk->since;
		clerk->relistings = 0;
		wait_ledger_take_census(clerk->ledger);
	}
	wait_ledger_read(clerk->ledger);
	if (!clerk->queue.count)
		hc_consumer_advance(clerk->consumer, wait_ledger_period(clerk->ledger));
}

int wait_clerk_descriptor(const struct wait_clerk *clerk)
{
	return clerk ? wait_ledger_descriptor(clerk->ledger) : -1;
}

void wait_clerk_close_period(struct wait_clerk *clerk)
{
	if (!clerk)
		return;

	uint64_t since = wait_ledger_period(clerk->ledger);

	/* A queue that never empties must not hold tasks for ever, and none of it is older. */
	hc_consumer_advance(clerk->consumer, since - MIN(since, 2 * CLERK_PATIENCE));
	if (clerk->lacks_names && !clerk->queue.count && clerk->relistings < MOST_RELISTINGS) {
		clerk->lacks_names = false;
		clerk->relistings++;
		wait_ledger_take_census(clerk->ledger);
	}
	wait_ledger_close(clerk->ledger);
	add_period(clerk, since, wait_ledger_period(clerk->ledger));
}

bool wait_clerk_is_waiting(const struct wait_clerk *clerk)
{
	return clerk && clerk->queue.count;
}

void wait_clerk_set_anchor(struct wait_clerk *clerk, uint64_t anchor)
{
	if (clerk)
		wait_ledger_set_anchor(clerk->ledger, anchor);
}

struct wait_clerk *wait_clerk_start(struct scribe *scribe, uint64_t anchor, uint64_t threshold_ns,
				    struct hc_error *error)
{
	struct wait_clerk *clerk = calloc(1, sizeof(*clerk));
	const struct roster *roster = scribe_roster(scribe);
	struct wait_options options = {
		.threshold_ns = threshold_ns,
		.anchor = anchor ?: CGROUP_ROOT_ID,
		.perf_event_on_v1 = roster->tracker->layout.sampled.version == 1,
		.layout_is_split = cgroup_layout_is_split(&roster->tracker->layout),
		.landmarks = symbolizer_kernel_landmarks(roster->resolver->symbolizer),
	};

	if (!clerk) {
		error_memory(error);
		return NULL;
	}
	*clerk = (struct wait_clerk){ .scribe = scribe,
				      .roster = roster,
				      .resolver = roster->resolver,
				      .threshold_ns = threshold_ns };
	if (!(clerk->consumer = hc_consumer_new(roster->tracker->tasks, NULL, NULL, error)) ||
	    !(clerk->ledger =
		      wait_ledger_start(&options,
					&(struct wait_listener){ take_entry, take_loss, home_of,
								 clerk, roster->resolver->budget },
					error))) {
		wait_clerk_free(clerk);
		return NULL;
	}
	return clerk;
}

void wait_clerk_free(struct wait_clerk *clerk)
{
	if (!clerk)
		return;
	wait_ledger_free(clerk->ledger);
	hc_consumer_free(clerk->consumer);
	array_free(&clerk->queue);
	free(clerk);
}
