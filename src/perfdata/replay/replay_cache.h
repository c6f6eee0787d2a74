/*
 * What the resolver made of recent samples. Offline its answer depends only on a sample's fields
 * and on the records that its process has had, and most samples repeat much of an earlier one.
 */
#pragma once

#include "resolve/resolver.h"

enum {
	PID_SLOTS = 4096,
	THREAD_CACHE_BITS = 10,
	STACK_CACHE_BITS = 13,
};

struct known_thread {
	uint64_t era;
	uint64_t cgroup_id;
	struct hc_task *task;
	pid_t tid;
	uint32_t row; /* 0 in an empty slot */
};

struct known_stack {
	uint64_t chain; /* its hash */
	uint64_t address;
	uint64_t era;
	uint32_t row; /* 0 in an empty slot */
	uint16_t misc;
	uint16_t flags;
};

/* A zeroed one is empty. Zero it again for each chunk, and whenever tasks may have been freed. */
struct replay_cache {
	uint32_t changes[PID_SLOTS]; /* by pid: how many records may have changed the answer */
	uint32_t common_changes;
	struct known_thread threads[1 << THREAD_CACHE_BITS];
	struct known_stack stacks[1 << STACK_CACHE_BITS];
	struct known_stack unwound;
	struct frame_cache frames;
};

/* Tell it of every record that is not a sample. */
void replay_cache_note(struct replay_cache *cache, const struct hc_record *record);

/* Adds a sample to the resolver's chunk, asking the resolver only what the cache cannot tell. */
void replay_cache_add(struct replay_cache *cache, struct resolver *resolver,
		      const struct hc_record *sample, uint32_t event);
