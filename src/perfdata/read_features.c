/* Keeping the bodies of feature sections, and decoding the simple ones. */
#include "perfdata/read.h"
#include "perfdata/reader.h"

enum {
	CLOCK_VERSION = 1,
};

int read_count_feature(struct perfdata *data, uint64_t size, struct hc_error *error)
{
	if (size > READ_MAX_FEATURE_BYTES - data->feature_bytes)
		return error_set(error, EFBIG, "%s has more than %s of feature sections",
				 data->name, size_format(READ_MAX_FEATURE_BYTES).text);
	data->feature_bytes += size;
	return 0;
}

void *read_extend_feature(struct perfdata *data, unsigned feature, uint64_t size,
			  struct hc_error *error)
{
	if (read_count_feature(data, size, error) < 0)
		return NULL;

	void *room = buffer_reserve(&data->features[feature], size + 1);

	if (!room) {
		error_memory(error);
		return NULL;
	}
	data->features[feature].size += size;
	return room;
}

struct reader perfdata_feature(const struct perfdata *data, unsigned feature)
{
	const struct buffer *body = &data->features[feature];

	return reader_make(body->data ?: "", body->size);
}

const char *perfdata_feature_text(const struct perfdata *data, unsigned feature)
{
	struct reader body = perfdata_feature(data, feature);
	struct reader text = reader_part(&body, reader_u32(&body));

	return reader_string(&text);
}

bool perfdata_clock_offset(const struct perfdata *data, int64_t *offset)
{
	struct reader body = perfdata_feature(data, FEATURE_CLOCK_DATA);
	uint32_t version = reader_u32(&body);

	reader_u32(&body); /* which clock it is */

	uint64_t wall = reader_u64(&body);
	uint64_t own = reader_u64(&body);

	if (body.failed || version != CLOCK_VERSION || MAX(wall, own) > READ_MAX_TIME)
		return false;
	*offset = (int64_t)wall - (int64_t)own;
	return true;
}

/* Without a size, a short id is padded with zeros. Ids come in whole words. */
static size_t unpadded_size(const uint8_t *bytes)
{
	size_t size = BUILD_ID_ROOM;

	while (size > 0 && memcmp(bytes + size - 4, "\0\0\0", 4) == 0)
		size -= 4;
	return size;
}

bool perfdata_next_build_id(struct reader *body, struct perfdata_build_id *entry)
{
	while (body->left) {
		struct perf_event_header header;

		reader_copy(body, &header, sizeof(header));

		struct reader fields = reader_part(body, header.size - sizeof(header));
		unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

		reader_u32(&fields); /* the pid of a guest's machine */
		entry->bytes = reader_bytes(&fields, BUILD_ID_ROOM);
		entry->size = reader_u8(&fields);
		reader_bytes(&fields, 3);
		entry->path = reader_string(&fields);
		if (fields.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
			continue;
		entry->size = header.misc & BUILD_ID_HAS_SIZE ? MIN(entry->size, BUILD_ID_ROOM)
							      : unpadded_size(entry->bytes);
		return true;
	}
	return false;
}
