#include "export/readings_copy.h"

#include "analysis/readings/tally_scan.h"
#include "chunk/merge.h"

struct opening {
	const struct selection *selection;
	struct chunk *before; /* the readings that end before the range */
};

static bool wants_series(const struct chunk *chunk, uint32_t row, const void *selection)
{
	return row && tally_wants_series(selection, chunk, &chunk->series.items[row]);
}

static bool lives_in_range(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selection *selection = context;
	int64_t until = chunk->series.items[row].until;

	return (!until || until > selection->since) && wants_series(chunk, row, selection);
}

static bool is_within(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selection *selection = context;
	const struct chunk_reading *reading = &chunk->readings.items[row];

	return reading->until > selection->since && reading->since < selection->until &&
	       wants_series(chunk, reading->series, selection);
}

static bool is_before(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selection *selection = context;
	const struct chunk_reading *reading = &chunk->readings.items[row];

	return reading->until <= selection->since &&
	       wants_series(chunk, reading->series, selection);
}

/* `last` has the number of each series' last reading. */
static bool still_stands(const struct chunk *chunk, uint32_t row, const void *last)
{
	const struct chunk_reading *reading = &chunk->readings.items[row];
	uint32_t measure = chunk->series.items[reading->series].measure;

	return ((const uint32_t *)last)[reading->series] == row &&
	       (chunk->measures.items[measure].flags & CHUNK_MEASURE_LEVEL ||
		reading->flags & CHUNK_READING_MISSING);
}

static int gather(const struct selected *selected, void *context, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	const struct opening *opening = context;
	const struct selection *selection = opening->selection;

	if (chunk->since >= selection->since)
		return 0;
	/* Ids mean nothing after a reboot. */
	if (strcmp(chunk_text(chunk, chunk->boot_id),
		   chunk_text(opening->before, opening->before->boot_id)) != 0)
		chunk_clear(opening->before);
	chunk_merge_rows(opening->before, chunk, &chunk->series.set, wants_series, selection);
	chunk_merge_rows(opening->before, chunk, &chunk->readings.set, is_before, selection);
	return opening->before->failed ? error_memory(error) : 0;
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	((struct opening *)entry->state)->selection = &entry->selection;
	entry->want.until = entry->want.since;
	tally_want_readings(&entry->want);
	return 0;
}

void readings_scan_opening(struct scan *scan, struct chunk *opening,
			   const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct opening), want, .add = gather };

	scan_add(scan, &analysis, selection, NULL, &(struct opening){ .before = opening });
}

void readings_copy_opening(struct chunk *copy, const struct chunk *opening,
			   const struct selection *selection)
{
	if (strcmp(chunk_text(copy, copy->boot_id), chunk_text(opening, opening->boot_id)) != 0)
		return;

	AUTO_FREE uint32_t *last = calloc(opening->series.count, sizeof(*last));

	if (!last) {
		copy->failed = true;
		return;
	}
	for (uint32_t row = 0; row < opening->readings.count; row++) {
		uint32_t series = opening->readings.items[row].series;

		last[series] = lives_in_range(opening, series, selection) ? row : ROW_NONE;
	}
	chunk_merge_rows(copy, opening, &opening->series.set, lives_in_range, selection);
	chunk_merge_rows(copy, opening, &opening->readings.set, still_stands, last);
}

void readings_copy(struct chunk *copy, const struct chunk *chunk, const struct selection *selection)
{
	if (chunk->series.count == 1)
		return;
	chunk_merge_rows(copy, chunk, &chunk->series.set, lives_in_range, selection);
	chunk_merge_rows(copy, chunk, &chunk->readings.set, is_within, selection);
}
