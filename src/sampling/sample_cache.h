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
	SHORTCUT_BITS = 10,
	SHORTCUT_LANES = 1024,
};

/* Besides the row of a sample in the chunk. */
#define SHORTCUT_NONE UINT32_MAX
#define SHORTCUT_WAITS (UINT32_MAX - 1)

struct shortcut {
	const struct hc_event *event;
	uint64_t code; /* the address, or a hash of the chain */
	uint64_t cgroup_id;
	uint64_t time;
	uint64_t round;
	pid_t tid;
	uint32_t row;
};

/* Raise `round` to forget them all: for a new chunk, and whenever answers may have come in. */
struct shortcuts {
	uint64_t round;
	uint64_t changed[SHORTCUT_LANES]; /* by pid: the time of the latest record about it */
	struct shortcut slots[1 << SHORTCUT_BITS];
};

/* Task records run ahead of samples, so a shortcut made before one's time may not hold after. */
static inline void shortcuts_note(struct shortcuts *shortcuts, const struct hc_record *record)
{
	uint64_t *changed = &shortcuts->changed[(unsigned)record->pid % SHORTCUT_LANES];

	*changed = MAX(*changed, record->time);
}

/* The sample's own, whose `row` is for the caller to fill in if it is SHORTCUT_NONE. */
static inline struct shortcut *shortcuts_find(struct shortcuts *shortcuts,
					      const struct hc_record *record)
{
	const struct hc_sample *sample = &record->sample;
	uint64_t code = sample->callchain_length
				? XXH3_64bits_withSeed(sample->callchain,
						       sample->callchain_length * sizeof(uint64_t),
						       sample->address)
				: sample->address;
	struct shortcut *slot = &shortcuts->slots[hash_bits(
		code + (uintptr_t)record->event + ((uint64_t)record->tid << 20), SHORTCUT_BITS)];

	/* A stack that is unwound from a copy depends on far more than the chain. */
	if (slot->round != shortcuts->round || slot->tid != record->tid || slot->code != code ||
	    slot->event != record->event || slot->cgroup_id != sample->cgroup_id || sample->stack ||
	    MIN(slot->time, record->time) <=
		    shortcuts->changed[(unsigned)record->pid % SHORTCUT_LANES])
		*slot = (struct shortcut){ record->event,     code,
					   sample->cgroup_id, record->time,
					   shortcuts->round,  record->tid,
					   SHORTCUT_NONE };
	return slot;
}
