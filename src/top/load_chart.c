#include "top/load_chart.h"

#include "scan/keys.h"
#include "scan/scan.h"
#include "scan/waits/off_cpu.h"

enum {
	CELLS_IN_WINDOW = 4 /* at the least */
};

/* Cells that are being read. They reach the chart only when whole, since it is drawn meanwhile. */
struct pending {
	struct load_chart *chart;
	const struct source *source;
	const char *event;
	bool off_cpu; /* those samples come in no order of time */
	int64_t settled_until;
	size_t first; /* the first that has not reached it */
	size_t end;
	struct cell cells[MOST_CELLS];
};

void load_chart_forget(struct load_chart *chart)
{
	memset(chart->cells, 0, sizeof(chart->cells));
}

static void move_to(struct load_chart *chart, int64_t since, int64_t step_ns, size_t count)
{
	struct load_chart old = *chart;

	*chart = (struct load_chart){ .since = since, .step_ns = step_ns, .count = count };
	if (step_ns != old.step_ns || (since - old.since) % step_ns != 0)
		return;
	for (size_t i = 0; i < count; i++) {
		int64_t from = (load_chart_time(chart, i) - old.since) / step_ns;

		if (from >= 0 && from < (int64_t)old.count)
			chart->cells[i] = old.cells[from];
	}
}

void load_chart_place(struct load_chart *chart, const struct window *window,
		      const struct source *source, bool growing, size_t count)
{
	count = MIN(MAX(count, 1), MOST_CELLS);

	struct store_span extent = recorded_extent(source);
	int64_t step_ns = round_duration_below(window->length_ns / CELLS_IN_WINDOW);
	int64_t width_ns = step_ns * (int64_t)count;

	if (!growing && extent.until - extent.since <= width_ns) {
		move_to(chart, extent.since,
			MAX(extent.until - extent.since - 1, 0) / (int64_t)count + 1, count);
		return;
	}

	/* It holds still while the window moves along it. */
	bool holds = !window->live && step_ns == chart->step_ns && count == chart->count &&
		     window_since(window) >= chart->since &&
		     window->until <= chart->since + width_ns;
	int64_t centred = window->until - window->length_ns / 2 - width_ns / 2;
	int64_t earliest = round_time(extent.since, step_ns);
	int64_t end = window->live ? window->until : extent.until;
	int64_t latest = round_time(end + step_ns - 1, step_ns) - width_ns;

	if (!holds)
		move_to(chart, MIN(MAX(round_time(centred, step_ns), earliest), latest), step_ns,
			count);
}

/* The cell that holds `time`, or the nearest one of those being read. */
static struct cell *cell_at(struct pending *pending, int64_t time)
{
	const struct load_chart *chart = pending->chart;

	time = MIN(MAX(time, chart->since), load_chart_time(chart, pending->end) - 1);
	return &pending->cells[(time - chart->since) / chart->step_ns];
}

static void publish_cells(struct pending *pending, int64_t read_until)
{
	struct load_chart *chart = pending->chart;

	for (; pending->first < pending->end; pending->first++) {
		struct cell *cell = &pending->cells[pending->first];
		int64_t until = load_chart_time(chart, pending->first + 1);

		if (until > read_until)
			return;
		cell->known = true;
		cell->settled = until <= pending->settled_until;
		cell->recorded_ns = recorded_within(pending->source, until - chart->step_ns, until);
		chart->cells[pending->first] = *cell;
	}
}

static void add_notes(struct pending *pending, const struct chunk *chunk)
{
	int64_t since = load_chart_time(pending->chart, pending->first);
	int64_t until = load_chart_time(pending->chart, pending->end);

	array_for_each(mark, &chunk->marks) {
		struct cell *cell = cell_at(pending, mark->time);

		if (mark->time >= since && mark->time < until && !cell->mark)
			cell->mark = mark->time;
	}
	array_for_each(loss, &chunk->losses) {
		const char *kind = chunk_text(chunk, loss->kind);

		if (loss->until < since || loss->since >= until ||
		    loss_find(kind) == LOSS_ONLY_SUMS ||
		    !(loss_describe(kind)->costs & (pending->off_cpu ? USES_WAITS : USES_SAMPLES)))
			continue;
		for (struct cell *cell = cell_at(pending, loss->since);
		     cell <= cell_at(pending, loss->until); cell++)
			cell->lossy = true;
	}
}

static bool is_shown(const struct pending *pending, const struct chunk *chunk, uint32_t event)
{
	return strcmp(chunk_text(chunk, chunk->events.items[event].name), pending->event) == 0;
}

/* Shares a sum among the cells that its minute or hour spans. */
static void spread(struct pending *pending, const struct chunk *chunk, int64_t since,
		   uint64_t period)
{
	const struct load_chart *chart = pending->chart;
	int64_t step_ns = chunk->sum_step_ns;
	int64_t until = MAX(MIN(since - since % step_ns + step_ns, chunk->until), since + 1);

	for (size_t i = pending->first; i < pending->end; i++) {
		int64_t shared_ns = MIN(until, load_chart_time(chart, i + 1)) -
				    MAX(since, load_chart_time(chart, i));

		if (shared_ns <= 0)
			continue;
		pending->cells[i].period +=
			(uint64_t)((__int128)period * shared_ns / (until - since));
		pending->cells[i].summed |= step_ns > chart->step_ns;
	}
}

/* A sum is dated at its start, so one from before the range may reach into it. */
static void add_sums(struct pending *pending, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	uint64_t period = 0;

	array_for_each(sum, &chunk->samples) {
		if (selected->threads[sum->thread] && selected_has_stack(selected, sum->stack) &&
		    is_shown(pending, chunk, sum->event))
			period += sum->period;
		if (sum == array_last(&chunk->samples) || sum[1].time != sum->time) {
			spread(pending, chunk, sum->time, period);
			period = 0;
		}
	}
}

static void add_samples(struct pending *pending, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	uint32_t last_event = ROW_NONE;
	bool counts = false;

	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];

		if (sample->event != last_event) {
			last_event = sample->event;
			counts = is_shown(pending, chunk, last_event);
		}
		if (counts && selected->threads[sample->thread] &&
		    selected_has_stack(selected, sample->stack))
			cell_at(pending, sample->time)->period += sample->period;
	}
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error UNUSED)
{
	struct pending *pending = context;
	const struct chunk *chunk = selected->chunk;

	if (pending->first == pending->end)
		return 0;
	(chunk->sum_step_ns ? add_sums : add_samples)(pending, selected);
	add_notes(pending, chunk);
	if (!pending->off_cpu)
		publish_cells(pending, source_settled_at(chunk));
	return 0;
}

/* Sums are quick to read, and will do if they are no longer than a cell. */
static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	static const struct keys no_keys;
	const struct pending *pending = entry->state;
	const struct load_chart *chart = pending->chart;

	entry->want.tables = TABLES_SAMPLES;
	if (pending->off_cpu) {
		entry->want.steps = (struct steps){ chart->step_ns, .phase_ns = -chart->since };
	} else {
		entry->want.keys = &no_keys;
		entry->want.leaves = true;
		entry->want.steps.length_ns = round_duration_below(chart->step_ns);
	}
	return 0;
}

static int finish(void *pending, struct hc_error *error UNUSED)
{
	publish_cells(pending, AFTER_ALL_TIME);
	return 0;
}

void load_chart_scan(struct scan *scan, struct load_chart *chart, const struct selection *selection,
		     const char *event, bool growing)
{
	static const struct analysis analysis = { sizeof(struct pending), want, add_chunk,
						  .finish = finish };
	struct selection run = *selection;
	struct pending pending = { chart, scan->source, event, strcmp(event, OFF_CPU_EVENT) == 0,
				   .settled_until = growing ? source_settled(scan->source)
							    : AFTER_ALL_TIME };

	for (; pending.first < chart->count; pending.first = pending.end + 1) {
		pending.end = pending.first;
		while (pending.end < chart->count && !chart->cells[pending.end].settled)
			pending.end++;
		if (pending.end == pending.first)
			continue;
		run.since = MAX(load_chart_time(chart, pending.first), BEFORE_ALL_TIME);
		run.until = MAX(load_chart_time(chart, pending.end), run.since);

		struct scan_entry *entry = scan_add(scan, &analysis, &run, NULL, &pending);

		if (pending.off_cpu)
			off_cpu_scan(scan, entry, OFF_CPU_WITH_STACKS, (struct steps){ 0 });
	}
}
