#include "unit/scan/recording.h"

#include "analysis/profile/profile.h"

static int describe(struct profile *profile, void *text, UNUSED struct hc_error *error)
{
	const struct coverage *part = &profile->coverage;

	buffer_printf(text, "%g-%g:%d", (double)(part->since - EPOCH) / SECOND,
		      (double)(part->until - EPOCH) / SECOND,
		      profile->events.count ? (int)profile->events.items[0].total.samples : 0);
	array_for_each(loss, &part->losses)
		buffer_printf(text, ",%s", loss->kind);
	buffer_printf(text, " ");
	return 0;
}

static void assert_intervals(struct selection selection, const char *expected)
{
	RECORDING(recording);
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_BUFFER struct buffer text = { 0 };
	struct chunk *first = add_chunk(&recording, 0, 5);
	struct chunk *second = add_chunk(&recording, 5, 7);
	struct chunk *after_gap = add_chunk(&recording, 1001, 1003);
	struct hc_error error;

	add_sample(first, .time = 0);
	add_sample(first, .time = 1.999);
	add_sample(first, .time = 4);
	add_sample(second, .time = 5.5);
	chunk_add(second, losses, AT(6.1), AT(6.2), 3,
		  .kind = chunk_add_string(second, "throttled"));
	add_sample(after_gap, .time = 1002.5);
	keys_parse("comm", &profile.keys, NULL);
	assert_done(scan_alone(&recording.source, &error, profile_scan_intervals, &profile,
			       &selection, 2 * SECOND, describe, &text) == 0,
		    error);
	assert_string_equal(buffer_text(&text), expected);
}

static void each_sample_and_loss_is_in_one_interval_and_gaps_have_none(UNUSED void **state)
{
	assert_intervals(everything(),
			 "0-2:2 2-4:0 4-6:2 6-8:0,gap,throttled 1000-1002:0 1002-1003:1 ");
}

static void intervals_begin_and_end_with_the_range(UNUSED void **state)
{
	assert_intervals((struct selection){ .since = AT(1), .until = AT(5.75) },
			 "1-3:1 3-5:1 5-5.75:1 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sample_and_loss_is_in_one_interval_and_gaps_have_none),
		cmocka_unit_test(intervals_begin_and_end_with_the_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
