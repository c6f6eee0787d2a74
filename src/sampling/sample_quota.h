/*
 * Shares out the bytes that samples store and the CPU time that naming them takes. A service that
 * is over its share keeps every sample, but only some of them keep their callers.
 *
 * Bytes are estimated as they will be once the segment is sealed, where a name or a stack that
 * recurs is stored once. So it is ever-new ones that cost, and a steady service is never refused.
 */
#pragma once

#include "budget/cpu_meter.h"
#include "resolve/resolver.h"

enum sample_detail {
	DETAIL_ALL,
	DETAIL_LEAF,   /* the sampled function, without callers */
	DETAIL_THREAD, /* no stack, and the service in place of a cgroup below it */
};

enum {
	SEEN_BITS = 19
};

struct sample_quota {
	struct resolver *resolver; /* without a budget, nothing is shed */
	struct cpu_meter meter;
	struct quota cpu_ns;
	struct quota bits;
	struct shares shed; /* samples of each service, since the last cut */

	/* How many the chunk had when the current sample was begun. */
	uint32_t strings, frames, stacks, threads;
	ARRAY(uint64_t) stack_hashes;         /* by row; the same in every chunk */
	uint64_t seen[(1 << SEEN_BITS) / 64]; /* a bit for each hash that was stored lately */
	size_t seen_count;
};

void sample_quota_begin(struct sample_quota *quota, struct resolver *resolver);
void sample_quota_free(struct sample_quota *quota);

/* Begins work on a sample of the service, and says how much of it to keep. */
enum sample_detail sample_quota_open(struct sample_quota *quota, uint64_t service);

/* Ends that work, and charges for what it has added to the chunk. */
void sample_quota_close(struct sample_quota *quota, const struct hc_record *sample,
			uint64_t service);

/* Adds a sample with less than all its detail, as resolver_look() and resolver_add_sample() do. */
void sample_quota_shed(struct sample_quota *quota, const struct hc_record *sample, uint64_t cgroup,
		       enum sample_detail detail);

void sample_quota_advance(struct sample_quota *quota, uint64_t now);

/* Adds to the chunk, which is about to be handed over, the losses since the last call. */
void sample_quota_cut(struct sample_quota *quota, uint64_t since, uint64_t until);
