#include "history.h"

#define START (FUZZ_NOW - SECOND)
#define PERIOD (10 * MILLISECOND)
#define TEXT(text) chunk_add_string(chunk, text)

/* Each of these is in rows 1 and 2 of its table. */
static void add_cast(struct chunk *chunk, int second)
{
	chunk_add(chunk, binaries, TEXT("/bin/app"), TEXT("c0ffee"),
		  .flags = CHUNK_BINARY_HAS_BIAS);
	chunk_add(chunk, binaries, TEXT("[kernel]"), .kind = CHUNK_BINARY_KERNEL);
	chunk_add(chunk, cgroups, 7, 2, TEXT("/a"), .unit = TEXT("a.service"));
	chunk_add(chunk, cgroups, 8, 2, TEXT("/a/b"), TEXT("0123456789abcdef"),
		  second ? TEXT("web") : 0, TEXT("shop/web"));
	for (uint32_t row = 1; row <= 2; row++) {
		int32_t tid = 99 + (int32_t)row;
		chunk_string name = TEXT(row == 1 ? "app" : "worker");

		chunk_add(chunk, frames, row * UINT64_C(64), row,
			  TEXT(row == 1 ? "main" : "futex_wait"), TEXT("main.c"), row);
		chunk_add(chunk, stacks, row - 1, row);
		chunk_add(chunk, threads, 100, tid, name, TEXT("app"), row);
		chunk_add(chunk, tasks, START - row, 100, tid,
			  second == 2 && row == 2 ? chunk->until - 1 : 0, 1, row);
		chunk_add(chunk, names, START - row, row, name, row == 1);
	}
}

static void add_samples(struct chunk *chunk)
{
	static const char *const events[] = { "cpu-clock", "sched:sched_wakeup",
					      "sched:sched_switch" };
	static const char *const fields[] = { "pid", "prev_pid", "prev_state", "next_pid" };
	uint32_t values = 0;

	for (uint32_t i = 0; i < LENGTH(fields); i++)
		values = chunk_add(chunk, values, i % 3 ? 256 : 101, values,
				   chunk_add(chunk, fields, TEXT(fields[i]), i % CHUNK_FIELD_TEXT),
				   TEXT("R+"), 2);
	for (uint32_t i = 0; i < LENGTH(events); i++) {
		uint32_t event = chunk_add(chunk, events, TEXT(events[i]),
					   i ? 0 : CHUNK_EVENT_NANOSECONDS, i ? 1 : PERIOD);

		chunk_add(chunk, samples, chunk->since + (i + 1) * PERIOD, i ? 1 : PERIOD, event,
			  1 + i % 2, 1 + i % 2, .values = i ? values : 0);
	}
	chunk_add(chunk, samples, chunk->until - 1, PERIOD, 1, 2, 2, 1, CHUNK_SAMPLE_TRUNCATED,
		  values);
	chunk_add(chunk, losses, chunk->since, chunk->since + PERIOD, 3, .kind = TEXT("ring-full"));
	chunk_add(chunk, marks, chunk->since + 1, TEXT("stall"), 1, TEXT("cpu 9% > 5%"), TEXT("x"));
}

static void add_readings(struct chunk *chunk)
{
	static const struct {
		const char *name;
		uint32_t unit;
		uint32_t flags;
	} measures[] = {
		{ "cpu-time", CHUNK_UNIT_NANOSECONDS, CHUNK_MEASURE_INCLUSIVE },
		{ "memory", CHUNK_UNIT_BYTES, CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_LEVEL },
		{ "cpu-pressure", CHUNK_UNIT_NANOSECONDS,
		  CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_WHOLE },
		{ "cycles", CHUNK_UNIT_COUNT, 0 },
		{ "instructions", CHUNK_UNIT_COUNT, 0 },
	};

	for (size_t i = 0; i < LENGTH(measures); i++) {
		uint32_t measure = chunk_add(chunk, measures, TEXT(measures[i].name),
					     measures[i].unit, measures[i].flags);

		for (uint32_t cgroup = 1; cgroup <= 2; cgroup++)
			chunk_add(chunk, readings, chunk->since, chunk->until, PERIOD / cgroup,
				  chunk_add(chunk, series, START, measure, cgroup));
	}
}

static void add_waits(struct chunk *chunk, int second)
{
	uint32_t period = chunk_add(chunk, wait_periods, chunk->since, chunk->until, 1000);

	chunk_add(chunk, thread_times, period, 1, 200000, 100000, 50000, 900, 400000, 70000,
		  .cpu_waits = { 1, 2, 3 });
	chunk_add(chunk, contenders, period, 1, 2, 100000);
	chunk_add(chunk, wait_sums, period, 1, 2, 2, CHUNK_WAIT_IO, 4, 600000, 900000,
		  .longest_us = 300000);
	chunk_add(chunk, wait_spans, START + 1, 2, 2, .waker = second == 2,
		  .length_us = second == 2 ? 2500000 : 0);
}

struct chunk *history_second(int second)
{
	struct chunk *chunk = chunk_new();

	require(chunk);
	chunk->since = START + second * SECOND;
	chunk->until = chunk->since + SECOND;
	chunk->clock_offset = START - HOUR;
	chunk->host = TEXT("host");
	chunk->boot_id = TEXT("boot");
	chunk->scope = TEXT("/");
	chunk->flags = second ? 0 : CHUNK_CHECKPOINT;
	add_cast(chunk, second);
	add_samples(chunk);
	add_readings(chunk);
	add_waits(chunk, second);
	return chunk;
}
