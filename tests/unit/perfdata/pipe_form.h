/* perf.data in its pipe form, put together by hand. */
#pragma once

#include <sys/mman.h>

#include "unit/unit.h"

#include "base/file.h"
#include "perfdata/describe.h"
#include "perfdata/reader.h"
#include "perfdata/synthesis.h"

#define SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define EVENT_ID 11

#define AUTO_PERFDATA CLEANUP(close_perfdata)

static inline void close_perfdata(struct perfdata **data)
{
	perfdata_close(*data);
}

static inline struct perf_event_attr clock_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(struct perf_event_attr),
					 .sample_period = 1000,
					 .sample_type = SAMPLE_TYPE,
					 .sample_id_all = 1,
					 .build_id = 1 };
}

/* `attr.size` may be smaller or larger than our own struct. */
static inline void put_event(struct buffer *bytes, struct perf_event_attr attr, uint64_t id)
{
	size_t start = synthesis_begin(bytes, PERFDATA_ATTR, 0);
	size_t known = MIN(attr.size, sizeof(attr));

	buffer_put(bytes, &attr, known);
	buffer_put_zeros(bytes, attr.size - known);
	buffer_put_u64(bytes, id);
	synthesis_end(bytes, start);
}

static inline struct buffer pipe_of(struct perf_event_attr attr)
{
	struct buffer bytes = { 0 };

	buffer_printf(&bytes, PERFDATA_MAGIC);
	buffer_put_u64(&bytes, PERFDATA_PIPE_HEADER_SIZE);
	put_event(&bytes, attr, EVENT_ID);
	return bytes;
}

struct sample {
	uint64_t id; /* EVENT_ID unless given */
	uint64_t address;
	pid_t pid;
	uint64_t time;
	bool in_kernel;
};

static inline void put_told_sample(struct buffer *bytes, struct sample sample)
{
	size_t start =
		synthesis_begin(bytes, PERF_RECORD_SAMPLE,
				sample.in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);

	buffer_put_u64(bytes, sample.id ?: EVENT_ID);
	buffer_put_u64(bytes, sample.address);
	buffer_put_u32(bytes, (uint32_t)sample.pid);
	buffer_put_u32(bytes, (uint32_t)sample.pid);
	buffer_put_u64(bytes, sample.time);
	synthesis_end(bytes, start);
}

#define put_sample(bytes, ...) put_told_sample(bytes, (struct sample){ __VA_ARGS__ })
#define STAMP(pid, time) (&(struct stamp){ SAMPLE_TYPE, EVENT_ID, time, pid, pid })

/* Frees `body`. */
static inline void put_feature(struct buffer *bytes, unsigned feature, struct buffer *body)
{
	size_t start = synthesis_begin(bytes, PERFDATA_FEATURE, 0);

	buffer_put_u64(bytes, feature);
	buffer_put(bytes, body->data, body->size);
	synthesis_end(bytes, start);
	buffer_free(body);
}

static inline struct perfdata *open_bytes(const void *bytes, size_t size, struct hc_error *error)
{
	AUTO_CLOSE int file = memfd_create("perf.data", MFD_CLOEXEC);

	assert_int_equal(file_write(file, bytes, size), 0);
	return perfdata_open(file, "test.data", NULL, error);
}

static inline struct perfdata *must_open(const struct buffer *bytes)
{
	struct hc_error error;
	struct perfdata *data = open_bytes(bytes->data, bytes->size, &error);

	assert_done(data, error);
	return data;
}
