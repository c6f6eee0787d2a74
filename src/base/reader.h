/*
 * The one way to read untrusted bytes. A read past the end sets `failed` and gives zeros from then
 * on, so a caller checks once, at the end. Numbers are in host byte order and need no alignment.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct reader {
	const uint8_t *next;
	size_t left;
	bool failed;
};

static inline struct reader reader_make(const void *bytes, size_t size)
{
	return (struct reader){ .next = bytes, .left = size };
}

static inline void reader_fail(struct reader *reader)
{
	reader->failed = true;
	reader->left = 0;
}

/* The next `size` bytes, in place, or NULL. */
static inline const void *reader_bytes(struct reader *reader, uint64_t size)
{
	const uint8_t *bytes = reader->next;

	if (size > reader->left) {
		reader_fail(reader);
		return NULL;
	}
	/* An empty reader may point nowhere, and C does not let even 0 be added to that. */
	reader->next = size ? bytes + size : bytes;
	reader->left -= size;
	return bytes;
}

/* The next `count` items, in place, or NULL. */
static inline const void *reader_items(struct reader *reader, uint64_t count, size_t item_size)
{
	uint64_t size;

	return reader_bytes(reader,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* A reader of the next `size` bytes alone. */
static inline struct reader reader_part(struct reader *reader, uint64_t size)
{
	const void *bytes = reader_bytes(reader, size);

	return (struct reader){ bytes, reader->failed ? 0 : size, reader->failed };
}

/* A reader of what lies `offset` bytes on. */
static inline struct reader reader_from(struct reader reader, uint64_t offset)
{
	reader_bytes(&reader, offset);
	return reader;
}

static inline void reader_copy(struct reader *reader, void *destination, size_t size)
{
	const void *bytes = reader_bytes(reader, size);

	if (bytes)
		memcpy(destination, bytes, size);
	else
		memset(destination, 0, size);
}

#define READER_NUMBER(reader, type)                             \
	({                                                      \
		type number_;                                   \
		reader_copy(reader, &number_, sizeof(number_)); \
		number_;                                        \
	})
#define reader_u8(reader) READER_NUMBER(reader, uint8_t)
#define reader_u16(reader) READER_NUMBER(reader, uint16_t)
#define reader_u32(reader) READER_NUMBER(reader, uint32_t)
#define reader_u64(reader) READER_NUMBER(reader, uint64_t)

/* One of an array of them, or 0. */
static inline uint32_t reader_u32_at(struct reader words, uint64_t index)
{
	words = reader_from(words, index * sizeof(uint32_t));
	return reader_u32(&words);
}

/* See buffer_put_varint(). */
static inline uint64_t reader_varint(struct reader *reader)
{
	uint64_t value = 0;

	for (size_t size = 0; size < reader->left && size < 10; size++) {
		uint8_t byte = reader->next[size];

		value |= (uint64_t)(byte & 0x7f) << 7 * size;
		if (byte < 0x80) {
			reader->next += size + 1;
			reader->left -= size + 1;
			return value;
		}
	}
	reader_fail(reader);
	return 0;
}

/* The next NUL-terminated string, in place, or "". */
static inline const char *reader_string(struct reader *reader)
{
	const uint8_t *end = reader->left ? memchr(reader->next, '\0', reader->left) : NULL;

	if (!end) {
		reader_fail(reader);
		return "";
	}
	return reader_bytes(reader, (uint64_t)(end - reader->next) + 1);
}
