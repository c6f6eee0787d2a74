#include "perfdata/writer.h"

#include <pthread.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "perfdata/synthesis.h"

enum {
	/* perf refuses attributes larger than its own. */
	ATTR_SIZE = PERF_ATTR_SIZE_VER7,
};

struct perfdata_writer {
	struct perfdata_output output;
	struct {
		const struct perfdata_output_event *items;
		size_t count;
	} events;
	struct perfdata_header header;
	struct packer packer;
	struct buffer features[FEATURE_COUNT];

	pthread_mutex_t appending; /* guards the rest, while several threads write */
	uint64_t size;
	uint64_t inflated_size;
	struct buffer pending;
	int failure; /* errno of a write that may have left half a record; none may follow it */
};

void describe_string(struct buffer *body, const char *text)
{
	size_t length = strlen(text);
	size_t padding = 64 - length % 64;

	buffer_put_u32(body, (uint32_t)(length + padding));
	buffer_put(body, text, length);
	buffer_put_zeros(body, padding);
}

static void put_attr(struct buffer *bytes, const struct perf_event_attr *given)
{
	struct perf_event_attr attr = *given;

	attr.size = ATTR_SIZE;
	buffer_put(bytes, &attr, ATTR_SIZE);
}

static void put_ids(struct buffer *bytes, const struct perfdata_output_event *event)
{
	buffer_put(bytes, event->ids, event->id_count * sizeof(uint64_t));
}

static void describe_events(struct buffer *body, const struct perfdata_writer *writer)
{
	buffer_put_u32(body, (uint32_t)writer->events.count);
	buffer_put_u32(body, ATTR_SIZE);
	array_for_each(event, &writer->events) {
		put_attr(body, event->attr);
		buffer_put_u32(body, (uint32_t)event->id_count);
		describe_string(body, event->name);
		put_ids(body, event);
	}
}

static void describe_groups(struct buffer *body, const struct perfdata_writer *writer)
{
	uint32_t count = 0;

	array_for_each(event, &writer->events)
		count += event->group_size > 1;
	if (count)
		buffer_put_u32(body, count);
	array_for_each(event, &writer->events) {
		if (event->group_size <= 1)
			continue;
		describe_string(body, "{anon_group}");
		buffer_put_u32(body, (uint32_t)(event - writer->events.items));
		buffer_put_u32(body, event->group_size);
	}
}

static void describe_compression(struct perfdata_writer *writer, uint64_t ratio)
{
	uint32_t fields[] = { 0, 1, (uint32_t)writer->output.zstd_level, (uint32_t)ratio,
			      PACKER_MAX_INPUT };

	buffer_clear(&writer->features[FEATURE_COMPRESSED]);
	buffer_put(&writer->features[FEATURE_COMPRESSED], fields, sizeof(fields));
}

struct perfdata_writer *perfdata_writer_new(const struct perfdata_output *output,
					    struct hc_error *error)
{
	AUTO_FREE struct perfdata_writer *writer = allocate(sizeof(*writer), error);

	if (!writer)
		return NULL;
	writer->output = *output;
	writer->packer.level = output->zstd_level;
	pthread_mutex_init(&writer->appending, NULL);
	writer->events.items = output->events;
	writer->events.count = output->event_count;
	memcpy(writer->header.magic, PERFDATA_MAGIC, sizeof(writer->header.magic));
	describe_events(&writer->features[FEATURE_EVENT_DESC], writer);
	describe_groups(&writer->features[FEATURE_GROUP_DESC], writer);
	if (output->zstd_level)
		describe_compression(writer, 1);
	return TAKE(writer);
}

void perfdata_writer_free(struct perfdata_writer *writer)
{
	if (!writer)
		return;
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
		buffer_free(&writer->features[feature]);
	buffer_free(&writer->pending);
	packer_free(&writer->packer);
	free(writer);
}

struct buffer *perfdata_writer_feature(struct perfdata_writer *writer, uint8_t feature)
{
	return &writer->features[feature];
}

uint64_t perfdata_writer_size(const struct perfdata_writer *writer)
{
	return writer->size;
}

static int emit(struct perfdata_writer *writer, const void *bytes, size_t size,
		struct hc_error *error)
{
	if (!writer->failure && file_write(writer->output.descriptor, bytes, size) < 0)
		writer->failure = errno;
	if (writer->failure) {
		errno = writer->failure;
		return error_system(error, "cannot write %s", writer->output.name);
	}
	writer->size += size;
	return 0;
}

static int emit_buffer(struct perfdata_writer *writer, struct buffer *bytes, struct hc_error *error)
{
	int result =
		bytes->failed ? error_memory(error) : emit(writer, bytes->data, bytes->size, error);

	buffer_clear(bytes);
	return result;
}

/* The header, the attributes, then each event's ids. */
static void put_file_opening(struct perfdata_writer *writer)
{
	struct perfdata_header *header = &writer->header;
	struct buffer *bytes = &writer->pending;

	header->size = sizeof(*header);
	header->attr_entry_size = ATTR_SIZE + sizeof(struct perfdata_section);
	header->attrs = (struct perfdata_section){ header->size,
						   writer->events.count * header->attr_entry_size };

	uint64_t position = header->attrs.offset + header->attrs.size;

	header->data.offset = position;
	array_for_each(event, &writer->events)
		header->data.offset += event->id_count * sizeof(uint64_t);
	buffer_put(bytes, header, sizeof(*header));
	array_for_each(event, &writer->events) {
		struct perfdata_section ids = { position, event->id_count * sizeof(uint64_t) };

		put_attr(bytes, event->attr);
		buffer_put(bytes, &ids, sizeof(ids));
		position += ids.size;
	}
	array_for_each(event, &writer->events)
		put_ids(bytes, event);
}

static void put_pipe_feature(struct buffer *bytes, uint64_t feature, const struct buffer *body)
{
	size_t start = synthesis_begin(bytes, PERFDATA_FEATURE, 0);

	buffer_put_u64(bytes, feature);
	buffer_put(bytes, body->data, body->size);
	/* Only EVENT_DESC gets too long, and other records repeat it. */
	if (!synthesis_end(bytes, start))
		bytes->size = start;
}

static void put_pipe_tracing_data(struct buffer *bytes, const struct buffer *body)
{
	size_t start = synthesis_begin(bytes, PERFDATA_TRACING_DATA, 0);

	buffer_put_u32(bytes, (uint32_t)roundup(body->size, 8));
	synthesis_end(bytes, start);
	buffer_put(bytes, body->data, body->size);
	buffer_put_zeros(bytes, -body->size % 8);
}

static int put_pipe_opening(struct perfdata_writer *writer, struct hc_error *error)
{
	struct buffer *bytes = &writer->pending;

	buffer_put(bytes, writer->header.magic, sizeof(writer->header.magic));
	buffer_put_u64(bytes, PERFDATA_PIPE_HEADER_SIZE);
	array_for_each(event, &writer->events) {
		size_t start = synthesis_begin(bytes, PERFDATA_ATTR, 0);

		put_attr(bytes, event->attr);
		put_ids(bytes, event);
		if (!synthesis_end(bytes, start))
			return error_set(
				error, E2BIG,
				"%s has too many threads and CPUs for a pipe; write a file",
				event->name);
		if (!event->id_count)
			continue;
		start = synthesis_begin(bytes, PERFDATA_EVENT_UPDATE, 0);
		buffer_put_u64(bytes, UPDATE_NAME);
		buffer_put_u64(bytes, event->ids[0]);
		buffer_put(bytes, event->name, strlen(event->name) + 1);
		synthesis_end(bytes, start);
	}
	for (size_t feature = FEATURE_HOSTNAME; feature < FEATURE_FIRST_UNKNOWN; feature++)
		if (writer->features[feature].size)
			put_pipe_feature(bytes, feature, &writer->features[feature]);
	if (writer->features[FEATURE_TRACING_DATA].size)
		put_pipe_tracing_data(bytes, &writer->features[FEATURE_TRACING_DATA]);
	return 0;
}

static int begin(struct perfdata_writer *writer, struct hc_error *error)
{
	if (writer->size)
		return 0;
	if (!writer->output.pipe)
		put_file_opening(writer);
	else if (put_pipe_opening(writer, error) < 0)
		return -1;
	return emit_buffer(writer, &writer->pending, error);
}

/* `packed` is what stands for the parts in a compressed file, and otherwise NULL. */
static int append(struct perfdata_writer *writer, const struct iovec *parts, size_t count,
		  const struct buffer *packed, struct hc_error *error)
{
	if (begin(writer, error) < 0)
		return -1;
	for (size_t index = 0; index < count; index++) {
		writer->inflated_size += parts[index].iov_len;
		if (!packed && emit(writer, parts[index].iov_base, parts[index].iov_len, error) < 0)
			return -1;
	}
	return packed ? emit(writer, packed->data, packed->size, error) : 0;
}

int perfdata_write_parts(struct perfdata_writer *writer, struct packer *packer,
			 const struct iovec *parts, size_t count, struct hc_error *error)
{
	bool packs = writer->output.zstd_level;

	packer = packer ?: &writer->packer;
	if (packs && packer_pack(packer, parts, count, error) < 0)
		return -1;
	pthread_mutex_lock(&writer->appending);
	int result = append(writer, parts, count, packs ? &packer->records : NULL, error);
	pthread_mutex_unlock(&writer->appending);
	return result;
}

int perfdata_write(struct perfdata_writer *writer, struct buffer *records, struct hc_error *error)
{
	struct iovec part = { records->data, records->size };
	int result = records->failed ? error_memory(error)
				     : perfdata_write_parts(writer, NULL, &part, 1, error);

	buffer_clear(records);
	return result;
}

/* A table of where each section lies, then the sections. */
static int write_features(struct perfdata_writer *writer, struct hc_error *error)
{
	uint64_t position = writer->size;

	for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
		if (writer->features[feature].failed)
			return error_memory(error);
		if (writer->features[feature].size)
			position += sizeof(struct perfdata_section);
	}
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++) {
		struct perfdata_section section = { position, writer->features[feature].size };

		if (!section.size)
			continue;
		writer->header.features[feature / 64] |= UINT64_C(1) << feature % 64;
		buffer_put(&writer->pending, &section, sizeof(section));
		position += section.size;
	}
	for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
		if (writer->features[feature].size)
			buffer_put(&writer->pending, writer->features[feature].data,
				   writer->features[feature].size);
	return emit_buffer(writer, &writer->pending, error);
}

int perfdata_writer_finish(struct perfdata_writer *writer, struct hc_error *error)
{
	AUTO_BUFFER struct buffer last = { 0 };
	struct perfdata_header *header = &writer->header;

	/* This also keeps a file without records from looking unfinished. */
	synthesise_round(&last);
	if (perfdata_write(writer, &last, error) < 0)
		return -1;
	if (writer->output.pipe)
		return 0;
	header->data.size = writer->size - header->data.offset;
	if (writer->output.zstd_level)
		describe_compression(writer, MAX(writer->inflated_size / header->data.size, 1));
	if (write_features(writer, error) < 0)
		return -1;
	if (pwrite(writer->output.descriptor, header, sizeof(*header), 0) != sizeof(*header))
		return error_system(error, "cannot finish %s", writer->output.name);
	return 0;
}
