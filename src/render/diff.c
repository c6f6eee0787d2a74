#include "render/diff.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "render/answer.h"
#include "render/key_cells.h"
#include "render/report.h"
#include "render/text_table.h"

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

static void put_row(struct text_table *table, const struct difference *event,
		    const struct difference *row)
{
	double change = difference_change(row);

	text_table_printf(table, "%c%s", change < 0 ? '-' : '+',
			  rate_format(event, fabs(change)).text);
	text_table_put(table, answer_change(row->rate_before, row->rate_after).text);
	text_table_put(table, rate_format(event, row->rate_before).text);
	text_table_put(table, rate_format(event, row->rate_after).text);
	report_put_keys(table, row->profile, row->row);
}

static int print_event(const struct comparison *comparison, const struct difference *event,
		       uint64_t limit, size_t width, FILE *stream, struct hc_error *error)
{
	static const char *const titles[] = { "CHANGE", "BY", "BEFORE", "AFTER" };
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	uint64_t count = 0;

	print_total(event, stream);
	for (size_t i = 0; i < LENGTH(titles); i++)
		text_table_add_column(&table, titles[i], COLUMN_NUMBER);
	key_cells_add_columns(&table, &comparison->subject.keys);
	array_for_each(row, &comparison->rows)
		if (row->event == event->event && (++count <= limit || !limit))
			put_row(&table, event, row);
	if (text_table_print(&table, stream, width, error) < 0)
		return -1;
	if (limit && count > limit)
		fprintf(stream, "… and %s more; --limit 0 shows all\n",
			answer_count(count - limit).text);
	return 0;
}

enum {
	MOST_TOLD = 3,
	SHORT_ID_LENGTH = 8,
};

static void put_short_id(struct buffer *text, const char *id)
{
	buffer_printf(text, "%.*s", SHORT_ID_LENGTH, *id ? id : "unknown");
}

static void put_short_ids(struct buffer *text, const struct builds *builds, uint32_t binary,
			  enum build_side side)
{
	size_t count = 0;

	array_for_each(build, &builds->list) {
		if (build->binary != binary || !build->sides[side].frames || ++count > MOST_TOLD)
			continue;
		buffer_printf(text, "%s", count > 1 ? " and " : "");
		put_short_id(text, builds_text(builds, build->id));
	}
	if (count > MOST_TOLD)
		buffer_printf(text, " and %zu more", count - MOST_TOLD);
}

static void describe_replacement(struct buffer *text, const struct build_changes *changes)
{
	const struct replacement *replacement = &changes->replacement;
	const struct builds *builds = &changes->asked;

	buffer_printf(text, "%s went from build ", builds_text(builds, replacement->binary));
	put_short_id(text, builds_text(builds, replacement->ids[BUILD_BEFORE]));
	buffer_printf(text, " to ");
	put_short_id(text, builds_text(builds, replacement->ids[BUILD_AFTER]));
	buffer_printf(
		text,
		" by %s, so each side is narrowed to one build; --since keeps a range as given",
		time_format_clock(replacement->alone[BUILD_AFTER].since, 0).text);
}

static void describe_unmatched(struct buffer *text, const struct builds *builds,
			       const struct unmatched_binary *unmatched)
{
	buffer_printf(text, "%s ", builds_text(builds, unmatched->binary));
	if (unmatched->lacks_id) {
		buffer_printf(text,
			      "has no build id and ran at other addresses, as a new build would");
	} else {
		buffer_printf(text, "is build ");
		put_short_ids(text, builds, unmatched->binary, BUILD_BEFORE);
		buffer_printf(text, " before, ");
		put_short_ids(text, builds, unmatched->binary, BUILD_AFTER);
		buffer_printf(text, " after");
	}
	buffer_printf(text, "%s",
		      unmatched->is_whole ? ". Only one has names, so it is compared as a whole"
					  : ". Functions without names cannot be matched, so they "
					    "are compared as one");
	if (!unmatched->lacks_id)
		buffer_printf(text, "; debug files (--debug-dir) would tell them apart");
}

static void print_line(struct buffer *text, const char *prefix, FILE *stream)
{
	AUTO_BUFFER struct buffer visible = { 0 };

	text_put_visible(&visible, buffer_text(text));
	fprintf(stream, "%s%s\n", prefix, buffer_text(&visible));
	buffer_clear(text);
}

void diff_print_builds(const struct build_changes *changes, const char *prefix, FILE *stream)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (changes->replacement.binary) {
		describe_replacement(&text, changes);
		print_line(&text, prefix, stream);
	}
	for (size_t i = 0; i < MIN(changes->unmatched.count, MOST_TOLD); i++) {
		describe_unmatched(&text, build_changes_builds(changes),
				   &changes->unmatched.items[i]);
		print_line(&text, prefix, stream);
	}
	if (changes->unmatched.count > MOST_TOLD)
		fprintf(stream, "%sthe like holds for %zu more; --json lists them\n", prefix,
			changes->unmatched.count - MOST_TOLD);
}

static void print_side(const char *label, const struct coverage *coverage, FILE *stream)
{
	fputs(label, stream);
	answer_print_range(coverage, stream);
	answer_print_losses(coverage, "        lost: ", stream);
}

int diff_print(const struct comparison *comparison, const struct build_changes *changes,
	       uint64_t limit, size_t width, FILE *stream, struct hc_error *error)
{
	print_side("Before: ", &comparison->baseline.coverage, stream);
	print_side("After:  ", &comparison->subject.coverage, stream);
	diff_print_builds(changes, "Builds: ", stream);
	array_for_each(event, &comparison->events)
		if (print_event(comparison, event, limit, width, stream, error) < 0)
			return -1;
	return 0;
}

static void put_ids(struct json *json, const char *name, const struct builds *builds,
		    uint32_t binary, enum build_side side)
{
	json_begin_array(json, name);
	array_for_each(build, &builds->list)
		if (build->binary == binary && build->sides[side].frames)
			json_put_text(json, NULL,
				      build->id ? builds_text(builds, build->id) : NULL);
	json_end_array(json);
}

static void put_replacement(struct json *json, const struct builds *builds,
			    const struct replacement *replacement)
{
	json_begin_object(json, "new_build");
	json_put_text(json, "binary", builds_text(builds, replacement->binary));
	json_put_text(json, "build_id", builds_text(builds, replacement->ids[BUILD_AFTER]));
	json_put_text(json, "baseline_build_id",
		      builds_text(builds, replacement->ids[BUILD_BEFORE]));
	json_put_time(json, "time", replacement->alone[BUILD_AFTER].since);
	json_end_object(json);
}

static void put_builds(struct json *json, const struct build_changes *changes)
{
	const struct builds *builds = build_changes_builds(changes);

	if (changes->replacement.binary)
		put_replacement(json, &changes->asked, &changes->replacement);
	else
		json_put_null(json, "new_build");
	json_begin_array(json, "unmatched_binaries");
	array_for_each(unmatched, &changes->unmatched) {
		json_begin_object(json, NULL);
		json_put_text(json, "binary", builds_text(builds, unmatched->binary));
		put_ids(json, "build_ids", builds, unmatched->binary, BUILD_AFTER);
		put_ids(json, "baseline_build_ids", builds, unmatched->binary, BUILD_BEFORE);
		json_put_text(json, "merged", unmatched->is_whole ? "all" : "nameless");
		json_end_object(json);
	}
	json_end_array(json);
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

int diff_print_json(const struct comparison *comparison, const struct build_changes *changes,
		    uint64_t limit, FILE *stream, struct hc_error *error)
{
	struct json json = { .stream = stream };
	size_t shown = limit ? MIN(limit, comparison->rows.count) : comparison->rows.count;

	json_begin_object(&json, NULL);
	answer_put_json(&json, &comparison->subject.coverage);
	json_begin_object(&json, "baseline");
	answer_put_json(&json, &comparison->baseline.coverage);
	json_end_object(&json);
	put_builds(&json, changes);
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
