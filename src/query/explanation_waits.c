#include "query/explanation_waits.h"

#include "host/cgroup_pattern.h"
#include "query/blocked.h"
#include "query/keys.h"

/* What a stack of the walk's names has become. */
struct site {
	uint32_t row;
	uint32_t flags;
	/* Not part of the key. */
	uint32_t stack;
	enum wait_kind kind;
};

struct builder {
	struct explanation *explanation;
	struct blocked_walk walk;
	ROW_SET(struct site) sites;
	struct buffer frames;
	struct buffer scratch;
	bool failed;
};

static uint32_t add_name(struct builder *builder, const char *name)
{
	if (!name)
		return NAME_UNKNOWN;

	uint32_t number = string_pool_intern(&builder->explanation->strings, name, strlen(name));

	builder->failed |= number == ROW_NONE;
	return number;
}

static struct party nameless(enum party_kind kind)
{
	return (struct party){ kind, NAME_UNKNOWN, NAME_UNKNOWN, NAME_UNKNOWN };
}

static struct party party_of(struct builder *builder, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_thread *thread = &chunk->threads.items[row];
	const char *path = chunk_text(chunk, chunk->cgroups.items[thread->cgroup].path);
	bool knows_process = !(thread->flags & CHUNK_THREAD_PROCESS_UNKNOWN);

	if (!thread->pid)
		return nameless(row ? PARTY_IDLE : PARTY_UNKNOWN);
	return (struct party){
		.kind = PARTY_THREAD,
		.cgroup = add_name(builder, thread->cgroup ? path : NULL),
		.comm = add_name(builder, thread_name(chunk, row, NULL)),
		.process = add_name(builder,
				    knows_process ? chunk_text(chunk, thread->process) : NULL),
	};
}

static struct party waker_of(struct builder *builder, const struct blocked *blocked)
{
	if (blocked->ongoing)
		return nameless(PARTY_NOBODY);
	if (blocked->flags & CHUNK_WAIT_INTERRUPT)
		return nameless(PARTY_INTERRUPT);
	return party_of(builder, builder->walk.names, blocked->waker);
}

static uint32_t add_stack(struct builder *builder, uint32_t stack)
{
	const struct chunk *names = builder->walk.names;
	struct buffer *frames = &builder->frames;

	buffer_clear(frames);
	for (; stack; stack = names->stacks.items[stack].caller) {
		uint32_t frame = names->stacks.items[stack].frame;
		uint32_t binary = names->frames.items[frame].binary;

		buffer_clear(&builder->scratch);
		buffer_printf(frames, "%c%s",
			      names->binaries.items[binary].kind == CHUNK_BINARY_KERNEL
				      ? FRAME_IN_KERNEL
				      : FRAME_IN_USER,
			      frame_name(names, frame, &builder->scratch) ?: "[unknown]");
		buffer_put_zeros(frames, 1);
	}

	uint32_t number =
		string_pool_intern(&builder->explanation->stacks, frames->data, frames->size);

	builder->failed |= frames->failed || number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static struct site site_of(struct builder *builder, const struct blocked *blocked)
{
	struct site site = { .row = blocked->stack,
			     .flags = blocked->flags & (CHUNK_WAIT_IO | CHUNK_WAIT_CONDITION) };
	uint32_t known = row_set_find(&builder->sites.set, &site);

	if (known != ROW_NONE)
		return builder->sites.items[known];
	site.stack = add_stack(builder, site.row);
	site.kind = wait_kind_of(builder->walk.names, site.row, site.flags);
	builder->failed |= row_set_intern(&builder->sites.set, &site) == ROW_NONE;
	return site;
}

static bool is_rest(const struct stall *stall)
{
	return stall->state == STALL_BLOCKED && wait_kind_is_rest(stall->kind);
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left;
	const struct stall *b = right;

	return COMPARE(is_rest(a), is_rest(b)) ?: COMPARE(b->ns, a->ns) ?: COMPARE(a->tid, b->tid);
}

/* Keeps the worst. `thread` is a row of `chunk`. */
static void offer_stall(struct builder *builder, struct stall stall, const struct chunk *chunk,
			uint32_t thread)
{
	struct explanation *explanation = builder->explanation;
	struct stall *replaced = NULL;

	stall.pid = chunk->threads.items[thread].pid;
	stall.tid = chunk->threads.items[thread].tid;
	if (!wait_watch_overlap(&builder->walk.watch, stall.start,
				(int64_t)((uint64_t)stall.start + (uint64_t)stall.ns)))
		return;
	if (explanation->stalls.count == MOST_STALLS)
		replaced = array_last(&explanation->stalls);
	/* A wait for a CPU is listed in each period that it lasts into. */
	array_for_each(known, &explanation->stalls)
		if (known->tid == stall.tid && known->start == stall.start)
			replaced = known;
	if (replaced && compare_stalls(replaced, &stall) < 0)
		return;
	stall.thread = party_of(builder, chunk, thread);
	if (replaced)
		*replaced = stall;
	else
		builder->failed |= !array_append(&explanation->stalls, stall);
	array_sort(&explanation->stalls, compare_stalls);
}

static void add_block(struct builder *builder, const struct explained_block *block)
{
	struct explanation *explanation = builder->explanation;
	struct explained_block key = { block->kind, block->stack, .waker = block->waker };
	uint32_t row = row_set_intern(&explanation->blocks.set, &key);

	if (row == ROW_NONE) {
		builder->failed = true;
		return;
	}
	explanation->blocks.items[row].ns += block->ns;
	explanation->blocks.items[row].count += block->count;
	explanation->blocks.items[row].truncated |= block->truncated;
	explanation->time.blocked_ns += block->ns;
	explanation->time.by_kind_ns[block->kind] += block->ns;
}

static void add_brief(struct builder *builder, int64_t ns)
{
	if (ns > 0)
		add_block(builder, &(struct explained_block){ .kind = WAIT_BRIEF,
							      .waker = nameless(PARTY_UNKNOWN),
							      .ns = ns });
}

static int add_blocked(const struct blocked *blocked, void *context, struct hc_error *error)
{
	struct builder *builder = context;

	if (blocked->brief) {
		add_brief(builder, blocked->ns);
		return 0;
	}

	struct site site = site_of(builder, blocked);
	struct party waker = waker_of(builder, blocked);

	add_block(builder, &(struct explained_block){ site.kind, site.stack, waker, blocked->ns,
						      blocked->count,
						      blocked->flags & CHUNK_WAIT_TRUNCATED });
	offer_stall(builder,
		    (struct stall){ .start = blocked->longest_start,
				    .ns = blocked->longest_ns,
				    .rough_start = blocked->flags & CHUNK_WAIT_ROUGH_START,
				    .ongoing = blocked->ongoing,
				    .kind = site.kind,
				    .stack = site.stack,
				    .waker = waker },
		    builder->walk.names, blocked->thread);
	return builder->failed ? error_memory(error) : 0;
}

static void add_time(struct builder *builder, const struct chunk *chunk,
		     const struct chunk_thread_time *row)
{
	const struct chunk_wait_period *period = &chunk->wait_periods.items[row->period];
	const struct wait_watch *watch = &builder->walk.watch;
	struct explanation *explanation = builder->explanation;
	struct stall longest = {
		.start = (int64_t)((uint64_t)period->until - row->longest_age_us * 1000),
		.ns = (int64_t)(row->longest_us * 1000),
		.ongoing = row->longest_flags & CHUNK_WAIT_UNFINISHED,
		.state = row->longest_flags & CHUNK_WAIT_THROTTLED ? STALL_THROTTLED
								   : STALL_CPU_WAIT,
		.waker = nameless(PARTY_UNKNOWN),
	};

	offer_stall(builder, longest, chunk, row->thread);
	if (!wait_watch_overlap(watch, period->since, period->until))
		return;
	explanation->time.on_cpu_ns += wait_watch_share(watch, period, row->on_cpu_us * 1000);
	explanation->time.cpu_wait_ns += wait_watch_share(watch, period, row->cpu_wait_us * 1000);
	explanation->time.throttled_ns += wait_watch_share(watch, period, row->throttled_us * 1000);
	add_brief(builder, wait_watch_share(watch, period, row->brief_us * 1000));
	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		explanation->cpu_waits[index] +=
			(uint64_t)wait_watch_share(watch, period, row->cpu_waits[index]);
}

static bool is_in_scope(const struct chunk *chunk, uint32_t thread)
{
	const struct chunk_cgroup *cgroup =
		&chunk->cgroups.items[chunk->threads.items[thread].cgroup];

	return cgroup_pattern_matches(chunk_text(chunk, chunk->scope),
				      chunk_text(chunk, cgroup->path));
}

static void add_rival(struct builder *builder, const struct selected *selected,
		      const struct chunk_rival *rival)
{
	const struct chunk *chunk = selected->chunk;
	struct explanation *explanation = builder->explanation;
	int64_t ns = wait_watch_share(&builder->walk.watch,
				      &chunk->wait_periods.items[rival->period], rival->us * 1000);

	if (ns <= 0)
		return;

	struct explained_rival key = { .holder = party_of(builder, chunk, rival->holder) };
	uint32_t row = row_set_intern(&explanation->rivals.set, &key);

	if (row == ROW_NONE) {
		builder->failed = true;
		return;
	}
	explanation->rivals.items[row].ns += ns;
	explanation->rivals.items[row].selected |= key.holder.kind == PARTY_THREAD &&
						   selected->threads[rival->holder] &&
						   is_in_scope(chunk, rival->holder);
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct builder *builder = context;

	array_for_each(time, &selected->chunk->thread_times)
		if (selected->threads[time->thread])
			add_time(builder, selected->chunk, time);
	array_for_each(rival, &selected->chunk->rivals)
		if (selected->threads[rival->thread])
			add_rival(builder, selected, rival);
	return builder->failed ? error_memory(error) : 0;
}

static int compare_rivals(const void *left, const void *right)
{
	return COMPARE(((const struct explained_rival *)right)->ns,
		       ((const struct explained_rival *)left)->ns);
}

static int compare_blocks(const void *left, const void *right)
{
	const struct explained_block *a = left;
	const struct explained_block *b = right;

	return COMPARE(wait_kind_is_rest(a->kind), wait_kind_is_rest(b->kind))
		       ?: COMPARE(b->ns, a->ns);
}

static void builder_free(struct builder *builder)
{
	blocked_walk_free(&builder->walk);
	row_set_free(&builder->sites.set);
	buffer_free(&builder->frames);
	buffer_free(&builder->scratch);
}

int explanation_add_waits(struct explanation *explanation, struct source *source,
			  const struct selection *selection, struct hc_error *error)
{
	CLEANUP(builder_free)
	struct builder builder = {
		.explanation = explanation,
		.walk = { .visit = add_blocked, .visit_chunk = add_chunk, .context = &builder },
		.sites.set = row_set_make(sizeof(struct site), offsetof(struct site, stack)),
	};

	explanation->rivals.set =
		row_set_make(sizeof(struct explained_rival), sizeof(struct party));
	explanation->blocks.set =
		row_set_make(sizeof(struct explained_block), offsetof(struct explained_block, ns));
	if (blocked_walk(&builder.walk, source, selection, &explanation->coverage, error) < 0)
		return -1;
	explanation->time.watched_ns = builder.walk.watch.watched_ns;
	explanation->time.io_pressure_ns = explanation->time.memory_pressure_ns = TIME_UNKNOWN;
	explanation->threshold_ns = builder.walk.threshold_ns;
	array_sort(&explanation->rivals, compare_rivals);
	array_sort(&explanation->blocks, compare_blocks);
	return builder.failed ? error_memory(error) : 0;
}
