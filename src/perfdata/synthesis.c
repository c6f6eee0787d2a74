#include "perfdata/synthesis.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

size_t build_id_parse(const char *text, uint8_t bytes[BUILD_ID_ROOM])
{
	/* What stands in for a missing id would make perf refuse the file. */
	size_t size = MIN(strspn(text, "0123456789abcdefABCDEF") / 2, BUILD_ID_ROOM);

	for (size_t index = 0; index < size; index++) {
		char digits[] = { text[2 * index], text[2 * index + 1], '\0' };

		bytes[index] = (uint8_t)strtoul(digits, NULL, 16);
	}
	return size;
}

size_t synthesis_begin(struct buffer *records, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	size_t start = records->size;

	buffer_put(records, &header, sizeof(header));
	return start;
}

bool synthesis_end(struct buffer *records, size_t start)
{
	buffer_put_zeros(records, -(records->size - start) % 8);

	uint16_t size = (uint16_t)(records->size - start);

	if (!records->failed)
		memcpy(records->data + start + offsetof(struct perf_event_header, size), &size,
		       sizeof(size));
	return size == records->size - start;
}

static void put_pair(struct buffer *records, pid_t first, pid_t second)
{
	buffer_put_u32(records, (uint32_t)first);
	buffer_put_u32(records, (uint32_t)second);
}

static void put_text(struct buffer *records, const char *text)
{
	size_t length = strnlen(text, PATH_MAX - 1);

	buffer_put(records, text, length);
	buffer_put_zeros(records, 8 - length % 8);
}

static void end_with_stamp(struct buffer *records, size_t start, const struct stamp *stamp)
{
	if (stamp->sample_type & PERF_SAMPLE_TID)
		put_pair(records, stamp->pid, stamp->tid);
	if (stamp->sample_type & PERF_SAMPLE_TIME)
		buffer_put_u64(records, stamp->time);
	if (stamp->sample_type & PERF_SAMPLE_ID)
		buffer_put_u64(records, stamp->id);
	if (stamp->sample_type & PERF_SAMPLE_STREAM_ID)
		buffer_put_u64(records, stamp->id);
	if (stamp->sample_type & PERF_SAMPLE_CPU)
		buffer_put_u64(records, 0);
	if (stamp->sample_type & PERF_SAMPLE_IDENTIFIER)
		buffer_put_u64(records, stamp->id);
	synthesis_end(records, start);
}

static void put_task(struct buffer *records, size_t start, const struct stamp *stamp,
		     struct hc_parent parent)
{
	put_pair(records, stamp->pid, parent.pid);
	put_pair(records, stamp->tid, parent.tid);
	buffer_put_u64(records, stamp->time);
	end_with_stamp(records, start, stamp);
}

void synthesise_fork(struct buffer *records, const struct stamp *stamp, struct hc_parent parent)
{
	put_task(records, synthesis_begin(records, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC),
		 stamp, parent);
}

void synthesise_exit(struct buffer *records, const struct stamp *stamp, struct hc_parent parent)
{
	put_task(records, synthesis_begin(records, PERF_RECORD_EXIT, 0), stamp, parent);
}

void synthesise_comm(struct buffer *records, const struct stamp *stamp, const char *name, bool exec)
{
	size_t start =
		synthesis_begin(records, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);

	put_pair(records, stamp->pid, stamp->tid);
	put_text(records, name);
	end_with_stamp(records, start, stamp);
}

static void put_range(struct buffer *records, const struct hc_mmap *mmap)
{
	buffer_put_u64(records, mmap->start);
	buffer_put_u64(records, mmap->size);
	buffer_put_u64(records, mmap->offset);
}

static void put_file_identity(struct buffer *records, const struct hc_mmap *mmap)
{
	if (mmap->build_id_size) {
		uint8_t field[4 + BUILD_ID_ROOM] = { (uint8_t)MIN(mmap->build_id_size,
								  BUILD_ID_ROOM) };

		memcpy(field + 4, mmap->build_id, field[0]);
		buffer_put(records, field, sizeof(field));
		return;
	}
	buffer_put_u32(records, major(mmap->device));
	buffer_put_u32(records, minor(mmap->device));
	buffer_put_u64(records, mmap->inode);
	buffer_put_u64(records, mmap->generation);
}

static void put_mmap(struct buffer *records, const struct stamp *stamp, const struct hc_mmap *mmap,
		     bool is_code)
{
	uint16_t misc = PERF_RECORD_MISC_USER | (is_code ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
			(mmap->build_id_size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	size_t start = synthesis_begin(records, PERF_RECORD_MMAP2, misc);

	put_pair(records, stamp->pid, stamp->tid);
	put_range(records, mmap);
	put_file_identity(records, mmap);
	buffer_put_u32(records, PROT_READ | (is_code ? PROT_EXEC : 0));
	buffer_put_u32(records, MAP_PRIVATE);
	put_text(records, mmap->path);
	end_with_stamp(records, start, stamp);
}

void synthesise_mmap(struct buffer *records, const struct stamp *stamp, const struct hc_mmap *mmap)
{
	put_mmap(records, stamp, mmap, true);
}

void synthesise_data_mmap(struct buffer *records, const struct stamp *stamp,
			  const struct hc_mmap *mmap)
{
	put_mmap(records, stamp, mmap, false);
}

void synthesise_kernel_mmap(struct buffer *records, const struct stamp *stamp,
			    const struct hc_mmap *mmap)
{
	size_t start = synthesis_begin(records, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

	put_pair(records, -1, 0);
	put_range(records, mmap);
	put_text(records, mmap->path);
	end_with_stamp(records, start, stamp);
}

void synthesise_cgroup(struct buffer *records, const struct stamp *stamp, uint64_t id,
		       const char *path)
{
	size_t start = synthesis_begin(records, PERF_RECORD_CGROUP, 0);

	buffer_put_u64(records, id);
	put_text(records, path);
	end_with_stamp(records, start, stamp);
}

void synthesise_loss(struct buffer *records, const struct stamp *stamp, uint64_t count)
{
	size_t start = synthesis_begin(records, PERF_RECORD_LOST, 0);

	buffer_put_u64(records, stamp->id);
	buffer_put_u64(records, count);
	end_with_stamp(records, start, stamp);
}

void synthesise_round(struct buffer *records)
{
	synthesis_end(records, synthesis_begin(records, PERFDATA_FINISHED_ROUND, 0));
}
