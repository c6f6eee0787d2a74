#include "analysis/diff/merged_source.h"

#include "chunk/overlay.h"
#include "scan/keys.h"

/* What becomes of the frames of one of a chunk's binaries. */
struct merging {
	chunk_string name; /* 0 if they stay as they are */
	bool is_whole;
};

struct merged_source {
	struct source source;
	const struct build_changes *changes;
};

static struct merging plan(const struct build_changes *changes, struct overlay *overlay,
			   const struct chunk_binary *binary)
{
	const char *path = chunk_text(&overlay->chunk, binary->path);
	AUTO_BUFFER struct buffer name = { 0 };

	array_for_each(unmatched, &changes->unmatched) {
		const char *known = builds_text(build_changes_builds(changes), unmatched->binary);

		if (strlen(known) != binary_name_length(path) ||
		    strncmp(known, basename(path), strlen(known)) != 0)
			continue;
		buffer_printf(&name, "%s%s", known,
			      unmatched->is_whole ? ALL_FUNCTIONS : NAMELESS_FUNCTIONS);
		overlay->chunk.failed |= name.failed;
		return (struct merging){ overlay_add_string(overlay, buffer_text(&name)),
					 unmatched->is_whole };
	}
	return (struct merging){ 0 };
}

static int merge_functions(const struct chunk *chunk, void *context, struct hc_error *error)
{
	const struct relay *relay = context;
	const struct merged_source *self = relay->source;
	AUTO_OVERLAY struct overlay overlay = { .chunk = *chunk };
	AUTO_FREE struct merging *plans = calloc(chunk->binaries.count + 1, sizeof(*plans));

	if (!plans)
		return error_memory(error);
	for (uint32_t row = 1; row < chunk->binaries.count; row++)
		plans[row] = plan(self->changes, &overlay, &chunk->binaries.items[row]);
	for (uint32_t row = 1; row < chunk->frames.count; row++) {
		struct merging merging = plans[chunk->frames.items[row].binary];

		if (merging.name && (merging.is_whole || !frame_has_name(chunk, row)) &&
		    overlay_own(&overlay, &overlay.chunk.frames.set))
			overlay.chunk.frames.items[row].symbol = merging.name;
	}
	return overlay_visit(&overlay, relay->visit, relay->context, error);
}

static int read_merged(struct source *source, const struct request *request, chunk_visitor *visit,
		       void *context, struct hc_error *error)
{
	return source_read(source->inner, request, merge_functions,
			   &(struct relay){ source, request, visit, context }, error);
}

int merged_source_wrap(struct source **source, const struct build_changes *changes,
		       struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_merged };
	struct merged_source *self = source_wrap(source, sizeof(*self), &operations, error);

	if (self)
		self->changes = changes;
	return self ? 0 : -1;
}
