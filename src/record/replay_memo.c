#include "record/replay_memo.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void replay_memo_note(struct replay_memo *memo, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_CGROUP || record->header->type == PERF_RECORD_KSYMBOL ||
	    (record->kind == HC_RECORD_MMAP && record->pid <= 0))
		memo->common_changes++;
	else if (record->kind != HC_RECORD_OTHER)
		memo->changes[(unsigned)record->pid % MEMO_LANES]++;
}

struct memo_slot *replay_memo_find(struct replay_memo *memo, const struct hc_record *sample)
{
	const struct hc_sample *fields = &sample->sample;
	XXH128_hash_t chain =
		XXH3_128bits(fields->callchain, fields->callchain_length * sizeof(uint64_t));
	const uint64_t key[] = {
		chain.low64,
		chain.high64,
		fields->address,
		fields->cgroup_id,
		(uintptr_t)sample->event,
		sample->header->misc,
		(uint64_t)sample->pid << 32 | (uint32_t)sample->tid,
		(uint64_t)memo->common_changes << 32 |
			memo->changes[(unsigned)sample->pid % MEMO_LANES],
	};
	XXH128_hash_t hash = XXH3_128bits(key, sizeof(key));
	struct memo_slot *slot = &memo->slots[hash.low64 % MEMO_SLOTS];

	/* A stack that is unwound from registers depends on far more than the key. */
	if (fields->registers || slot->hash[0] != hash.low64 || slot->hash[1] != hash.high64)
		*slot = (struct memo_slot){ { hash.low64, hash.high64 ^ !!fields->registers }, 0 };
	return slot;
}
