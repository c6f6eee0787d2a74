#include "perfdata/splitter.h"

#include <string.h>

const struct perf_event_header *record_align(const void *bytes, struct aligned_record *copy)
{
	struct perf_event_header header;

	if ((uintptr_t)bytes % sizeof(uint64_t) == 0)
		return bytes;
	memcpy(&header, bytes, sizeof(header));
	return memcpy(copy, bytes, header.size);
}

void *splitter_make_room(struct splitter *splitter)
{
	struct buffer *pending = &splitter->pending;

	pending->size -= splitter->used;
	if (splitter->used)
		memmove(pending->data, pending->data + splitter->used, pending->size);
	splitter->used = 0;
	return buffer_reserve(pending, SPLITTER_ROOM);
}

static size_t unused(const struct splitter *splitter)
{
	return splitter->pending.size - splitter->used;
}

static const void *take(struct splitter *splitter, size_t size)
{
	splitter->used += size;
	if (splitter->offset != NOWHERE)
		splitter->offset += size;
	return splitter->pending.data + splitter->used - size;
}

static void pass_blob(struct splitter *splitter)
{
	size_t size = MIN(splitter->blob_size, unused(splitter));
	const void *bytes = take(splitter, size);

	if (splitter->blob)
		buffer_put(splitter->blob, bytes, size);
	splitter->blob_size -= size;
}

const struct perf_event_header *splitter_next(struct splitter *splitter, uint64_t *offset)
{
	struct perf_event_header header;

	if (splitter->blob_size)
		pass_blob(splitter);
	if (unused(splitter) < sizeof(header))
		return NULL;
	memcpy(&header, splitter->pending.data + splitter->used, sizeof(header));
	splitter->damaged |= header.size < sizeof(header);
	if (splitter->damaged || unused(splitter) < header.size)
		return NULL;
	*offset = splitter->offset;
	return record_align(take(splitter, header.size), &splitter->copy);
}

void splitter_expect_blob(struct splitter *splitter, uint64_t size, struct buffer *blob)
{
	splitter->blob_size = size;
	splitter->blob = blob;
}

bool splitter_is_midway(const struct splitter *splitter)
{
	return splitter->blob_size || unused(splitter);
}
