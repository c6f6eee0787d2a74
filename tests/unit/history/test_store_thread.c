#include "unit/store/recording.h"

#include <pthread.h>

#include "history/store_thread.h"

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
	struct store_thread *store_thread;
	struct storage_state state;
	int64_t second;
};

static void keep_state(const struct storage_state *state, void *bench)
{
	((struct bench *)bench)->state = *state;
}

/* Each is a checkpoint, so the writer seals, and syncs, before every one. */
static void submit_second(struct bench *bench)
{
	struct chunk *chunk = make_second(bench->second++, 1, SAMPLES_A_SECOND);

	chunk->flags = CHUNK_CHECKPOINT;
	store_thread_submit(bench->store_thread, chunk, 0);
}

static void begin_with_a_stall(struct bench *bench)
{
	*bench = (struct bench){ .options = { "store", "store", .max_size = GIB, .max_age_ns = DAY,
					      .publish = keep_state, .context = bench } };
	assert_non_null(bench->store_thread = store_thread_open(&bench->options, NULL));
	store_thread_submit(bench->store_thread, make_second(bench->second++, 1, SAMPLES_A_SECOND),
			    0);
	while (!store_thread_wants_checkpoint(bench->store_thread))
		usleep(1000);
	pthread_mutex_lock(&disk);
	while (bench->second < 40)
		submit_second(bench);
	pthread_mutex_unlock(&disk);
	assert_contains(bench->state.failure.message, "is 30 seconds behind");
	assert_int_equal(bench->state.unwritten.dropped_samples, 9 * SAMPLES_A_SECOND);
}

static void what_a_slow_disk_has_no_time_for_is_counted(UNUSED void **state)
{
	struct bench bench;

	begin_with_a_stall(&bench);
	for (; bench.state.failure.code; usleep(1000))
		store_thread_wants_checkpoint(bench.store_thread);
	submit_second(&bench);
	assert_int_equal(store_thread_close(bench.store_thread, NULL), 0);

	struct tally tally = tally_all("store");

	assert_int_equal(tally.samples + tally.last_loss.count, 41 * SAMPLES_A_SECOND);
	assert_int_equal(tally.last_loss.until, at(40));
}

static void a_stop_owns_up_to_drops_that_no_block_tells_of(UNUSED void **state)
{
	struct bench bench;
	struct hc_error error;

	begin_with_a_stall(&bench);
	assert_int_equal(store_thread_close(bench.store_thread, &error), -1);
	assert_contains(error.message, "9 s of history is lost: the disk under store was too slow");
}

static void the_store_leaves_room_for_other_files(UNUSED void **state)
{
	struct history_options options = { "store", "store", .max_size = STORE_MIN_SIZE,
					   .max_age_ns = INT64_MAX / 2 };
	struct store_thread *store_thread = store_thread_open(&options, NULL);

	store_thread_lend(store_thread, STORE_MIN_SIZE / 4);
	for (int64_t second = 0; second < 29; second++) {
		struct chunk *chunk = make_second(second, 1, 2000);

		chunk->flags = CHUNK_CHECKPOINT;
		store_thread_submit(store_thread, chunk, 0);
	}
	assert_int_equal(store_thread_close(store_thread, NULL), 0);

	struct store *store = must_open("store");

	assert_in_range(store_size(store), STORE_MIN_SIZE / 3, STORE_MIN_SIZE / 16 * 11);
	assert_true(tally_all("store").samples < 29 * 2000);
	store_close(store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(what_a_slow_disk_has_no_time_for_is_counted),
		scratch_test(a_stop_owns_up_to_drops_that_no_block_tells_of),
		scratch_test(the_store_leaves_room_for_other_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
