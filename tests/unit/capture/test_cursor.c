/* The merge and the dating of losses, on rings that the test fills in place of the kernel. */
#include <sys/mman.h>

#include "capture/events.h"
#include "capture/ring.h"
#include "capture/stream.h"
#include "unit.h"

enum {
	RINGS = 7,
	EVENT_ID = 5
};

struct machine {
	struct hc_events *events;
	struct hc_stream *stream;
	int never_ready[2];
};

static void add_ring(struct machine *machine, struct hc_event *event, int cpu)
{
	struct event_descriptor open = { machine->never_ready[0], .id = EVENT_ID };
	struct hc_ring *ring = hc_ring_new(NULL);
	AUTO_CLOSE int memory = memfd_create("ring", 0);

	assert_int_equal(ftruncate(memory, 2 * getpagesize()), 0);
	assert_int_equal(hc_ring_map(ring, memory, 1, NULL), 0);
	assert_int_equal(ring_add_writer(ring, event, &open, NULL), 0);
	assert_true(array_append(&machine->events->rings, ring));
	ring->cpu = cpu;
	ring->clock = CLOCK_MONOTONIC;
}

static int setup(void **state)
{
	struct machine *machine = *state = calloc(1, sizeof(*machine));
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.sample_id_all = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TIME,
	};

	assert_int_equal(pipe(machine->never_ready), 0);
	machine->events = hc_events_new(NULL);
	machine->stream = hc_stream_new(NULL, NULL);
	hc_events_add(machine->events, &attr, "simulated", NULL);
	for (int cpu = 0; cpu < RINGS; cpu++)
		add_ring(machine, hc_events_at(machine->events, 0), cpu);
	return hc_stream_add(machine->stream, machine->events, NULL);
}

static int teardown(void **state)
{
	AUTO_FREE struct machine *machine = *state;

	hc_events_free(machine->events);
	hc_stream_free(machine->stream);
	return close(machine->never_ready[0]) || close(machine->never_ready[1]);
}

#define PUT(machine, cpu, type, ...) \
	put(machine, cpu, type, (uint64_t[]){ __VA_ARGS__ }, LENGTH(((uint64_t[]){ __VA_ARGS__ })))

/* False if the ring is full. */
static bool put(struct machine *machine, size_t cpu, uint32_t type, const uint64_t *words,
		size_t count)
{
	struct hc_ring *ring = machine->events->rings.items[cpu];
	struct perf_event_header header = { type, 0, 8 * (count + 1) };
	uint64_t head = ring->control->data_head;

	if (head + header.size - ring->control->data_tail > ring->size)
		return false;
	for (size_t index = 0; index <= count; index++, head += 8)
		memcpy((char *)ring->data + head % ring->size,
		       index ? (const void *)&words[index - 1] : &header, 8);
	ring->control->data_head = head;
	return true;
}

/* Five words, so that some straddle the end. The address repeats the time. */
static bool put_sample(struct machine *machine, size_t cpu, uint64_t time)
{
	return PUT(machine, cpu, PERF_RECORD_SAMPLE, EVENT_ID, time, time, 0);
}

static void put_throttle(struct machine *machine, uint32_t type, uint64_t stream_id, uint64_t time)
{
	assert_true(PUT(machine, 0, type, time, EVENT_ID, stream_id, time, EVENT_ID));
}

static void any_rings_merge_whole_and_in_order(void **state)
{
	struct machine *machine = *state;
	uint64_t seed = 1, written = 0, read = 0;

	for (int round = 0; round < 2000; round++) {
		for (uint64_t batches = random_below(&seed, 8); batches > 0; batches--) {
			/* Three times, in any order, as nested interrupts write them. */
			uint64_t turn = random_below(&seed, 3);
			size_t cpu = random_below(&seed, RINGS);

			for (uint64_t index = 0; index < 3; index++)
				assert_true(put_sample(machine,
						       (cpu + random_below(&seed, 2)) % RINGS,
						       written + 1 + (index + turn) % 3));
			written += 3;
		}
		assert_int_equal(stream_catch_up(machine->stream, NULL), 0);

		/* Passes are left unfinished, but never so far that a ring could fill. */
		uint64_t goal = written - random_below(&seed, MIN(written - read, 40) + 1);

		while (read < goal) {
			const struct hc_record *record = hc_stream_next(machine->stream);

			assert_non_null(record);
			assert_int_equal(record->time, ++read);
			assert_int_equal(record->sample.address, read);
		}
	}
	assert_true(read > 10000);
}

static void a_record_beyond_the_limit_waits_and_keeps_its_room(void **state)
{
	struct machine *machine = *state;

	put_sample(machine, 0, UINT64_MAX);
	put_sample(machine, 0, 1);
	assert_int_equal(stream_catch_up(machine->stream, NULL), 0);
	assert_int_equal(hc_stream_next(machine->stream)->time, 1);
	assert_null(hc_stream_next(machine->stream));
	assert_int_equal(machine->events->rings.items[0]->control->data_tail, 0);

	hc_events_free(TAKE(machine->events));
	assert_int_equal(hc_stream_wait(machine->stream, -1, NULL), 1);
	assert_int_equal(hc_stream_next(machine->stream)->time, UINT64_MAX);
	assert_int_equal(hc_stream_wait(machine->stream, -1, NULL), 0);
}

/* Returns the time at which it ends. */
static uint64_t expect_loss(struct machine *machine, struct hc_loss loss)
{
	const struct hc_record *record;

	do
		assert_non_null(record = hc_stream_next(machine->stream));
	while (record->kind != HC_RECORD_LOSS);
	assert_int_equal(record->loss.cause, loss.cause);
	assert_int_equal(record->loss.count, loss.count);
	assert_int_equal(record->loss.since, loss.since);
	return record->time;
}

static void each_tasks_throttle_is_its_own_span(void **state)
{
	struct machine *machine = *state;

	put_throttle(machine, PERF_RECORD_THROTTLE, 1, 10);
	put_throttle(machine, PERF_RECORD_THROTTLE, 2, 20);
	put_throttle(machine, PERF_RECORD_THROTTLE, 3, 25);
	put_throttle(machine, PERF_RECORD_UNTHROTTLE, 1, 30);
	put_throttle(machine, PERF_RECORD_UNTHROTTLE, 3, 40);
	hc_events_free(TAKE(machine->events));
	assert_int_equal(hc_stream_wait(machine->stream, -1, NULL), 1);
	assert_int_equal(expect_loss(machine, (struct hc_loss){ HC_LOSS_THROTTLED, 1, 10 }), 30);
	assert_int_equal(expect_loss(machine, (struct hc_loss){ HC_LOSS_THROTTLED, 1, 25 }), 40);
	assert_int_equal(hc_stream_wait(machine->stream, -1, NULL), 1);
	assert_true(expect_loss(machine, (struct hc_loss){ HC_LOSS_THROTTLED, 1, 20 }) > 40);
	assert_int_equal(hc_stream_wait(machine->stream, -1, NULL), 0);
}

static void throttles_that_never_end_are_bounded_and_all_counted(void **state)
{
	struct machine *machine = *state;

	for (uint64_t task = 1; task <= 500; task++) {
		put_throttle(machine, PERF_RECORD_THROTTLE, task, task);
		assert_int_equal(stream_catch_up(machine->stream, NULL), 0);
		assert_non_null(hc_stream_next(machine->stream));
	}
	assert_true(machine->events->rings.items[0]->losses.throttles.count < 100);
	hc_events_free(TAKE(machine->events));
	while (hc_stream_wait(machine->stream, -1, NULL) > 0)
		while (hc_stream_next(machine->stream))
			continue;
	assert_int_equal(hc_stream_losses(machine->stream, HC_LOSS_THROTTLED), 500);
}

static void a_drivers_drops_and_unreadable_records_are_losses(void **state)
{
	struct machine *machine = *state;

	put_sample(machine, 0, 10);
	PUT(machine, 0, PERF_RECORD_LOST_SAMPLES, 7, 20, EVENT_ID);
	PUT(machine, 0, PERF_RECORD_COMM, 30, EVENT_ID);
	assert_int_equal(stream_catch_up(machine->stream, NULL), 0);
	assert_int_equal(expect_loss(machine, (struct hc_loss){ HC_LOSS_HARDWARE, 7, 10 }), 20);
	assert_int_equal(expect_loss(machine, (struct hc_loss){ HC_LOSS_RING_FULL, 1, 20 }), 30);
}

int main(void)
{
#define machine_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
	const struct CMUnitTest tests[] = {
		machine_test(any_rings_merge_whole_and_in_order),
		machine_test(a_record_beyond_the_limit_waits_and_keeps_its_room),
		machine_test(each_tasks_throttle_is_its_own_span),
		machine_test(throttles_that_never_end_are_bounded_and_all_counted),
		machine_test(a_drivers_drops_and_unreadable_records_are_losses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
