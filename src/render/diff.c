#include "render/diff.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "render/answer.h"
#include "render/key_cells.h"
#include "render/report.h"
#include "render/table.h"

static const char *event_name(const struct difference *difference)
{
	return profile_text(difference->profile, difference->kind->name);
}

static bool is_timed(const struct difference *difference)
{
	return difference->kind->flags & CHUNK_EVENT_NANOSECONDS;
}

static const char *rate_unit(const struct difference *event)
{
	if (!is_timed(event))
		return "events a second";
	return strcmp(event_name(event), OFF_CPU_EVENT) == 0 ? "threads" : "CPUs";
}

/* In rate_unit(). One event's figures all have the same decimals, enough for its smaller rows. */
static struct short_text rate_format(const struct difference *event, double rate)
{
	double unit = is_timed(event) ? (double)SECOND : 1;
	double whole = MAX(event->rate_after, event->rate_before) / unit;
	int decimals = 0;
	struct short_text result;

	for (; whole < 1000 && decimals < 6; decimals++)
		whole *= 10;
	if (decimals == 0 && rate / unit < (double)INT64_MAX)
		return answer_count((uint64_t)(rate / unit + 0.5));
	snprintf(result.text, sizeof(result.text), "%.*f", decimals, rate / unit);
	return result;
}

static void print_total(const struct difference *event, FILE *stream)
{
	AUTO_BUFFER struct buffer name = { 0 };

	text_put_visible(&name, answer_name(event_name(event)));
	fprintf(stream, "\n%s: from %s to %s %s (%s), by %s and %s samples\n\n", buffer_text(&name),
		rate_format(event, event->rate_before).text,
		rate_format(event, event->rate_after).text, rate_unit(event),
		answer_change(event->rate_before, event->rate_after).text,
		answer_count(event->before.samples).text, answer_count(event->after.samples).text);
}

static void put_row(struct table *table, const struct difference *event,
		    const struct difference *row)
{
	double change = difference_change(row);

	table_printf(table, "%c%s", change < 0 ? '-' : '+', rate_format(event, fabs(change)).text);
	table_put(table, answer_change(row->rate_before, row->rate_after).text);
	table_put(table, rate_format(event, row->rate_before).text);
	table_put(table, rate_format(event, row->rate_after).text);
	report_put_keys(table, row->profile, row->row);
}

static int print_event(const struct comparison *comparison, const struct difference *event,
		       uint64_t limit, size_t width, FILE *stream, struct hc_error *error)
{
	static const char *const titles[] = { "CHANGE", "BY", "BEFORE", "AFTER" };
	AUTO_TABLE struct table table = { 0 };
	uint64_t count = 0;

	print_total(event, stream);
	for (size_t i = 0; i < LENGTH(titles); i++)
		table_add_column(&table, titles[i], COLUMN_NUMBER);
	key_cells_add_columns(&table, &comparison->subject.keys);
	array_for_each(row, &comparison->rows)
		if (row->event == event->event && (++count <= limit || !limit))
			put_row(&table, event, row);
	if (table_print(&table, stream, width, error) < 0)
		return -1;
	if (limit && count > limit)
		fprintf(stream, "… and %s more; --limit 0 shows all\n",
			answer_count(count - limit).text);
	return 0;
}

static void print_side(const char *label, const struct coverage *coverage, FILE *stream)
{
	fputs(label, stream);
	answer_print_range(coverage, stream);
	answer_print_losses(coverage, "        lost: ", stream);
}

int diff_print(const struct comparison *comparison, uint64_t limit, size_t width, FILE *stream,
	       struct hc_error *error)
{
	print_side("Before: ", &comparison->baseline.coverage, stream);
	print_side("After:  ", &comparison->subject.coverage, stream);
	array_for_each(event, &comparison->events)
		if (print_event(comparison, event, limit, width, stream, error) < 0)
			return -1;
	return 0;
}

static void put_figures(struct json *json, const struct difference *difference)
{
	json_put_unsigned(json, "samples", difference->after.samples);
	json_put_unsigned(json, "period", difference->after.period);
	json_put_real(json, "rate", difference->rate_after);
	json_put_unsigned(json, "baseline_samples", difference->before.samples);
	json_put_unsigned(json, "baseline_period", difference->before.period);
	json_put_real(json, "baseline_rate", difference->rate_before);
	json_put_real(json, "change", difference_change(difference));
}

int diff_print_json(const struct comparison *comparison, uint64_t limit, FILE *stream,
		    struct hc_error *error)
{
	struct json json = { .stream = stream };
	size_t shown = limit ? MIN(limit, comparison->rows.count) : comparison->rows.count;

	json_begin_object(&json, NULL);
	answer_put_json(&json, &comparison->subject.coverage);
	json_begin_object(&json, "baseline");
	answer_put_json(&json, &comparison->baseline.coverage);
	json_end_object(&json);
	json_begin_array(&json, "totals");
	array_for_each(event, &comparison->events) {
		json_begin_object(&json, NULL);
		json_put_text(&json, "event", event_name(event));
		json_put_text(&json, "unit", is_timed(event) ? "ns" : "events");
		put_figures(&json, event);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < shown; i++) {
		const struct difference *row = &comparison->rows.items[i];

		json_begin_object(&json, NULL);
		if (comparison->events.count > 1 && !keys_have(&row->profile->keys, KEY_OF_EVENT))
			json_put_text(&json, "event", event_name(row));
		report_put_keys_json(&json, row->profile, row->row);
		put_figures(&json, row);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
