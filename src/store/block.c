#include "store/block.h"

#include <xxhash.h>
#include <zstd.h>

#include "chunk/plausible.h"
#include "chunk/schema.h"
#include "store/payload.h"

enum {
	/* These hold the compressor to about 2 MB, whatever the size of the chunk. */
	WINDOW_LOG = 20,
	TABLE_LOG = 16,
	/* A shorter run of bytes does not repay a set of entropy tables of its own. */
	SHORTEST_RUN = 1024,
};

static uint32_t segment_checksum(const struct segment_header *header)
{
	return (uint32_t)XXH3_64bits(header, offsetof(struct segment_header, checksum));
}

struct segment_header segment_header_make(unsigned flags)
{
	struct segment_header header = { SEGMENT_MAGIC, SEGMENT_VERSION, (uint16_t)flags, 0 };

	header.checksum = segment_checksum(&header);
	return header;
}

bool segment_header_is_sound(const struct segment_header *header)
{
	return memcmp(header->magic, SEGMENT_MAGIC, sizeof(header->magic)) == 0 &&
	       header->checksum == segment_checksum(header);
}

static uint64_t block_checksum(const struct block_header *header)
{
	return XXH3_64bits(header, offsetof(struct block_header, checksum));
}

void block_header_finish(struct block_header *header)
{
	memcpy(header->magic, BLOCK_MAGIC, sizeof(header->magic));
	header->checksum = block_checksum(header);
}

bool block_header_is_sound(const struct block_header *header)
{
	return memcmp(header->magic, BLOCK_MAGIC, sizeof(header->magic)) == 0 &&
	       header->checksum == block_checksum(header) && header->size <= PAYLOAD_LIMIT &&
	       header->packed_size <= 2 * PAYLOAD_LIMIT && extent_is_plausible(&header->extent);
}

static void widen(struct extent *extent, const struct row_set *rows, const struct column *time,
		  uint32_t step)
{
	for (uint32_t row = 0; time && row < rows->count; row += step) {
		int64_t value = (int64_t)column_get(time, row_set_at(rows, row));

		if (time->role != ROLE_UNTIL)
			extent->earliest = MIN(extent->earliest, value);
		if (time->role != ROLE_SINCE)
			extent->latest = MAX(extent->latest, value);
	}
}

/* A row that is kept once, like a task, may have begun long before, and is listed again. */
struct extent block_extent(const struct chunk *sorted)
{
	struct extent extent = extent_make(sorted->since, sorted->until);

	schema_for_each(table) {
		const struct row_set *rows = table_rows(table, sorted);
		struct table_roles roles = table_find_roles(table);
		/* Of the samples, the first and the last will do. */
		uint32_t step = table->tag == TABLE_SAMPLES ? MAX(rows->count, 2) - 1 : 1;

		for (enum column_role role = ROLE_TIME; !table->key_size && role <= ROLE_UNTIL;
		     role++)
			widen(&extent, rows, roles.of[role], step);
	}
	return extent;
}

static bool compress_run(ZSTD_CCtx *compressor, ZSTD_inBuffer run, ZSTD_EndDirective ending,
			 struct buffer *output)
{
	for (size_t left = 1; left;) {
		size_t wanted = ZSTD_compressBound(run.size - run.pos);
		ZSTD_outBuffer room = { buffer_reserve(output, wanted), wanted, 0 };

		if (!room.dst)
			return false;
		left = ZSTD_compressStream2(compressor, &room, &run, ending);
		if (ZSTD_isError(left))
			return false;
		output->size += room.pos;
	}
	return true;
}

/* Columns have little in common, so each long one is flushed and gets its own entropy tables. */
static bool compress(const struct payload *payload, enum block_effort effort, struct buffer *output)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	const char *bytes = payload->bytes.data;
	size_t done = 0;
	bool whole = true;

	if (!compressor)
		return false;
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, (int)effort);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, TABLE_LOG);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_chainLog, TABLE_LOG);
	ZSTD_CCtx_setPledgedSrcSize(compressor, payload->bytes.size);
	array_for_each(seam, &payload->seams)
		if (whole && *seam - done >= SHORTEST_RUN) {
			whole = compress_run(compressor,
					     (ZSTD_inBuffer){ bytes + done, *seam - done, 0 },
					     ZSTD_e_flush, output);
			done = *seam;
		}
	whole = whole &&
		compress_run(compressor,
			     (ZSTD_inBuffer){ bytes + done, payload->bytes.size - done, 0 },
			     ZSTD_e_end, output);
	ZSTD_freeCCtx(compressor);
	return whole;
}

int block_pack(struct chunk *chunk, enum block_effort effort, struct buffer *output,
	       struct block_header *header, struct hc_error *error)
{
	CLEANUP(payload_free) struct payload payload = { 0 };
	size_t start = output->size + sizeof(*header);

	chunk_sort(chunk);
	if (payload_encode(&payload, chunk, error) < 0)
		return -1;
	buffer_put_zeros(output, sizeof(*header));
	if (!compress(&payload, effort, output))
		return error_memory(error);
	*header = (struct block_header){
		.kind = BLOCK_CHUNK,
		.flags = (uint16_t)chunk->flags,
		.packed_size = (uint32_t)(output->size - start),
		.size = (uint32_t)payload.bytes.size,
		.extent = block_extent(chunk),
		.packed_checksum = XXH3_64bits(output->data + start, output->size - start),
	};
	block_header_finish(header);
	memcpy(output->data + start - sizeof(*header), header, sizeof(*header));
	return 0;
}

int block_unpack(const struct block_header *header, const void *packed, uint64_t skipped,
		 struct chunk *chunk, struct hc_error *error)
{
	AUTO_FREE void *bytes = malloc(header->size + 1);

	if (!bytes)
		return error_memory(error);
	if (XXH3_64bits(packed, header->packed_size) != header->packed_checksum ||
	    ZSTD_decompress(bytes, header->size, packed, header->packed_size) != header->size)
		return error_set(error, EBADMSG, "a block is damaged");
	if (payload_decode(bytes, header->size, skipped, chunk, error) < 0)
		return -1;
	return chunk_check_plausible(chunk, error);
}
