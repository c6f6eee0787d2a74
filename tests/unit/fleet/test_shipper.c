#include "fleet/cursor.h"
#include "fleet/shipper.h"
#include "unit/fleet/server.h"
#include "unit/store/append.h"
#include "unit/store/recording.h"

#define SESSION "session-" FLEET_SESSION

enum {
	SAMPLES_A_SECOND = 5
};

/* A host whose clock the test sets. The current directory is its base. */
struct host {
	struct server server;
	struct store_writer *writer;
	struct shipper *shipper;
	int directory;
	int64_t second;
	int64_t clock_offset;
};

static void ignore(const char *message UNUSED)
{
}

static void restart_shipper(struct host *host)
{
	struct shipper_options options = {
		{ .url = host->server.url }, STORE_DIRECTORY, host->directory, FLEET_STEP_NS, ignore
	};
	struct hc_error error;

	shipper_close(&host->shipper);
	assert_done(host->shipper = shipper_open(&options, &error), error);
}

static void begin(struct host *host, int64_t max_age_ns)
{
	struct hc_error error;

	server_start(&host->server);
	mkdir(SESSION, 0700);
	host->directory = open(SESSION, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	host->writer = store_writer_open(STORE_DIRECTORY, STORE_DIRECTORY,
					 &(struct store_limits){ GIB, max_age_ns }, &error);
	assert_done(host->writer, error);
	restart_shipper(host);
}

static void end(struct host *host)
{
	shipper_close(&host->shipper);
	store_writer_close(host->writer, NULL);
	close(host->directory);
	server_stop(&host->server);
}

static void record(struct host *host, int64_t seconds)
{
	for (int64_t until = host->second + seconds; host->second < until; host->second++) {
		struct chunk *chunk = make_second(host->second, 1, SAMPLES_A_SECOND);
		struct hc_error error;

		chunk->boot_id = chunk_add_string(chunk, "boot");
		chunk->clock_offset = host->clock_offset;
		chunk->flags = store_writer_wants_checkpoint(host->writer) ? CHUNK_CHECKPOINT : 0;
		assert_done(append_chunk(host->writer, chunk, &error) == 0, error);
		chunk_free(chunk);
	}
}

static void ship(struct host *host, enum behaviour behaviour)
{
	host->server.behaviour = behaviour;
	while (shipper_advance(host->shipper, at(host->second)) == 0)
		;
}

static struct fleet_cursor observe(void)
{
	struct hc_error error;
	struct fleet_cursor cursor = { 0 };
	struct store *store = store_open_samples(STORE_DIRECTORY, &error);
	size_t count;

	assert_done(cursor_observe(".", store_spans(store, &count)->since, &cursor, &error) == 0,
		    error);
	store_close(store);
	return cursor;
}

static void assert_seconds_shipped(const struct host *host, int64_t seconds)
{
	assert_int_equal(server_samples(&host->server), seconds * SAMPLES_A_SECOND);
}

static void no_mix_of_faults_drops_or_doubles_a_sample(void **state UNUSED)
{
	struct host host = { 0 };
	uint64_t seed = 8;

	begin(&host, 10 * MINUTE);
	for (int round = 0; round < 60; round++) {
		record(&host, 1 + (int64_t)random_below(&seed, 12));
		ship(&host, (enum behaviour)random_below(&seed, IS_A_WEB_SERVER + 1));

		uint64_t mishap = random_below(&seed, 16);

		if (mishap == 0)
			scratch_write(SESSION "/cursor", "damaged beyond use", 18);
		if (mishap == 1 && access(SESSION "/batch", F_OK) == 0)
			assert_int_equal(truncate(SESSION "/batch", 100), 0);
		if (mishap < 5)
			restart_shipper(&host);
	}
	ship(&host, ACCEPTS);
	assert_true(host.server.replaced > 0);
	assert_seconds_shipped(&host, (host.second - 5) / 10 * 10);
	assert_int_equal(observe().expired_ns, 0);
	end(&host);
}

static void what_is_shipped_and_what_expired_add_up(void **state UNUSED)
{
	struct host host = { 0 };

	begin(&host, 40 * SECOND);
	record(&host, 25);
	ship(&host, REFUSES);
	assert_contains(observe().failure, ": Too many parts");
	record(&host, 100);

	int64_t foreseen_ns = observe().expired_ns;

	ship(&host, ACCEPTS);
	assert_true(foreseen_ns >= 55 * SECOND);
	assert_int_equal(observe().expired_ns, foreseen_ns);
	assert_int_equal(observe().expired_since, at(20));
	assert_string_equal(observe().failure, "");
	assert_seconds_shipped(&host, 120 - foreseen_ns / SECOND);
	end(&host);
}

static void a_gap_is_passed_over_and_is_no_loss(void **state UNUSED)
{
	struct host host = { 0 };

	begin(&host, 7 * DAY);
	record(&host, 17);
	ship(&host, ACCEPTS);
	host.second = 86400 + 3;
	record(&host, 12);
	ship(&host, ACCEPTS);
	assert_seconds_shipped(&host, 17 + 7);
	assert_int_equal(observe().expired_ns, 0);
	end(&host);
}

static void steps_that_a_clock_passes_twice_are_both_shipped(void **state UNUSED)
{
	struct host host = { 0 };

	begin(&host, 7 * DAY);
	record(&host, 65);
	ship(&host, ACCEPTS);
	host.second -= 42;
	host.clock_offset -= 42 * SECOND;
	while (host.second < 75) {
		record(&host, 1);
		ship(&host, ACCEPTS);
	}
	assert_seconds_shipped(&host, 65 + 70 - 23);
	end(&host);
}

static void a_slow_recorder_is_waited_for_though_the_clock_was_once_ahead(void **state UNUSED)
{
	struct host host = { .second = 86400 };

	begin(&host, 7 * DAY);
	record(&host, 10);
	host.second = 0;
	record(&host, 20);
	while (shipper_advance(host.shipper, at(50)) == 0)
		;
	record(&host, 35);
	ship(&host, ACCEPTS);
	assert_seconds_shipped(&host, 50);
	end(&host);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(no_mix_of_faults_drops_or_doubles_a_sample),
		scratch_test(what_is_shipped_and_what_expired_add_up),
		scratch_test(a_gap_is_passed_over_and_is_no_loss),
		scratch_test(steps_that_a_clock_passes_twice_are_both_shipped),
		scratch_test(a_slow_recorder_is_waited_for_though_the_clock_was_once_ahead),
	};

	setenv("no_proxy", "*", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
