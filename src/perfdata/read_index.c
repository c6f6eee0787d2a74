/* The first pass: finds whole records, learns what perf's own say, and batches the kernel's. */
#include <sys/stat.h>
#include <zstd.h>

#include "perfdata/read.h"
#include "perfdata/splitter.h"

#define BATCH_SIZE (128 * KIB)
#define FREE_INFLATION (64 * MIB)

struct indexer {
	struct perfdata *data;
	int file;
	struct splitter outer;
	struct splitter inner; /* what the compressed records hold, all of them one zstd stream */
	ZSTD_DStream *inflater;
	uint64_t allowance; /* how much more they may inflate to */
	uint64_t time;
	struct batch batch; /* open if it has a size */
	struct buffer spooled;
};

static int close_batch(struct indexer *indexer, struct hc_error *error)
{
	struct perfdata *data = indexer->data;
	struct batch batch = indexer->batch;

	if (!batch.size)
		return 0;
	if (data->batches.count == READ_MAX_BATCHES)
		return error_set(error, E2BIG, "%s has more than %d separate runs of records",
				 data->name, READ_MAX_BATCHES);
	if (indexer->spooled.failed)
		return error_memory(error);
	if (batch.offset == NOWHERE && read_spool(data, &batch, indexer->spooled.data, error) < 0)
		return -1;
	buffer_clear(&indexer->spooled);
	indexer->batch.size = 0;
	return array_append(&data->batches, batch) ? 0 : error_memory(error);
}

static bool fits(const struct batch *batch, uint64_t offset)
{
	return batch->size && batch->size < BATCH_SIZE &&
	       offset == (batch->offset == NOWHERE ? NOWHERE : batch->offset + batch->size);
}

static int take_kernel_record(struct indexer *indexer, const struct perf_event_header *header,
			      uint64_t offset, struct hc_error *error)
{
	struct perfdata_summary *summary = &indexer->data->summary;
	struct batch *batch = &indexer->batch;

	if (!fits(batch, offset)) {
		if (close_batch(indexer, error) < 0)
			return -1;
		*batch = (struct batch){ .file = indexer->file,
					 .number = (uint32_t)indexer->data->batches.count,
					 .offset = offset,
					 .earliest = UINT64_MAX,
					 .time_before = indexer->time };
	}
	batch->size += header->size;
	if (offset == NOWHERE)
		buffer_put(&indexer->spooled, header, header->size);
	if (!read_place_record(indexer->data, header, &indexer->time)) {
		summary->malformed++;
		return 0;
	}
	batch->earliest = MIN(batch->earliest, indexer->time);
	summary->last_time = MAX(summary->last_time, indexer->time);
	if (indexer->time && (!summary->first_time || indexer->time < summary->first_time))
		summary->first_time = indexer->time;
	return 0;
}

static int add_to_feature(struct perfdata *data, uint64_t feature, struct reader body,
			  struct hc_error *error)
{
	if (feature >= FEATURE_COUNT)
		return 0;

	void *room = read_extend_feature(data, (unsigned)feature, body.left, error);

	if (room)
		reader_copy(&body, room, body.left);
	return room ? 0 : -1;
}

static int take_attr(struct perfdata *data, struct reader body, struct hc_error *error)
{
	struct reader ahead = body;

	reader_u32(&ahead); /* its type */

	struct reader attr = reader_part(&body, reader_u32(&ahead) ?: PERF_ATTR_SIZE_VER0);

	if (attr.left < PERF_ATTR_SIZE_VER0)
		return error_set(error, EBADMSG, "%s has a damaged description of an event",
				 data->name);
	return read_add_event(data, attr, body, error);
}

static struct reader body_of(const struct perf_event_header *header)
{
	return reader_make(header + 1, header->size - sizeof(*header));
}

static int take_record(struct indexer *indexer, struct splitter *splitter,
		       const struct perf_event_header *header, uint64_t offset,
		       struct hc_error *error)
{
	struct perfdata *data = indexer->data;
	struct reader body = body_of(header);
	uint64_t feature;

	if (header->type < PERFDATA_FIRST_RECORD)
		return take_kernel_record(indexer, header, offset, error);
	/* A batch that lies in the file goes on over such records, and they are skipped later. */
	if (offset != NOWHERE && fits(&indexer->batch, offset))
		indexer->batch.size += header->size;
	switch (header->type) {
	case PERFDATA_ATTR:
		return take_attr(data, body, error);
	case PERFDATA_EVENT_UPDATE:
		return read_update_event(data, body, error);
	case PERFDATA_FEATURE:
		feature = reader_u64(&body);
		return add_to_feature(data, feature, body, error);
	case PERFDATA_BUILD_ID:
		return add_to_feature(data, FEATURE_BUILD_ID, reader_make(header, header->size),
				      error);
	case PERFDATA_TRACING_DATA:
		splitter_expect_blob(splitter, reader_u32(&body),
				     &data->features[FEATURE_TRACING_DATA]);
		return read_count_feature(data, splitter->blob_size, error);
	case PERFDATA_AUXTRACE:
		splitter_expect_blob(splitter, reader_u64(&body), NULL);
		return 0;
	default:
		return 0;
	}
}

static int take_inflated(struct indexer *indexer, size_t size, struct hc_error *error)
{
	struct splitter *inner = &indexer->inner;
	uint64_t offset;

	if (size > indexer->allowance)
		return error_set(error, EFBIG,
				 "%s inflates to more than %d times its size, as no recording does",
				 indexer->data->name, READ_MAX_INFLATION);
	indexer->allowance -= size;
	inner->pending.size += size;
	for (const struct perf_event_header *header; (header = splitter_next(inner, &offset));)
		if (take_record(indexer, inner, header, offset, error) < 0)
			return -1;
	return 0;
}

static int take_compressed(struct indexer *indexer, const struct perf_event_header *header,
			   struct hc_error *error)
{
	struct reader body = body_of(header);

	if (header->type == PERFDATA_COMPRESSED2)
		body = reader_part(&body, reader_u64(&body));
	if (!indexer->inflater && !(indexer->inflater = ZSTD_createDStream()))
		return error_memory(error);
	indexer->allowance += body.left * READ_MAX_INFLATION;
	indexer->inner.damaged |= body.failed;

	ZSTD_inBuffer input = { body.next, body.left, 0 };

	for (bool more = true; more && !indexer->inner.damaged;) {
		ZSTD_outBuffer output = { splitter_make_room(&indexer->inner), SPLITTER_ROOM, 0 };

		if (!output.dst)
			return error_memory(error);

		size_t result = ZSTD_decompressStream(indexer->inflater, &output, &input);

		if (take_inflated(indexer, output.pos, error) < 0)
			return -1;
		indexer->inner.damaged |= ZSTD_isError(result) != 0;
		more = input.pos < input.size || output.pos == output.size;
	}
	return 0;
}

static int take_read(struct indexer *indexer, struct hc_error *error)
{
	struct splitter *outer = &indexer->outer;
	uint64_t offset;

	for (const struct perf_event_header *header; (header = splitter_next(outer, &offset));) {
		bool compressed =
			header->type == PERFDATA_COMPRESSED || header->type == PERFDATA_COMPRESSED2;

		if ((compressed ? take_compressed(indexer, header, error)
				: take_record(indexer, outer, header, offset, error)) < 0)
			return -1;
	}
	return 0;
}

static void note_damage(const struct splitter *splitter, struct perfdata_summary *summary)
{
	if (splitter->damaged && !summary->damage)
		summary->damage = "is damaged";
	if (splitter_is_midway(splitter) && !summary->damage)
		summary->damage = "is cut short";
}

static int read_all(struct indexer *indexer, struct perfdata_section left, struct hc_error *error)
{
	struct splitter *outer = &indexer->outer;
	struct progress_listener *progress_listener = indexer->data->progress_listener;
	struct stat status;
	bool is_watched =
		progress_listener && outer->offset != NOWHERE && fstat(indexer->file, &status) == 0;

	while (left.size && !outer->damaged) {
		void *room = splitter_make_room(outer);
		size_t wanted = MIN(left.size, SPLITTER_ROOM);

		if (!room)
			return error_memory(error);

		ssize_t size = outer->offset == NOWHERE
				       ? read(indexer->file, room, wanted)
				       : pread(indexer->file, room, wanted, (off_t)left.offset);

		if (size < 0)
			return error_system(error, "cannot read %s", indexer->data->name);
		if (size == 0)
			break;
		outer->pending.size += (size_t)size;
		left.offset += (uint64_t)size;
		left.size -= (uint64_t)size;
		if (take_read(indexer, error) < 0)
			return -1;
		if (is_watched)
			progress_listener->tell(progress_listener, left.offset,
						(uint64_t)status.st_size);
	}
	note_damage(outer, &indexer->data->summary);
	note_damage(&indexer->inner, &indexer->data->summary);
	return close_batch(indexer, error);
}

int read_index(struct perfdata *data, int file, bool is_pipe, struct perfdata_section records,
	       struct hc_error *error)
{
	AUTO_FREE struct indexer *indexer = calloc(1, sizeof(*indexer));

	if (!indexer)
		return error_memory(error);
	indexer->data = data;
	indexer->file = file;
	indexer->outer.offset = is_pipe ? NOWHERE : records.offset;
	indexer->inner.offset = NOWHERE;
	indexer->allowance = FREE_INFLATION;

	int result = read_all(indexer, records, error);

	buffer_free(&indexer->outer.pending);
	buffer_free(&indexer->inner.pending);
	buffer_free(&indexer->spooled);
	ZSTD_freeDStream(indexer->inflater);
	return result;
}
