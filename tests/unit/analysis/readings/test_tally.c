#include <glob.h>
#include <math.h>

#include "unit/scan/recording.h"
#include "unit/scratch.h"

#include "analysis/readings/ratios.h"
#include "analysis/readings/tally_scan.h"
#include "export/snapshot.h"
#include "monitor/readings_writer.h"
#include "sources/open_source.h"
#include "unit/store/append.h"

static const struct measure cpu = { "cpu", CHUNK_UNIT_NANOSECONDS, CHUNK_MEASURE_INCLUSIVE };
static const struct measure memory = { "memory", CHUNK_UNIT_BYTES,
				       CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_LEVEL };
static const struct measure stall = { "stall", CHUNK_UNIT_NANOSECONDS, CHUNK_MEASURE_WHOLE };

/* "/", "/a" and "/a/b", and the series of each. */
struct host {
	struct hierarchy hierarchy;
	struct cgroup_node *cgroups[3];
	struct series series[3][4];
	struct recording recording;
	struct readings_writer writer;
	struct tally tally;
};

static void host_free(struct host *host)
{
	hierarchy_free(&host->hierarchy);
	recording_free(&host->recording);
	tally_free(&host->tally);
}

#define HOST(name) CLEANUP(host_free) struct host name = { 0 }

static void begin_second(struct host *host, int second)
{
	static const char *const paths[] = { "/", "/a", "/a/b" };
	struct chunk *chunk = add_chunk(&host->recording, second, second + 1);

	for (size_t depth = 0; depth < 3 && !host->cgroups[depth]; depth++)
		host->cgroups[depth] =
			hierarchy_add(&host->hierarchy, depth ? host->cgroups[depth - 1] : NULL,
				      depth + 1, paths[depth]);
	host->writer = (struct readings_writer){ chunk, chunk->since, chunk->until, 2,
						 .is_full = second % 58 == 0 };
}

static void put(struct host *host, int depth, int slot, const struct measure *measure,
		uint64_t value)
{
	readings_writer_put(&host->writer, &host->series[depth][slot],
			    &(struct entry){ measure, host->cgroups[depth], .value = value });
}

static const struct tally *ask(struct host *host, struct source *source, struct selection selection)
{
	struct hc_error error;

	tally_free(&host->tally);
	assert_done(scan_alone(source, &error, tally_scan, &host->tally, &selection) == 0, error);
	return &host->tally;
}

static const struct tally *between(struct host *host, double since, double until)
{
	return ask(host, &host->recording.source,
		   (struct selection){ .since = AT(since), .until = AT(until) });
}

static void self_is_what_the_children_leave_of_an_inclusive_measure(UNUSED void **state)
{
	HOST(host);

	begin_second(&host, 0);
	for (int depth = 0; depth < 3; depth++) {
		put(&host, depth, 0, &cpu, (uint64_t[]){ 100, 70, 71 }[depth]);
		put(&host, depth, 1, &stall, 5);
	}

	const struct tally *tally = between(&host, 0, 1);

	assert_int_equal(tally_find(tally, 0, "cpu")->self, 30);
	assert_int_equal(tally_find(tally, 1, "cpu")->self, 0);
	assert_int_equal(tally_find(tally, 1, "cpu")->total, 70);
	assert_int_equal(tally_find(tally, 0, "stall")->total, 5);
	assert_false(tally_find(tally, 0, "stall")->has_self);

	tally = ask(&host, &host.recording.source,
		    (struct selection){ .until = AT(1), .levels = 2 });
	assert_int_equal(tally->nodes.count, 2);
	assert_int_equal(tally_find(tally, 1, "cpu")->self, 70);
}

static void an_idle_cgroup_costs_no_rows_and_keeps_its_level_in_a_snapshot(UNUSED void **state)
{
	HOST(host);

	for (int second = 0; second < 200; second++) {
		begin_second(&host, second);
		put(&host, 1, 0, &cpu, second == 150 ? 1000 : 0);
		put(&host, 1, 1, &memory, second < 120 ? 4096 : 8192);
		if (second % 58 && second != 120 && second != 150)
			assert_int_equal(host.writer.chunk->cgroups.count, 1);
	}
	assert_int_equal(tally_find(between(&host, 100, 101), 0, "memory")->total, 4096);
	assert_true(tally_find(&host.tally, 0, "cpu")->has_total);

	AUTO_CLOSE int file = open("saved", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	AUTO_SNAPSHOT struct snapshot snapshot = { 0 };
	struct selection range = { .since = AT(150.25), .until = AT(160) };

	assert_int_equal(scan_alone(&host.recording.source, NULL, snapshot_scan, &snapshot, &range,
				    file, ""),
			 0);

	AUTO_SOURCE struct source *saved = source_open("saved", NULL, NULL);
	const struct tally *tally =
		ask(&host, saved, (struct selection){ .until = AFTER_ALL_TIME });

	assert_int_equal(tally_find(tally, 0, "memory")->total, 8192);
	assert_int_equal(tally_find(tally, 0, "cpu")->total, 750);
}

static void a_restart_does_not_double_a_level_and_a_gap_is_not_zero(UNUSED void **state)
{
	HOST(host);

	begin_second(&host, 0);
	put(&host, 0, 0, &memory, 100);
	host.series[0][0] = (struct series){ 0 };
	begin_second(&host, 5);
	put(&host, 0, 0, &memory, 120);

	assert_int_equal(tally_find(between(&host, 0, 6), 0, "memory")->total, 120);
	assert_false(host.tally.nodes.items[0].ended);
	assert_int_equal(tally_find(between(&host, 0, 3), 0, "memory")->total, 100);
	assert_int_equal(between(&host, 2, 4)->nodes.count, 0);
}

static void a_series_that_ended_before_the_range_is_not_in_it(UNUSED void **state)
{
	HOST(host);

	begin_second(&host, 0);
	put(&host, 1, 0, &cpu, 5);
	begin_second(&host, 1);
	readings_writer_put(&host.writer, &host.series[1][0],
			    &(struct entry){ &cpu, host.cgroups[1], .last = true });
	begin_second(&host, 2);

	assert_true(between(&host, 1, 3)->nodes.items[0].ended);
	assert_int_equal(between(&host, 2, 3)->nodes.count, 0);
}

static int add_step(const struct tally *tally, void *sum, struct hc_error *error UNUSED)
{
	assert_int_equal(tally->nodes.count, 1);
	*(uint64_t *)sum += tally_at(tally, 0, 0)->total;
	return 0;
}

static void steps_of_any_length_add_up_to_the_whole(UNUSED void **state)
{
	HOST(host);
	uint64_t seed = 5;

	for (int second = 0; second < 90; second += second == 40 ? 9 : 1) {
		begin_second(&host, second);
		put(&host, 0, 0, &cpu, random_below(&seed, 3) ? random_below(&seed, 1000003) : 0);
	}
	for (int round = 0; round < 200; round++) {
		struct selection range = {
			.since = AT(0) + (int64_t)random_below(&seed, 40000) * MILLISECOND,
			.until = AT(45) + (int64_t)random_below(&seed, 50000) * MILLISECOND
		};
		int64_t step_ns = (50 + (int64_t)random_below(&seed, 9000)) * MILLISECOND;
		uint64_t sum = 0;

		assert_int_equal(scan_alone(&host.recording.source, NULL, tally_scan_steps, &range,
					    step_ns, add_step, &sum),
				 0);
		assert_int_equal(sum,
				 tally_at(ask(&host, &host.recording.source, range), 0, 0)->total);
	}
}

static int keep_highest(const struct tally *tally, void *highest, struct hc_error *error UNUSED)
{
	*(uint64_t *)highest = MAX(*(uint64_t *)highest, tally_at(tally, 0, 0)->peak);
	return 0;
}

static void a_peak_is_the_highest_level_in_the_range_or_in_any_of_its_steps(UNUSED void **state)
{
	HOST(host);
	uint64_t seed = 7;
	uint64_t highest[90];
	uint64_t level = 0;

	for (int second = 0; second < 90; second++) {
		uint64_t before = level;
		uint64_t peak = random_below(&seed, 9) ? 0 : random_below(&seed, 2000);

		level = random_below(&seed, 4) ? level : random_below(&seed, 1000);
		highest[second] = MAX(MAX(before, level), peak);
		begin_second(&host, second);
		readings_writer_put(
			&host.writer, &host.series[0][0],
			&(struct entry){ &memory, host.cgroups[0], .value = level, .peak = peak });
	}
	for (int round = 0; round < 200; round++) {
		int since = (int)random_below(&seed, 80);
		int until = since + 1 + (int)random_below(&seed, 10);
		struct selection range = { .since = AT(since), .until = AT(until) };
		int64_t step_ns = (50 + (int64_t)random_below(&seed, 3000)) * MILLISECOND;
		uint64_t expected = 0;
		uint64_t of_steps = 0;

		for (int second = since; second < until; second++)
			expected = MAX(expected, highest[second]);
		assert_int_equal(tally_at(between(&host, since, until), 0, 0)->peak, expected);
		assert_int_equal(scan_alone(&host.recording.source, NULL, tally_scan_steps, &range,
					    step_ns, keep_highest, &of_steps),
				 0);
		assert_int_equal(of_steps, expected);
	}
}

static void losses_that_cost_only_samples_are_left_out(UNUSED void **state)
{
	HOST(host);

	begin_second(&host, 0);
	put(&host, 0, 0, &cpu, 5);
	readings_writer_add_loss(&host.writer, LOSS_THROTTLED, 1);
	readings_writer_add_loss(&host.writer, LOSS_UNREAD_CGROUPS, 2);
	readings_writer_add_loss(&host.writer, LOSS_LATE_NAMES, 3);

	assert_int_equal(between(&host, 0, 1)->coverage.losses.count, 1);
	assert_string_equal(host.tally.coverage.losses.items[0].kind, "unread-cgroups");
}

/* Readings 20 s apart. "/a/b" is busy and grows until it is removed, and "/a" never changes. */
static void store_minutes(struct host *host, int minutes, int removed_at)
{
	struct store_writer *writer = store_writer_open(
		"store", "store", &(struct store_limits){ GIB, 36500 * DAY }, NULL);

	for (int second = 0; second < 60 * minutes; second += 20) {
		begin_second(host, second);

		struct chunk *chunk = host->writer.chunk;
		bool last = second + 20 == 60 * removed_at;

		host->writer.until = chunk->until = AT(second + 20);
		host->writer.is_full = second % 40 == 0;
		put(host, 1, 1, &memory, 4096);
		if (second < 60 * removed_at) {
			readings_writer_put(&host->writer, &host->series[2][0],
					    &(struct entry){ &cpu, host->cgroups[2], .value = 20,
							     .last = last });
			readings_writer_put(&host->writer, &host->series[2][1],
					    &(struct entry){ &memory, host->cgroups[2],
							     .value = second / 60, .last = last });
		}
		chunk->flags = store_writer_wants_checkpoint(writer) ? CHUNK_CHECKPOINT : 0;
		assert_int_equal(append_chunk(writer, chunk, NULL), 0);
	}
	assert_int_equal(store_writer_close(writer, NULL), 0);
}

/* Leaves only the sums by the minute and by the hour. */
static void remove_samples(void)
{
	glob_t files;

	assert_int_equal(glob("store/*_*", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++)
		if (!strstr(files.gl_pathv[i], ".minutes") && !strstr(files.gl_pathv[i], ".hours"))
			assert_int_equal(unlink(files.gl_pathv[i]), 0);
	globfree(&files);
}

static int check_minute(const struct tally *tally, void *count, struct hc_error *error UNUSED)
{
	int minute = (*(int *)count)++;

	assert_int_equal(tally->nodes.count, minute < 92 ? 2 : 1);
	assert_int_equal(tally_find(tally, 0, "memory")->total, 4096);
	if (minute < 91)
		assert_int_equal(tally_find(tally, 1, "memory")->total, minute);
	if (minute < 92)
		assert_int_equal(tally_find(tally, 1, "cpu")->total, 60);
	return 0;
}

static void whole_minutes_are_exact_where_only_sums_remain(UNUSED void **state)
{
	HOST(host);
	int minutes = 0;

	store_minutes(&host, 130, 92);
	remove_samples();

	AUTO_SOURCE struct source *source = source_open("store", NULL, NULL);
	const struct tally *tally = ask(&host, source, everything());

	assert_int_equal(tally_find(tally, 1, "cpu")->total, 92 * 60);
	assert_true(tally->nodes.items[1].ended && !tally->nodes.items[0].ended);
	assert_int_equal(tally->coverage.losses.count, 0);

	tally = ask(&host, source, (struct selection){ .since = AT(7 * 60), .until = AT(73 * 60) });
	assert_int_equal(tally_find(tally, 1, "cpu")->total, 66 * 60);
	assert_int_equal(tally_find(tally, 1, "memory")->total, 72);
	assert_string_equal(tally->coverage.losses.items[0].kind, "only-sums");

	struct selection all = everything();

	assert_int_equal(
		scan_alone(source, NULL, tally_scan_steps, &all, MINUTE, check_minute, &minutes),
		0);
	assert_int_equal(minutes, 130);
}

static void ratios_pair_counters_with_the_same_modifiers(UNUSED void **state)
{
	HOST(host);
	struct ratio ratios[MOST_RATIOS];

	begin_second(&host, 0);
	for (int depth = 0; depth < 3; depth++) {
		uint64_t runs = depth < 2;

		put(&host, depth, 0, &(struct measure){ .name = "cycles:u" }, runs * 100);
		put(&host, depth, 1, &(struct measure){ .name = "instructions:u" },
		    runs * (depth ? 50 : 250));
		put(&host, depth, 2, &(struct measure){ .name = "cache-misses" }, runs * 10);
		put(&host, depth, 3, &(struct measure){ .name = "cache-references" }, runs * 40);
	}

	const struct tally *tally = between(&host, 0, 1);

	assert_int_equal(ratios_find(tally, ratios), 2);
	assert_string_equal(ratios[0].name, "ipc:u");
	assert_float_equal(ratio_at(tally, 0, &ratios[0]).self, 2.5, 1e-6);
	assert_float_equal(ratio_at(tally, 0, &ratios[0]).total, 1.5, 1e-6);
	assert_string_equal(ratios[1].name, "cache-miss-ratio");
	assert_float_equal(ratio_at(tally, 1, &ratios[1]).total, 0.25, 1e-6);
	assert_true(isnan(ratio_at(tally, 2, &ratios[0]).total));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(self_is_what_the_children_leave_of_an_inclusive_measure),
		scratch_test(an_idle_cgroup_costs_no_rows_and_keeps_its_level_in_a_snapshot),
		cmocka_unit_test(a_restart_does_not_double_a_level_and_a_gap_is_not_zero),
		cmocka_unit_test(a_series_that_ended_before_the_range_is_not_in_it),
		cmocka_unit_test(steps_of_any_length_add_up_to_the_whole),
		cmocka_unit_test(a_peak_is_the_highest_level_in_the_range_or_in_any_of_its_steps),
		cmocka_unit_test(losses_that_cost_only_samples_are_left_out),
		scratch_test(whole_minutes_are_exact_where_only_sums_remain),
		cmocka_unit_test(ratios_pair_counters_with_the_same_modifiers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
