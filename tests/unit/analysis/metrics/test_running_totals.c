#include <stdio.h>

#include "unit/scan/recording.h"

#include "analysis/metrics/running_totals.h"
#include "chunk/measures.h"
#include "collect/cgroups/cgroup_files.h"
#include "render/metrics.h"

#define METER(name)                  \
	CLEANUP(running_totals_free) \
	struct running_totals name = running_totals_make(AT(0) + SOURCE_LATENESS_NS)

/* A reading that covers its chunk. What is left out is CPU time. */
struct read {
	const char *path;
	uint64_t value;
	const char *measure;
	uint32_t measure_flags;
	uint32_t domain;
	uint32_t flags;
	uint64_t id;
	bool last;
	enum chunk_unit unit;
};

static void add_read(struct chunk *chunk, struct read read)
{
	uint32_t measure = chunk_add(
		chunk, measures, .name = chunk_add_string(chunk, read.measure ?: MEASURE_CPU_USAGE),
		.unit = read.measure ? read.unit : CHUNK_UNIT_NANOSECONDS,
		.flags = read.measure_flags);
	uint32_t cgroup = chunk_add(chunk, cgroups, .id = read.id ?: 1, .hierarchy = 2,
				    .path = chunk_add_string(chunk, read.path));
	uint32_t series =
		chunk_add(chunk, series, .since = AT(0), .measure = measure, .cgroup = cgroup,
			  .domain = read.domain, .until = read.last ? chunk->until : 0);

	chunk_add(chunk, readings, chunk->since, chunk->until, read.value, series,
		  .flags = read.flags);
}

#define add_reading(chunk, ...) add_read(chunk, (struct read){ __VA_ARGS__ })

static void advance(struct running_totals *meter, struct recording *recording, double now)
{
	struct hc_error error;

	assert_done(running_totals_advance(meter, &recording->source, AT(now), &error) == 0, error);
}

/* The value on the line that begins like this, or -1 if there is none. */
static double scraped(const struct running_totals *meter, const char *series)
{
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer start = { 0 };

	metrics_put(meter, &text);
	buffer_printf(&start, "\n%s ", series);

	const char *line = strstr(buffer_text(&text), buffer_text(&start));

	return line ? strtod(line + start.size, NULL) : -1;
}

#define CPU_OF(path) "container_cpu_usage_seconds_total{id=\"" path "\",cpu=\"total\"}"

static void expire(struct recording *recording, size_t kept)
{
	while (recording->chunks.count > kept) {
		chunk_free(recording->chunks.items[0]);
		array_remove(&recording->chunks, 0, 1);
		recording->spans.items[0].since = recording->chunks.items[0]->since;
	}
}

static void totals_rise_to_the_exact_sum_while_retention_removes_history(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);
	unsigned seed = 8;
	uint64_t sum = 0;
	double before = -1;

	for (int second = 0; second < 300; second++) {
		struct chunk *chunk = add_chunk(&recording, second, second + 1);
		uint64_t used = second < 280 ? (uint64_t)rand_r(&seed) : 0;

		sum += used;
		add_reading(chunk, "/a", .value = used);
		if (second < 280) {
			add_sample(chunk, .time = second + 0.5);
			chunk_add(chunk, losses, chunk->since, chunk->until, 2,
				  .kind = chunk_add_string(chunk, "lost-records"));
		}
		expire(&recording, 15);
		if (second % 8 && rand_r(&seed) % 2)
			continue;
		advance(&meter, &recording, second + 1 + rand_r(&seed) % 1000 / 1000.0);
		assert_true(scraped(&meter, CPU_OF("/a")) >= before);
		before = scraped(&meter, CPU_OF("/a"));
	}
	assert_int_equal(meter.table.series.items[0].value, sum);
	assert_true(scraped(&meter, "hindcast_samples_total") == 280);
	assert_true(scraped(&meter, "hindcast_losses_total{kind=\"lost-records\"}") == 560);
}

static void a_path_counts_on_across_cgroups_and_is_forgotten_later(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);

	add_reading(add_chunk(&recording, 0, 1), "/a", .value = SECOND, .last = true);
	add_chunk(&recording, 1, 100);
	advance(&meter, &recording, 50);
	advance(&meter, &recording, 100);
	assert_true(scraped(&meter, CPU_OF("/a")) == 1);
	add_reading(add_chunk(&recording, 100, 101), "/a", .value = SECOND, .id = 2, .last = true);
	add_chunk(&recording, 101, 500);
	advance(&meter, &recording, 110);
	assert_true(scraped(&meter, CPU_OF("/a")) == 2);
	advance(&meter, &recording, 500);
	assert_true(scraped(&meter, CPU_OF("/a")) == -1);
}

static void caches_counters_and_unknowns_have_their_own_forms(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	for (uint32_t domain = 1; domain <= 2; domain++)
		add_reading(chunk, "/a", 100UL * domain, MEASURE_LLC_OCCUPANCY, CHUNK_MEASURE_LEVEL,
			    .domain = domain);
	add_reading(chunk, "/a", 7, "cycles", .flags = CHUNK_READING_SCALED);
	add_reading(chunk, "/a", .flags = CHUNK_READING_MISSING);
	add_chunk(&recording, 1, 10);
	advance(&meter, &recording, 10);
	assert_true(scraped(&meter, "container_llc_occupancy_bytes{id=\"/a\",node_id=\"1\"}") ==
		    200);
	assert_true(scraped(&meter, "container_llc_occupancy_bytes{id=\"/a\"}") == -1);
	assert_true(scraped(&meter, "container_perf_events_total{id=\"/a\",event=\"cycles\"}") ==
		    7);
	assert_true(scraped(&meter, "hindcast_perf_events_scaled{id=\"/a\",event=\"cycles\"}") ==
		    1);
	assert_true(scraped(&meter, CPU_OF("/a")) == -1);

	advance(&meter, &recording, 100);
	assert_true(scraped(&meter, "container_llc_occupancy_bytes{id=\"/a\",node_id=\"1\"}") ==
		    -1);
}

static void each_measure_of_cgroup_files_has_its_metrics_name_and_unit(UNUSED void **state)
{
	static const char *const names[GAUGE_COUNT] = {
		[GAUGE_CPU_USAGE] = "container_cpu_usage_seconds_total",
		[GAUGE_CPU_USER] = "container_cpu_user_seconds_total",
		[GAUGE_CPU_SYSTEM] = "container_cpu_system_seconds_total",
		[GAUGE_CPU_THROTTLED] = "container_cpu_cfs_throttled_seconds_total",
		[GAUGE_CPU_PERIODS] = "container_cpu_cfs_periods_total",
		[GAUGE_CPU_THROTTLED_PERIODS] = "container_cpu_cfs_throttled_periods_total",
		[GAUGE_MEMORY] = "container_memory_usage_bytes",
		[GAUGE_IO_READ] = "container_fs_reads_bytes_total",
		[GAUGE_IO_WRITTEN] = "container_fs_writes_bytes_total",
		[GAUGE_CPU_PRESSURE] = "container_pressure_cpu_waiting_seconds_total",
		[GAUGE_MEMORY_PRESSURE] = "container_pressure_memory_waiting_seconds_total",
		[GAUGE_IO_PRESSURE] = "container_pressure_io_waiting_seconds_total",
		[GAUGE_CPU_PRESSURE_FULL] = "container_pressure_cpu_stalled_seconds_total",
		[GAUGE_MEMORY_PRESSURE_FULL] = "container_pressure_memory_stalled_seconds_total",
		[GAUGE_IO_PRESSURE_FULL] = "container_pressure_io_stalled_seconds_total",
		[GAUGE_OOM_KILLS] = "container_oom_events_total",
		[GAUGE_OOM_EVENTS] = "hindcast_memory_limit_ooms_total",
		[GAUGE_MEMORY_LIMIT_HITS] = "hindcast_memory_limit_hits_total",
		[GAUGE_REFAULTS] = "hindcast_memory_refaults_total",
	};
	RECORDING(recording);
	METER(meter);
	char series[128];

	for (int second = 0; second < 2; second++) {
		struct chunk *chunk = add_chunk(&recording, second, second + 1);

		for (int i = 0; i < GAUGE_COUNT; i++)
			add_reading(chunk, "/a", (uint64_t)(i + 1) * SECOND, gauge_measures[i].name,
				    gauge_measures[i].flags, .unit = gauge_measures[i].unit);
	}
	add_chunk(&recording, 2, 10);
	advance(&meter, &recording, 1 + 5);
	advance(&meter, &recording, 2 + 5);
	for (int i = 0; i < GAUGE_COUNT; i++) {
		double each = (i + 1) * (strstr(names[i], "_seconds") ? 1 : 1e9);

		snprintf(series, sizeof(series), "%s{id=\"/a\"%s}", names[i],
			 i == GAUGE_CPU_USAGE ? ",cpu=\"total\"" : "");
		if (scraped(&meter, series) != (strstr(names[i], "_total") ? 2 * each : each))
			fail_msg("%s is %f", series, scraped(&meter, series));
	}
}

static void the_wait_of_a_new_cgroup_is_whole_wherever_a_scrape_falls(UNUSED void **state)
{
	METER(meter);
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 1);
	uint32_t cgroup = add_cgroup(chunk, "/new");
	uint32_t measure =
		chunk_add(chunk, measures, .name = chunk_add_string(chunk, MEASURE_CPU_USAGE),
			  .unit = CHUNK_UNIT_NANOSECONDS);

	chunk_add(chunk, readings, AT(0.6), AT(1), 1,
		  .series = chunk_add(chunk, series, .since = AT(0.6), .measure = measure,
				      .cgroup = cgroup));
	chunk_add(chunk, thread_times, .period = chunk_add(chunk, wait_periods, AT(0), AT(1), 1000),
		  .thread = chunk_add(chunk, threads, .pid = 7, .tid = 7, .cgroup = cgroup),
		  .cpu_wait_us = 250000);
	add_chunk(&recording, 1, 10);
	advance(&meter, &recording, 4.5);
	advance(&meter, &recording, 6);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/new\"}") == 0.25);
}

static void a_wait_before_the_first_reading_of_its_cgroup_counts(UNUSED void **state)
{
	METER(meter);
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 2);

	chunk_add(chunk, thread_times, .period = chunk_add(chunk, wait_periods, AT(0), AT(1), 1000),
		  .thread = chunk_add(chunk, threads, 7, 7, .cgroup = add_cgroup(chunk, "/new")),
		  .cpu_wait_us = 250000);
	chunk = add_chunk(&recording, 2, 3);
	add_reading(chunk, "/new", .value = 1);
	array_last(&chunk->series)->since = AT(2);
	chunk_add(chunk, wait_periods, AT(1), AT(3), 1000);
	add_chunk(&recording, 3, 10);
	advance(&meter, &recording, 1.5 + 5);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/new\"}") == -1);
	for (int now = 3 + 5; now < 10; now++) {
		advance(&meter, &recording, now);
		assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/new\"}") ==
			    0.25);
	}
}

static void a_wait_counts_for_each_cgroup_above_it(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);
	struct chunk *chunk = add_chunk(&recording, 0, 1);
	const char *paths[] = { "/", "/a", "/ab", "/ab/c" };

	for (size_t i = 0; i < LENGTH(paths); i++)
		add_reading(chunk, paths[i], .value = 1);
	chunk_add(chunk, thread_times, .period = chunk_add(chunk, wait_periods, AT(0), AT(1), 1000),
		  .thread = chunk_add(chunk, threads, 7, 7, .cgroup = add_cgroup(chunk, "/ab/c")),
		  .cpu_wait_us = 500000);
	add_chunk(&recording, 1, 10);
	advance(&meter, &recording, 10);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/\"}") == 0.5);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/a\"}") == 0);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/ab\"}") == 0.5);
	assert_true(scraped(&meter, "hindcast_cpu_wait_seconds_total{id=\"/ab/c\"}") == 0.5);
}

static void the_deepest_cgroups_give_way_at_the_limit(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_reading(chunk, "/a", .value = 0);
	add_reading(chunk, "/z", .value = SECOND);
	for (int i = 0; i < METER_MOST_SERIES; i++) {
		char path[16];

		snprintf(path, sizeof(path), "/a/%d", i);
		add_reading(chunk, path, .value = SECOND);
	}
	add_chunk(&recording, 1, 10);
	advance(&meter, &recording, 10);
	assert_int_equal(meter.table.series.count, METER_MOST_SERIES);
	assert_true(scraped(&meter, "hindcast_series_left_out") == 2);
	assert_true(scraped(&meter, CPU_OF("/a")) == METER_MOST_SERIES);
	assert_true(scraped(&meter, CPU_OF("/z")) == 1);
}

static bool is_named(const char *cgroup, const void *name)
{
	return strcmp(cgroup, name) == 0;
}

static void a_public_scrape_has_only_the_files_of_public_cgroups(UNUSED void **state)
{
	RECORDING(recording);
	METER(meter);
	AUTO_BUFFER struct buffer text = { 0 };
	struct chunk *chunk = add_chunk(&recording, 0, 1);

	add_reading(chunk, "/open", .value = SECOND);
	add_reading(chunk, "/open", .value = 7, .measure = "cycles");
	add_reading(chunk, "/private", .value = SECOND, .id = 2);
	add_chunk(&recording, 1, 10);
	advance(&meter, &recording, 10);
	assert_true(scraped(&meter, CPU_OF("/private")) == 1);

	metrics_put_public(&meter, is_named, "/open", &text);
	assert_non_null(strstr(buffer_text(&text), CPU_OF("/open") " 1\n"));
	assert_null(strstr(buffer_text(&text), "/private"));
	assert_null(strstr(buffer_text(&text), "cycles"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(totals_rise_to_the_exact_sum_while_retention_removes_history),
		cmocka_unit_test(a_path_counts_on_across_cgroups_and_is_forgotten_later),
		cmocka_unit_test(caches_counters_and_unknowns_have_their_own_forms),
		cmocka_unit_test(each_measure_of_cgroup_files_has_its_metrics_name_and_unit),
		cmocka_unit_test(the_wait_of_a_new_cgroup_is_whole_wherever_a_scrape_falls),
		cmocka_unit_test(a_wait_before_the_first_reading_of_its_cgroup_counts),
		cmocka_unit_test(a_wait_counts_for_each_cgroup_above_it),
		cmocka_unit_test(the_deepest_cgroups_give_way_at_the_limit),
		cmocka_unit_test(a_public_scrape_has_only_the_files_of_public_cgroups),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
