/* A chunk's samples as sums, and their stacks as lists of functions. */
#include <xxhash.h>

#include "fleet/batch_samples.h"

enum {
	MOST_SENT_STACKS = 1 << 18
};

/* What the rows of a chunk have become. A label of 0 is yet to be made. */
struct cache {
	uint32_t *events;
	uint32_t *threads;
	uint64_t *frames;
	uint64_t *stacks;
};

static void cache_free(struct cache *cache)
{
	free(cache->events);
	free(cache->threads);
	free(cache->frames);
	free(cache->stacks);
}

/* Where in its function a frame lies is left out, or there would be a stack for most samples. */
static uint64_t offset_of(const struct chunk_frame *frame)
{
	return frame->symbol ? 0 : frame->offset;
}

static uint64_t hash_text(const struct chunk *chunk, chunk_string string, uint64_t seed)
{
	const char *text = chunk_text(chunk, string);

	return XXH3_64bits_withSeed(text, strlen(text) + 1, seed);
}

/* The same functions give the same id on every host. The empty stack's is 0. */
static void identify_stacks(const struct chunk *chunk, struct cache *cache)
{
	for (uint32_t row = 0; row < chunk->frames.count; row++) {
		const struct chunk_frame *frame = &chunk->frames.items[row];
		const struct chunk_binary *binary = &chunk->binaries.items[frame->binary];
		uint64_t hash = hash_text(chunk, binary->path, offset_of(frame));

		hash = hash_text(chunk, binary->build_id, hash + binary->kind);
		cache->frames[row] = hash_text(chunk, frame->symbol, hash);
	}
	for (uint32_t row = 1; row < chunk->stacks.count; row++) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];
		uint64_t pair[] = { cache->stacks[stack->caller], cache->frames[stack->frame] };

		cache->stacks[row] = XXH3_64bits(pair, sizeof(pair));
	}
}

enum frame_column {
	SYMBOLS,
	BINARIES,
	BUILD_IDS,
	KINDS,
	OFFSETS,
	FRAME_COLUMN_COUNT
};

static void put_frame(const struct chunk *chunk, uint32_t row, enum frame_column column,
		      struct buffer *rows)
{
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const struct chunk_binary *binary = &chunk->binaries.items[frame->binary];
	const chunk_string texts[] = { frame->symbol, binary->path, binary->build_id };

	if (column == KINDS)
		wire_put_u8(rows, binary->kind);
	else if (column == OFFSETS)
		buffer_put_u64(rows, offset_of(frame));
	else
		wire_put_text(rows, chunk_text(chunk, texts[column]));
}

/* Each column is an array, leaf first. */
static void put_frames(const struct chunk *chunk, uint32_t leaf, struct buffer *rows)
{
	const struct chunk_stack *stacks = chunk->stacks.items;
	uint32_t depth = 0;

	for (uint32_t row = leaf; row; row = stacks[row].caller)
		depth++;
	for (enum frame_column column = 0; column < FRAME_COLUMN_COUNT; column++) {
		buffer_put_varint(rows, depth);
		for (uint32_t row = leaf; row; row = stacks[row].caller)
			put_frame(chunk, stacks[row].frame, column, rows);
	}
}

/* A stack lies in each day's partition that uses it, and so lasts as long as its samples. */
static void add_stack(struct builder *builder, const struct chunk *chunk,
		      const struct chunk_sample *sample, uint64_t id)
{
	struct row_set *sent = &builder->request->sent->days;
	struct buffer *rows = &builder->batch->rows[FLEET_STACKS];
	uint64_t key[] = { id, (uint64_t)(sample->time / DAY * DAY / SECOND) };

	if (sent->row_size == 0)
		*sent = row_set_make(sizeof(key), sizeof(key));
	if (row_set_find(sent, key) != ROW_NONE)
		return;
	if (sent->count == MOST_SENT_STACKS)
		row_set_clear(sent);
	builder->failed |= row_set_intern(sent, key) == ROW_NONE;
	builder->batch->row_count++;
	buffer_put_u64(rows, id);
	buffer_put_u32(rows, (uint32_t)key[1]);
	put_frames(chunk, sample->stack, rows);
}

static uint32_t label_event(struct builder *builder, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_event *event = &chunk->events.items[row];

	wire_put_text(&builder->label, chunk_text(chunk, event->name));
	wire_put_u8(&builder->label, event->flags);
	buffer_put_u64(&builder->label, event->base_period);
	return builder_take_label(builder);
}

static void put_cgroup(struct builder *builder, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];
	const chunk_string names[] = { cgroup->path, cgroup->container_id, cgroup->container,
				       cgroup->pod, cgroup->unit };

	for (size_t i = 0; i < LENGTH(names); i++)
		wire_put_text(&builder->label, chunk_text(chunk, names[i]));
}

static uint32_t label_thread(struct builder *builder, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_thread *thread = &chunk->threads.items[row];

	put_cgroup(builder, chunk, thread->cgroup);
	wire_put_text(&builder->label, chunk_text(chunk, thread->process));
	wire_put_text(&builder->label, chunk_text(chunk, thread->comm));
	buffer_put_u32(&builder->label, row ? (uint32_t)thread->pid : UINT32_MAX);
	buffer_put_u32(&builder->label, row ? (uint32_t)thread->tid : UINT32_MAX);
	wire_put_u8(&builder->label, thread->flags);
	return builder_take_label(builder);
}

static void add_sample(struct builder *builder, const struct chunk *chunk, struct cache *cache,
		       const struct chunk_sample *sample)
{
	uint32_t *event = &cache->events[sample->event];
	uint32_t *thread = &cache->threads[sample->thread];
	uint64_t id = cache->stacks[sample->stack];

	if (!*event)
		*event = label_event(builder, chunk, sample->event);
	if (!*thread)
		*thread = label_thread(builder, chunk, sample->thread);
	buffer_put_u64(&builder->label, id);
	wire_put_u8(&builder->label, !!(sample->flags & CHUNK_SAMPLE_TRUNCATED));

	uint32_t labels[SUM_LABELS] = { *event, *thread, builder_take_label(builder) };
	uint64_t *values = builder_sum(builder, FLEET_SAMPLES, sample->time, labels)->values;

	if (values[0]++ == 0 && id)
		add_stack(builder, chunk, sample, id);
	values[1] += sample->period;
}

void builder_add_samples(struct builder *builder, const struct chunk *chunk)
{
	CLEANUP(cache_free)
	struct cache cache = {
		.events = calloc(chunk->events.count, sizeof(*cache.events)),
		.threads = calloc(chunk->threads.count, sizeof(*cache.threads)),
		.frames = calloc(chunk->frames.count, sizeof(*cache.frames)),
		.stacks = calloc(chunk->stacks.count, sizeof(*cache.stacks)),
	};

	if (!cache.events || !cache.threads || !cache.frames || !cache.stacks) {
		builder->failed = true;
		return;
	}
	identify_stacks(chunk, &cache);
	array_for_each(sample, &chunk->samples)
		if (builder_wants(builder, sample->time))
			add_sample(builder, chunk, &cache, sample);
}
