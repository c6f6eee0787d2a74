/*
 * Bytes being put together. A zeroed buffer is empty. When memory runs out `failed` is set and
 * later writes do nothing, so a caller checks once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

#define AUTO_BUFFER CLEANUP(buffer_free)

/* Room for `size` more bytes at the end, or NULL. The caller adds what it used to `size`. */
void *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_zeros(struct buffer *buffer, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2);

/* In host byte order. */
void buffer_put_u32(struct buffer *buffer, uint32_t value);
void buffer_put_u64(struct buffer *buffer, uint64_t value);

/* Seven bits a byte, lowest first; a set top bit says that more follow. */
void buffer_put_varint(struct buffer *buffer, uint64_t value);

/* The contents with a NUL after them, borrowed until the next write. "" after a failure. */
const char *buffer_text(struct buffer *buffer);

/* Both leave the buffer empty and usable; clearing keeps its memory. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
