#include "unit/store/recording.h"

#include "unit/store/append.h"

enum {
	STEP_S = 20,
	FUNCTIONS = 512,
	SERVICES = 3
};

/* What a query by cgroup and function would find. Also a chunk_visitor's context. */
struct totals {
	uint64_t samples[SERVICES][FUNCTIONS];
	uint64_t period;
	uint64_t counted; /* the sum of a counter's readings */
	uint64_t level;   /* the last reading of a level */
	uint64_t peak;
	uint64_t lost;
	/* Which differ between resolutions. */
	uint64_t rows;
	uint64_t with_callers;
	uint64_t only_sums;
};

static int add_to_totals(const struct chunk *chunk, void *context, UNUSED struct hc_error *error)
{
	struct totals *totals = context;

	for (uint32_t row = 0; row < chunk->samples.count; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];
		const struct chunk_stack *stack = &chunk->stacks.items[sample->stack];
		const char *symbol = chunk_text(chunk, chunk->frames.items[stack->frame].symbol);
		uint64_t id = chunk->cgroups.items[chunk->threads.items[sample->thread].cgroup].id;

		totals->samples[id - 70][strtoul(strchr(symbol, '_') + 1, NULL, 10)] +=
			chunk_sample_count(chunk, row);
		totals->period += sample->period;
		totals->rows++;
		totals->with_callers += stack->caller != 0;
	}
	array_for_each(reading, &chunk->readings)
		if (chunk->measures.items[chunk->series.items[reading->series].measure].flags) {
			totals->level = reading->value;
			totals->peak = MAX(totals->peak, MAX(reading->value, reading->peak));
		} else {
			totals->counted += reading->value;
		}
	array_for_each(loss, &chunk->losses)
		*(strcmp(chunk_text(chunk, loss->kind), "only-sums") ? &totals->lost
								     : &totals->only_sums) +=
			loss->count;
	return 0;
}

static void add_reading(struct chunk *chunk, const char *name, uint32_t flags, uint64_t value)
{
	uint32_t measure =
		chunk_add(chunk, measures, .name = chunk_add_string(chunk, name), .flags = flags);
	uint32_t series = chunk_add(chunk, series, .since = at(0), .measure = measure, .cgroup = 1);

	chunk_add(chunk, readings, .since = chunk->since, .until = chunk->until, .value = value,
		  .series = series);
}

static struct totals record(uint64_t max_size, int64_t max_age_ns, int64_t length_ns)
{
	struct hc_error error;
	struct totals totals = { 0 };
	struct store_writer *writer = store_writer_open(
		"store", "store", &(struct store_limits){ max_size, max_age_ns }, &error);

	assert_done(writer, error);
	for (int64_t second = 0; second < length_ns / SECOND; second += STEP_S) {
		AUTO_CHUNK struct chunk *chunk = make_second(second, 1, 40);

		chunk->until = at(second + STEP_S);
		chunk->flags = store_writer_wants_checkpoint(writer) ? CHUNK_CHECKPOINT : 0;
		add_reading(chunk, "cycles", 0, (uint64_t)second % 97);
		add_reading(chunk, "memory", CHUNK_MEASURE_LEVEL,
			    second == 4000 ? GIB : (uint64_t)second);
		if (second % 500 == 0)
			chunk_add(chunk, losses, chunk->since, chunk->since, 7,
				  .kind = chunk_add_string(chunk, "lost-records"));
		add_to_totals(chunk, &totals, NULL);
		assert_done(append_chunk(writer, chunk, &error) == 0, error);
	}
	assert_done(store_writer_close(writer, &error) == 0, error);
	return totals;
}

static struct totals read_totals(enum resolution allowed, int64_t since, int64_t until)
{
	struct store *store = must_open("store");
	struct totals totals = { 0 };
	struct hc_error error;

	assert_done(store_read(store,
			       STORE_REQUEST(since, until, .coarsest = allowed,
					     .sums_within = { since, until }),
			       add_to_totals, &totals, &error) == 0,
		    error);
	store_close(store);
	return totals;
}

#define assert_same_answer(a, b) assert_memory_equal(&(a), &(b), offsetof(struct totals, rows))

int fdatasync(UNUSED int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	return 0;
}

static void every_resolution_gives_the_same_totals_from_fewer_rows(UNUSED void **state)
{
	struct totals written = record(GIB, DAY, 150 * MINUTE);
	uint64_t rows = written.rows + 1;

	for (enum resolution resolution = 0; resolution < RESOLUTION_COUNT; resolution++) {
		struct totals read = read_totals(resolution, 0, INT64_MAX);

		assert_same_answer(read, written);
		assert_int_equal(read.only_sums, 0);
		assert_true(read.rows < rows);
		rows = read.rows;
	}
}

static void the_ends_of_a_range_come_from_samples(UNUSED void **state)
{
	uint64_t seed = 1;

	record(GIB, DAY, 150 * MINUTE);
	for (int round = 0; round < 10; round++) {
		int64_t since = at((int64_t)random_below(&seed, 3000)) + 1;
		int64_t until = since + 90 * MINUTE;
		struct totals exact = read_totals(RESOLUTION_SAMPLES, since, until);
		struct totals summed = read_totals(RESOLUTION_HOURS, since, until);

		assert_same_answer(summed, exact);
		assert_true(summed.with_callers > 0 &&
			    summed.with_callers < exact.with_callers / 4);
	}
}

static void sums_outlive_samples_and_say_that_they_are_all_there_is(UNUSED void **state)
{
	struct totals written = record(MIB, DAY, 12 * HOUR);
	struct totals read = read_totals(RESOLUTION_SAMPLES, 0, INT64_MAX);
	struct store *store = must_open("store");
	int64_t reach_ns[RESOLUTION_COUNT];
	size_t count;

	assert_same_answer(read, written);
	assert_true(read.with_callers > 0 && read.with_callers < written.rows * 3 / 4);
	assert_true(read.only_sums > 0);
	assert_true(store_size(store) <= MIB);
	store_project(store, &(struct store_limits){ MIB, DAY }, reach_ns);
	assert_true(reach_ns[RESOLUTION_SAMPLES] < 12 * HOUR &&
		    reach_ns[RESOLUTION_HOURS] > 12 * HOUR);

	assert_int_equal(store_spans(store, &count)->since, at(0));
	store_close(store);
	assert_non_null(store = store_open_samples("store", NULL));
	assert_true(store_spans(store, &count)->since > at(3 * 3600));
	assert_int_equal(tally_range(store, 0, INT64_MAX, 0).samples, read.with_callers);
}

static void sums_leave_a_full_store_oldest_first_and_without_a_hole(UNUSED void **state)
{
	record(STORE_MIN_SIZE, 7 * DAY, 12 * HOUR);

	struct store *store = must_open("store");
	size_t count;
	struct store_span span = *store_spans(store, &count);

	assert_int_equal(count, 1);
	assert_true(span.since > at(0) && span.until == at(12 * 3600));
	assert_true(store_size(store) <= STORE_MIN_SIZE);
	store_close(store);
	assert_int_equal(read_totals(RESOLUTION_HOURS, 0, INT64_MAX).period,
			 (span.until - span.since) / SECOND / STEP_S * 40 * PERIOD);
}

static void sums_never_stand_in_for_samples_that_max_age_keeps(UNUSED void **state)
{
	record(GIB, 100 * MINUTE, 4 * HOUR);

	struct totals read = read_totals(RESOLUTION_SAMPLES, 0, INT64_MAX);

	assert_int_equal(read.only_sums, 0);
	assert_in_range(read.rows / 40 * STEP_S, 100 * 60, 106 * 60);
	assert_int_equal(read_totals(RESOLUTION_HOURS, 0, INT64_MAX).period, read.period);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(every_resolution_gives_the_same_totals_from_fewer_rows),
		scratch_test(the_ends_of_a_range_come_from_samples),
		scratch_test(sums_outlive_samples_and_say_that_they_are_all_there_is),
		scratch_test(sums_leave_a_full_store_oldest_first_and_without_a_hole),
		scratch_test(sums_never_stand_in_for_samples_that_max_age_keeps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
