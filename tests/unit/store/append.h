/* Storing a chunk with no write queue in between, so that a test sees each failure. */
#pragma once

#include "store/writer.h"

static inline int append_chunk(struct store_writer *writer, struct chunk *chunk,
			       struct hc_error *error)
{
	AUTO_BUFFER struct buffer block = { 0 };
	struct block_header header = { 0 };

	if (store_writer_pack(writer, chunk, &block, &header, error) < 0)
		return -1;
	return store_writer_append_block(writer, &header, block.data + sizeof(header), chunk->until,
					 error);
}
