/* Names are looked at once for each row of a chunk, and a stack once for each name of a thread. */
#include "analysis/flame/flame_samples.h"

#include "analysis/flame/flame_fold.h"
#include "analysis/flame/flame_shape.h"
#include "base/clock.h"
#include "scan/waits/off_cpu.h"

enum {
	CGROUP_KEY,
	CONTAINER_KEY,
	SYMBOL_KEY,
};

enum {
	MOST_RECENT_CELLS = 1 << 18
};

static enum flame_kind kind_of(const struct chunk *chunk, uint32_t row)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const char *name = chunk_text(chunk, frame->symbol);

	if (!frame->binary && *name == '[')
		return strcmp(name, OFF_CPU_WAITING) == 0 || strcmp(name, OFF_CPU_THROTTLED) == 0
			       ? FLAME_RUNNABLE
			       : FLAME_LABEL;
	switch (chunk->binaries.items[frame->binary].kind) {
	case CHUNK_BINARY_KERNEL:
		return FLAME_KERNEL;
	case CHUNK_BINARY_ANONYMOUS:
		return FLAME_GENERATED;
	default:
		return FLAME_USER;
	}
}

static uint32_t add_event(struct flame_adder *adder, const struct chunk_event *event)
{
	struct flame *flame = adder->flame;
	struct flame_event added = { intern_text(&adder->names,
						 chunk_text(adder->chunk, event->name)),
				     event->flags, .base_period = event->base_period };
	uint32_t number = intern_row(&adder->names, &flame->events.set, &added);

	if (!adder->names.failed && event->base_period < flame->events.items[number].base_period)
		flame->events.items[number].base_period = event->base_period;
	return number;
}

/* ROW_NONE for no value. */
static uint32_t add_key(struct flame_adder *adder, size_t key, uint32_t row)
{
	return (uint32_t)intern_key(&adder->names, adder->keys.items[key], adder->chunk, row);
}

static struct thread_cache add_thread(struct flame_adder *adder, uint32_t row)
{
	const struct chunk *chunk = adder->chunk;
	struct flame_cgroup cgroup = { .path = add_key(adder, CGROUP_KEY, row) };

	cgroup.container = add_key(adder, CONTAINER_KEY, row);
	if (!adder->source->step_ns)
		interner_check(&adder->names, string_pool_add(&adder->side->hosts,
							      chunk_text(chunk, chunk->host)));
	return (struct thread_cache){
		interner_check(&adder->names,
			       flame_add_label(adder->flame, 0, thread_name(chunk, row, NULL))),
		intern_row(&adder->names, &adder->flame->cgroups.set, &cgroup)
	};
}

static struct flame_frame name_frame(struct flame_adder *adder, uint32_t row)
{
	const struct chunk *chunk = adder->chunk;
	const char *path =
		chunk_text(chunk, chunk->binaries.items[chunk->frames.items[row].binary].path);
	struct flame_frame frame = { add_key(adder, SYMBOL_KEY, row), .kind = kind_of(chunk, row) };

	frame.binary = intern_text(&adder->names, *path ? basename(path) : NULL);
	return frame;
}

/* Of up to ROW_SET_BATCH rows of the chunk's stacks. */
static void add_frames(struct flame_adder *adder, const uint32_t *stacks, size_t count)
{
	struct flame_frame frames[ROW_SET_BATCH];
	uint32_t rows[ROW_SET_BATCH];
	size_t fresh = 0;

	for (size_t i = 0; i < count; i++) {
		rows[fresh] = adder->chunk->stacks.items[stacks[i]].frame;
		if (adder->frames.items[rows[fresh]] == ROW_NONE) {
			frames[fresh] = name_frame(adder, rows[fresh]);
			fresh++;
		}
	}
	row_set_prefetch(&adder->flame->frames.set, frames, sizeof(*frames), fresh);
	for (size_t i = 0; i < fresh; i++)
		adder->frames.items[rows[i]] =
			intern_row(&adder->names, &adder->flame->frames.set, &frames[i]);
}

static inline uint32_t recall_node(struct flame_adder *adder, uint32_t thread, uint32_t stack)
{
	const struct stack_end *first = &adder->stacks.items[stack];

	if (!stack)
		return thread;
	if (first->thread == thread || first->thread == ROW_NONE)
		return first->node;

	uint32_t other = row_set_find(&adder->shared_stacks.set,
				      &(struct stack_end){ .thread = thread, .stack = stack });

	return other == ROW_NONE ? ROW_NONE : adder->shared_stacks.items[other].node;
}

/* Of up to ROW_SET_BATCH stacks, whose callers have their nodes. */
static void add_nodes(struct flame_adder *adder, struct stack_end *ends, size_t count)
{
	const struct chunk_stack *stacks = adder->chunk->stacks.items;
	struct flame_node nodes[ROW_SET_BATCH];
	uint32_t rows[ROW_SET_BATCH] = { 0 };

	for (size_t i = 0; i < count; i++)
		rows[i] = ends[i].stack;
	add_frames(adder, rows, count);
	for (size_t i = 0; i < count; i++)
		nodes[i] = (struct flame_node){
			recall_node(adder, ends[i].thread, stacks[rows[i]].caller),
			adder->frames.items[stacks[rows[i]].frame],
		};
	row_set_prefetch(&adder->flame->nodes.set, nodes, sizeof(*nodes), count);
	for (size_t i = 0; i < count; i++) {
		ends[i].node = intern_row(&adder->names, &adder->flame->nodes.set, &nodes[i]);
		if (adder->stacks.items[rows[i]].thread == ROW_NONE)
			adder->stacks.items[rows[i]] = ends[i];
		else if (adder->stacks.items[rows[i]].thread != ends[i].thread)
			intern_row(&adder->names, &adder->shared_stacks.set, &ends[i]);
	}
}

/* Fills in the nodes of a batch. All its stacks go down one frame at a time, side by side. */
static void find_nodes(struct flame_adder *adder, struct stack_end *ends, size_t count)
{
	size_t starts[ROW_SET_BATCH];
	size_t depths[ROW_SET_BATCH];

	adder->path.count = 0;
	for (size_t i = 0; i < count; i++) {
		starts[i] = adder->path.count;
		for (uint32_t stack = ends[i].stack;
		     (ends[i].node = recall_node(adder, ends[i].thread, stack)) == ROW_NONE;
		     stack = adder->chunk->stacks.items[stack].caller)
			adder->names.failed |= !array_append(&adder->path, stack);
		depths[i] = adder->path.count - starts[i];
	}
	for (size_t left = count; left && !adder->names.failed;) {
		struct stack_end next[ROW_SET_BATCH];
		size_t owners[ROW_SET_BATCH];

		left = 0;
		for (size_t i = 0; i < count; i++)
			if (depths[i]) {
				owners[left] = i;
				next[left++] = (struct stack_end){
					ends[i].thread,
					.stack = adder->path.items[starts[i] + --depths[i]]
				};
			}
		add_nodes(adder, next, left);
		for (size_t i = 0; i < left; i++)
			ends[owners[i]].node = next[i].node;
	}
}

/* Its node is the thread's, so far. */
static struct flame_cell cell_of(struct flame_adder *adder, const struct chunk_sample *sample)
{
	struct thread_cache *thread = &adder->threads.items[sample->thread];
	uint32_t *event = &adder->events.items[sample->event];

	if (*event == ROW_NONE)
		*event = add_event(adder, &adder->chunk->events.items[sample->event]);
	if (thread->node == ROW_NONE)
		*thread = add_thread(adder, sample->thread);
	if (sample->time < adder->unit.since || sample->time >= adder->unit.until)
		adder->unit = step_at_time(adder->units, sample->time);
	return (struct flame_cell){ *event, thread->cgroup,
				    flame_step_at(adder->side, adder->unit.since),
				    .node = thread->node };
}

static void add_weight(struct flame_adder *adder, struct flame_cell *cell,
		       const struct chunk_sample *sample, struct loss *truncated)
{
	struct weight weight = { 1 + (uint64_t)sample->repeats, sample->period };
	struct flame_event *event = &adder->flame->events.items[cell->event];

	weight_add(&cell->weight, weight);
	weight_add(event->weights, weight);
	if (!(sample->flags & CHUNK_SAMPLE_TRUNCATED))
		return;
	weight_add(event->truncated_weights, weight);
	truncated->since = truncated->count ? truncated->since : sample->time;
	truncated->until = sample->time;
	truncated->count += weight.samples;
}

/* Samples go in batches, so that their waits for memory overlap. */
static bool add_batch(struct flame_adder *adder, const struct selected *selected, uint32_t first,
		      struct loss *truncated)
{
	const struct chunk_sample *samples[ROW_SET_BATCH];
	struct flame_cell keys[ROW_SET_BATCH];
	struct stack_end ends[ROW_SET_BATCH];
	size_t count = 0;

	for (uint32_t i = first; i < MIN(first + ROW_SET_BATCH, selected->end_sample); i++) {
		const struct chunk_sample *sample = &selected->chunk->samples.items[i];

		if (selected_wants(selected, sample)) {
			samples[count] = sample;
			keys[count] = cell_of(adder, sample);
			ends[count] =
				(struct stack_end){ keys[count].node, .stack = sample->stack };
			__builtin_prefetch(&adder->stacks.items[sample->stack]);
			__builtin_prefetch(&selected->chunk->stacks.items[sample->stack]);
			count++;
		}
	}
	find_nodes(adder, ends, count);
	for (size_t i = 0; i < count; i++)
		keys[i].node = ends[i].node;
	row_set_prefetch(&adder->recent.set, keys, sizeof(*keys), count);
	for (size_t i = 0; i < count && !adder->names.failed; i++) {
		uint32_t row = intern_row(&adder->names, &adder->recent.set, &keys[i]);

		if (!adder->names.failed)
			add_weight(adder, &adder->recent.items[row], samples[i], truncated);
	}
	return !adder->names.failed;
}

static bool forget_rows(struct flame_adder *adder)
{
	const struct chunk *chunk = adder->chunk;

	row_set_clear(&adder->shared_stacks.set);
	return array_fill(&adder->events, chunk->events.count, 0xff) &&
	       array_fill(&adder->frames, chunk->frames.count, 0xff) &&
	       array_fill(&adder->threads, chunk->threads.count, 0xff) &&
	       array_fill(&adder->stacks, chunk->stacks.count, 0xff);
}

bool flame_adder_flush(struct flame_adder *adder)
{
	array_for_each(cell, &adder->recent)
		if (!array_append(&adder->side->cells, *cell))
			return false;
	row_set_clear(&adder->recent.set);
	return true;
}

/* A fold gives the nodes new numbers. */
static bool keep_within_limits(struct flame_adder *adder)
{
	size_t cells = adder->side->cells.count + adder->recent.count;

	if (cells < 2 * MAX(adder->flame->limits.cells, adder->cells_at_fold) &&
	    adder->flame->nodes.count < 3 * adder->flame->limits.nodes)
		return adder->recent.count < MOST_RECENT_CELLS || flame_adder_flush(adder);
	if (!flame_adder_flush(adder) || !flame_fold(adder->flame))
		return false;
	adder->cells_at_fold = adder->side->cells.count;
	return forget_rows(adder);
}

int flame_adder_add(const struct selected *selected, void *context, struct hc_error *error)
{
	struct flame_adder *adder = context;
	struct coverage *coverage = &adder->side->coverage;
	struct loss truncated = { .count = 0 };

	adder->chunk = selected->chunk;
	if (!forget_rows(adder))
		return error_memory(error);
	for (uint32_t i = selected->first_sample; i < selected->end_sample; i += ROW_SET_BATCH)
		if (!add_batch(adder, selected, i, &truncated) || !keep_within_limits(adder))
			return error_memory(error);
	/* A fleet's sample stands for others, up to the end of the range. */
	if (truncated.count &&
	    !coverage_add_loss(coverage, LOSS_TRUNCATED_STACKS, truncated.count, truncated.since,
			       adder->source->step_ns ? coverage->recorded_until : truncated.until))
		return error_memory(error);
	return 0;
}

int flame_adder_choose_keys(struct keys *keys, const struct source *source,
			    const struct coverage *expected, struct hc_error *error)
{
	if (keys_parse("cgroup,container,symbol,comm,binary,time:100ms", keys, error) < 0)
		return -1;
	keys->even_from = expected->recorded_ns ? expected->recorded_since : clock_wall();
	/* Live events have no length yet. */
	if (expected->recorded_ns)
		keys->step_ns = flame_step_for(expected->recorded_until - expected->recorded_since);
	/* A fleet lists its hosts, so they need not be kept apart, and it has no shorter steps. */
	if (!source->step_ns)
		keys->items[keys->count++] = key_named("host");
	keys->step_ns = MAX(keys->step_ns, source->step_ns);
	return 0;
}

void flame_adder_free(void *state)
{
	struct flame_adder *adder = state;

	row_set_free(&adder->recent.set);
	buffer_free(&adder->names.scratch);
	array_free(&adder->events);
	array_free(&adder->frames);
	array_free(&adder->threads);
	array_free(&adder->stacks);
	row_set_free(&adder->shared_stacks.set);
	array_free(&adder->path);
}
