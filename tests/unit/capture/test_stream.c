#include "unit/capture/rig.h"

static void records_that_straddle_the_end_come_whole(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 1);
	const struct hc_ring *ring = rig->events->rings.items[0];
	TALLY(tally);

	for (int round = 0; round < 50; round++) {
		sender_send(sender, 20);
		tally_so_far(&tally, rig);
	}
	assert_run(&tally, 1, 1000);
	assert_int_not_equal(ring->size % (ring->head / 1000), 0);
}

static void rings_merge_in_order_of_time_while_they_are_written(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	need_two_cpus(rig);

	struct sender *sender = rig_record(rig, NUMBERED, 1024);

	sender_order(sender, (struct order){ .count = 20000, .hop_each = 199 });
	while (!sender_is_done(sender)) {
		assert_int_equal(hc_stream_wait(rig->stream, 1, NULL), 1);
		tally_pass(&tally, rig->stream);
		assert_true(tally.last_time <= hc_stream_time(rig->stream));
	}
	sender_end(sender);
	tally_to_end(&tally, rig);
	assert_run(&tally, 1, 20000);
}

static void a_short_commands_last_events_follow_its_hang_up(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 0);
	TALLY(tally);

	sender_send(sender, 3);
	sender_end(sender);
	tally_to_end(&tally, rig);
	assert_run(&tally, 1, 3);
	assert_int_equal(tally.passes, 1);
}

static void a_ring_stays_until_the_last_inheritor_exits(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/inherit/", 0);
	TALLY(tally);

	sender_do(sender, (struct order){ .count = 5, .in_child = true });
	assert_int_equal(hc_stream_wait(rig->stream, 0, NULL), 1);
	sender_send(sender, 5);
	sender_end(sender);
	tally_to_end(&tally, rig);
	assert_run(&tally, 1, 10);
}

/* Each wait must end for a reason of ours: a ring that still woke us would end one without. */
static void rings_that_hung_up_wake_nobody(void **state)
{
	struct rig *rig = *state;
	struct sender *busy = &rig->senders[1];
	TALLY(tally);

	sender_send(rig_record(rig, NUMBERED ",dummy,dummy,dummy,dummy,dummy,dummy", 0), 3);
	rig_open(rig, rig->others, "dummy", busy);
	rig_start(rig, rig->others, (struct hc_map_options){ 0 });
	sender_end(&rig->senders[0]);
	assert_int_equal(hc_stream_watch(rig->stream, busy->socket, NULL), 0);
	sender_order(busy, (struct order){ .count = 30 * MILLISECOND, .spins = true });
	do {
		assert_int_equal(hc_stream_wait(rig->stream, -1, NULL), 1);
		tally_pass(&tally, rig->stream);
	} while (!stream_is_interrupted(rig->stream));
	assert_true(sender_is_done(busy));
	assert_run(&tally, 1, 3);
	assert_in_range(tally.passes, 1, 3);
}

static void a_trickle_below_the_watermark_does_not_keep_waking(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, "cpu-clock/freq=2000/", 0);
	TALLY(tally);

	sender_do(sender, (struct order){ .count = 2 * MILLISECOND, .spins = true });
	sender_order(sender, (struct order){ .count = 60 * MILLISECOND, .spins = true });
	assert_int_equal(hc_stream_watch(rig->stream, sender->socket, NULL), 0);
	for (int timeout_ms = 0; !stream_is_interrupted(rig->stream); timeout_ms = -1) {
		assert_int_equal(hc_stream_wait(rig->stream, timeout_ms, NULL), 1);
		tally_pass(&tally, rig->stream);
	}
	assert_in_range(tally.passes, 1, 3);
}

static void a_ring_outlives_its_list(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 0);
	TALLY(tally);

	sender_send(sender, 10);
	hc_events_free(TAKE(rig->events));
	sender_send(sender, 10);
	assert_int_equal(hc_stream_wait(rig->stream, -1, NULL), 1);
	assert_string_equal(hc_event_name(hc_stream_next(rig->stream)->event), NUMBERED);
	tally_to_end(&tally, rig);
	assert_run(&tally, 2, 10);
}

static void records_without_a_time_keep_their_order(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(rig_record(rig, NUMBERED "/time=0/", 0), 10);
	tally_so_far(&tally, rig);
	assert_run(&tally, 1, 10);
}

static void two_clocks_do_not_merge(void **state)
{
	struct rig *rig = *state;
	struct hc_target target = target_of(rig, &rig->senders[1]);

	rig_record(rig, "dummy", 1);
	rig_parse(rig, rig->others, "dummy");
	hc_event_attr(hc_events_at(rig->others, 0))->clockid = CLOCK_MONOTONIC_RAW;
	assert_int_equal(hc_events_open(rig->others, &target, NULL), 0);
	assert_int_equal(hc_events_map(rig->others, NULL, NULL), 0);
	assert_int_equal(hc_stream_add(rig->stream, rig->others, &rig->error), -1);
	assert_contains(rig->error.message, "different clocks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(records_that_straddle_the_end_come_whole),
		rig_test(rings_merge_in_order_of_time_while_they_are_written),
		rig_test(a_short_commands_last_events_follow_its_hang_up),
		rig_test(a_ring_stays_until_the_last_inheritor_exits),
		rig_test(rings_that_hung_up_wake_nobody),
		rig_test(a_trickle_below_the_watermark_does_not_keep_waking),
		rig_test(a_ring_outlives_its_list),
		rig_test(records_without_a_time_keep_their_order),
		rig_test(two_clocks_do_not_merge),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
