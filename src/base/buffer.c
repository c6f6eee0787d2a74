#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"

void *buffer_reserve(struct buffer *buffer, size_t size)
{
	size_t total;

	/* One spare byte, so that the contents can always be terminated. */
	if (buffer->failed || __builtin_add_overflow(buffer->size + 1, size, &total) ||
	    (total > buffer->capacity && !array_grow(&buffer->data, &buffer->capacity, total, 1))) {
		buffer->failed = true;
		return NULL;
	}
	return buffer->data + buffer->size;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
	void *room = buffer_reserve(buffer, size);

	if (room && size) {
		memcpy(room, bytes, size);
		buffer->size += size;
	}
}

void buffer_put_zeros(struct buffer *buffer, size_t size)
{
	void *room = buffer_reserve(buffer, size);

	if (room) {
		memset(room, 0, size);
		buffer->size += size;
	}
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	size_t length = (size_t)vsnprintf(NULL, 0, format, values);
	va_end(values);

	char *room = buffer_reserve(buffer, length);

	if (!room)
		return;
	va_start(values, format);
	vsnprintf(room, length + 1, format, values);
	va_end(values);
	buffer->size += length;
}

void buffer_put_u32(struct buffer *buffer, uint32_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

void buffer_put_u64(struct buffer *buffer, uint64_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
	uint8_t *room = buffer_reserve(buffer, 10);
	size_t length = 0;

	if (!room)
		return;
	for (; value >= 0x80; value >>= 7)
		room[length++] = (uint8_t)(value | 0x80);
	room[length++] = (uint8_t)value;
	buffer->size += length;
}

const char *buffer_text(struct buffer *buffer)
{
	char *end = buffer_reserve(buffer, 0);

	if (!end)
		return "";
	*end = '\0';
	return buffer->data;
}

void buffer_clear(struct buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
