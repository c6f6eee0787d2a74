/*
 * Turns a chunk's samples back into the kernel's records. A chunk has offsets and no addresses, so
 * each binary is given one made-up place, the same in every process. Before a sample goes whatever
 * its reader has not yet been told of its thread, its binaries and its cgroup.
 */
#pragma once

#include "base/buffer.h"
#include "chunk/chunk.h"
#include "perfdata/synthesis.h"

#define EXPORT_SAMPLE_TYPE                                                              \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP)

struct sample_exporter;

/* perf knows of one kernel in a file: the one with this build id, which is borrowed. */
struct sample_exporter *sample_exporter_new(const char *kernel_build_id);
void sample_exporter_free(struct sample_exporter *exporter);

/* Call it before the samples of a chunk, which it borrows. False when memory runs out. */
bool sample_exporter_begin(struct sample_exporter *exporter, const struct chunk *chunk);

/*
 * Appends to `records`, and to `build_ids` for each new binary. A sample older than the one before
 * is given that one's time. False when memory runs out.
 */
bool sample_exporter_put(struct sample_exporter *exporter, const struct chunk_sample *sample,
			 uint64_t event_id, struct buffer *records, struct buffer *build_ids);
