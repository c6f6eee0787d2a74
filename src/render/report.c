#include "render/report.h"

#include "render/answer.h"
#include "render/key_cells.h"
#include "render/quality.h"
#include "render/text_table.h"
#include "scan/loss_effect.h"

/* The rows of one event. */
struct section {
	const struct profile *profile;
	const struct profile_event *event;
	const struct profile_row *rows;
	size_t count;
};

static bool is_timed(const struct profile_event *event)
{
	return event->flags & CHUNK_EVENT_NANOSECONDS;
}

static struct short_text period_format(const struct profile_event *event, uint64_t period)
{
	return is_timed(event) ? duration_format((int64_t)MIN(period, INT64_MAX))
			       : answer_count(period);
}

static struct short_text share_format(const struct profile_event *event, struct weight part)
{
	double percent = event->total.period
				 ? 100.0 * (double)part.period / (double)event->total.period
				 : 100.0 * (double)part.samples / (double)event->total.samples;

	return answer_percent(percent);
}

static struct short_text sum_format(int64_t sum)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%s%.32s", sum < 0 ? "-" : "",
		 answer_count(sum < 0 ? -(uint64_t)sum : (uint64_t)sum).text);
	return result;
}

static void print_total(const struct section *section, FILE *stream)
{
	const struct profile_event *event = section->event;
	const char *name = profile_text(section->profile, event->name);
	int64_t recorded_ns = section->profile->coverage.recorded_ns;

	answer_print_visible(answer_name(name), stream);
	fprintf(stream, ": %s sample%s, %s%s", answer_count(event->total.samples).text,
		event->total.samples == 1 ? "" : "s",
		period_format(event, event->total.period).text, is_timed(event) ? "" : " events");
	if (is_timed(event) && recorded_ns)
		fprintf(stream, ", %.2f %s on average",
			(double)event->total.period / (double)recorded_ns,
			strcmp(name, OFF_CPU_EVENT) == 0 ? "threads" : "CPUs");
	if (event->has_sum)
		fprintf(stream, ", %s sums to %s", section->profile->summed,
			sum_format(event->sum).text);
	fputs("\n\n", stream);
}

static void add_columns(struct text_table *table, const struct section *section)
{
	const struct profile *profile = section->profile;
	bool children = profile->mode == PROFILE_CHILDREN;

	if (children)
		text_table_add_column(table, "CHILDREN", COLUMN_NUMBER);
	text_table_add_column(table, children ? "SELF" : "SHARE", COLUMN_NUMBER);
	text_table_add_column(table, is_timed(section->event) ? "SPENT" : "EVENTS", COLUMN_NUMBER);
	text_table_add_column(table, "SAMPLES", COLUMN_NUMBER);
	if (section->event->has_sum)
		text_table_add_column(table, "SUM", COLUMN_NUMBER);
	key_cells_add_columns(table, &profile->keys);
}

static struct key_cells cells_of(const struct profile *profile)
{
	return (struct key_cells){ &profile->keys, &profile->strings, &profile->coverage };
}

void report_put_keys(struct text_table *table, const struct profile *profile,
		     const struct profile_row *row)
{
	for (size_t key = 0; key < profile->keys.count; key++)
		key_cells_put(table, cells_of(profile), key, profile_value(profile, row, key));
}

static void put_row(struct text_table *table, const struct section *section,
		    const struct profile_row *row)
{
	const struct profile *profile = section->profile;
	bool children = profile->mode == PROFILE_CHILDREN;
	struct weight weight = children ? row->children : row->self;

	if (children)
		text_table_put(table, share_format(section->event, row->children).text);
	text_table_put(table, share_format(section->event, row->self).text);
	text_table_put(table, period_format(section->event, weight.period).text);
	text_table_put(table, answer_count(weight.samples).text);
	if (section->event->has_sum)
		text_table_put(table, sum_format(row->sum).text);
	report_put_keys(table, profile, row);
}

static void print_rest(const struct section *section, size_t shown, FILE *stream)
{
	struct weight rest = { 0 };

	/* Totals overlap, so they have no sum. */
	if (section->profile->mode == PROFILE_CHILDREN) {
		fprintf(stream, "… and %s more, with at most %s each; --limit 0 shows all\n",
			answer_count(section->count - shown).text,
			share_format(section->event, section->rows[shown].children).text);
		return;
	}
	for (size_t i = shown; i < section->count; i++) {
		rest.samples += section->rows[i].self.samples;
		rest.period += section->rows[i].self.period;
	}
	fprintf(stream, "… and %s more, with %s; --limit 0 shows all\n",
		answer_count(section->count - shown).text, share_format(section->event, rest).text);
}

static int print_section(const struct section *section, uint64_t limit, size_t width, FILE *stream,
			 struct hc_error *error)
{
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	size_t shown = answer_rows(section->count, limit);

	print_total(section, stream);
	add_columns(&table, section);
	for (size_t i = 0; i < shown; i++)
		put_row(&table, section, &section->rows[i]);
	if (text_table_print(&table, stream, width, error) < 0)
		return -1;
	if (shown < section->count)
		print_rest(section, shown, stream);
	return 0;
}

static void print_defects(const struct profile *profile, FILE *stream)
{
	if (!keys_have(&profile->keys, KEY_OF_FRAME))
		return;
	for (enum defect defect = 0; defect < DEFECT_COUNT; defect++) {
		const struct defect_tally *tally = &profile->quality.defects[defect];

		if (tally->count && (double)tally->count >= NOTABLE_SHARE * (double)tally->total) {
			fputc('\n', stream);
			quality_print(&profile->quality, defect, "", stream);
		}
	}
}

int report_print(const struct profile *profile, uint64_t limit, size_t width, FILE *stream,
		 struct hc_error *error)
{
	const struct profile_row *rows = profile->rows.items;

	answer_print_coverage(&profile->coverage, "Lost: ", stream);
	for (uint32_t event = 0, next = 0; event < profile->events.count; event++) {
		struct section section = { profile, &profile->events.items[event], &rows[next], 0 };

		for (; next < profile->rows.count &&
		       profile_context_of(profile, &rows[next])->event == event;
		     next++)
			section.count++;
		if (event > 0)
			fputc('\n', stream);
		if (print_section(&section, limit, width, stream, error) < 0)
			return -1;
	}
	print_defects(profile, stream);
	return 0;
}

void report_put_keys_json(struct json *json, const struct profile *profile,
			  const struct profile_row *row)
{
	for (size_t key = 0; key < profile->keys.count; key++)
		key_cells_put_json(json, cells_of(profile), key, profile_value(profile, row, key));
}

static void put_sum_json(struct json *json, const struct profile *profile,
			 const struct profile_event *event, int64_t sum)
{
	if (event->has_sum)
		json_put_signed(json, "sum", sum);
	else if (profile->summed)
		json_put_null(json, "sum");
}

static void put_row_json(struct json *json, const struct profile *profile,
			 const struct profile_row *row)
{
	const struct profile_event *event =
		&profile->events.items[profile_context_of(profile, row)->event];

	json_begin_object(json, NULL);
	if (profile->events.count > 1 && !keys_have(&profile->keys, KEY_OF_EVENT))
		json_put_text(json, "event", profile_text(profile, event->name));
	report_put_keys_json(json, profile, row);
	json_put_unsigned(json, "samples", row->self.samples);
	json_put_unsigned(json, "period", row->self.period);
	put_sum_json(json, profile, event, row->sum);
	if (profile->mode == PROFILE_CHILDREN) {
		json_put_unsigned(json, "children_samples", row->children.samples);
		json_put_unsigned(json, "children_period", row->children.period);
	}
	json_end_object(json);
}

static void put_totals_json(struct json *json, const struct profile *profile)
{
	json_begin_array(json, "totals");
	array_for_each(event, &profile->events) {
		json_begin_object(json, NULL);
		json_put_text(json, "event", profile_text(profile, event->name));
		json_put_text(json, "unit", is_timed(event) ? "ns" : "events");
		json_put_unsigned(json, "samples", event->total.samples);
		json_put_unsigned(json, "period", event->total.period);
		put_sum_json(json, profile, event, event->sum);
		json_end_object(json);
	}
	json_end_array(json);
}

int report_print_json(const struct profile *profile, uint64_t limit, FILE *stream,
		      struct hc_error *error)
{
	struct json json = { .stream = stream };
	size_t shown = answer_rows(profile->rows.count, limit);

	json_begin_object(&json, NULL);
	answer_put_json(&json, &profile->coverage);
	put_totals_json(&json, profile);
	quality_put_json(&json, &profile->quality);
	json_begin_array(&json, "rows");
	for (size_t i = 0; i < shown; i++)
		put_row_json(&json, profile, &profile->rows.items[i]);
	json_end_array(&json);
	json_end_object(&json);
	return json_finish(&json, error);
}
