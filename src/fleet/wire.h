/* ClickHouse's RowBinary. Its numbers are those of buffer.h and reader.h, on a little-endian host.
 */
#pragma once

#include "base/buffer.h"
#include "base/reader.h"
#include "chunk/chunk.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "RowBinary is little-endian");

static inline void wire_put_u8(struct buffer *rows, uint32_t value)
{
	buffer_put(rows, &(uint8_t){ (uint8_t)value }, 1);
}

static inline void wire_put_text(struct buffer *rows, const char *text)
{
	buffer_put_varint(rows, strlen(text));
	buffer_put(rows, text, strlen(text));
}

/* The next string, which has no NUL after it. */
static inline struct reader wire_string(struct reader *rows)
{
	return reader_part(rows, reader_varint(rows));
}

/* Its length as text. Anyone may have inserted a row, and no name of ours holds a NUL. */
static inline size_t wire_length(struct reader string)
{
	return string.left ? strnlen((const char *)string.next, string.left) : 0;
}

/* As chunk_add_string(). */
static inline chunk_string wire_add_string(struct chunk *chunk, struct reader string)
{
	uint32_t number = string_pool_intern(&chunk->strings, string.next, wire_length(string));

	chunk->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}
