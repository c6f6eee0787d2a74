#include "render/stat.h"

#include <math.h>

#include "analysis/readings/ratios.h"
#include "collect/cgroups/gauge_table.h"
#include "render/answer.h"
#include "render/text_table.h"

struct column_style {
	const char *title;
	enum showing showing;
};

struct shown {
	size_t column;
	enum showing showing;
};

struct page {
	const struct tally *tally;
	struct text_table table;
	ARRAY(struct shown) columns;
	struct ratio ratios[MOST_RATIOS];
	size_t ratio_count;
	bool any_scaled;
	bool any_partial;
};

static struct column_style style_of(const struct tally_column *column, bool every_measure)
{
	const struct gauge_info *gauge = every_measure ? NULL : gauge_find(column->name);

	if (gauge)
		return (struct column_style){ gauge->title ?: column->name, gauge->showing };

	/* Each cache's part of a sum would make the table too wide. */
	if (column->domain)
		return (struct column_style){ column->name,
					      every_measure ? SHOW_TOTAL : SHOW_ON_REQUEST };
	return (struct column_style){ column->name, column->flags & CHUNK_MEASURE_WHOLE
							    ? SHOW_TOTAL
							    : SHOW_BOTH };
}

static void add_column(struct page *page, size_t index, const struct column_style *style)
{
	uint32_t domain = page->tally->columns.items[index].domain;
	AUTO_BUFFER struct buffer title = { 0 };

	if (domain)
		buffer_printf(&title, "L3_%02u", domain - 1);
	else
		buffer_printf(&title, "%s", style->title);
	text_table_add_column(&page->table, buffer_text(&title), COLUMN_NUMBER);
	if (style->showing == SHOW_BOTH)
		text_table_add_column(&page->table, "self", COLUMN_NUMBER);
	if (tally_column_has_peaks(&page->tally->columns.items[index]))
		text_table_add_column(&page->table, "peak", COLUMN_NUMBER);
	page->table.failed |=
		!array_append(&page->columns, (struct shown){ index, style->showing });
}

static bool has_any(const struct tally *tally, size_t column)
{
	for (size_t node = 0; node < tally->nodes.count; node++)
		if (tally_at(tally, node, column)->total)
			return true;
	return false;
}

static void add_columns(struct page *page, bool every_measure)
{
	for (size_t index = 0; index < page->tally->columns.count; index++) {
		struct column_style style =
			style_of(&page->tally->columns.items[index], every_measure);

		if (style.showing == SHOW_IF_ANY ? has_any(page->tally, index)
						 : style.showing != SHOW_ON_REQUEST)
			add_column(page, index, &style);
	}
	page->ratio_count = ratios_find(page->tally, page->ratios);
	for (size_t index = 0; index < page->ratio_count; index++)
		text_table_add_column(&page->table, page->ratios[index].name, COLUMN_NUMBER);
	text_table_add_column(&page->table, "cgroup", COLUMN_PATH);
}

static struct short_text format_amount(const struct page *page, const struct shown *shown,
				       uint64_t amount)
{
	enum chunk_unit unit = page->tally->columns.items[shown->column].unit;

	if (shown->showing == SHOW_SHARE)
		return answer_percent(100.0 * (double)amount /
				      (double)page->tally->coverage.recorded_ns);
	if (amount == 0 || unit == CHUNK_UNIT_COUNT)
		return answer_count(amount);
	return unit == CHUNK_UNIT_BYTES ? size_format(amount)
					: duration_format((int64_t)MIN(amount, INT64_MAX));
}

static void put_marked(struct page *page, const char *text, bool scaled, bool partial)
{
	text_table_printf(&page->table, "%s%s%s", partial ? ">" : "", scaled ? "~" : "", text);
	page->any_scaled |= scaled;
	page->any_partial |= partial;
}

static void put_amount(struct page *page, const struct shown *shown,
		       const struct tally_value *value, bool is_self)
{
	if (is_self ? value->has_self : value->has_total)
		put_marked(page,
			   format_amount(page, shown, is_self ? value->self : value->total).text,
			   value->scaled, value->partial);
	else
		text_table_put(&page->table, value->partial && !value->has_peak ? "n/a" : "-");
}

static void put_peak(struct page *page, const struct shown *shown, const struct tally_value *value)
{
	if (value->has_peak)
		put_marked(page, format_amount(page, shown, value->peak).text, false,
			   value->partial);
	else
		text_table_put(&page->table, "-");
}

static void put_ratio(struct page *page, size_t node, const struct ratio *ratio)
{
	struct ratio_value value = ratio_at(page->tally, node, ratio);
	struct short_text text;

	if (isnan(value.total)) {
		text_table_put(&page->table, "-");
		return;
	}
	snprintf(text.text, sizeof(text.text), "%.2f", value.total);
	if (ratio->is_share)
		text = answer_percent(100 * value.total);
	put_marked(page, text.text, value.scaled, false);
}

static void put_name(struct page *page, const struct tally_node *node)
{
	const struct tally_node *parent =
		node->parent == ROW_NONE ? NULL : &page->tally->nodes.items[node->parent];
	const char *below = parent ? node->path + strlen(parent->path) : node->path;
	AUTO_BUFFER struct buffer name = { 0 };

	if (page->tally->by_host && !parent)
		buffer_printf(&name, "%s:", node->host);
	buffer_printf(&name, "%*s%s", 2 * (int)node->depth, "", below + (parent && *below == '/'));
	if (node->pid)
		buffer_printf(&name, "%spid %d", *below ? ": " : "", node->pid);
	else if (node->container[0] && !(parent && strcmp(parent->container, node->container) == 0))
		buffer_printf(&name, " (%s)", node->container);
	if (node->ended)
		buffer_printf(&name, " [ended]");
	text_table_put(&page->table, buffer_text(&name));
}

static void put_row(struct page *page, size_t node)
{
	array_for_each(shown, &page->columns) {
		const struct tally_value *value = tally_at(page->tally, node, shown->column);

		put_amount(page, shown, value, false);
		if (shown->showing == SHOW_BOTH)
			put_amount(page, shown, value, true);
		if (tally_column_has_peaks(&page->tally->columns.items[shown->column]))
			put_peak(page, shown, value);
	}
	for (size_t index = 0; index < page->ratio_count; index++)
		put_ratio(page, node, &page->ratios[index]);
	put_name(page, &page->tally->nodes.items[node]);
}

int stat_print(const struct tally *tally, bool every_measure, size_t width, FILE *stream,
	       struct hc_error *error)
{
	struct page page = { .tally = tally };
	int result = 0;

	answer_print_coverage(&tally->coverage, "Lost: ", stream);
	if (tally->nodes.count) {
		add_columns(&page, every_measure);
		for (size_t node = 0; node < tally->nodes.count; node++)
			put_row(&page, node);
		fputc('\n', stream);
		result = text_table_print(&page.table, stream, width, error);
	}
	if (page.any_scaled)
		fputs("~ estimated: the counter had the hardware for part of the time\n", stream);
	if (page.any_partial)
		fputs("> at least: a part could not be read\n", stream);
	text_table_release(&page.table);
	array_free(&page.columns);
	return result;
}
