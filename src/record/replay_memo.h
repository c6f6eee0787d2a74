/*
 * What the resolver made of recent samples. Offline its answer depends only on a sample's fields
 * and on the records that its process has had, and most samples repeat an earlier one.
 */
#pragma once

#include <hindcast/record.h>

enum {
	MEMO_SLOTS = 16384,
	MEMO_LANES = 4096
};

struct memo_slot {
	uint64_t hash[2];
	uint32_t row; /* of a sample in the chunk, plus one; 0 while there is none */
};

/* A zeroed one is empty. Zero it again for each chunk. */
struct replay_memo {
	struct memo_slot slots[MEMO_SLOTS];
	uint32_t changes[MEMO_LANES]; /* by pid: how many records may have changed the answer */
	uint32_t common_changes;
};

/* Tell it of every record that is not a sample. */
void replay_memo_note(struct replay_memo *memo, const struct hc_record *record);

/* The slot for a sample. Its row, if it has one, has the same thread, stack and flags. */
struct memo_slot *replay_memo_find(struct replay_memo *memo, const struct hc_record *sample);
