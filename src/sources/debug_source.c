#include "sources/debug_source.h"

#include "chunk/overlay.h"
#include "debuginfo/debug_info.h"
#include "scan/keys.h"
#include "scan/spool.h"
#include "store/block.h"

/* Each batch of lines has its debug files parsed anew, so batches are few. */
#define MOST_HELD GIB

/* What becomes of one frame of the chunk at hand. */
struct frame_plan {
	bool wanted;
	uint32_t first_inlined; /* rows of new frames, outermost first */
	uint32_t inlined_count;
};

struct debug_source {
	struct source source;
	struct debug_info *info;
	bool lines;

	/* Of the read at hand. */
	struct relay relay;
	struct spool held; /* the chunks whose lines have been asked for */
	row_flags flags;
	ARRAY(uint32_t) binaries; /* their numbers in `info` */
	ARRAY(struct frame_plan) frames;
	ARRAY(uint32_t) stacks; /* at first whether each is wanted, and later its new row */
};

static uint32_t number_of(struct debug_source *self, const struct chunk *chunk,
			  const struct chunk_binary *binary)
{
	const char *path = chunk_text(chunk, binary->path);
	struct debug_placement placement = { PLACED_BY_BINARY, 0 };

	if (binary->flags & CHUNK_BINARY_INLINED)
		return NO_DEBUG_BINARY;
	if (binary->flags & CHUNK_BINARY_HAS_BIAS)
		placement = (struct debug_placement){ PLACED_BY_BIAS, binary->bias };
	else if (binary->kind == CHUNK_BINARY_KERNEL && strcmp(path, "[kernel]") == 0)
		placement.kind = PLACED_IN_KERNEL;
	else if (binary->kind != CHUNK_BINARY_FILE)
		return NO_DEBUG_BINARY;
	return debug_info_binary(self->info, path, chunk_text(chunk, binary->build_id), &placement);
}

static bool plan_want(struct debug_source *self, const struct chunk *chunk, const struct want *want)
{
	struct selected selected = { .chunk = chunk };

	if (!selected_apply(&selected, want->selection, &self->flags))
		return false;
	selected.stacks = NULL; /* the selected function may be one that has no name yet */
	if (want->tables & TABLE_BIT(TABLE_SAMPLES))
		selected_for_each(sample, &selected)
			self->stacks.items[sample->stack] = true;
	if (!(want->tables & TABLE_BIT(TABLE_WAIT_SUMS)))
		return true;
	array_for_each(sum, &chunk->wait_sums)
		self->stacks.items[sum->stack] |= selected.threads[sum->thread];
	array_for_each(span, &chunk->wait_spans)
		self->stacks.items[span->stack] |= selected.threads[span->thread];
	return true;
}

/* Finds the frames that selected samples have, so that no other binary costs a download. */
static bool plan(struct debug_source *self, const struct chunk *chunk)
{
	const struct request *request = self->relay.request;
	struct extent extent = block_extent(chunk);

	if (!array_fill(&self->binaries, chunk->binaries.count, 0) ||
	    !array_fill(&self->frames, chunk->frames.count, 0) ||
	    !array_fill(&self->stacks, chunk->stacks.count, 0))
		return false;
	for (uint32_t row = 0; row < chunk->binaries.count; row++)
		self->binaries.items[row] = number_of(self, chunk, &chunk->binaries.items[row]);
	for (size_t i = 0; i < request->count; i++)
		if (request->wants[i].tables & TABLES_STACKS &&
		    want_touches(&request->wants[i], &extent) &&
		    !plan_want(self, chunk, &request->wants[i]))
			return false;
	for (uint32_t row = chunk->stacks.count; --row > 0;)
		if (self->stacks.items[row]) {
			self->stacks.items[chunk->stacks.items[row].caller] = true;
			self->frames.items[chunk->stacks.items[row].frame].wanted = true;
		}
	return true;
}

static bool ask(struct debug_source *self, const struct chunk *chunk)
{
	const struct chunk_frame *frames = chunk->frames.items;

	if (!plan(self, chunk))
		return false;
	for (uint32_t row = 1; row < chunk->frames.count; row++)
		if (self->frames.items[row].wanted)
			debug_info_ask(self->info, self->binaries.items[frames[row].binary],
				       frames[row].offset);
	return true;
}

static void add_name(struct debug_source *self, struct overlay *overlay, uint32_t row)
{
	struct chunk *chunk = &overlay->chunk;
	const struct chunk_frame *frame = &chunk->frames.items[row];
	const char *name =
		debug_info_name(self->info, self->binaries.items[frame->binary], frame->offset);

	if (*name && overlay_own(overlay, &chunk->frames.set))
		chunk->frames.items[row].symbol = overlay_add_string(overlay, name);
}

static chunk_string add_text(struct debug_source *self, struct overlay *overlay, uint32_t string)
{
	return overlay_add_string(overlay, debug_info_text(self->info, string));
}

/* The frame keeps its row and its name. Those inlined into it get new rows. */
static void add_lines(struct debug_source *self, struct overlay *overlay, uint32_t row)
{
	struct chunk *chunk = &overlay->chunk;
	struct chunk_frame frame = chunk->frames.items[row];
	const struct source_frame *found;
	uint32_t count = (uint32_t)debug_info_frames(self->info, self->binaries.items[frame.binary],
						     frame.offset, &found);

	if (count == 0 || !overlay_own(overlay, &chunk->frames.set) ||
	    !overlay_own(overlay, &chunk->binaries.set))
		return;

	struct frame_plan plan = { true, chunk->frames.count, count - 1 };

	if (plan.inlined_count && !row_set_extend(&chunk->frames.set, plan.inlined_count)) {
		chunk->failed = true;
		return;
	}
	for (uint32_t depth = 0; depth < count; depth++) {
		const struct source_frame *source = &found[count - 1 - depth];

		if (depth > 0 || (source->function && !frame_has_name(chunk, row)))
			frame.symbol = add_text(self, overlay, source->function);
		frame.file = add_text(self, overlay, source->file);
		frame.line = source->line;
		chunk->frames.items[depth ? plan.first_inlined + depth - 1 : row] = frame;
	}
	self->frames.items[row] = plan;
	chunk->binaries.items[frame.binary].flags |= CHUNK_BINARY_INLINED;
}

/* A caller must come before those it calls, so the stacks are numbered anew. */
static void splice_inlined(struct debug_source *self, struct overlay *overlay,
			   const struct chunk *original)
{
	struct chunk *chunk = &overlay->chunk;
	uint32_t *rows = self->stacks.items;

	if (!overlay_own(overlay, &chunk->stacks.set) ||
	    !overlay_own(overlay, &chunk->samples.set) ||
	    !overlay_own(overlay, &chunk->wait_sums.set) ||
	    !overlay_own(overlay, &chunk->wait_spans.set))
		return;
	row_set_clear(&chunk->stacks.set);
	rows[0] = chunk_add(chunk, stacks, .caller = 0, .frame = 0);
	for (uint32_t row = 1; row < original->stacks.count; row++) {
		const struct chunk_stack *stack = &original->stacks.items[row];
		const struct frame_plan *plan = &self->frames.items[stack->frame];

		rows[row] = chunk_add(chunk, stacks, rows[stack->caller], stack->frame);
		for (uint32_t i = 0; i < plan->inlined_count; i++)
			rows[row] = chunk_add(chunk, stacks, rows[row], plan->first_inlined + i);
	}
	array_for_each(sample, &chunk->samples)
		sample->stack = rows[sample->stack];
	array_for_each(sum, &chunk->wait_sums)
		sum->stack = rows[sum->stack];
	array_for_each(span, &chunk->wait_spans)
		span->stack = rows[span->stack];
}

static int complete(const struct selected *selected, void *context, struct hc_error *error)
{
	struct debug_source *self = context;
	const struct chunk *chunk = selected->chunk;
	AUTO_OVERLAY struct overlay overlay = { .chunk = *chunk };

	if (!plan(self, chunk))
		return error_memory(error);
	for (uint32_t row = 1; row < chunk->frames.count; row++) {
		if (!self->frames.items[row].wanted)
			continue;
		if (!frame_has_name(chunk, row))
			add_name(self, &overlay, row);
		if (self->lines && !(chunk->flags & CHUNK_SUMMARY))
			add_lines(self, &overlay, row);
	}
	if (overlay.chunk.frames.count > chunk->frames.count)
		splice_inlined(self, &overlay, chunk);
	return overlay_visit(&overlay, self->relay.visit, self->relay.context, error);
}

static int release(struct debug_source *self, struct hc_error *error)
{
	debug_info_look_up(self->info);

	int result = spool_visit_all(&self->held, complete, self, error);

	spool_free(&self->held);
	return result;
}

static int add_chunk(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct debug_source *self = context;
	struct selected whole = { .chunk = chunk };

	if (!self->lines)
		return complete(&whole, self, error);
	if (!ask(self, chunk))
		return error_memory(error);
	/* A batch also ends where the disk has no room for it. */
	if (self->held.size < MOST_HELD && spool_add(&self->held, &whole, NULL) == 0)
		return 0;
	return release(self, error) ?: complete(&whole, self, error);
}

static int read_completed(struct source *source, const struct request *request,
			  chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct debug_source *self = (struct debug_source *)source;

	self->relay = (struct relay){ self, request, visit, context };

	int result =
		source_read(source->inner, request, add_chunk, self, error) ?: release(self, error);

	spool_free(&self->held);
	string_pool_clear(&source->warnings);
	debug_info_warn(self->info, &source->warnings);
	return result;
}

static void close_completed(struct source *source)
{
	struct debug_source *self = (struct debug_source *)source;

	debug_info_free(self->info);
	array_free(&self->binaries);
	array_free(&self->frames);
	array_free(&self->stacks);
	array_free(&self->flags);
}

int debug_source_wrap(struct source **source, const struct debug_request *request,
		      struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_completed,
							     .close = close_completed };
	struct debug_info *info = debug_info_new(&request->places, error);
	struct debug_source *self =
		info ? source_wrap(source, sizeof(*self), &operations, error) : NULL;

	if (!self) {
		debug_info_free(info);
		return -1;
	}
	self->info = info;
	self->lines = request->lines;
	return 0;
}
