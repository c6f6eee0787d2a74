#include "../store/recording.h"

#include <pthread.h>

#include "record/archiver.h"

enum {
	SAMPLES_A_SECOND = 7
};

/* Whoever holds it keeps the disk from answering. */
static pthread_mutex_t disk = PTHREAD_MUTEX_INITIALIZER;

int fdatasync(UNUSED int file) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
	pthread_mutex_lock(&disk);
	pthread_mutex_unlock(&disk);
	return 0;
}

struct bench {
	struct history_options options;
	struct archiver *archiver;
	struct storage_state state;
	int64_t second;
};

static void keep_state(const struct storage_state *state, void *bench)
{
	((struct bench *)bench)->state = *state;
}

/* Each is a census, so the writer seals, and syncs, before every one. */
static void submit_second(struct bench *bench)
{
	struct chunk *chunk = make_second(bench->second++, 1, SAMPLES_A_SECOND);

	chunk->flags = CHUNK_CENSUS;
	archiver_submit(bench->archiver, chunk, 0);
}

static void begin_with_a_stall(struct bench *bench)
{
	*bench = (struct bench){ .options = { "store", "store", .max_size = GIB, .max_age_ns = DAY,
					      .publish = keep_state, .context = bench } };
	assert_non_null(bench->archiver = archiver_open(&bench->options, NULL));
	archiver_submit(bench->archiver, make_second(bench->second++, 1, SAMPLES_A_SECOND), 0);
	while (!archiver_wants_census(bench->archiver))
		usleep(1000);
	pthread_mutex_lock(&disk);
	while (bench->second < 40)
		submit_second(bench);
	pthread_mutex_unlock(&disk);
	assert_contains(bench->state.failure.message, "is 30 seconds behind");
	assert_int_equal(bench->state.arrears.dropped_samples, 9 * SAMPLES_A_SECOND);
}

static void what_a_slow_disk_has_no_time_for_is_counted(UNUSED void **state)
{
	struct bench bench;

	begin_with_a_stall(&bench);
	for (; bench.state.failure.code; usleep(1000))
		archiver_wants_census(bench.archiver);
	submit_second(&bench);
	assert_int_equal(archiver_close(bench.archiver, NULL), 0);

	struct tally tally = tally_all("store");

	assert_int_equal(tally.samples + tally.last_loss.count, 41 * SAMPLES_A_SECOND);
	assert_int_equal(tally.last_loss.until, at(40));
}

static void a_stop_owns_up_to_drops_that_no_block_tells_of(UNUSED void **state)
{
	struct bench bench;
	struct hc_error error;

	begin_with_a_stall(&bench);
	assert_int_equal(archiver_close(bench.archiver, &error), -1);
	assert_contains(error.message, "9 s of history is lost: the disk under store was too slow");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(what_a_slow_disk_has_no_time_for_is_counted),
		scratch_test(a_stop_owns_up_to_drops_that_no_block_tells_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
