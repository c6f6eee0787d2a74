#include "fleet/batch.h"

#include <zlib.h>

int batch_pack(const struct batch *batch, struct packed_batch *packed, struct hc_error *error)
{
	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++) {
		const struct buffer *rows = &batch->rows[i];
		uLongf size = compressBound(rows->size);

		if (rows->size == 0)
			continue;

		Bytef *room = buffer_reserve(&packed->rows[i], size);

		if (!room || compress2(room, &size, (const Bytef *)rows->data, rows->size,
				       Z_BEST_SPEED) != Z_OK)
			return error_memory(error);
		packed->rows[i].size += size;
		packed->next.bytes += size;
	}
	packed->next.rows += batch->row_count;
	return 0;
}

size_t batch_size(const struct batch *batch)
{
	size_t size = 0;

	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++)
		size += batch->rows[i].size;
	return size;
}

void batch_free(struct batch *batch)
{
	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++)
		buffer_free(&batch->rows[i]);
}
