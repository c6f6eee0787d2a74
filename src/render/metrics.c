#include "render/metrics.h"

#include <stdio.h>

#include "chunk/measures.h"
#include "collect/cgroups/cgroup_files.h"
#include "render/exposition.h"

static const struct metric {
	const char *measure;
	const char *name;
	const char *help;
	const char *cpu; /* the label */
} metrics[] = {
	{ MEASURE_CPU_USAGE, "container_cpu_usage_seconds_total", .help = "CPU time used.",
	  .cpu = "total" },
	{ MEASURE_CPU_USER, "container_cpu_user_seconds_total", .help = "CPU time in user mode." },
	{ MEASURE_CPU_SYSTEM, "container_cpu_system_seconds_total",
	  .help = "CPU time in the kernel." },
	{ MEASURE_CPU_PERIODS, "container_cpu_cfs_periods_total",
	  .help = "Periods of the CPU quota that have passed." },
	{ MEASURE_CPU_THROTTLED_PERIODS, "container_cpu_cfs_throttled_periods_total",
	  .help = "Periods in which the CPU quota ran out." },
	{ MEASURE_CPU_THROTTLED, "container_cpu_cfs_throttled_seconds_total",
	  .help = "Time held back by the CPU quota." },
	{ METER_CPU_WAIT, "hindcast_cpu_wait_seconds_total",
	  .help = "Thread time spent waiting for a CPU, throttling aside." },
	{ MEASURE_CPU_PRESSURE, "container_pressure_cpu_waiting_seconds_total",
	  .help = "Time in which some task waited for a CPU." },
	{ MEASURE_CPU_PRESSURE_FULL, "container_pressure_cpu_stalled_seconds_total",
	  .help = "Time in which all tasks waited for a CPU." },
	{ MEASURE_MEMORY_PRESSURE, "container_pressure_memory_waiting_seconds_total",
	  .help = "Time in which some task waited for memory." },
	{ MEASURE_MEMORY_PRESSURE_FULL, "container_pressure_memory_stalled_seconds_total",
	  .help = "Time in which all tasks waited for memory." },
	{ MEASURE_IO_PRESSURE, "container_pressure_io_waiting_seconds_total",
	  .help = "Time in which some task waited for I/O." },
	{ MEASURE_IO_PRESSURE_FULL, "container_pressure_io_stalled_seconds_total",
	  .help = "Time in which all tasks waited for I/O." },
	{ MEASURE_MEMORY, "container_memory_usage_bytes",
	  .help = "Memory in use, the page cache included." },
	{ MEASURE_OOM_KILLS, "container_oom_events_total",
	  .help = "Processes that an OOM killer ended." },
	{ MEASURE_OOM_EVENTS, "hindcast_memory_limit_ooms_total",
	  .help = "Times that the cgroup's own memory limit ran out." },
	{ MEASURE_MEMORY_LIMIT_HITS, "hindcast_memory_limit_hits_total",
	  .help = "Times that the cgroup met its own memory limit." },
	{ MEASURE_REFAULTS, "hindcast_memory_refaults_total",
	  .help = "Pages that were evicted and then needed again." },
	{ MEASURE_IO_READ, "container_fs_reads_bytes_total",
	  .help = "Bytes read from block devices." },
	{ MEASURE_IO_WRITTEN, "container_fs_writes_bytes_total",
	  .help = "Bytes written to block devices." },
	{ MEASURE_LLC_OCCUPANCY, "container_llc_occupancy_bytes",
	  .help = "Last-level cache in use." },
	/* cAdvisor calls these two gauges, though they only grow. */
	{ MEASURE_MEMORY_BANDWIDTH, "container_memory_bandwidth_bytes",
	  .help = "Bytes moved to and from memory so far." },
	{ MEASURE_MEMORY_BANDWIDTH_LOCAL, "container_memory_bandwidth_local_bytes",
	  .help = "Bytes moved to and from local memory so far." },
};

static const char *text_of(const struct running_totals *meter, uint32_t string)
{
	return string_pool_get(&meter->table.strings, string);
}

static void put_series(struct family *family, const struct running_totals *meter,
		       const struct meter_series *series, struct label own, double value)
{
	const char *pod = text_of(meter, series->pod);
	const char *container = text_of(meter, series->container);
	const char *slash = strchr(pod, '/');
	char namespace[256];
	char pid[16] = "";
	char domain[16] = "";

	snprintf(namespace, sizeof(namespace), "%.*s", slash ? (int)(slash - pod) : 0, pod);
	if (series->pid)
		snprintf(pid, sizeof(pid), "%d", series->pid);
	if (series->domain)
		snprintf(domain, sizeof(domain), "%u", series->domain - 1);

	const struct label labels[] = {
		{ "id", text_of(meter, series->path) },
		{ "name", container },
		{ "container", *pod ? container : NULL },
		{ "pod", slash ? slash + 1 : pod },
		{ "namespace", namespace },
		{ "pid", pid },
		{ "node_id", domain },
		own,
		{ 0 },
	};

	family_put(family, labels, value);
}

static void put_metric(const struct running_totals *meter, const struct metric *metric,
		       struct buffer *text)
{
	struct family family = { metric->name, metric->help, .text = text };

	array_for_each(series, &meter->table.series)
		if (strcmp(text_of(meter, series->measure), metric->measure) == 0 &&
		    !(series->is_level && meter->stalled))
			put_series(&family, meter, series, (struct label){ "cpu", metric->cpu },
				   (double)series->value /
					   (series->unit == CHUNK_UNIT_NANOSECONDS ? SECOND : 1));
}

static bool is_perf_event(const struct running_totals *meter, const struct meter_series *series)
{
	for (size_t i = 0; i < LENGTH(metrics); i++)
		if (strcmp(text_of(meter, series->measure), metrics[i].measure) == 0)
			return false;
	return !series->is_level;
}

static void put_perf_events(const struct running_totals *meter, struct buffer *text)
{
	struct family counts = { "container_perf_events_total",
				 "Count of a perf event; a clock's is in nanoseconds.",
				 .text = text };
	struct family scaled = { "hindcast_perf_events_scaled",
				 "1 while the count is an estimate, since its counter is shared.",
				 .text = text };

	array_for_each(series, &meter->table.series)
		if (is_perf_event(meter, series))
			put_series(&counts, meter, series,
				   (struct label){ "event", text_of(meter, series->measure) },
				   (double)series->value);
	array_for_each(series, &meter->table.series)
		if (series->scaled && is_perf_event(meter, series))
			put_series(&scaled, meter, series,
				   (struct label){ "event", text_of(meter, series->measure) }, 1);
}

void metrics_put(const struct running_totals *meter, struct buffer *text)
{
	struct family losses = { "hindcast_losses_total", "What history did not record, by kind.",
				 .text = text };

	for (size_t i = 0; i < LENGTH(metrics); i++)
		put_metric(meter, &metrics[i], text);
	put_perf_events(meter, text);
	family_put_alone(text, "hindcast_series_left_out",
			 "Series of cgroups that are beyond the limit.", meter->table.left_out);
	family_put_alone(text, "hindcast_recorded_seconds_total", "Time that history has covered.",
			 (double)meter->recorded_ns / SECOND);
	family_put_alone(text, "hindcast_samples_total", "Samples that history has stored.",
			 (double)meter->samples);
	array_for_each(loss, &meter->losses)
		family_put(&losses, (struct label[]){ { "kind", loss->kind }, { 0 } },
			   (double)loss->count);
}

static bool is_from_cgroupfs(const struct running_totals *meter, const struct meter_series *series)
{
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (strcmp(text_of(meter, series->measure), gauge_measures[gauge].name) == 0)
			return !series->pid;
	return false;
}

void metrics_put_public(const struct running_totals *meter,
			bool (*is_public)(const char *cgroup, const void *context),
			const void *context, struct buffer *text)
{
	AUTO_FREE struct meter_series *kept = calloc(meter->table.series.count + 1, sizeof(*kept));
	struct running_totals part = *meter;
	uint32_t asked = ROW_NONE; /* a cgroup's series mostly come together */
	bool is_shown = false;

	text->failed |= !kept;
	part.table.series.items = kept;
	part.table.series.count = 0;
	array_for_each(series, &meter->table.series) {
		if (!kept || !is_from_cgroupfs(meter, series))
			continue;
		if (series->path != asked)
			is_shown = is_public(text_of(meter, asked = series->path), context);
		if (!is_shown)
			continue;

		struct meter_series *copy = &kept[part.table.series.count++];

		*copy = *series;
		copy->container = copy->pod = 0;
	}
	for (size_t i = 0; i < LENGTH(metrics); i++)
		put_metric(&part, &metrics[i], text);
}
