/* The two wire types of protocol buffers that we write. A message is a buffer of fields. */
#pragma once

#include "base/buffer.h"

/* Zero is left out, since that is what a missing field means. */
static inline void protobuf_put_number(struct buffer *message, unsigned field, uint64_t number)
{
	if (number == 0)
		return;
	buffer_put_varint(message, field << 3);
	buffer_put_varint(message, number);
}

/* Moves `inner` (a string, a message or packed varints) into a field, and leaves it empty. */
static inline void protobuf_move(struct buffer *message, unsigned field, struct buffer *inner)
{
	buffer_put_varint(message, field << 3 | 2);
	buffer_put_varint(message, inner->size);
	buffer_put(message, inner->data, inner->size);
	message->failed |= inner->failed;
	buffer_clear(inner);
}
