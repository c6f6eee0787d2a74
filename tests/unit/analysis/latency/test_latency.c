#include "unit/scan/recording.h"

#include "analysis/latency/latency.h"

static uint32_t add_value(struct chunk *chunk, uint32_t previous, const char *name, int64_t number)
{
	return chunk_add(chunk, values, .number = (uint64_t)number, .previous = previous,
			 .field = chunk_add(chunk, fields, chunk_add_string(chunk, name),
					    CHUNK_FIELD_SIGNED));
}

static void add_hit(struct chunk *chunk, int64_t time, const char *event, int32_t tid,
		    uint32_t values)
{
	add_sample(chunk, .event = event, .pid = tid);
	array_last(&chunk->samples)->time = time;
	array_last(&chunk->samples)->values = values;
}

static void add_keyed(struct chunk *chunk, int64_t time, const char *event, int64_t key)
{
	add_hit(chunk, time, event, 1, add_value(chunk, 0, "id", key));
}

static void measure(struct latency *latency, const struct pairing *pairing, const char *by,
		    struct recording *recording)
{
	struct selection selection = everything();
	struct hc_error error;

	latency->pairs.pairing = pairing;
	assert_done(keys_parse(by, &latency->keys, &error) == 0 &&
			    scan_alone(&recording->source, &error, latency_scan, latency,
				       &selection) == 0,
		    error);
}

static uint64_t lost(const struct latency *latency, const char *kind)
{
	uint64_t count = 0;

	array_for_each(loss, &latency->coverage.losses)
		count += strcmp(loss->kind, kind) == 0 ? loss->count : 0;
	return count;
}

static int compare_lengths(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* What pairing comes to when all is in one array and nothing is summed. */
struct model {
	int64_t began[16];
	int64_t blind_until;
	ARRAY(int64_t) lengths;
	uint64_t total_ns;
	uint64_t unfinished;
	uint64_t discarded;
};

static void play_at_random(struct chunk *chunk, struct model *model, uint64_t *seed)
{
	for (int64_t time = chunk->since + 2; time < chunk->until;
	     time += 3 + (int64_t)random_below(seed, UINT64_C(1) << random_below(seed, 28))) {
		int64_t *began = &model->began[random_below(seed, LENGTH(model->began))];
		uint64_t choice = random_below(seed, 200);

		if (choice == 0) {
			chunk_add(chunk, losses, time - 1, time, 1,
				  .kind = chunk_add_string(chunk, "lost-records"));
			model->blind_until = time;
			continue;
		}
		add_keyed(chunk, time, choice % 2 ? "begin" : "end", began - model->began);
		if (choice % 2) {
			model->unfinished += *began != 0;
		} else if (*began && *began < model->blind_until) {
			model->discarded++;
		} else if (*began) {
			assert_true(array_append(&model->lengths, time - *began));
			model->total_ns += (uint64_t)(time - *began);
		}
		*began = choice % 2 ? time : 0;
	}
}

static void assert_percentile(const struct model *model, size_t percent, int64_t found)
{
	int64_t exact = model->lengths.items[(model->lengths.count * percent + 99) / 100 - 1];

	assert_in_range(found, exact - exact / 250, exact + exact / 250);
}

static void pairs_agree_with_a_naive_model_however_chunks_and_losses_fall(UNUSED void **state)
{
	struct pairing pairing;

	assert_int_equal(pairing_make(&pairing, "begin", "end", "id", NULL), 0);
	for (uint64_t round = 0, seed = 1; round < 20; round++) {
		RECORDING(recording);
		AUTO_LATENCY struct latency latency = { 0 };
		struct model model = { 0 };

		for (int i = 0; i < 20; i++)
			play_at_random(add_chunk(&recording, i * 0.25, (i + 1) * 0.25), &model,
				       &seed);
		for (size_t i = 0; i < LENGTH(model.began); i++)
			model.unfinished += model.began[i] != 0;
		recording.source.streams = round % 2;
		measure(&latency, &pairing, "field:id", &recording);
		array_sort(&model.lengths, compare_lengths);

		assert_int_equal(latency.rows.count, LENGTH(model.began));
		assert_int_equal(latency.all.count, model.lengths.count);
		assert_int_equal(latency.all.total_ns, model.total_ns);
		assert_int_equal(latency.all.max_ns, *array_last(&model.lengths));
		assert_int_equal(latency.pairs.unfinished, model.unfinished);
		assert_int_equal(lost(&latency, "discarded-pairs"), model.discarded);
		assert_percentile(&model, 50, latency.all.p50_ns);
		assert_percentile(&model, 99, latency.all.p99_ns);
		array_free(&model.lengths);
	}
}

static void a_loss_that_a_file_tells_of_late_and_a_gap_both_discard(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_LATENCY struct latency latency = { 0 };
	struct chunk *first = add_chunk(&recording, 0, 1);
	struct chunk *second = add_chunk(&recording, 1, 2);
	struct chunk *after_gap = add_chunk(&recording, 5, 6);
	struct pairing pairing;

	add_keyed(first, AT(0.1), "begin", 1);
	add_keyed(first, AT(0.9), "end", 1);
	chunk_add(second, losses, AT(0.5), AT(1.5), 9,
		  .kind = chunk_add_string(second, "lost-records"));
	add_keyed(second, AT(1.9), "begin", 2);
	add_keyed(after_gap, AT(5.1), "end", 2);
	pairing_make(&pairing, "begin", "end", "id", NULL);
	measure(&latency, &pairing, "comm", &recording);
	assert_int_equal(latency.all.count, 0);
	assert_int_equal(lost(&latency, "discarded-pairs"), 2);
}

static void the_oldest_beginnings_past_the_limit_are_dropped_and_counted(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_LATENCY struct latency latency = { 0 };
	struct chunk *first = add_chunk(&recording, 0, 1);
	struct chunk *second = add_chunk(&recording, 1, 2);
	struct pairing pairing;

	for (int64_t key = 0; key < MOST_OPEN_PAIRS + 3; key++)
		add_keyed(first, AT(0) + key, "begin", key);
	add_keyed(second, AT(1), "end", 2);
	add_keyed(second, AT(1), "end", 3);
	pairing_make(&pairing, "begin", "end", "id", NULL);
	measure(&latency, &pairing, "comm", &recording);
	assert_int_equal(lost(&latency, "evicted-pairs"), 3);
	assert_int_equal(latency.all.total_ns, SECOND - 3);
}

enum {
	RUNNABLE = 0,
	ASLEEP = 1,
	PREEMPTED = 0x100
};

static void add_switch(struct chunk *chunk, double time, int32_t from, int64_t state, int32_t to)
{
	uint32_t values =
		add_value(chunk, add_value(chunk, 0, "prev_pid", from), "prev_state", state);

	add_hit(chunk, AT(time), "sched:sched_switch", from,
		add_value(chunk, values, "next_pid", to));
}

static void add_wakeup(struct chunk *chunk, double time, int32_t waker, int32_t woken)
{
	uint32_t value = add_value(chunk, 0, "pid", woken);

	chunk->values.items[value].thread = chunk_add(chunk, threads, .pid = woken, .tid = woken);
	add_hit(chunk, AT(time), "sched:sched_wakeup", waker, value);
}

static void the_run_queue_follows_wakeups_and_preemptions_and_leaves_out_idle(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_LATENCY struct latency latency = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 100);
	struct pairing pairing;

	add_wakeup(chunk, 1, 0, 7);
	add_switch(chunk, 2, 0, RUNNABLE, 7); /* it waited for 1 s */
	add_wakeup(chunk, 3, 9, 7);           /* while it runs, so that is no wait */
	add_switch(chunk, 4, 7, ASLEEP, 0);
	add_wakeup(chunk, 20, 9, 7);
	add_switch(chunk, 22, 0, RUNNABLE, 7); /* 2 s */
	add_switch(chunk, 30, 7, PREEMPTED, 9);
	add_wakeup(chunk, 31, 9, 7);
	add_switch(chunk, 34, 9, ASLEEP, 7); /* 4 s */
	pairing_find(&pairing, "runqueue", NULL);
	measure(&latency, &pairing, "tid", &recording);
	assert_int_equal(latency.rows.count, 1);
	assert_int_equal(latency.rows.items[0].values[0], 7);
	assert_int_equal(latency.all.count, 3);
	assert_int_equal(latency.all.total_ns, 7 * SECOND);
	assert_int_equal(latency.pairs.unfinished, 0);
}

static void switches_that_the_kernel_left_out_make_no_long_wait(UNUSED void **state)
{
	RECORDING(recording);
	AUTO_LATENCY struct latency latency = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 100);
	struct pairing pairing;

	add_wakeup(chunk, 1, 9, 7); /* then it ran and slept unseen */
	add_wakeup(chunk, 20, 9, 7);
	add_switch(chunk, 21, 0, RUNNABLE, 7);
	add_switch(chunk, 30, 7, RUNNABLE, 9); /* the same */
	add_wakeup(chunk, 50, 9, 7);
	add_switch(chunk, 51, 9, ASLEEP, 7);
	add_switch(chunk, 60, 7, PREEMPTED, 9); /* then it got the CPU unseen */
	add_switch(chunk, 80, 7, PREEMPTED, 9);
	add_switch(chunk, 81, 9, ASLEEP, 7);
	pairing_find(&pairing, "runqueue", NULL);
	measure(&latency, &pairing, "tid", &recording);
	assert_int_equal(latency.all.count, 3);
	assert_int_equal(latency.all.max_ns, SECOND);
	assert_int_equal(latency.pairs.unfinished, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pairs_agree_with_a_naive_model_however_chunks_and_losses_fall),
		cmocka_unit_test(a_loss_that_a_file_tells_of_late_and_a_gap_both_discard),
		cmocka_unit_test(the_oldest_beginnings_past_the_limit_are_dropped_and_counted),
		cmocka_unit_test(the_run_queue_follows_wakeups_and_preemptions_and_leaves_out_idle),
		cmocka_unit_test(switches_that_the_kernel_left_out_make_no_long_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
