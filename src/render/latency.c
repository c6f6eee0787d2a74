#include "render/latency.h"

#include "render/answer.h"
#include "render/key_cells.h"
#include "render/sample.h"

enum {
	BAR_WIDTH = 40
};

static void begin_json(struct latency_printer *printer)
{
	if (printer->has_begun)
		return;
	printer->has_begun = true;
	printer->json = (struct json){ .stream = printer->stream };
	json_begin_object(&printer->json, NULL);
	json_begin_array(&printer->json, "outliers");
}

static void put_end_json(struct json *json, const char *name, struct pair_end end)
{
	json_begin_object(json, name);
	sample_put_json(json, end.chunk, end.sample, true);
	json_end_object(json);
}

int latency_print_outlier(const struct pair *pair, void *context, struct hc_error *error)
{
	struct latency_printer *printer = context;
	AUTO_BUFFER struct buffer text = { 0 };

	if (printer->as_json) {
		begin_json(printer);
		json_begin_object(&printer->json, NULL);
		json_put_signed(&printer->json, "ns", pair->length_ns);
		sample_put_thread_json(&printer->json, pair->from.chunk, pair->thread);
		put_end_json(&printer->json, "from", pair->from);
		put_end_json(&printer->json, "to", pair->to);
		json_end_object(&printer->json);
		return 0;
	}
	buffer_printf(&text, "%s in ", duration_format(pair->length_ns).text);
	sample_put_thread(&text, pair->from.chunk, pair->thread);
	sample_put_text(&text, "\n  from ", pair->from.chunk, pair->from.sample, true);
	sample_put_text(&text, "  to   ", pair->to.chunk, pair->to.sample, true);
	fprintf(printer->stream, "%s\n", buffer_text(&text));
	return text.failed ? error_memory(error) : 0;
}

static uint64_t octave_since(unsigned octave)
{
	return octave ? UINT64_C(1) << octave : 0;
}

static struct key_cells cells_of(const struct latency *latency)
{
	return (struct key_cells){ &latency->keys, &latency->strings, &latency->coverage };
}

static void put_figures_json(struct json *json, const struct latency *latency,
			     const struct latency_row *row)
{
	const struct {
		const char *name;
		int64_t ns;
	} figures[] = { { "min_ns", row->min_ns },
			{ "p50_ns", row->p50_ns },
			{ "p99_ns", row->p99_ns },
			{ "max_ns", row->max_ns } };
	uint64_t counts[LATENCY_OCTAVES];

	json_put_unsigned(json, "count", row->count);
	json_put_unsigned(json, "total_ns", row->total_ns);
	for (size_t i = 0; i < LENGTH(figures); i++)
		if (row->count)
			json_put_signed(json, figures[i].name, figures[i].ns);
		else
			json_put_null(json, figures[i].name);
	latency_histogram(latency, row, counts);
	json_begin_array(json, "histogram");
	for (unsigned octave = 0; octave < LATENCY_OCTAVES - 1; octave++) {
		if (!counts[octave])
			continue;
		json_begin_object(json, NULL);
		json_put_unsigned(json, "from_ns", octave_since(octave));
		json_put_unsigned(json, "below_ns", octave_since(octave + 1));
		json_put_unsigned(json, "count", counts[octave]);
		json_end_object(json);
	}
	json_end_array(json);
}

static int print_json(struct latency_printer *printer, struct hc_error *error)
{
	const struct latency *latency = printer->latency;
	struct json *json = &printer->json;

	begin_json(printer);
	json_end_array(json);
	answer_put_json(json, &latency->coverage);
	json_put_unsigned(json, "unfinished", latency->pairs.unfinished);
	put_figures_json(json, latency, &latency->all);
	json_begin_array(json, "rows");
	for (size_t i = 0; i < answer_rows(latency->rows.count, printer->limit); i++) {
		const struct latency_row *row = &latency->rows.items[i];

		json_begin_object(json, NULL);
		for (size_t key = 0; key < latency->keys.count; key++)
			key_cells_put_json(json, cells_of(latency), key, row->values[key]);
		put_figures_json(json, latency, row);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	return json_finish(json, error);
}

static void print_summary(const struct latency *latency, FILE *stream)
{
	const struct latency_row *all = &latency->all;
	const char *name = latency->pairs.pairing->name;

	fprintf(stream, "%s%s%s pair%s", name ?: "", name ? ": " : "",
		answer_count(all->count).text, all->count == 1 ? "" : "s");
	if (all->count)
		fprintf(stream, ", p50 %s, p99 %s, max %s", duration_format(all->p50_ns).text,
			duration_format(all->p99_ns).text, duration_format(all->max_ns).text);
	if (latency->pairs.unfinished)
		fprintf(stream, "; %s unfinished", answer_count(latency->pairs.unfinished).text);
	fputc('\n', stream);
}

/* In eighths of a column, and never nothing for something. */
static void put_bar(struct text_table *table, uint64_t count, uint64_t most)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	unsigned length =
		count ? MAX((unsigned)(8.0 * BAR_WIDTH * (double)count / (double)most), 1) : 0;
	AUTO_BUFFER struct buffer bar = { 0 };

	for (unsigned i = 0; i < length / 8; i++)
		buffer_printf(&bar, "█");
	text_table_printf(table, "%s%s", buffer_text(&bar), eighths[length % 8]);
}

static int print_histogram(const struct latency_printer *printer, struct hc_error *error)
{
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	uint64_t counts[LATENCY_OCTAVES];
	uint64_t most = 0;
	unsigned first = LATENCY_OCTAVES;
	unsigned last = 0;

	latency_histogram(printer->latency, &printer->latency->all, counts);
	for (unsigned octave = 0; octave < LATENCY_OCTAVES; octave++)
		if (counts[octave]) {
			first = MIN(first, octave);
			last = octave;
			most = MAX(most, counts[octave]);
		}
	text_table_add_column(&table, "FROM", COLUMN_NUMBER);
	text_table_add_column(&table, "BELOW", COLUMN_NUMBER);
	text_table_add_column(&table, "COUNT", COLUMN_NUMBER);
	text_table_add_column(&table, "", COLUMN_TEXT);
	for (unsigned octave = first; octave <= last; octave++) {
		text_table_put(&table, duration_format((int64_t)octave_since(octave)).text);
		text_table_put(
			&table,
			duration_format((int64_t)MIN(octave_since(octave + 1), INT64_MAX)).text);
		text_table_put(&table, answer_count(counts[octave]).text);
		put_bar(&table, counts[octave], most);
	}
	return text_table_print(&table, printer->stream, printer->width, error);
}

static int print_rows(const struct latency_printer *printer, struct hc_error *error)
{
	static const char *const titles[] = { "COUNT", "TOTAL", "P50", "P99", "MAX" };
	const struct latency *latency = printer->latency;
	AUTO_TEXT_TABLE struct text_table table = { 0 };
	size_t shown = answer_rows(latency->rows.count, printer->limit);

	for (size_t i = 0; i < LENGTH(titles); i++)
		text_table_add_column(&table, titles[i], COLUMN_NUMBER);
	key_cells_add_columns(&table, &latency->keys);
	for (const struct latency_row *row = latency->rows.items; row < latency->rows.items + shown;
	     row++) {
		text_table_put(&table, answer_count(row->count).text);
		text_table_put(&table,
			       duration_format((int64_t)MIN(row->total_ns, INT64_MAX)).text);
		text_table_put(&table, duration_format(row->p50_ns).text);
		text_table_put(&table, duration_format(row->p99_ns).text);
		text_table_put(&table, duration_format(row->max_ns).text);
		for (size_t key = 0; key < latency->keys.count; key++)
			key_cells_put(&table, cells_of(latency), key, row->values[key]);
	}
	if (text_table_print(&table, printer->stream, printer->width, error) < 0)
		return -1;
	if (shown < latency->rows.count)
		fprintf(printer->stream, "… and %s more; --limit 0 shows all\n",
			answer_count(latency->rows.count - shown).text);
	return 0;
}

int latency_print(struct latency_printer *printer, struct hc_error *error)
{
	const struct latency *latency = printer->latency;

	if (printer->as_json)
		return print_json(printer, error);
	answer_print_coverage(&latency->coverage, "Lost: ", printer->stream);
	print_summary(latency, printer->stream);
	if (!latency->all.count)
		return 0;
	fputc('\n', printer->stream);
	if (print_histogram(printer, error) < 0)
		return -1;
	fputc('\n', printer->stream);
	return print_rows(printer, error);
}
