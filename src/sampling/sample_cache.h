/*
 * What became of the latest samples. In a flood nearly every sample has the thread, cgroup, event
 * and stack of one just before, and can take its row's without a lookup.
 */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <hindcast/record.h>

#include "base/macros.h"

enum {
	CACHED_SAMPLE_BITS = 10,
	CACHED_SAMPLE_LANES = 1024,
};

/* Besides the row of a sample in the chunk. */
#define CACHED_SAMPLE_NONE UINT32_MAX
#define CACHED_SAMPLE_WAITS (UINT32_MAX - 1)

struct cached_sample {
	const struct hc_event *event;
	uint64_t code; /* the address, or a hash of the chain */
	uint64_t cgroup_id;
	uint64_t time;
	uint64_t round;
	pid_t tid;
	uint32_t row;
};

/* Raise `round` to forget them all: for a new chunk, and whenever answers may have come in. */
struct sample_cache {
	uint64_t round;
	uint64_t changed[CACHED_SAMPLE_LANES]; /* by pid: the time of the latest record about it */
	struct cached_sample slots[1 << CACHED_SAMPLE_BITS];
};

/* Task records run ahead of samples, so an entry made before one's time may not hold after. */
static inline void sample_cache_note(struct sample_cache *sample_cache,
				     const struct hc_record *record)
{
	uint64_t *changed = &sample_cache->changed[(unsigned)record->pid % CACHED_SAMPLE_LANES];

	*changed = MAX(*changed, record->time);
}

/* The sample's own, whose `row` is for the caller to fill in if it is CACHED_SAMPLE_NONE. */
static inline struct cached_sample *sample_cache_find(struct sample_cache *sample_cache,
						      const struct hc_record *record)
{
	const struct hc_sample *sample = &record->sample;
	uint64_t code = sample->callchain_length
				? XXH3_64bits_withSeed(sample->callchain,
						       sample->callchain_length * sizeof(uint64_t),
						       sample->address)
				: sample->address;
	struct cached_sample *slot = &sample_cache->slots[hash_bits(
		code + (uintptr_t)record->event + ((uint64_t)record->tid << 20),
		CACHED_SAMPLE_BITS)];

	/* A stack that is unwound from a copy depends on far more than the chain. */
	if (slot->round != sample_cache->round || slot->tid != record->tid || slot->code != code ||
	    slot->event != record->event || slot->cgroup_id != sample->cgroup_id || sample->stack ||
	    MIN(slot->time, record->time) <=
		    sample_cache->changed[(unsigned)record->pid % CACHED_SAMPLE_LANES])
		*slot = (struct cached_sample){ record->event,       code,
						sample->cgroup_id,   record->time,
						sample_cache->round, record->tid,
						CACHED_SAMPLE_NONE };
	return slot;
}
