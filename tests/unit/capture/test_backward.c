#include "capture/decode.h"
#include "rig.h"

/* Returns whether records had been overwritten. */
static bool copy_numbers(struct rig *rig, uint64_t *since, struct tally *tally)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	int overwritten = ring_copy_backward(rig->events->rings.items[0], since, &bytes);
	struct hc_record record;

	assert_true(overwritten >= 0);
	for (size_t at = 0; at < bytes.size; at += record.header->size) {
		assert_true(record_decode(&hc_events_at(rig->events, 0)->attr,
					  (const void *)(bytes.data + at), &record));
		assert_int_equal(record.tid, rig->senders[0].pid);
		assert_true(array_append(&tally->numbers, number_of(&record)));
	}
	return overwritten;
}

/* The ring wraps many times, but no burst fills it. */
static void copies_during_a_flood_hold_each_event_once(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 256);
	uint64_t since = 0;
	TALLY(tally);

	for (int burst = 0; burst < 40; burst++) {
		sender_order(sender, (struct order){ .count = 5000 });
		while (!sender_is_done(sender))
			assert_false(copy_numbers(rig, &since, &tally));
		assert_false(copy_numbers(rig, &since, &tally));
	}
	assert_run(&tally, 1, sender->sent);
}

static void a_ring_being_overwritten_gives_unbroken_runs(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 8);

	sender_send(sender, 1000);
	sender_order(sender, (struct order){ .count = 300000 });
	for (bool done = false; !done;) {
		uint64_t since = 0;
		TALLY(tally);

		done = sender_is_done(sender);
		assert_true(copy_numbers(rig, &since, &tally));
		assert_true(tally.numbers.count > 0);
		assert_run(&tally, tally.numbers.items[0],
			   done ? sender->sent : *array_last(&tally.numbers));
	}
}

static void a_stream_says_what_span_was_overwritten(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED "/overwrite/", 16);
	TALLY(before);
	TALLY(after);

	sender_send(sender, 100);
	tally_so_far(&before, rig);
	assert_run(&before, 1, 100);
	assert_int_equal(before.losses.count, 0);
	sender_send(sender, 5000);
	sender_end(sender);
	tally_to_end(&after, rig);
	assert_true(after.numbers.count > 500);
	assert_run(&after, after.numbers.items[0], 5100);
	assert_int_equal(after.losses.count, 1);
	assert_int_equal(after.losses.items[0].loss.cause, HC_LOSS_OVERWRITTEN);
	assert_int_equal(after.losses.items[0].loss.since, before.last_time);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(copies_during_a_flood_hold_each_event_once),
		rig_test(a_ring_being_overwritten_gives_unbroken_runs),
		rig_test(a_stream_says_what_span_was_overwritten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
