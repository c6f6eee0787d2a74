#include "analysis/diff/builds.h"

#include <xxhash.h>

#include "scan/keys.h"

enum {
	MOST_BUILDS = 1 << 20,
	MOST_NAMELESS_FUNCTIONS = 1 << 20, /* the first so many are evidence enough */
};

/* The samples whose stacks pass through one row of a chunk's stacks. */
struct stack_use {
	uint64_t all;
	uint64_t on_cpu;
	struct store_span span;
};

struct walk {
	struct builds *builds;
	enum build_side side;
	const struct source *source;
	ARRAY(struct stack_use) stacks;
	ARRAY(uint32_t) binaries; /* by the chunk's row: that of its build plus one, or 0 */
	struct buffer scratch;
};

size_t binary_name_length(const char *path)
{
	const char *name = basename(path);

	return (size_t)((strstr(name, " (deleted)") ?: strchr(name, '\0')) - name);
}

static void extend(struct store_span *span, bool is_empty, struct store_span more)
{
	span->since = is_empty ? more.since : MIN(span->since, more.since);
	span->until = is_empty ? more.until : MAX(span->until, more.until);
}

static void add_use(struct stack_use *sum, struct stack_use more)
{
	if (more.on_cpu)
		extend(&sum->span, !sum->on_cpu, more.span);
	sum->all += more.all;
	sum->on_cpu += more.on_cpu;
}

static void add_samples(struct walk *walk, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;

	for (uint32_t i = selected->first_sample; i < selected->end_sample; i++) {
		const struct chunk_sample *sample = &chunk->samples.items[i];

		if (!selected->events[sample->event] || !selected->threads[sample->thread])
			continue;

		const char *event = chunk_text(chunk, chunk->events.items[sample->event].name);
		uint64_t count = 1 + (uint64_t)sample->repeats;
		uint64_t on_cpu = strcmp(event, OFF_CPU_EVENT) == 0 ? 0 : count;
		int64_t until = sample->time + source_step_at(walk->source, sample->time);

		add_use(&walk->stacks.items[sample->stack],
			(struct stack_use){ count, on_cpu, { sample->time, until } });
		walk->builds->samples[walk->side] += on_cpu;
	}
}

/* ROW_NONE if there is no room. */
static uint32_t build_of(struct walk *walk, const struct chunk *chunk, uint32_t binary)
{
	struct builds *builds = walk->builds;
	uint32_t *known = &walk->binaries.items[binary];

	if (*known)
		return *known - 1;

	const char *name = basename(chunk_text(chunk, chunk->binaries.items[binary].path));
	const char *id = chunk_text(chunk, chunk->binaries.items[binary].build_id);
	struct build build = {
		.binary = string_pool_intern(&builds->strings, name, binary_name_length(name)),
		.id = string_pool_intern(&builds->strings, id, strlen(id)),
	};

	if (build.binary == ROW_NONE || build.id == ROW_NONE || builds->list.count == MOST_BUILDS)
		return ROW_NONE;
	*known = row_set_intern(&builds->list.set, &build) + 1;
	return *known - 1;
}

static bool add_nameless(struct walk *walk, const struct chunk *chunk, uint32_t frame,
			 uint32_t build, uint64_t count)
{
	struct row_set *functions = &walk->builds->functions.set;

	buffer_clear(&walk->scratch);

	const char *name = frame_name(chunk, frame, &walk->scratch);
	struct nameless_function key = { XXH3_64bits(name, strlen(name)), .build = build };
	bool is_full = functions->count == MOST_NAMELESS_FUNCTIONS;
	uint32_t row = is_full ? row_set_find(functions, &key) : row_set_intern(functions, &key);

	if (row != ROW_NONE)
		walk->builds->functions.items[row].frames[walk->side] += count;
	return row != ROW_NONE || is_full;
}

static bool add_frame(struct walk *walk, const struct chunk *chunk, uint32_t row)
{
	const struct stack_use *stack = &walk->stacks.items[row];
	uint32_t frame = chunk->stacks.items[row].frame;
	uint32_t caller = chunk->stacks.items[chunk->stacks.items[row].caller].frame;
	uint32_t binary = chunk->frames.items[frame].binary;

	if (!binary || chunk->binaries.items[binary].kind == CHUNK_BINARY_ANONYMOUS)
		return true;

	uint32_t build = build_of(walk, chunk, binary);

	if (build == ROW_NONE)
		return false;

	struct build_use *use = &walk->builds->list.items[build].sides[walk->side];

	/* A sample counts where its stack enters the binary. */
	if (stack->on_cpu && chunk->frames.items[caller].binary != binary) {
		extend(&use->span, !use->samples, stack->span);
		use->samples += stack->on_cpu;
	}
	use->frames += stack->all;
	if (frame_has_name(chunk, frame))
		return true;
	use->nameless_frames += stack->all;
	return walk->builds->list.items[build].id ||
	       add_nameless(walk, chunk, frame, build, stack->all);
}

#define zero(array, count) \
	(array_reserve(array, count) && memset((array)->items, 0, (count)*ARRAY_ITEM_SIZE(array)))

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct walk *walk = context;
	const struct chunk *chunk = selected->chunk;

	if (selected->first_sample == selected->end_sample)
		return 0;
	if (!zero(&walk->stacks, chunk->stacks.count) ||
	    !zero(&walk->binaries, chunk->binaries.count))
		return error_memory(error);
	add_samples(walk, selected);
	/* A caller is an earlier row. */
	for (uint32_t row = chunk->stacks.count; row-- > 1;) {
		if (!walk->stacks.items[row].all)
			continue;
		if (!add_frame(walk, chunk, row))
			return error_set(
				error, ENOMEM,
				"too many binaries ran to compare; ask for a shorter range");
		add_use(&walk->stacks.items[chunk->stacks.items[row].caller],
			walk->stacks.items[row]);
	}
	return 0;
}

int builds_add(struct builds *builds, enum build_side side, struct source *source,
	       const struct selection *selection, struct hc_error *error)
{
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	struct walk walk = { builds, side, .source = source };
	struct keys keys = { .items = { key_named("symbol") }, .count = 1 };

	if (!builds->list.set.row_size) {
		builds->list.set =
			row_set_make(sizeof(struct build), offsetof(struct build, sides));
		builds->functions.set = row_set_make(sizeof(struct nameless_function),
						     offsetof(struct nameless_function, frames));
	}
	SOURCE_FOCUS(source, (struct source_focus){ selection, &keys, .step_ns = source->step_ns });

	int result = scan(source, selection,
			  selection_wants_event(selection, OFF_CPU_EVENT) ? SOURCE_OFF_CPU : 0,
			  &coverage, add_chunk, &walk, error);

	array_free(&walk.stacks);
	array_free(&walk.binaries);
	buffer_free(&walk.scratch);
	return result;
}

void builds_free(struct builds *builds)
{
	string_pool_free(&builds->strings);
	row_set_free(&builds->list.set);
	row_set_free(&builds->functions.set);
	*builds = (struct builds){ 0 };
}
