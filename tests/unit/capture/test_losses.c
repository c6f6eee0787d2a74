#include "unit/capture/rig.h"

static struct sender *record_in_one_page(struct rig *rig, const char *text)
{
	struct sender *sender = rig_record(rig, text, 1);

	if (!(hc_events_at(rig->events, 0)->attr.read_format & PERF_FORMAT_LOST))
		skip_because("before Linux 6.0 the last drops go unreported");
	return sender;
}

static void assert_all_accounted_for(const struct tally *tally, const struct rig *rig)
{
	uint64_t lost = 0;

	array_for_each(record, &tally->losses) {
		assert_int_equal(record->loss.cause, HC_LOSS_RING_FULL);
		assert_true(record->loss.count > 0);
		assert_true(record->loss.since <= record->time);
		lost += record->loss.count;
	}
	assert_true(lost > 0);
	assert_int_equal(hc_stream_losses(rig->stream, HC_LOSS_RING_FULL), lost);
	assert_int_equal(tally->numbers.count + lost, rig->senders[0].sent);
}

static void a_loss_spans_the_events_that_it_counts(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 1);
	uint64_t start = clock_monotonic();
	TALLY(tally);

	sender_send(sender, 100); /* more than fit */

	uint64_t full = clock_monotonic();

	sender_send(sender, 100);

	uint64_t done = clock_monotonic();

	tally_so_far(&tally, rig);
	sender_send(sender, 1);
	tally_so_far(&tally, rig);
	assert_all_accounted_for(&tally, rig);
	assert_int_equal(*array_last(&tally.numbers), 201);
	assert_int_equal(tally.losses.count, 1);
	assert_in_range(tally.losses.items[0].loss.since, start, full);
	assert_true(tally.losses.items[0].time >= done);
}

static void lost_records_alone_tell_of_drops_on_older_kernels(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = rig_record(rig, NUMBERED, 1);
	TALLY(tally);

	hc_events_at(rig->events, 0)->attr.read_format = 0;
	for (int round = 0; round < 3; round++) {
		sender_send(sender, 200);
		tally_so_far(&tally, rig);
		assert_int_equal(tally.losses.count, round);
	}
	sender_send(sender, 1);
	tally_so_far(&tally, rig);
	assert_all_accounted_for(&tally, rig);
}

static void drops_show_although_nothing_follows(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(record_in_one_page(rig, NUMBERED), 1000);
	tally_so_far(&tally, rig);
	assert_all_accounted_for(&tally, rig);
}

static void a_childs_drops_show_after_all_have_exited(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = record_in_one_page(rig, NUMBERED "/inherit/");
	TALLY(tally);

	sender_do(sender, (struct order){ .count = 1000, .in_child = true });
	sender_end(sender);
	tally_to_end(&tally, rig);
	assert_all_accounted_for(&tally, rig);
}

static void a_groups_drops_show_after_its_list_is_freed(void **state)
{
	struct rig *rig = *state;
	TALLY(tally);

	sender_send(record_in_one_page(rig, "{" NUMBERED ",dummy,cs}:S"), 1000);
	hc_events_free(TAKE(rig->events));
	tally_to_end(&tally, rig);
	assert_all_accounted_for(&tally, rig);
}

static void kept_plus_lost_equals_sent_in_a_flood(void **state)
{
	struct rig *rig = *state;
	struct sender *sender = record_in_one_page(rig, NUMBERED);
	TALLY(tally);

	sender_send(sender, 100);
	sender_order(sender, (struct order){ .count = 200000, .hop_each = 20000 });
	while (!sender_is_done(sender)) {
		assert_int_equal(hc_stream_wait(rig->stream, 1, NULL), 1);
		tally_pass(&tally, rig->stream);
	}
	sender_end(sender);
	tally_to_end(&tally, rig);
	assert_all_accounted_for(&tally, rig);
}

/* This tracepoint counts nanoseconds, so one hit overflows a small period often enough. */
static void the_kernels_throttling_comes_as_spans(void **state)
{
	struct rig *rig = *state;
	uint64_t start = clock_monotonic();
	struct sender *sender = rig_record(rig, "sched:sched_stat_runtime/period=2/", 1024);
	uint64_t longest = 0;
	TALLY(tally);

	sender_do(sender, (struct order){ .count = 20 * MILLISECOND, .spins = true });
	sender_end(sender);
	tally_to_end(&tally, rig);
	array_for_each(record, &tally.losses) {
		assert_in_range(record->loss.since, start, record->time);
		if (record->loss.cause == HC_LOSS_THROTTLED)
			longest = MAX(longest, record->time - record->loss.since);
	}
	assert_true(hc_stream_losses(rig->stream, HC_LOSS_THROTTLED) > 0);
	assert_true(longest > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(a_loss_spans_the_events_that_it_counts),
		rig_test(lost_records_alone_tell_of_drops_on_older_kernels),
		rig_test(drops_show_although_nothing_follows),
		rig_test(a_childs_drops_show_after_all_have_exited),
		rig_test(a_groups_drops_show_after_its_list_is_freed),
		rig_test(kept_plus_lost_equals_sent_in_a_flood),
		rig_test(the_kernels_throttling_comes_as_spans),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
