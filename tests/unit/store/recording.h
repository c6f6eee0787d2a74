/* Seeded chunks like those of a busy host, and a way to compare what chunks mean. */
#pragma once

#include <inttypes.h>
#include <xxhash.h>

#include "base/clock.h"
#include "store/store.h"
#include "unit/scratch.h"

#define PERIOD 10101010

/* Far enough ahead that no retention by today's date applies. */
#define EPOCH (4000000000 * SECOND)

static inline int64_t at(int64_t second)
{
	return EPOCH + second * SECOND;
}

static inline chunk_string numbered(struct chunk *chunk, const char *prefix, uint64_t number)
{
	char text[64];

	snprintf(text, sizeof(text), "%s%" PRIu64, prefix, number);
	return chunk_add_string(chunk, text);
}

/* One of 256 call paths, 9 frames deep, at one of 8 instructions. */
static inline uint32_t add_stack(struct chunk *chunk, uint64_t *seed)
{
	uint32_t binary = chunk_add(chunk, binaries, .path = chunk_add_string(chunk, "/bin/app"),
				    .build_id = chunk_add_string(chunk, "c0ffee"));
	uint32_t stack = 0;

	for (uint64_t function = 1; function < 512;
	     function = function * 2 + random_below(seed, 2)) {
		uint64_t offset =
			function * 400 + (function >= 256 ? random_below(seed, 8) * 7 : 0);

		stack = chunk_add(
			chunk, stacks, .caller = stack,
			.frame = chunk_add(chunk, frames, .offset = offset, .binary = binary,
					   .symbol = numbered(chunk, "function_", function)));
	}
	return stack;
}

static inline uint32_t add_thread(struct chunk *chunk, int32_t tid)
{
	uint32_t cgroup = chunk_add(chunk, cgroups, .id = 70 + tid % 3, .hierarchy = 2,
				    .path = numbered(chunk, "/service-", tid % 3),
				    .container = numbered(chunk, "box-", tid % 3));

	return chunk_add(chunk, threads, .pid = 100, .tid = tid, .comm = numbered(chunk, "w", tid),
			 .process = chunk_add_string(chunk, "app"), .cgroup = cgroup);
}

/* The same second always gives the same chunk: `count` samples on each CPU, not yet sorted. */
static inline struct chunk *make_second(int64_t second, int16_t cpus, int count)
{
	struct chunk *chunk = chunk_new();
	uint64_t seed = (uint64_t)second;
	uint32_t event = chunk_add(chunk, events, chunk_add_string(chunk, "cpu-clock"),
				   CHUNK_EVENT_NANOSECONDS, PERIOD);

	chunk->since = at(second);
	chunk->until = at(second + 1);
	chunk->host = chunk_add_string(chunk, "host");
	for (int16_t cpu = 0; cpu < cpus; cpu++)
		for (int index = 0; index < count; index++) {
			int64_t time = (int64_t)index * PERIOD + cpu * 70000 +
				       (int64_t)random_below(&seed, 30000);
			uint32_t thread = add_thread(chunk, 100 + (int32_t)random_below(&seed, 8));

			chunk_add(chunk, samples, .time = chunk->since + time - time % MICROSECOND,
				  PERIOD, event, thread, add_stack(chunk, &seed), .cpu = cpu);
		}
	return chunk;
}

/* What some chunks hold, whatever their numbering. Also a chunk_visitor's context. */
struct tally {
	uint64_t digest;
	uint64_t samples;
	uint64_t chunks;
	uint64_t damaged;
	uint64_t expired;
	struct chunk_loss last_loss;
	int64_t first_since;
	uint32_t first_flags;
};

static inline uint64_t digest_text(const struct chunk *chunk, chunk_string string, uint64_t digest)
{
	return XXH64(chunk_text(chunk, string), strlen(chunk_text(chunk, string)), digest);
}

static inline uint64_t digest_sample(const struct chunk *chunk, const struct chunk_sample *sample)
{
	const struct chunk_thread *thread = &chunk->threads.items[sample->thread];
	uint64_t digest = (uint64_t)(sample->time + sample->cpu + thread->tid) + sample->period;

	digest = digest_text(chunk, chunk->events.items[sample->event].name, digest);
	digest = digest_text(chunk, thread->comm, digest);
	digest = digest_text(chunk, chunk->cgroups.items[thread->cgroup].container, digest);
	for (uint32_t stack = sample->stack; stack; stack = chunk->stacks.items[stack].caller) {
		const struct chunk_frame *frame =
			&chunk->frames.items[chunk->stacks.items[stack].frame];

		digest = digest_text(chunk, frame->symbol, digest + frame->offset);
		digest = digest_text(chunk, chunk->binaries.items[frame->binary].path, digest);
	}
	return digest;
}

static inline int tally_chunk(const struct chunk *chunk, void *context,
			      UNUSED struct hc_error *error)
{
	struct tally *tally = context;

	if (tally->chunks++ == 0) {
		tally->first_since = chunk->since;
		tally->first_flags = chunk->flags;
	}
	tally->samples += chunk->samples.count;
	for (uint32_t index = 0; index < chunk->samples.count; index++)
		tally->digest += digest_sample(chunk, &chunk->samples.items[index]);
	for (uint32_t index = 0; index < chunk->losses.count; index++) {
		const char *kind = chunk_text(chunk, chunk->losses.items[index].kind);

		tally->last_loss = chunk->losses.items[index];
		tally->damaged += strcmp(kind, "damaged-blocks") == 0;
		tally->expired += strcmp(kind, "expired-segments") == 0;
	}
	return 0;
}

static inline struct store *must_open(const char *path)
{
	struct hc_error error;
	struct store *store = store_open(path, &error);

	assert_done(store, error);
	return store;
}

/* Closes the store. */
static inline struct tally tally_range(struct store *store, int64_t since, int64_t until,
				       bool from_checkpoint)
{
	struct tally tally = { 0 };
	struct hc_error error;

	assert_done(
		store_read(store,
			   STORE_REQUEST(since, .until = until, .from_checkpoint = from_checkpoint),
			   tally_chunk, &tally, &error) == 0,
		error);
	store_close(store);
	return tally;
}

static inline struct tally tally_all(const char *path)
{
	return tally_range(must_open(path), INT64_MIN, INT64_MAX, 0);
}

static inline void free_chunk(struct chunk **chunk)
{
	chunk_free(*chunk);
}

#define AUTO_CHUNK CLEANUP(free_chunk)
