/* A source whose chunks a test makes by hand. Its times are in seconds after EPOCH. */
#pragma once

#include "unit/unit.h"

#include "base/clock.h"
#include "scan/scan.h"

#define EPOCH (1798192800 * SECOND) /* 2026-12-25 10:00 UTC */
#define AT(seconds) (EPOCH + (int64_t)((seconds)*1000.0 + 0.5) * MILLISECOND)
#define PERIOD (10 * MILLISECOND)

struct recording {
	struct source source;
	ARRAY(struct chunk *) chunks;
	ARRAY(struct store_span) spans;
};

static inline int recording_read(struct source *source, const struct request *request,
				 chunk_visitor *visit, void *context, struct hc_error *error)
{
	array_for_each(chunk, &((struct recording *)source)->chunks) {
		chunk_sort(*chunk);
		if ((*chunk)->since - request->look_ahead_ns < request->until &&
		    visit(*chunk, context, error) < 0)
			return -1;
	}
	return 0;
}

static inline void recording_close(struct source *source UNUSED)
{
}

static inline void recording_free(struct recording *recording)
{
	array_for_each(chunk, &recording->chunks)
		chunk_free(*chunk);
	array_free(&recording->chunks);
	array_free(&recording->spans);
}

#define RECORDING(name) CLEANUP(recording_free) struct recording name = { 0 }

static inline struct chunk *add_chunk(struct recording *recording, double since, double until)
{
	static const struct source_operations operations = { .read = recording_read,
							     .close = recording_close };
	struct chunk *chunk = chunk_new();

	chunk->since = AT(since);
	chunk->until = AT(until);
	chunk->boot_id = chunk_add_string(chunk, "first boot");
	assert_true(array_append(&recording->chunks, chunk));
	if (recording->spans.count && array_last(&recording->spans)->until == chunk->since)
		array_last(&recording->spans)->until = chunk->until;
	else
		assert_true(array_append(&recording->spans,
					 (struct store_span){ chunk->since, chunk->until }));
	recording->source = (struct source){ .operations = &operations,
					     .spans = recording->spans.items,
					     .span_count = recording->spans.count };
	return chunk;
}

static inline uint32_t add_cgroup(struct chunk *chunk, const char *path)
{
	return chunk_add(chunk, cgroups, .id = 1, .hierarchy = 2,
			 .path = chunk_add_string(chunk, path));
}

/* "main;work;+;schedule!": root first. "+" has no symbol, and a "!" puts a frame in the kernel. */
static inline uint32_t add_stack(struct chunk *chunk, const char *frames)
{
	AUTO_FREE char *copy = strdup(frames);
	uint32_t stack = 0;

	for (char *rest = *copy ? copy : NULL; rest;) {
		char *marks = strsep(&rest, ";");
		char *name = strsep(&marks, "!");
		uint32_t binary =
			chunk_add(chunk, binaries,
				  .path = chunk_add_string(chunk, marks ? "[kernel]" : "/bin/app"),
				  .kind = marks ? CHUNK_BINARY_KERNEL : CHUNK_BINARY_FILE);
		uint32_t frame =
			chunk_add(chunk, frames, .offset = 0x1f0, .binary = binary,
				  .symbol = *name == '+' ? 0 : chunk_add_string(chunk, name));

		stack = chunk_add(chunk, stacks, .caller = stack, .frame = frame);
	}
	return stack;
}

/* A sample in words. What is left out has a default. */
struct told {
	double time;
	const char *event;
	int64_t period;
	const char *cgroup;
	const char *comm;
	int32_t pid;
	int16_t cpu;
	const char *stack;
	uint16_t flags;
	uint32_t thread_flags;
};

static inline void add_told(struct chunk *chunk, struct told told)
{
	chunk_string comm = chunk_add_string(chunk, told.comm ? told.comm : "app");
	chunk_string event = chunk_add_string(chunk, told.event ? told.event : "cpu-clock");

	chunk_add(chunk, samples, .time = AT(told.time),
		  .period = told.period ? told.period : PERIOD,
		  .event = chunk_add(chunk, events, event, CHUNK_EVENT_NANOSECONDS, PERIOD),
		  .thread = chunk_add(chunk, threads, .pid = told.pid, .tid = told.pid,
				      .comm = comm, .process = comm, .flags = told.thread_flags,
				      .cgroup = add_cgroup(chunk, told.cgroup ? told.cgroup : "/")),
		  .stack = add_stack(chunk, told.stack ? told.stack : ""), .cpu = told.cpu,
		  .flags = told.flags);
}

#define add_sample(chunk, ...) add_told(chunk, (struct told){ __VA_ARGS__ })

static inline struct selection everything(void)
{
	return (struct selection){ .since = BEFORE_ALL_TIME, .until = AFTER_ALL_TIME };
}

/* Runs a scan with one analysis. `add` is its function, and the rest are that one's arguments. */
#define scan_alone(from, error, add, ...)                 \
	({                                                \
		struct scan scan_ = { .source = (from) }; \
		add(&scan_, __VA_ARGS__);                 \
		scan_run(&scan_, error);                  \
	})

static inline int read_all(struct source *source, chunk_visitor *visit, void *context,
			   struct hc_error *error)
{
	struct selection all = everything();
	struct want want = { &all, .until = AFTER_ALL_TIME, .tables = TABLES_LARGE };
	struct request request = { &want, 1, .until = AFTER_ALL_TIME, .tables = TABLES_LARGE };

	return source_read(source, &request, visit, context, error);
}
