#include "store/segment_reader.h"

#include <sys/stat.h>

#include "chunk/schema.h"

enum {
	SEARCH_WINDOW = 16384,
	DISK_PAGE = 4096,
};

/*
 * What lies past the end of the file reads as zeros, which no checksum accepts. So does a page that
 * gives EIO, as a corrupted one does on a filesystem with checksums of its own.
 */
static int read_at(struct segment_reader *reader, uint64_t offset, void *bytes, size_t size,
		   struct hc_error *error)
{
	size_t done = 0;

	while (done < size && offset + done < reader->size) {
		size_t wanted = MIN(size - done, reader->size - offset - done);
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(reader->file, (char *)bytes + done, wanted, (off_t)(offset + done)));

		if (got < 0 && errno == EIO) {
			got = (ssize_t)MIN(wanted, DISK_PAGE - (offset + done) % DISK_PAGE);
			memset((char *)bytes + done, 0, (size_t)got);
			reader->met_bad_page = true;
		}
		if (got < 0)
			return error_system(error, "cannot read %s", reader->name);
		if (got == 0) /* the writer has taken back an append that failed */
			reader->size = offset + done;
		done += (size_t)got;
	}
	memset((char *)bytes + done, 0, size - done);
	return 0;
}

int segment_reader_start(struct segment_reader *reader, int file, const char *name,
			 const struct extent *promised, struct hc_error *error)
{
	struct segment_header header = { 0 };
	struct stat status;

	if (fstat(file, &status) < 0)
		return error_system(error, "cannot read %s", name);
	*reader = (struct segment_reader){
		.file = file,
		.name = name,
		.size = (uint64_t)status.st_size,
		.reached = promised->since,
		.expected = promised->until,
	};
	if (read_at(reader, 0, &header, sizeof(header), error) < 0)
		return -1;
	/* Left at offset 0, the reader meets a bad header as it would any other damage. */
	if (!segment_header_is_sound(&header))
		return 0;
	if (header.version > SEGMENT_VERSION)
		return error_set(error, ENOTSUP,
				 "%s has store format %u, and this hindcast reads up to format %u; "
				 "use a newer hindcast",
				 name, header.version, SEGMENT_VERSION);
	reader->offset = sizeof(header);
	reader->has_end = header.flags & SEGMENT_HAS_END;
	return 0;
}

/* Moves on to the next sound header. Returns 1, or 0 if there is none. */
static int find_header(struct segment_reader *reader, struct block_header *header,
		       struct hc_error *error)
{
	char window[SEARCH_WINDOW + sizeof(*header)];

	for (; reader->offset < reader->size; reader->offset += SEARCH_WINDOW) {
		if (read_at(reader, reader->offset, window, sizeof(window), error) < 0)
			return -1;
		for (size_t at = 0; at < SEARCH_WINDOW; at++) {
			memcpy(header, window + at, sizeof(*header));
			if (block_header_is_sound(header)) {
				reader->offset += at;
				return 1;
			}
		}
	}
	return 0;
}

/* Damage lasts from the block before it to `until`. A side that is not known is left open. */
static int report_damage(const struct segment_reader *reader, int64_t until, struct block *block)
{
	int64_t since = reader->reached ?: until;

	block->header = (struct block_header){
		.kind = BLOCK_DAMAGE,
		.extent = { .since = since,
			    .until = MAX(since, until),
			    .earliest = reader->reached ?: INT64_MIN,
			    .latest = until ? MAX(since, until) : INT64_MAX },
	};
	return 1;
}

static int skip_damage(struct segment_reader *reader, struct block *block, struct hc_error *error)
{
	struct block_header next;
	int found = find_header(reader, &next, error);

	if (found < 0)
		return -1;
	reader->ended = !found;
	return report_damage(reader, found ? next.extent.since : reader->expected, block);
}

/* Half a block is damage only if more was promised: a writer may be at work, or was killed. */
static int run_out(struct segment_reader *reader, struct block *block)
{
	reader->ended = true;
	if (!reader->has_end && reader->reached >= reader->expected)
		return 0;
	return report_damage(reader, reader->expected, block);
}

int segment_reader_next(struct segment_reader *reader, struct block *block, struct hc_error *error)
{
	struct block_header *header = &block->header;

	while (!reader->ended) {
		block->offset = reader->offset;
		if (read_at(reader, reader->offset, header, sizeof(*header), error) < 0)
			return -1;
		if (reader->offset + sizeof(*header) > reader->size)
			return run_out(reader, block);
		if (!block_header_is_sound(header))
			return skip_damage(reader, block, error);
		reader->offset += sizeof(*header) + header->packed_size;
		if (reader->offset > reader->size) {
			if (reader->has_end)
				reader->expected = MAX(reader->expected, header->extent.until);
			return run_out(reader, block);
		}
		reader->ended = header->kind == BLOCK_END;
		if (header->kind == BLOCK_CHUNK) {
			reader->reached = MAX(reader->reached, header->extent.until);
			return 1;
		}
	}
	return 0;
}

int segment_reader_load(struct segment_reader *reader, const struct block *block,
			struct chunk *chunk, struct hc_error *error)
{
	const struct block_header *header = &block->header;

	reader->last_weight = 0;
	if (header->kind == BLOCK_CHUNK) {
		AUTO_FREE void *packed = malloc(header->packed_size + 1);
		struct hc_error cause;

		if (!packed)
			return error_memory(error);
		if (read_at(reader, block->offset + sizeof(*header), packed, header->packed_size,
			    error) < 0)
			return -1;

		int result = block_unpack(header, packed, reader->skipped_tables, chunk, &cause);

		reader->last_weight = MAX(header->size, schema_weigh(chunk));
		if (result == 0)
			return 0;
		if (cause.code != EBADMSG)
			return error_set(error, cause.code, "%s: %s", reader->name, cause.message);
	}
	return chunk_stand_in(chunk, LOSS_DAMAGED_BLOCKS, &header->extent, error);
}

int segment_reader_visit(struct segment_reader *reader, struct chunk *chunk, chunk_visitor *visit,
			 void *context, struct hc_error *error)
{
	struct block block;
	int found;

	while ((found = segment_reader_next(reader, &block, error)) > 0)
		if (segment_reader_load(reader, &block, chunk, error) < 0 ||
		    visit(chunk, context, error) < 0)
			return -1;
	return found;
}

int chunk_stand_in(struct chunk *chunk, enum loss_kind kind, const struct extent *extent,
		   struct hc_error *error)
{
	chunk_clear(chunk);
	chunk->since = extent->since;
	chunk->until = extent->until;
	chunk_add_loss(chunk, kind, 1);
	return chunk->failed ? error_memory(error) : 0;
}
