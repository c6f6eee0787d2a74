#include "store/writer.h"

#include <malloc.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "store/block.h"
#include "store/rollup.h"
#include "store/seal.h"

#define LONGEST_SEGMENT (5 * MINUTE)
#define CENSUS_PATIENCE (5 * SECOND)

struct store_writer {
	struct holdings held;
	struct rollup rollup;
	uint64_t next_sequence;
	int file; /* of the open segment; -1 if there is none, or it must take no more */
	bool began_with_census;
};

static uint64_t length_of(const struct segment *segment)
{
	return (uint64_t)segment->extent.until - (uint64_t)segment->extent.since;
}

static uint64_t wanted_length(const struct store_writer *writer)
{
	return (uint64_t)MIN(LONGEST_SEGMENT, writer->held.limits.max_age_ns / 8);
}

static int seal(struct store_writer *writer, size_t index, uint64_t room, struct hc_error *error)
{
	struct segment *segment = &writer->held.segments.items[index];

	if (segment_seal(segment, writer->held.directory, room, error) < 0)
		return error_prefix(error, "%s", writer->held.path);
	if (segment->size == 0)
		array_remove(&writer->held.segments, index, 1);
	return 0;
}

static int seal_last(struct store_writer *writer, struct hc_error *error)
{
	close_descriptor(&writer->file);
	if (!writer->held.segments.count || array_last(&writer->held.segments)->sealed)
		return 0;

	/* For a moment the segment is on disk twice. A huge one is not worth what that evicts. */
	uint64_t size = array_last(&writer->held.segments)->size;
	uint64_t room = size <= writer->held.limits.max_size / 4 ? retention_charge(size) : 0;

	if (retention_make_room(&writer->held, room, error) < 0)
		return -1;
	if (seal(writer, writer->held.segments.count - 1, room, error) < 0 ||
	    rollup_catch_up(&writer->rollup, &writer->held, error) < 0)
		return -1;
	/* Sealing holds minutes of history in memory, and appending only seconds. */
	malloc_trim(0);
	return 0;
}

static int lock_directory(struct store_writer *writer, struct hc_error *error)
{
	if (mkdir(writer->held.path, 0700) < 0 && errno != EEXIST)
		return error_system(error, "cannot make %s", writer->held.path);
	writer->held.directory =
		open(writer->held.path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (writer->held.directory < 0 && errno == ENOTDIR)
		return error_set(error, ENOTDIR, "%s must be a directory, and not a link to one",
				 writer->held.path);
	if (writer->held.directory < 0)
		return error_system(error, "cannot open %s", writer->held.path);
	if (flock(writer->held.directory, LOCK_EX | LOCK_NB) == 0)
		return 0;
	if (errno == EWOULDBLOCK)
		return error_set(error, EBUSY,
				 "another recorder is writing to %s; stop it, or use another base",
				 writer->held.path);
	return error_system(error, "cannot lock %s", writer->held.path);
}

static int recover(struct store_writer *writer, struct hc_error *error)
{
	catalog *segments = &writer->held.segments;

	unlinkat(writer->held.directory, SEAL_TEMPORARY, 0);
	if (catalog_read(segments, writer->held.directory, writer->held.path, error) < 0)
		return -1;
	writer->next_sequence = 1;
	array_for_each(segment, segments) {
		segment->size = segment_measure(segment, writer->held.directory);
		writer->next_sequence = MAX(writer->next_sequence, segment->last + 1);
	}
	/* A kill leaves only the last one open. Any other was renamed to have its name rebuilt. */
	for (size_t index = MAX(segments->count, 1) - 1; index-- > 0;)
		if (!segments->items[index].sealed && seal(writer, index, 0, error) < 0)
			return -1;
	if (seal_last(writer, error) < 0 ||
	    retention_remove_expired(&writer->held, clock_wall(), error) < 0)
		return -1;
	return retention_make_room(&writer->held, 0, error);
}

static void writer_free(struct store_writer *writer)
{
	close_descriptor(&writer->file);
	close_descriptor(&writer->held.directory);
	array_free(&writer->held.segments);
	free(writer->held.path);
	free(writer);
}

struct store_writer *store_writer_open(const char *directory, const struct store_limits *limits,
				       struct hc_error *error)
{
	if (limits->max_size < STORE_MIN_SIZE || limits->max_age_ns < STORE_MIN_AGE) {
		error_set(error, EINVAL, "max-size must be at least %s, and max-age at least %s",
			  size_format(STORE_MIN_SIZE).text, duration_format(STORE_MIN_AGE).text);
		return NULL;
	}

	AUTO_FREE char *path = strdup(directory);
	struct store_writer *writer = path ? malloc(sizeof(*writer)) : NULL;

	if (!writer) {
		error_memory(error);
		return NULL;
	}
	*writer = (struct store_writer){
		.held = { .path = TAKE(path), .directory = -1, .limits = *limits }, .file = -1
	};
	if (lock_directory(writer, error) < 0 || recover(writer, error) < 0) {
		writer_free(writer);
		return NULL;
	}
	return writer;
}

/* A segment has no gap, so that its name can say what it covers. Limits wait for no census. */
static bool open_segment_takes(const struct store_writer *writer, const struct chunk *chunk,
			       size_t size)
{
	if (writer->file < 0 || chunk->flags & CHUNK_CENSUS)
		return false;

	const struct segment *segment = array_last(&writer->held.segments);

	return extent_adjoins(segment->extent.until, chunk->since) &&
	       segment->size + size <= writer->held.limits.max_size / 4 &&
	       length_of(segment) < wanted_length(writer) + CENSUS_PATIENCE;
}

static int begin_segment(struct store_writer *writer, struct hc_error *error)
{
	struct segment segment = { .sequence = writer->next_sequence,
				   .last = writer->next_sequence };
	struct segment_name name = segment_name(&segment);

	if (!array_append(&writer->held.segments, segment))
		return error_memory(error);
	writer->file = segment_create(writer->held.directory, name.text);
	if (writer->file < 0) {
		writer->held.segments.count--;
		return error_system(error, "cannot make %s/%s", writer->held.path, name.text);
	}
	writer->next_sequence++;
	return 0;
}

static int write_block(struct store_writer *writer, const struct buffer *bytes,
		       const struct block_header *header, struct hc_error *error)
{
	struct segment *segment = array_last(&writer->held.segments);
	size_t skipped = segment->size ? sizeof(struct segment_header) : 0;

	if (file_write(writer->file, bytes->data + skipped, bytes->size - skipped) < 0) {
		error_system(error, "cannot write %s/%s", writer->held.path,
			     segment_name(segment).text);
		/* Half a block is harmless only as the last thing in a segment. */
		if (segment->size == 0 || ftruncate(writer->file, (off_t)segment->size) < 0) {
			segment->size = segment_measure(segment, writer->held.directory);
			close_descriptor(&writer->file);
		}
		return -1;
	}
	if (segment->size == 0)
		writer->began_with_census = header->flags & CHUNK_CENSUS;
	segment->size += bytes->size - skipped;
	extent_add(&segment->extent, &header->extent);
	return 0;
}

int store_writer_append(struct store_writer *writer, struct chunk *chunk, struct hc_error *error)
{
	struct segment_header file_header = segment_header_make(0);
	struct block_header header;
	AUTO_BUFFER struct buffer bytes = { 0 };

	/* The file's header goes out with its first block, and is skipped for the others. */
	buffer_put(&bytes, &file_header, sizeof(file_header));
	if (block_pack(chunk, BLOCK_QUICK, &bytes, &header, error) < 0)
		return -1;
	if (bytes.size > writer->held.limits.max_size / 2)
		return error_set(error, EFBIG, "a block of %s is too large for %s; raise max-size",
				 size_format(bytes.size).text, writer->held.path);
	if (!open_segment_takes(writer, chunk, bytes.size) && seal_last(writer, error) < 0)
		return -1;
	if (retention_remove_expired(&writer->held, chunk->until, error) < 0 ||
	    retention_make_room(&writer->held, bytes.size, error) < 0)
		return -1;
	if (writer->file < 0 && begin_segment(writer, error) < 0)
		return -1;
	return write_block(writer, &bytes, &header, error);
}

bool store_writer_wants_census(const struct store_writer *writer)
{
	if (writer->file < 0)
		return true;

	const struct segment *segment = array_last(&writer->held.segments);

	return !writer->began_with_census || length_of(segment) >= wanted_length(writer) ||
	       segment->size >= writer->held.limits.max_size / 16;
}

int store_writer_close(struct store_writer *writer, struct hc_error *error)
{
	if (!writer)
		return 0;

	int result = seal_last(writer, error);

	writer_free(writer);
	return result;
}
