#include "unit/store/recording.h"

#include <signal.h>
#include <sys/resource.h>

#include "store/write_queue.h"

enum {
	SAMPLES_A_SECOND = 99
};

struct bench {
	struct write_queue queue;
	struct tally sent;
	int64_t second;
};

static void begin(struct bench *bench, uint64_t max_size)
{
	struct store_writer *writer =
		store_writer_open("store", "store", &(struct store_limits){ max_size, DAY }, NULL);

	assert_non_null(writer);
	*bench = (struct bench){ 0 };
	write_queue_begin(&bench->queue, writer);
}

static void end(struct bench *bench)
{
	write_queue_free(&bench->queue);
	assert_int_equal(store_writer_close(bench->queue.writer, NULL), 0);
}

/* No file may grow past `room` meanwhile. Returns the error's code, or 0. */
static int send_second(struct bench *bench, int samples, rlim_t room)
{
	AUTO_CHUNK struct chunk *chunk = make_second(bench->second, 1, samples);
	struct hc_error error = { 0 };
	struct rlimit usual;

	chunk->flags = bench->second++ % 20 == 0 ? CHUNK_CHECKPOINT : 0;
	tally_chunk(chunk, &bench->sent, NULL);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ room, usual.rlim_max });
	write_queue_send(&bench->queue, chunk, &error);
	setrlimit(RLIMIT_FSIZE, &usual);
	return error.code;
}

static int count_unwritten(const struct chunk *chunk, void *context, struct hc_error *error UNUSED)
{
	array_for_each(loss, &chunk->losses)
		if (strcmp(chunk_text(chunk, loss->kind), "unwritten-samples") == 0)
			*(uint64_t *)context += loss->count;
	return 0;
}

static uint64_t unwritten(void)
{
	struct store *store = must_open("store");
	uint64_t count = 0;

	assert_int_equal(store_read(store, STORE_REQUEST(INT64_MIN, .until = INT64_MAX),
				    count_unwritten, &count, NULL),
			 0);
	store_close(store);
	return count;
}

static void a_disk_that_comes_and_goes_costs_nothing(UNUSED void **state)
{
	struct bench bench;
	uint64_t seed = 3;
	int failures = 0;

	begin(&bench, GIB);
	while (bench.second < 150)
		failures += send_second(&bench, SAMPLES_A_SECOND, random_below(&seed, 30000)) != 0;
	assert_in_range(failures, 50, 149);
	assert_int_equal(send_second(&bench, SAMPLES_A_SECOND, RLIM_INFINITY), 0);
	assert_int_equal(bench.queue.unwritten.held_size + bench.queue.unwritten.held_ns, 0);
	end(&bench);
	assert_int_equal(tally_all("store").digest, bench.sent.digest);
	assert_int_equal(tally_all("store").damaged + unwritten(), 0);
}

static void past_its_limit_the_oldest_go_and_kept_plus_lost_is_sent(UNUSED void **state)
{
	struct bench bench;
	const struct unwritten *waiting = &bench.queue.unwritten;

	begin(&bench, STORE_MIN_SIZE);
	assert_int_equal(send_second(&bench, SAMPLES_A_SECOND, RLIM_INFINITY), 0);
	/* Long enough for the blocks that tell of the first drops to be dropped in their turn. */
	while (bench.second < 300) {
		assert_int_equal(send_second(&bench, SAMPLES_A_SECOND, 0), EFBIG);
		assert_in_range(waiting->held_size, 1, STORE_MIN_SIZE + 8 * KIB);
	}

	uint64_t dropped = waiting->dropped_samples;

	assert_true(dropped > bench.sent.samples / 2);
	assert_int_equal(dropped, (299 - waiting->held_ns / SECOND) * SAMPLES_A_SECOND);
	assert_int_equal(send_second(&bench, SAMPLES_A_SECOND, RLIM_INFINITY), 0);
	end(&bench);
	assert_int_equal(unwritten(), dropped);
	assert_int_equal(tally_all("store").samples + dropped, bench.sent.samples);
	assert_int_equal(tally_range(must_open("store"), at(0), at(1) - 1, 0).samples,
			 SAMPLES_A_SECOND);
}

static void a_block_that_could_never_fit_holds_up_no_other(UNUSED void **state)
{
	struct bench bench;

	begin(&bench, STORE_MIN_SIZE);
	assert_int_equal(send_second(&bench, 50000, RLIM_INFINITY), EFBIG);
	assert_int_equal(send_second(&bench, 1, RLIM_INFINITY), 0);
	end(&bench);
	assert_int_equal(tally_all("store").samples, 1);
	assert_int_equal(unwritten(), 50000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_disk_that_comes_and_goes_costs_nothing),
		scratch_test(past_its_limit_the_oldest_go_and_kept_plus_lost_is_sent),
		scratch_test(a_block_that_could_never_fit_holds_up_no_other),
	};

	signal(SIGXFSZ, SIG_IGN);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
