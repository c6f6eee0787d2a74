#include "analysis/waits/breakdown_waits.h"

#include "analysis/waits/breakdown_rows.h"
#include "analysis/waits/breakdown_trim.h"
#include "scan/waits/selected_waits.h"

/* InnoDB's idle I/O threads time out every 500 ms, and MariaDB's never. */
#define LONG_LIBAIO_NS (400 * MILLISECOND)

enum {
	/* Past this many, thrashing is judged by as much of the range as has been read. */
	MOST_POSTPONED = 1 << 18
};

static const char *cgroup_of(const struct chunk *chunk, uint32_t thread)
{
	return chunk_cgroup_path(chunk, chunk->threads.items[thread].cgroup);
}

static void note_seen(struct period_builder *builder, const char *cgroup, int64_t since,
		      int64_t until)
{
	builder->first_seen = MIN(builder->first_seen, MAX(since, builder->walk.watch.since));
	builder->last_seen = MAX(builder->last_seen, MIN(until, builder->walk.watch.until));
	builder->failed |= !cgroup_figures_note_thread(&builder->files, cgroup);
}

static struct actor waker_of(struct period_builder *builder, const struct blocked *blocked)
{
	if (blocked->ongoing)
		return actor_nameless(ACTOR_NOBODY);
	if (blocked->flags & CHUNK_WAIT_INTERRUPT)
		return actor_nameless(ACTOR_INTERRUPT);
	return breakdown_add_actor(builder->breakdown, builder->walk.names, blocked->waker,
				   &builder->failed);
}

static void name_site(struct period_builder *builder, struct wait_site *site)
{
	struct breakdown *breakdown = builder->breakdown;
	struct buffer *text = &builder->frames;
	struct wait_frames frames;

	buffer_clear(text);
	wait_stack_put(text, builder->walk.names, site->row);
	site->stack = string_pool_intern(&breakdown->stacks, text->data, text->size);
	if (text->failed || site->stack == ROW_NONE) {
		builder->failed = true;
		site->stack = 0;
	}
	breakdown_frames(breakdown, site->stack, &frames);
	site->place = breakdown_add_name(breakdown, wait_place_of(&frames).name, &builder->failed);
}

static struct wait_site site_of(struct period_builder *builder, const struct blocked *blocked)
{
	const struct chunk *names = builder->walk.names;
	struct wait_site site = { .row = blocked->stack,
				  .flags = blocked->flags & CHUNK_WAIT_IO,
				  .thrashing = cgroup_figures_is_thrashing(
					  &builder->files, cgroup_of(names, blocked->thread)) };
	uint32_t known = row_set_find(&builder->sites.set, &site);

	if (known != ROW_NONE)
		return builder->sites.items[known];
	name_site(builder, &site);
	site.kind = wait_kind_of(names, site.row, site.flags, site.thrashing);
	site.depends_on_thrashing =
		site.kind != wait_kind_of(names, site.row, site.flags, !site.thrashing);
	site.is_libaio = wait_is_libaio(names, site.row);
	builder->failed |= row_set_intern(&builder->sites.set, &site) == ROW_NONE;
	return site;
}

static int64_t end_of(int64_t start, int64_t ns)
{
	return (int64_t)((uint64_t)start + (uint64_t)ns);
}

static void offer_stall(struct period_builder *builder, struct stall stall,
			const struct chunk *chunk, uint32_t thread)
{
	if (!builder->before &&
	    wait_watch_overlap(&builder->walk.watch, stall.start, end_of(stall.start, stall.ns)))
		breakdown_offer_stall(builder->breakdown, stall, chunk, thread, &builder->failed);
}

static void add_block(struct period_builder *builder, const struct explained_block *block)
{
	builder->breakdown->time.blocked_ns += block->ns;
	builder->breakdown->time.ns[PART_BLOCKED + block->kind] += block->ns;
	if (!builder->before)
		breakdown_add_block(builder->breakdown, block, &builder->failed);
}

static void add_stackless(struct period_builder *builder, enum wait_kind kind, int64_t ns)
{
	if (ns > 0)
		add_block(builder,
			  &(struct explained_block){
				  .kind = kind, .waker = actor_nameless(ACTOR_UNKNOWN), .ns = ns });
}

static void add_to_groups(struct period_builder *builder, struct grouped_waits waits, int64_t ns,
			  uint64_t count, int64_t length_ns)
{
	waits.ns = ns;
	waits.count = count;
	waits.length_ns = length_ns;
	builder->failed |= ns > 0 && !wait_grouper_add(&builder->grouper, &waits);
}

/*
 * A span that lies in both periods is grouped for both by the later one's walk, which alone may see
 * it end. Otherwise one wait would have two wakers and two lengths, and seem a change.
 */
static void group_blocked(struct period_builder *builder, const struct blocked *blocked,
			  struct grouped_waits waits)
{
	const struct wait_watch *watch = &builder->walk.watch;
	int64_t start = blocked->longest_start;
	int64_t end = end_of(start, blocked->longest_ns);
	int64_t longest_ns = MIN(wait_watch_overlap(watch, start, end), blocked->ns);
	uint64_t others = blocked->count - MIN(blocked->count, longest_ns > 0);

	if (blocked->each_ns) {
		add_to_groups(builder, waits, blocked->ns, blocked->count, blocked->each_ns);
		return;
	}
	if (blocked->is_span && builder->before && end > watch->until)
		return;
	add_to_groups(builder, waits, longest_ns, 1, blocked->longest_ns);
	add_to_groups(builder, waits, blocked->ns - longest_ns, others,
		      (blocked->ns - longest_ns) / (int64_t)MAX(others, 1));
	start = end_of(start, blocked->summed_ns);
	if (!blocked->is_span || builder->before || start >= watch->since)
		return;
	waits.before = true;
	add_to_groups(builder, waits,
		      watch->since - MAX(start, selection_before_since(watch->since, watch->until)),
		      1, blocked->longest_ns);
}

static int forget_sites(void *context, struct hc_error *error UNUSED)
{
	row_set_clear(&((struct period_builder *)context)->sites.set);
	return 0;
}

/* Ends a visit. */
static int keep_small(struct period_builder *builder, struct hc_error *error)
{
	if (breakdown_is_large(&builder->grouper)) {
		builder->failed |= !breakdown_trim(&builder->grouper);
		forget_sites(builder, error);
	}
	return builder->failed ? error_memory(error) : 0;
}

static int add_blocked(const struct blocked *blocked, void *context, struct hc_error *error)
{
	struct period_builder *builder = context;
	const struct chunk *names = builder->walk.names;

	note_seen(builder, cgroup_of(names, blocked->thread), blocked->since, blocked->until);
	if (blocked->brief) {
		add_stackless(builder, WAIT_BRIEF, blocked->ns);
		return 0;
	}

	struct wait_site site = site_of(builder, blocked);

	if (site.depends_on_thrashing && !builder->knows_thrashing)
		return array_append(&builder->walk.postponed, *blocked) ? 0 : error_memory(error);

	struct actor waker = waker_of(builder, blocked);
	bool truncated = blocked->flags & CHUNK_WAIT_TRUNCATED;

	add_block(builder, &(struct explained_block){ site.kind, site.stack, waker, truncated,
						      blocked->ns, blocked->count });
	if (site.is_libaio && blocked->longest_ns >= LONG_LIBAIO_NS) {
		builder->breakdown->time.long_libaio_ns += blocked->ns;
		site.kind = WAIT_POLL;
	}
	offer_stall(builder,
		    (struct stall){ .start = blocked->longest_start,
				    .ns = blocked->longest_ns,
				    .rough_start = blocked->flags & CHUNK_WAIT_ROUGH_START,
				    .ongoing = blocked->ongoing,
				    .part = PART_BLOCKED + site.kind,
				    .tid = blocked->longest_tid,
				    .stack = site.stack,
				    .waker = waker },
		    names, blocked->thread);
	if (site.kind != WAIT_UNEXPLAINED)
		group_blocked(builder, blocked,
			      (struct grouped_waits){ site.kind, site.stack, site.place, truncated,
						      breakdown_add_actor(builder->breakdown, names,
									  blocked->thread,
									  &builder->failed),
						      waker, .before = builder->before });
	return keep_small(builder, error);
}

static int add_time(const struct thread_time *time, void *context, struct hc_error *error)
{
	struct period_builder *builder = context;
	const struct chunk_thread_time *row = &time->row;
	struct time_split *split = &builder->breakdown->time;
	uint64_t period_us = (uint64_t)time->period_ns / 1000;

	note_seen(builder, cgroup_of(builder->walk.names, time->thread), time->since, time->until);
	split->ns[PART_RUNNING] += thread_time_ns(time, row->on_cpu_us);
	split->ns[PART_CPU_WAIT] += thread_time_ns(time, row->cpu_wait_us);
	split->ns[PART_THROTTLED] += thread_time_ns(time, row->throttled_us);
	if (builder->walk.names->threads.items[time->thread].tid < 0)
		split->busy_cpu_wait_ns += thread_time_ns(time, row->busy_cpu_wait_us);
	else if (wait_is_busy(row->on_cpu_us, row->cpu_wait_us, period_us))
		split->busy_cpu_wait_ns += thread_time_ns(time, row->cpu_wait_us);
	add_stackless(builder, WAIT_BRIEF, thread_time_ns(time, row->brief_us));
	add_stackless(builder, WAIT_UNEXPLAINED, thread_time_ns(time, row->unexplained_us));
	for (size_t index = 0; !builder->before && index < WAIT_CLASS_COUNT; index++)
		builder->breakdown->cpu_waits[index] +=
			(uint64_t)(row->cpu_waits[index] * time->share + 0.5);
	return builder->failed ? error_memory(error) : 0;
}

static int add_contender(const struct thread_contender *contender, void *context,
			 struct hc_error *error)
{
	struct period_builder *builder = context;

	if (contender->ns <= 0)
		return 0;

	struct actor holder = breakdown_add_actor(builder->breakdown, builder->walk.names,
						  contender->holder, &builder->failed);

	breakdown_add_contender(
		builder->breakdown,
		&(struct explained_contender){ holder, contender->ns,
					       contender->selected && holder.kind == ACTOR_THREAD },
		&builder->failed);
	return keep_small(builder, error);
}

/* Such a wait may end in a period after the range. */
static void offer_cpu_wait(struct period_builder *builder, const struct chunk *chunk,
			   const struct chunk_thread_time *row)
{
	int64_t until = chunk->wait_periods.items[row->period].until;

	offer_stall(
		builder,
		(struct stall){ .start = (int64_t)((uint64_t)until - row->longest_age_us * 1000),
				.ns = (int64_t)(row->longest_us * 1000),
				.ongoing = row->longest_flags & CHUNK_WAIT_UNFINISHED,
				.part = row->longest_flags & CHUNK_WAIT_THROTTLED ? PART_THROTTLED
										  : PART_CPU_WAIT,
				.tid = row->longest_tid,
				.waker = actor_nameless(ACTOR_UNKNOWN) },
		chunk, row->thread);
}

/* `so_far_ns` is as for cgroup_figures_find_thrashing(). */
static int add_postponed(struct period_builder *builder, int64_t so_far_ns, struct hc_error *error)
{
	if (!cgroup_figures_find_thrashing(&builder->files, so_far_ns))
		return error_memory(error);
	builder->knows_thrashing = true;
	array_for_each(blocked, &builder->walk.postponed)
		if (add_blocked(blocked, builder, error) < 0)
			return -1;
	builder->walk.postponed.count = 0;
	builder->knows_thrashing = !so_far_ns;
	return 0;
}

int period_builder_add(const struct selected *selected, void *state, struct hc_error *error)
{
	struct period_builder *builder = state;
	const struct chunk *chunk = selected->chunk;

	if (wait_walk_add(&builder->walk, selected, error) < 0 ||
	    (builder->walk.postponed.count > MOST_POSTPONED &&
	     add_postponed(builder, MAX(builder->walk.watch.watched_ns, 1), error) < 0))
		return -1;

	builder->has_sums |= chunk->flags & CHUNK_SUMMARY &&
			     wait_watch_overlap(&builder->walk.watch, chunk->since, chunk->until);
	array_for_each(time, &chunk->thread_times)
		if (selected->threads[time->thread])
			offer_cpu_wait(builder, chunk, time);
	return builder->failed ? error_memory(error) : 0;
}

static enum missing_waits why_missing(const struct period_builder *builder,
				      const struct source *source)
{
	const struct wait_watch *watch = &builder->walk.watch;

	if (builder->has_sums)
		return WAITS_EXPIRED;
	if (!source->is_store)
		return WAITS_NOT_IN_SOURCE;
	if (watch->stretch_until && watch->stretch_until <= watch->since &&
	    source_newest(source) - watch->stretch_until < SOURCE_LATENESS_NS)
		return WAITS_NOT_STORED_YET;
	return WAITS_NOT_RECORDED;
}

int period_builder_want(struct scan_entry *entry, const struct source *source UNUSED,
			struct hc_error *error)
{
	struct period_builder *builder = entry->state;

	builder->walk =
		(struct wait_walk){ .visit = add_blocked,
				    .visit_time = add_time,
				    .visit_contender = builder->before ? NULL : add_contender,
				    .forget_names = forget_sites,
				    .wants_wakers = true,
				    .context = builder };
	builder->grouper = wait_grouper_make(builder->breakdown);
	builder->sites.set = row_set_keyed(struct wait_site, stack);
	builder->first_seen = AFTER_ALL_TIME;
	return wait_walk_want(&builder->walk, entry, error);
}

int period_builder_finish(void *state, struct hc_error *error)
{
	struct period_builder *builder = state;
	struct breakdown *breakdown = builder->breakdown;
	struct time_split *time = &builder->breakdown->time;

	if (add_postponed(builder, 0, error) < 0 || wait_walk_finish(&builder->walk, error) < 0)
		return -1;
	time->watched_ns = builder->walk.watch.watched_ns;
	time->lived_ns = MIN(MAX(builder->last_seen - builder->first_seen, 0), time->watched_ns);
	time->io_pressure_ns = time->memory_pressure_ns = TIME_UNKNOWN;
	breakdown->is_partial = builder->walk.is_partial;
	breakdown->threshold_ns = builder->walk.threshold_ns;
	breakdown->missing_waits = why_missing(builder, builder->source);
	wait_grouper_finish(&builder->grouper);
	breakdown_finish_lists(breakdown);
	return builder->failed ? error_memory(error) : 0;
}

void period_builder_free(void *state)
{
	struct period_builder *builder = state;

	cgroup_figures_free(&builder->files);
	wait_walk_free(&builder->walk);
	wait_grouper_free(&builder->grouper);
	row_set_free(&builder->sites.set);
	buffer_free(&builder->frames);
}
