/* On plain directories that stand for cgroups. */
#include <sys/stat.h>

#include "unit/scan/recording.h"
#include "unit/scratch.h"

#include "analysis/readings/tally.h"
#include "analysis/readings/tally_scan.h"
#include "chunk/measures.h"
#include "collect/cgroups/gauges.h"
#include "monitor/hierarchy_watch.h"

struct rig {
	struct hierarchy hierarchy;
	struct hierarchy_watch watch;
	struct gauges *gauges;
	struct recording recording;
	struct tally tally;
	int seconds;
	bool started;
};

PRINTF(3) static void write_file(const char *cgroup, const char *name, const char *format, ...)
{
	char path[128];
	char text[256];
	va_list values;

	va_start(values, format);
	vsnprintf(text, sizeof(text), format, values);
	va_end(values);
	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	scratch_write(path, text, strlen(text));
}

static void set_usage(const char *cgroup, int microseconds)
{
	write_file(cgroup, "cpu.stat", "usage_usec %d\nuser_usec 0\n", microseconds);
}

static void added(struct cgroup_node *cgroup, void *context)
{
	struct rig *rig = context;

	gauges_add(rig->gauges, cgroup, rig->started);
}

static void rig_start(struct rig *rig)
{
	struct hc_error error;

	write_file("proc/self", "mountinfo",
		   "1 1 0:1 / memory rw - cgroup cgroup rw,memory\n"
		   "2 1 0:2 / blkio rw - cgroup cgroup rw,blkio\n"
		   "3 1 0:3 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
	rig->hierarchy.mount = (struct cgroup_hierarchy){ 2, "v2", .top = "/" };
	rig->watch =
		(struct hierarchy_watch){ &rig->hierarchy, added, NULL, rig, .descriptor = -1 };
	rig->gauges = gauges_new(&rig->hierarchy, "/", "proc", "sys", &error);
	assert_done(rig->gauges && hierarchy_watch_start(&rig->watch, &error) == 0, error);
	rig->started = true;
}

static void rig_stop(struct rig *rig)
{
	gauges_free(rig->gauges);
	hierarchy_watch_stop(&rig->watch);
	hierarchy_free(&rig->hierarchy);
	recording_free(&rig->recording);
	tally_free(&rig->tally);
}

/* Takes a reading, and tallies all so far. */
static const struct chunk *rig_read(struct rig *rig)
{
	struct chunk *chunk = add_chunk(&rig->recording, rig->seconds, rig->seconds + 1);

	hierarchy_watch_follow(&rig->watch);
	gauges_read(rig->gauges, &(struct readings_writer){ chunk, chunk->since, chunk->until, 2,
							    .is_full = rig->seconds++ == 0 });
	hierarchy_prune(&rig->hierarchy);
	tally_free(&rig->tally);
	assert_int_equal(scan_alone(&rig->recording.source, NULL, tally_scan, &rig->tally,
				    (&(struct selection){ .until = AFTER_ALL_TIME })),
			 0);
	return chunk;
}

static uint64_t total(const struct rig *rig, const char *path, const char *measure)
{
	for (size_t node = 0; node < rig->tally.nodes.count; node++)
		if (strcmp(rig->tally.nodes.items[node].path, path) == 0 &&
		    tally_find(&rig->tally, node, measure)->has_total)
			return tally_find(&rig->tally, node, measure)->total;
	return UINT64_MAX;
}

static void write_both_versions(int n)
{
	write_file("v2/new", "cpu.stat",
		   "usage_usec %d\nnr_periods 9\nnr_throttled %d\nthrottled_usec %d\n", n, n,
		   2 * n);
	write_file("v2/new", "memory.current", "%d\n", 3 * n);
	write_file("v2/new", "io.stat", "8:0 rbytes=%d wbytes=%d rios=1\n8:16 rbytes=%d wbytes=0\n",
		   n, 5 * n, n);
	write_file("v2/new", "io.pressure", "some avg10=0.50 total=%d\nfull avg10=0.10 total=%d\n",
		   7 * n, 6 * n);
	set_usage("v2/old", n);
	write_file("cpu/old", "cpuacct.usage", "999999%d\n", n);
	write_file("cpu/old", "cpu.stat", "nr_periods 9\nnr_throttled %d\nthrottled_time %d\n", n,
		   2 * n);
	write_file("memory/old", "memory.usage_in_bytes", "%d\n", 3 * n);
	write_file("blkio/old", "blkio.throttle.io_service_bytes_recursive",
		   "8:0 Read %d\n8:0 Write %d\n8:0 Total 99\n8:16 Read %d\nTotal 99\n", n, 5 * n,
		   n);
}

static void each_measure_comes_from_the_version_that_has_it(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	write_both_versions(1);
	rig_start(&rig);
	write_both_versions(11);
	rig_read(&rig);

	for (const char *const *path = (const char *[]){ "/new", "/old", NULL }; *path; path++) {
		assert_int_equal(total(&rig, *path, MEASURE_CPU_USAGE), 10000);
		assert_int_equal(total(&rig, *path, MEASURE_CPU_THROTTLED_PERIODS), 10);
		assert_int_equal(total(&rig, *path, MEASURE_MEMORY), 33);
		assert_int_equal(total(&rig, *path, MEASURE_IO_READ), 20);
		assert_int_equal(total(&rig, *path, MEASURE_IO_WRITTEN), 50);
	}
	assert_int_equal(total(&rig, "/new", MEASURE_CPU_THROTTLED), 20000);
	assert_int_equal(total(&rig, "/old", MEASURE_CPU_THROTTLED), 20);
	assert_int_equal(total(&rig, "/new", MEASURE_IO_PRESSURE), 70000);
	assert_int_equal(total(&rig, "/new", MEASURE_IO_PRESSURE_FULL), 60000);
	assert_int_equal(total(&rig, "/old", MEASURE_IO_PRESSURE), UINT64_MAX);
}

static void idle_count_are_left_alone_until_their_parent_runs(UNUSED void **state)
{
	enum {
		SLEEPERS = 300
	};
	CLEANUP(rig_stop) struct rig rig = { 0 };
	char path[32];

	set_usage("v2", 0);
	for (int index = 0; index < SLEEPERS; index++) {
		snprintf(path, sizeof(path), "v2/%d", index);
		set_usage(path, 0);
	}
	rig_start(&rig);
	rig_read(&rig);
	for (int index = 0; index < SLEEPERS; index++) {
		snprintf(path, sizeof(path), "v2/%d", index);
		write_file(path, "memory.current", "1\n");
	}
	set_usage("v2/7", 1);
	set_usage("v2/8", 1);
	assert_int_equal(rig_read(&rig)->cgroups.count, 1);

	gauges_mark_active(rig.gauges, hierarchy_locate(&rig.hierarchy, "/7"));
	rig_read(&rig);
	assert_int_equal(total(&rig, "/7", MEASURE_CPU_USAGE), 1000);
	assert_int_equal(total(&rig, "/8", MEASURE_CPU_USAGE), 0);

	for (int second = 1; second <= 4; second++) {
		set_usage("v2", second);
		rig_read(&rig);
	}
	assert_int_equal(total(&rig, "/8", MEASURE_CPU_USAGE), 1000);
	assert_int_equal(total(&rig, "/9", MEASURE_MEMORY), UINT64_MAX);
}

static void stall(const char *cgroup, int microseconds)
{
	write_file(cgroup, "io.pressure", "some total=%d\nfull total=0\n", microseconds);
}

static void a_stall_is_read_in_its_second_and_otherwise_its_file_is_spared(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	set_usage("v2/a/b", 0);
	stall("v2/a", 0);
	stall("v2/a/b", 0);
	rig_start(&rig);
	rig_read(&rig);

	const struct cgroup_node *child = hierarchy_locate(&rig.hierarchy, "/a/b");

	/* The kernel never shows this without its parent, so it tells whether the file is read. */
	stall("v2/a/b", 5);
	gauges_mark_active(rig.gauges, child);
	rig_read(&rig);
	assert_int_equal(total(&rig, "/a/b", MEASURE_IO_PRESSURE), 0);

	stall("v2/a", 5);
	gauges_mark_active(rig.gauges, child);
	rig_read(&rig);
	assert_int_equal(total(&rig, "/a/b", MEASURE_IO_PRESSURE), 5000);

	/* As after writing 0 to the parent's cgroup.pressure. */
	assert_int_equal(unlink("v2/a/io.pressure"), 0);
	stall("v2/a/b", 9);
	gauges_mark_active(rig.gauges, child);
	rig_read(&rig);
	assert_int_equal(total(&rig, "/a/b", MEASURE_IO_PRESSURE), 9000);
}

static void a_controller_is_found_in_the_second_that_it_is_enabled(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	set_usage("v2/a/b", 0);
	rig_start(&rig);
	rig_read(&rig);
	write_file("v2/a", "memory.current", "7\n");
	write_file("v2/a/b", "memory.current", "7\n");
	gauges_mark_active(rig.gauges, hierarchy_locate(&rig.hierarchy, "/a/b"));
	rig_read(&rig);
	assert_int_equal(total(&rig, "/a/b", MEASURE_MEMORY), 7);
}

static void a_cgroup_that_runs_a_little_each_second_is_read_each_second(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	/* Its parent never seems to run, so no turn among the idle ones would find it. */
	set_usage("v2", 0);
	set_usage("v2/a", 0);
	rig_start(&rig);
	for (int second = 1; second <= 4; second++) {
		set_usage("v2/a", second);
		rig_read(&rig);
		assert_int_equal(total(&rig, "/a", MEASURE_CPU_USAGE), second * 1000);
	}
}

static void set_memory_events(int n)
{
	write_file("proc", "vmstat", "pgfault 9\noom_kill %d\n", n);
	write_file("v2/new", "memory.events", "max 99\noom 99\noom_kill %d\noom_group_kill 9\n", n);
	write_file("v2/new", "memory.events.local", "high %d\nmax %d\noom %d\noom_kill 9\n", n,
		   2 * n, 4 * n);
	write_file("v2/new", "memory.stat",
		   "workingset_refault_anon %d\nworkingset_refault_file %d\n", n, 4 * n);
	write_file("memory/old/leaf", "memory.oom_control", "oom_kill_disable 0\noom_kill %d\n", n);
	write_file("memory/old/leaf", "memory.failcnt", "%d\n", n);
	write_file("memory/old/leaf", "memory.memsw.failcnt", "%d\n", 2 * n);
	write_file("memory/old/leaf", "memory.stat",
		   "workingset_refault_file 1\ntotal_workingset_refault_anon %d\n"
		   "total_workingset_refault_file %d\n",
		   n, 4 * n);
}

static void a_kill_is_found_in_a_sleeper_and_counts_for_those_above(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	set_usage("v2", 0);
	set_usage("v2/old", 0);
	set_usage("v2/old/leaf", 0);
	write_file("v2/new", "memory.current", "1\n");
	write_file("memory/old", "memory.usage_in_bytes", "1\n");
	write_file("memory/old", "memory.oom_control", "oom_kill 7\n");
	write_file("memory/old/leaf", "memory.usage_in_bytes", "1\n");
	set_memory_events(1);
	rig_start(&rig);
	for (int second = 0; second < 3; second++)
		rig_read(&rig);
	set_memory_events(3);
	rig_read(&rig);
	assert_int_equal(total(&rig, "/old", MEASURE_OOM_KILLS), 2);
	rig_read(&rig);

	for (const char *const *path = (const char *[]){ "/new", "/old/leaf", NULL }; *path;
	     path++) {
		assert_int_equal(total(&rig, *path, MEASURE_OOM_KILLS), 2);
		assert_int_equal(total(&rig, *path, MEASURE_MEMORY_LIMIT_HITS), 6);
		assert_int_equal(total(&rig, *path, MEASURE_REFAULTS), 10);
	}
	assert_int_equal(total(&rig, "/old", MEASURE_OOM_KILLS), 2);
	assert_int_equal(total(&rig, "/new", MEASURE_OOM_EVENTS), 8);
	assert_int_equal(total(&rig, "/old/leaf", MEASURE_OOM_EVENTS), UINT64_MAX);
}

static void memory_events_are_spared_until_there_is_a_stall(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	write_file("v2/new", "memory.current", "1\n");
	write_file("v2/new", "memory.pressure", "some total=0\n");
	set_memory_events(0);
	rig_start(&rig);
	rig_read(&rig);

	/* The kernel never shows these without a stall, so they tell whether the files are read. */
	write_file("v2/new", "memory.events.local", "max 5\n");
	write_file("v2/new", "memory.stat", "workingset_refault_file 6\n");
	write_file("v2/new", "memory.current", "2\n");
	gauges_mark_active(rig.gauges, hierarchy_locate(&rig.hierarchy, "/new"));
	rig_read(&rig);
	assert_int_equal(total(&rig, "/new", MEASURE_MEMORY), 2);
	assert_int_equal(total(&rig, "/new", MEASURE_MEMORY_LIMIT_HITS), 0);
	assert_int_equal(total(&rig, "/new", MEASURE_REFAULTS), 0);

	write_file("v2/new", "memory.pressure", "some total=1\n");
	rig_read(&rig);
	assert_int_equal(total(&rig, "/new", MEASURE_MEMORY_LIMIT_HITS), 5);
	assert_int_equal(total(&rig, "/new", MEASURE_REFAULTS), 6);
}

static const struct tally_value *value_of(const struct rig *rig, const char *path,
					  const char *measure)
{
	size_t node = 0;

	while (strcmp(rig->tally.nodes.items[node].path, path) != 0)
		assert_true(++node < rig->tally.nodes.count);
	return tally_find(&rig->tally, node, measure);
}

static void set_written(const char *cgroup, const char *lines)
{
	write_file(cgroup, "blkio.throttle.io_service_bytes_recursive", "%sTotal 0\n", lines);
}

static void io_is_unknown_while_version_1_counts_less_than_a_disk(UNUSED void **state)
{
	/* In each second, the MiB that blkio has counted for sda, and that sda has. */
	static const struct {
		int counted;
		int moved;
		bool partial;
	} seconds[] = {
		{ 0, 9, true },    { 0, 34, true },  { 5, 39, false }, { 30, 44, false },
		{ 30, 64, false }, { 31, 70, true }, { 31, 70, true }, { 33, 72, false },
		{ 3, 72, true },   { 4, 73, false },
	};
	CLEANUP(rig_stop) struct rig rig = { 0 };
	char lines[64];

	set_usage("v2/a", 0);
	set_written("blkio/a", "");
	write_file("sys/dev/block/8:1", "partition", "1\n");
	write_file("sys/dev/block", "dev", "8:0\n");
	rig_start(&rig);
	for (int second = 0; second < (int)LENGTH(seconds); second++) {
		int gain = second ? seconds[second].counted - seconds[second - 1].counted : 0;

		write_file("proc", "diskstats",
			   "   7   0 loop0 0 0 0 0 0 0 0 0\n   8   0 sda 1 0 0 0 1 0 %d 0\n"
			   "   8   1 sda1 1 0 8 0 0 0 0 0\n",
			   seconds[second].moved << 11);
		snprintf(lines, sizeof(lines), "8:0 Write %d\n", seconds[second].counted << 20);
		set_written("blkio", lines);
		set_written("blkio/a", lines);
		gauges_mark_active(rig.gauges, hierarchy_locate(&rig.hierarchy, "/a"));
		rig_read(&rig);
		tally_free(&rig.tally);
		scan_alone(&rig.recording.source, NULL, tally_scan, &rig.tally,
			   (&(struct selection){ .since = AT(second), .until = AT(second + 1) }));

		const struct tally_value *value = value_of(&rig, "/a", MEASURE_IO_WRITTEN);

		assert_int_equal(value->partial, seconds[second].partial);
		assert_int_equal(value->has_total, gain > 0 || !value->partial);
		assert_int_equal(value->total, MAX(gain, 0) << 20);
	}
}

static void a_peak_is_a_watermark_that_moves_or_a_limit_that_is_met(UNUSED void **state)
{
	CLEANUP(rig_stop) struct rig rig = { 0 };

	set_usage("v2", 0);
	write_file("v2", "memory.current", "10\n");
	write_file("v2", "memory.peak", "500\n");
	write_file("v2", "memory.max", "max\n");
	write_file("v2", "memory.high", "400\n");
	write_file("v2", "memory.events.local", "high 7\n");
	rig_start(&rig);
	set_usage("v2", 20000);
	rig_read(&rig);
	assert_int_equal(value_of(&rig, "/", MEASURE_MEMORY)->peak, 10);

	set_usage("v2", 40000);
	write_file("v2", "memory.events.local", "high 8\n");
	rig_read(&rig);
	assert_int_equal(value_of(&rig, "/", MEASURE_MEMORY)->peak, 400);

	set_usage("v2", 60000);
	write_file("v2", "memory.peak", "600\n");
	rig_read(&rig);
	assert_int_equal(value_of(&rig, "/", MEASURE_MEMORY)->peak, 600);
	assert_int_equal(total(&rig, "/", MEASURE_MEMORY), 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(each_measure_comes_from_the_version_that_has_it),
		scratch_test(idle_count_are_left_alone_until_their_parent_runs),
		scratch_test(a_stall_is_read_in_its_second_and_otherwise_its_file_is_spared),
		scratch_test(a_controller_is_found_in_the_second_that_it_is_enabled),
		scratch_test(a_cgroup_that_runs_a_little_each_second_is_read_each_second),
		scratch_test(a_kill_is_found_in_a_sleeper_and_counts_for_those_above),
		scratch_test(memory_events_are_spared_until_there_is_a_stall),
		scratch_test(io_is_unknown_while_version_1_counts_less_than_a_disk),
		scratch_test(a_peak_is_a_watermark_that_moves_or_a_limit_that_is_met),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
