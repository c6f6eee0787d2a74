/* The cgroup tree, from three analyses: samples, waits and readings. Each figure is a total. */
#include <ctype.h>
#include <math.h>

#include "analysis/readings/tally_scan.h"
#include "analysis/waits/cgroup_waits.h"
#include "base/clock.h"
#include "chunk/measures.h"
#include "top/cgroup_rows.h"
#include "top/listings.h"

enum cgroup_key {
	KEY_CGROUP = 1,
	KEY_CONTAINER,
	KEY_POD,
};

enum {
	LOAD_FIGURE /* the first that is added */
};

/* A column that comes from readings: of one measure, or of the sum of two. */
struct gauge {
	const char *title;
	enum figure_unit unit;
	const char *measures[2];
};

static const struct gauge leading_gauges[] = {
	{ "PSI-CPU", FIGURE_STALL, { MEASURE_CPU_PRESSURE } },
	{ "PSI-MEM", FIGURE_STALL, { MEASURE_MEMORY_PRESSURE } },
	{ "PSI-IO", FIGURE_STALL, { MEASURE_IO_PRESSURE } },
	{ "MEMORY", FIGURE_BYTES, { MEASURE_MEMORY } },
};

static const struct gauge trailing_gauges[] = {
	{ "I/O", FIGURE_BYTE_RATE, { MEASURE_IO_READ, MEASURE_IO_WRITTEN } },
	{ "MEM-BW", FIGURE_BYTE_RATE, { MEASURE_MEMORY_BANDWIDTH } },
};

static const struct gauge cache_gauge = { "LLC", FIGURE_BYTES, { MEASURE_LLC_OCCUPANCY } };
static const struct gauge throttling_gauge = { "THROT", FIGURE_STALL, { MEASURE_CPU_THROTTLED } };

static void add_note(struct listing *listing, struct listing_row *row, const char *pod,
		     const char *container)
{
	if (*pod || *container)
		row->note = string_pool_printf(&listing->strings, "%s%s%s", pod,
					       *pod && *container ? "/" : "", container);
}

static void add_samples(struct cgroup_rows *rows, const struct listing_input *input)
{
	struct listing_row *row;

	array_for_each(found, &input->profile->rows) {
		if (!input_has_row(input, found) ||
		    !(row = cgroup_rows_get(rows, input_text(input, found, KEY_CGROUP))))
			continue;
		listing_row_add(row, LOAD_FIGURE,
				listing_load(rows->listing, input, found->self.period));
		add_note(rows->listing, row, input_text(input, found, KEY_POD) ?: "",
			 input_text(input, found, KEY_CONTAINER) ?: "");
	}
	cgroup_rows_add_up(rows, LOAD_FIGURE);
}

static void add_waits(struct cgroup_rows *rows, const struct cgroup_waits *waits)
{
	struct listing_row *row;

	if (waits->watched_ns == 0)
		return;

	int figure = listing_add_heading(rows->listing, "WAIT", FIGURE_STALL);

	array_for_each(wait, &waits->rows)
		if ((row = cgroup_rows_get(rows, string_pool_get(&waits->paths, wait->path))))
			listing_row_add(row, figure,
					(double)wait->cpu_wait_ns / (double)waits->watched_ns);
	cgroup_rows_add_up(rows, figure);
}

/* Cgroup files are read throughout the scope of the recording, but a monitor may lie outside it. */
static bool is_in_scope(const struct tally *tally, size_t node)
{
	for (size_t column = 0; column < tally->columns.count; column++)
		if (tally->columns.items[column].flags &
			    (CHUNK_MEASURE_INCLUSIVE | CHUNK_MEASURE_WHOLE) &&
		    tally_at(tally, node, column)->watched)
			return true;
	return false;
}

/* Within the scope, no samples or waits means zero. Above it, their sum is only a part. */
static void add_idle_cgroups(struct cgroup_rows *rows, const struct tally *tally)
{
	struct listing_row *row;

	for (size_t i = 0; i < tally->nodes.count; i++) {
		const struct tally_node *node = &tally->nodes.items[i];

		if (is_in_scope(tally, i) && (row = cgroup_rows_get(rows, node->path)) &&
		    !row->note)
			add_note(rows->listing, row, node->pod, node->container);
	}
	array_for_each(each, &rows->listing->rows)
		for (size_t figure = 0; figure < rows->listing->heading_count; figure++)
			listing_row_add(each, (int)figure, 0);
	cgroup_rows_blank_ancestors(rows);
}

static bool has_measure(const struct tally *tally, const char *name, uint64_t least)
{
	for (size_t node = 0; node < tally->nodes.count; node++) {
		const struct tally_value *value = tally_find(tally, node, name);

		if (value->has_total && value->total >= least)
			return true;
	}
	return false;
}

/* Cgroups that had one path in turn share a row. */
static void add_measure(struct cgroup_rows *rows, const struct tally *tally, const char *name,
			int figure)
{
	enum figure_unit unit = rows->listing->headings[figure].unit;
	double scale = unit == FIGURE_LOAD || unit == FIGURE_STALL ? 1 : SECOND;
	struct listing_row *row;

	scale = unit == FIGURE_BYTES ? 1 : scale / (double)tally->coverage.recorded_ns;
	for (size_t node = 0; node < tally->nodes.count; node++) {
		const struct tally_value *value = tally_find(tally, node, name);

		if (!value->has_total || tally->nodes.items[node].pid ||
		    !(row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			continue;
		listing_row_add(row, figure, (double)value->total * scale);
		row->estimates |= (uint32_t)(value->scaled || value->partial) << figure;
	}
}

/* Returns its figure, or -1 if no cgroup has a reading of `least` or more. */
static int add_gauge(struct cgroup_rows *rows, const struct tally *tally, const struct gauge *gauge,
		     uint64_t least)
{
	if (!has_measure(tally, gauge->measures[0], least))
		return -1;

	int figure = listing_add_heading(rows->listing, gauge->title, gauge->unit);

	for (size_t i = 0; figure >= 0 && i < LENGTH(gauge->measures) && gauge->measures[i]; i++)
		add_measure(rows, tally, gauge->measures[i], figure);
	return figure;
}

static void add_peaks(struct cgroup_rows *rows, const struct tally *tally)
{
	struct listing_row *row;
	int figure = -1;

	for (size_t node = 0; node < tally->nodes.count; node++) {
		const struct tally_value *value = tally_find(tally, node, MEASURE_MEMORY);

		if (!value->has_peak ||
		    !(row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			continue;
		if (figure < 0 &&
		    (figure = listing_add_heading(rows->listing, "PEAK", FIGURE_BYTES)) < 0)
			return;
		if (isnan(row->figures[figure]) || row->figures[figure] < (double)value->peak)
			row->figures[figure] = (double)value->peak;
		row->estimates |= (uint32_t)value->partial << figure;
	}
}

/*
 * The kernel's own account is exact where samples only estimate, so it takes their place, unless a
 * part of it could not be read.
 */
static void use_exact_cpu(struct cgroup_rows *rows, const struct tally *tally)
{
	AUTO_FREE double *sampled = calloc(tally->nodes.count + 1, sizeof(*sampled));
	struct listing_row *row;

	if (!sampled)
		return;
	for (size_t node = 0; node < tally->nodes.count; node++)
		if (tally_find(tally, node, MEASURE_CPU_USAGE)->partial &&
		    (row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			sampled[node] = row->figures[LOAD_FIGURE];
	for (size_t node = 0; node < tally->nodes.count; node++)
		if (tally_find(tally, node, MEASURE_CPU_USAGE)->has_total &&
		    !tally->nodes.items[node].pid &&
		    (row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			row->figures[LOAD_FIGURE] = NO_FIGURE;
	add_measure(rows, tally, MEASURE_CPU_USAGE, LOAD_FIGURE);
	for (size_t node = 0; node < tally->nodes.count; node++)
		if (sampled[node] > 0 &&
		    (row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			row->figures[LOAD_FIGURE] = MAX(row->figures[LOAD_FIGURE], sampled[node]);
}

static void add_ipc(struct cgroup_rows *rows, const struct tally *tally)
{
	struct listing_row *row;

	if (!has_measure(tally, "cycles", 0) || !has_measure(tally, "instructions", 0))
		return;

	int figure = listing_add_heading(rows->listing, "IPC", FIGURE_RATIO);

	for (size_t node = 0; node < tally->nodes.count; node++) {
		const struct tally_value *cycles = tally_find(tally, node, "cycles");
		const struct tally_value *instructions = tally_find(tally, node, "instructions");

		if (!cycles->total || !instructions->has_total || tally->nodes.items[node].pid ||
		    !(row = cgroup_rows_get(rows, tally->nodes.items[node].path)))
			continue;
		row->figures[figure] = (double)instructions->total / (double)cycles->total;
		row->estimates |= (uint32_t)(cycles->scaled || instructions->scaled) << figure;
	}
}

static bool is_counter(const struct tally_column *column)
{
	return column->flags == 0 && column->unit != CHUNK_UNIT_BYTES;
}

static void add_counters(struct cgroup_rows *rows, const struct tally *tally)
{
	array_for_each(column, &tally->columns) {
		char title[FIGURE_TITLE_SIZE] = "";
		struct gauge gauge = { title,
				       column->unit == CHUNK_UNIT_NANOSECONDS ? FIGURE_LOAD
									      : FIGURE_RATE,
				       { column->name } };

		for (size_t i = 0; i < sizeof(title) - 1 && column->name[i]; i++)
			title[i] = (char)toupper((unsigned char)column->name[i]);
		if (is_counter(column))
			add_gauge(rows, tally, &gauge, 0);
	}
}

static void add_readings(struct cgroup_rows *rows, const struct tally *tally)
{
	add_gauge(rows, tally, &throttling_gauge, 1);
	for (size_t i = 0; i < LENGTH(leading_gauges); i++)
		add_gauge(rows, tally, &leading_gauges[i], 0);
	add_peaks(rows, tally);
	add_gauge(rows, tally, &cache_gauge, 0);
	add_ipc(rows, tally);
	add_counters(rows, tally);
	for (size_t i = 0; i < LENGTH(trailing_gauges); i++)
		add_gauge(rows, tally, &trailing_gauges[i], 0);
}

static void scan_cgroups(struct scan *scan, struct listing_input *input)
{
	struct selection cgroups = *input->selection;

	/* Neither a wait for a CPU nor a reading has a stack. */
	if (cgroups.symbols.count)
		return;
	cgroup_waits_scan(scan, &input->waits, input->selection);
	cgroups.events.count = 0;
	/* Readings are of whole cgroups, so they say nothing of some of the threads in one. */
	if (!selection_picks_threads(&cgroups))
		tally_scan(scan, &input->tally, &cgroups);
}

static int fill_cgroups(struct listing *listing, const struct listing_input *input,
			struct hc_error *error UNUSED)
{
	struct cgroup_rows rows = { .listing = listing, .common = ROW_NONE };
	bool shows_cpu = input->timed && strcmp(input->event_name, OFF_CPU_EVENT) != 0;

	listing->subject = "CGROUP";
	listing->beside = "CONTAINER";
	listing_add_load(listing, input);
	add_samples(&rows, input);
	add_waits(&rows, &input->waits);
	add_idle_cgroups(&rows, &input->tally);
	/* Readings are a second apart, so samples say more of a shorter window. */
	if (shows_cpu && listing->coverage.recorded_ns >= SECOND)
		use_exact_cpu(&rows, &input->tally);
	add_readings(&rows, &input->tally);
	cgroup_rows_finish(&rows);
	return 0;
}

const struct listing_kind cgroups_listing = { "host,cgroup,container,pod", PROFILE_LEAVES,
					      fill_cgroups, scan_cgroups };
