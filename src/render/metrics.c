#include "render/metrics.h"

#include <stdio.h>

#include "chunk/measures.h"
#include "collect/cgroups/gauge_table.h"
#include "render/exposition.h"

/* The measures that are no gauges. */
static const struct metric {
	const char *measure;
	const char *name;
	const char *help;
	const char *cpu; /* the label */
} metrics[] = {
	{ METER_CPU_WAIT, "hindcast_cpu_wait_seconds_total",
	  .help = "Thread time spent waiting for a CPU, throttling aside." },
	{ MEASURE_LLC_OCCUPANCY, "container_llc_occupancy_bytes",
	  .help = "Last-level cache in use." },
	/* cAdvisor calls these two gauges, though they only grow. */
	{ MEASURE_MEMORY_BANDWIDTH, "container_memory_bandwidth_bytes",
	  .help = "Bytes moved to and from memory so far." },
	{ MEASURE_MEMORY_BANDWIDTH_LOCAL, "container_memory_bandwidth_local_bytes",
	  .help = "Bytes moved to and from local memory so far." },
};

static const char *text_of(const struct running_totals *totals, uint32_t string)
{
	return string_pool_get(&totals->table.strings, string);
}

static void put_series(struct family *family, const struct running_totals *totals,
		       const struct meter_series *series, struct label own, double value)
{
	const char *pod = text_of(totals, series->pod);
	const char *container = text_of(totals, series->container);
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
		{ "id", text_of(totals, series->path) },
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

static void put_metric(const struct running_totals *totals, const struct metric *metric,
		       struct buffer *text)
{
	struct family family = { metric->name, metric->help, .text = text };

	array_for_each(series, &totals->table.series)
		if (strcmp(text_of(totals, series->measure), metric->measure) == 0 &&
		    !(series->is_level && totals->stalled))
			put_series(&family, totals, series, (struct label){ "cpu", metric->cpu },
				   (double)series->value /
					   (series->unit == CHUNK_UNIT_NANOSECONDS ? SECOND : 1));
}

static void put_measures(const struct running_totals *totals, struct buffer *text)
{
	for (enum gauge gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		const struct gauge_info *info = &gauge_measures[gauge];

		put_metric(totals,
			   &(struct metric){ info->name, info->metric, info->help,
					     gauge == GAUGE_CPU_USAGE ? "total" : NULL },
			   text);
	}
	for (size_t i = 0; i < LENGTH(metrics); i++)
		put_metric(totals, &metrics[i], text);
}

static bool is_perf_event(const struct running_totals *totals, const struct meter_series *series)
{
	for (size_t i = 0; i < LENGTH(metrics); i++)
		if (strcmp(text_of(totals, series->measure), metrics[i].measure) == 0)
			return false;
	return !series->is_level && !gauge_find(text_of(totals, series->measure));
}

static void put_perf_events(const struct running_totals *totals, struct buffer *text)
{
	struct family counts = { "container_perf_events_total",
				 "Count of a perf event; a clock's is in nanoseconds.",
				 .text = text };
	struct family scaled = { "hindcast_perf_events_scaled",
				 "1 while the count is an estimate, since its counter is shared.",
				 .text = text };

	array_for_each(series, &totals->table.series)
		if (is_perf_event(totals, series))
			put_series(&counts, totals, series,
				   (struct label){ "event", text_of(totals, series->measure) },
				   (double)series->value);
	array_for_each(series, &totals->table.series)
		if (series->scaled && is_perf_event(totals, series))
			put_series(&scaled, totals, series,
				   (struct label){ "event", text_of(totals, series->measure) }, 1);
}

void metrics_put(const struct running_totals *totals, struct buffer *text)
{
	struct family losses = { "hindcast_losses_total", "What history did not record, by kind.",
				 .text = text };

	put_measures(totals, text);
	put_perf_events(totals, text);
	family_put_alone(text, "hindcast_series_left_out",
			 "Series of cgroups that are beyond the limit.", totals->table.left_out);
	family_put_alone(text, "hindcast_recorded_seconds_total", "Time that history has covered.",
			 (double)totals->recorded_ns / SECOND);
	family_put_alone(text, "hindcast_samples_total", "Samples that history has stored.",
			 (double)totals->samples);
	array_for_each(loss, &totals->losses)
		family_put(&losses, (struct label[]){ { "kind", loss->kind }, { 0 } },
			   (double)loss->count);
}

static bool is_from_cgroupfs(const struct running_totals *totals, const struct meter_series *series)
{
	return !series->pid && gauge_find(text_of(totals, series->measure));
}

void metrics_put_public(const struct running_totals *totals,
			bool (*is_public)(const char *cgroup, const void *context),
			const void *context, struct buffer *text)
{
	AUTO_FREE struct meter_series *kept = calloc(totals->table.series.count + 1, sizeof(*kept));
	struct running_totals part = *totals;
	uint32_t asked = ROW_NONE; /* a cgroup's series mostly come together */
	bool is_shown = false;

	text->failed |= !kept;
	part.table.series.items = kept;
	part.table.series.count = 0;
	array_for_each(series, &totals->table.series) {
		if (!kept || !is_from_cgroupfs(totals, series))
			continue;
		if (series->path != asked)
			is_shown = is_public(text_of(totals, asked = series->path), context);
		if (!is_shown)
			continue;

		struct meter_series *copy = &kept[part.table.series.count++];

		*copy = *series;
		copy->container = copy->pod = 0;
	}
	put_measures(&part, text);
}
