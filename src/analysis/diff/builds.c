#include "analysis/diff/builds.h"

#include <xxhash.h>

#include "scan/keys.h"
#include "scan/waits/off_cpu.h"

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
	struct keys keys;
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
	selected_for_each(sample, selected) {
		const char *event = chunk_event_name(selected->chunk, sample->event);
		uint64_t count = 1 + (uint64_t)sample->repeats;
		uint64_t on_cpu = strcmp(event, OFF_CPU_EVENT) == 0 ? 0 : count;
		int64_t until = sample->time + source_step_at(walk->source, sample->time);

		add_use(&walk->stacks.items[sample->stack],
			(struct stack_use){ count, on_cpu, { sample->time, until } });
		walk->builds->samples[walk->side] += on_cpu;
	}
}

/* ROW_NONE if there is no room. */
static uint32_t add_build(struct builds *builds, const char *path, const char *id)
{
	struct build build = {
		.binary = string_pool_intern(&builds->strings, basename(path),
					     binary_name_length(path)),
		.id = string_pool_add(&builds->strings, id),
	};

	if (build.binary == ROW_NONE || build.id == ROW_NONE || builds->list.count == MOST_BUILDS)
		return ROW_NONE;
	return row_set_intern(&builds->list.set, &build);
}

static uint32_t build_of(struct walk *walk, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_binary *binary = &chunk->binaries.items[row];
	uint32_t *known = &walk->binaries.items[row];

	if (!*known)
		*known = add_build(walk->builds, chunk_text(chunk, binary->path),
				   chunk_text(chunk, binary->build_id)) +
			 1;
	return *known - 1;
}

static bool add_nameless(struct walk *walk, uint64_t name, uint32_t build, uint64_t count)
{
	struct row_set *functions = &walk->builds->functions.set;
	struct nameless_function key = { name, .build = build };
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
	if (walk->builds->list.items[build].id)
		return true;
	buffer_clear(&walk->scratch);

	const char *name = frame_name(chunk, frame, &walk->scratch);

	return add_nameless(walk, XXH3_64bits(name, strlen(name)), build, stack->all);
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct walk *walk = context;
	const struct chunk *chunk = selected->chunk;

	if (selected->first_sample == selected->end_sample)
		return 0;
	if (!array_fill(&walk->stacks, chunk->stacks.count, 0) ||
	    !array_fill(&walk->binaries, chunk->binaries.count, 0))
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

static int want(struct scan_entry *entry, const struct source *source,
		struct hc_error *error UNUSED)
{
	struct walk *walk = entry->state;
	struct builds *builds = walk->builds;

	if (!builds->list.set.row_size) {
		builds->list.set = row_set_keyed(struct build, sides);
		builds->functions.set = row_set_keyed(struct nameless_function, frames);
	}
	entry->want.tables = TABLES_SAMPLES;
	entry->want.keys = &walk->keys;
	entry->want.steps.length_ns = source->step_ns;
	return 0;
}

static int merge(void *state, void *later_state, struct hc_error *error)
{
	struct walk *walk = state;
	const struct builds *later = ((struct walk *)later_state)->builds;
	AUTO_FREE uint32_t *rows = calloc(later->list.count + 1, sizeof(*rows));

	if (!rows)
		return error_memory(error);
	for (uint32_t i = 0; i < later->list.count; i++) {
		const struct build *build = &later->list.items[i];
		const struct build_use *more = &build->sides[walk->side];

		rows[i] = add_build(walk->builds, builds_text(later, build->binary),
				    builds_text(later, build->id));
		if (rows[i] == ROW_NONE)
			return error_memory(error);

		struct build_use *use = &walk->builds->list.items[rows[i]].sides[walk->side];

		if (more->samples)
			extend(&use->span, !use->samples, more->span);
		use->samples += more->samples;
		use->frames += more->frames;
		use->nameless_frames += more->nameless_frames;
	}
	array_for_each(function, &later->functions)
		if (!add_nameless(walk, function->name, rows[function->build],
				  function->frames[walk->side]))
			return error_memory(error);
	walk->builds->samples[walk->side] += later->samples[walk->side];
	return 0;
}

static void walk_free(void *state)
{
	struct walk *walk = state;

	array_free(&walk->stacks);
	array_free(&walk->binaries);
	buffer_free(&walk->scratch);
}

void builds_scan(struct scan *scan, struct builds *builds, const struct selection *selection,
		 enum build_side side)
{
	static const struct analysis analysis = { sizeof(struct walk), want, add_chunk, merge,
						  .free = walk_free };
	struct walk walk = { builds, side, scan->source,
			     .keys = { { key_named("symbol") }, .count = 1 } };

	off_cpu_scan(scan, scan_add(scan, &analysis, selection, NULL, &walk), OFF_CPU_WITH_STACKS,
		     (struct steps){ 0 });
}

void builds_free(struct builds *builds)
{
	string_pool_free(&builds->strings);
	row_set_free(&builds->list.set);
	row_set_free(&builds->functions.set);
	*builds = (struct builds){ 0 };
}
