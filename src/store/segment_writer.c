#include "store/segment_writer.h"

#include "base/file.h"
#include "base/units.h"
#include "chunk/merge.h"
#include "chunk/schema.h"
#include "store/block.h"

/* Larger blocks repeat fewer names; smaller ones cost less to read and to lose. */
#define BLOCK_SAMPLES 65536
#define BLOCK_WEIGHT (4 * MIB)

struct segment_writer {
	int file;
	const char *name;
	uint64_t room;
	struct buffer output;
	struct chunk *held;
	bool holding;
	int64_t until;
};

struct segment_writer *segment_writer_new(int file, const char *name, uint64_t limit,
					  struct hc_error *error)
{
	struct segment_header header = segment_header_make(SEGMENT_HAS_END);
	AUTO_FREE struct segment_writer *writer = malloc(sizeof(*writer));
	struct chunk *held = writer ? chunk_new() : NULL;

	if (!held) {
		error_memory(error);
		return NULL;
	}
	*writer =
		(struct segment_writer){ .file = file, .name = name, .room = limit, .held = held };
	buffer_put(&writer->output, &header, sizeof(header));
	return TAKE(writer);
}

void segment_writer_free(struct segment_writer *writer)
{
	if (!writer)
		return;
	buffer_free(&writer->output);
	chunk_free(writer->held);
	free(writer);
}

static int write_output(struct segment_writer *writer, struct hc_error *error)
{
	if (writer->output.failed)
		return error_memory(error);
	if (writer->output.size > writer->room)
		return error_set(error, EFBIG, "%s would pass its size limit", writer->name);
	if (file_write(writer->file, writer->output.data, writer->output.size) < 0)
		return error_system(error, "cannot write %s", writer->name);
	writer->room -= writer->output.size;
	buffer_clear(&writer->output);
	return 0;
}

static int write_held(struct segment_writer *writer, struct hc_error *error)
{
	struct block_header header;

	if (block_pack(writer->held, BLOCK_THOROUGH, &writer->output, &header, error) < 0)
		return -1;
	writer->until = header.extent.until;
	writer->holding = false;
	chunk_clear(writer->held);
	return write_output(writer, error);
}

/*
 * A merged chunk has one head, so what differs there keeps two chunks apart. Only its head tells
 * how much of its first and last steps a summary covers.
 */
static bool can_merge(const struct chunk *held, const struct chunk *next)
{
	return !(next->flags & CHUNK_CHECKPOINT) && extent_adjoins(held->until, next->since) &&
	       extent_adjoins(held->clock_offset, next->clock_offset) &&
	       chunk_same_recorder(held, next) && !((held->flags | next->flags) & CHUNK_SUMMARY) &&
	       held->samples.count + next->samples.count <= BLOCK_SAMPLES &&
	       schema_weigh(held) + schema_weigh(next) <= BLOCK_WEIGHT;
}

int segment_writer_add(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct segment_writer *writer = context;

	if (writer->holding && !can_merge(writer->held, chunk) && write_held(writer, error) < 0)
		return -1;
	chunk_merge(writer->held, chunk);
	writer->holding = true;
	return writer->held->failed ? error_memory(error) : 0;
}

int segment_writer_finish(struct segment_writer *writer, struct hc_error *error)
{
	struct block_header end = { .kind = BLOCK_END };

	if (writer->holding && write_held(writer, error) < 0)
		return -1;
	end.extent = extent_make(writer->until, writer->until);
	block_header_finish(&end);
	buffer_put(&writer->output, &end, sizeof(end));
	return write_output(writer, error);
}
