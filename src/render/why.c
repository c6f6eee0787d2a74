#include "render/why.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "query/wait_periods.h"
#include "render/answer.h"
#include "render/table.h"
#include "render/why_words.h"

enum {
	PROSE_WIDTH = 100,
	BAR_WIDTH = 30,
	STACK_INDENT = 11,
	/* Sleeping and idling get this many rows, however much room there is. */
	REST_ROWS = 2,
};

struct page {
	const struct explanation *explanation;
	size_t limit;
	size_t width;
	FILE *stream;
	struct hc_error *error;
};

/* Breaks lines at spaces. `column` is where the stream's line has got to. */
static int print_wrapped(const struct page *page, size_t column, size_t indent, struct buffer *text)
{
	size_t width = MIN(page->width ?: PROSE_WIDTH, PROSE_WIDTH);
	char *rest = (char *)buffer_text(text);

	if (text->failed)
		return error_memory(page->error);
	fprintf(page->stream, "%*s", (int)(indent - column), "");
	column = indent;
	for (char *word; (word = strsep(&rest, " "));) {
		AUTO_BUFFER struct buffer cut = { 0 };

		text_put_cut_middle(&cut, word,
				    page->width > indent ? page->width - indent : SIZE_MAX);

		size_t length = text_width(buffer_text(&cut));

		if (column > indent && column + 1 + length > width) {
			fprintf(page->stream, "\n%*s", (int)indent, "");
			column = indent;
		}
		fprintf(page->stream, "%s%s", column > indent ? " " : "", buffer_text(&cut));
		column += length + (column > indent);
	}
	fputc('\n', page->stream);
	buffer_clear(text);
	return 0;
}

static void put_time(struct table *table, int64_t ns)
{
	table_put(table, ns == TIME_UNKNOWN ? "unknown" : duration_format(ns).text);
}

static void put_share(struct table *table, int64_t part, int64_t whole)
{
	table_put(table,
		  whole > 0 ? answer_percent(100.0 * (double)part / (double)whole).text : "");
}

static int print_table(const struct page *page, struct table *table)
{
	fputc('\n', page->stream);
	return table_print(table, page->stream, page->width, page->error);
}

static void put_split_row(struct table *table, const struct explanation *explanation,
			  const char *name, int64_t ns, int64_t before_ns, int64_t whole)
{
	table_put(table, name);
	put_time(table, ns);
	if (explanation->basis == BASIS_WAITS)
		put_share(table, ns, whole);
	if (explanation->before.watched_ns)
		put_time(table, why_scale_before(explanation, before_ns));
}

static int print_split(const struct page *page)
{
	const struct explanation *explanation = page->explanation;
	const struct time_split *time = &explanation->time;
	const struct time_split *before = &explanation->before;
	AUTO_TABLE struct table table = { 0 };

	table_add_column(&table, "STATE", COLUMN_TEXT);
	table_add_column(&table, "TIME", COLUMN_NUMBER);
	if (explanation->basis == BASIS_WAITS)
		table_add_column(&table, "SHARE", COLUMN_NUMBER);
	if (before->watched_ns)
		table_add_column(&table, "BEFORE", COLUMN_NUMBER);
	for (enum why_part part = 0; part < PART_COUNT; part++)
		if (part < PART_BLOCKED || why_part_ns(time, part) > 0 ||
		    why_part_ns(before, part) > 0)
			put_split_row(&table, explanation, why_part_name(part),
				      why_part_ns(time, part), why_part_ns(before, part),
				      why_part_is_rest(part) ? 0 : why_active_ns(time));
	if (explanation->basis == BASIS_CGROUP_FILES) {
		put_split_row(&table, explanation, "stalled on I/O", time->io_pressure_ns,
			      before->io_pressure_ns, 0);
		put_split_row(&table, explanation, "stalled on memory", time->memory_pressure_ns,
			      before->memory_pressure_ns, 0);
		put_split_row(&table, explanation, "blocked", TIME_UNKNOWN, TIME_UNKNOWN, 0);
	}
	return print_table(page, &table);
}

static int print_rivals(const struct page *page)
{
	const struct explanation *explanation = page->explanation;
	int64_t whole = explanation->time.cpu_wait_ns;
	size_t count = MIN(explanation->rivals.count, page->limit);
	AUTO_TABLE struct table table = { 0 };

	if (!count)
		return 0;
	table_add_column(&table, "CPU WAIT", COLUMN_NUMBER);
	table_add_column(&table, "SHARE", COLUMN_NUMBER);
	table_add_column(&table, "BEHIND", COLUMN_TEXT);
	table_add_column(&table, "PROCESS", COLUMN_TEXT);
	table_add_column(&table, "CGROUP", COLUMN_PATH);
	for (size_t index = 0; index < count; index++) {
		const struct explained_rival *rival = &explanation->rivals.items[index];
		const struct party *holder = &rival->holder;
		bool idle = holder->kind == PARTY_IDLE;

		put_time(&table, rival->ns);
		put_share(&table, MIN(rival->ns, whole), whole);
		table_put(&table, answer_name(why_party_comm(explanation, holder)));
		table_put(&table,
			  idle ? "" : answer_name(explanation_text(explanation, holder->process)));
		table_put(&table,
			  idle ? "" : answer_name(explanation_text(explanation, holder->cgroup)));
	}
	return print_table(page, &table);
}

static int print_distribution(const struct page *page)
{
	static const int64_t bounds_us[] = { WAIT_CLASS_BOUNDS_US };
	const uint64_t *counts = page->explanation->cpu_waits;
	AUTO_TABLE struct table table = { 0 };
	size_t first = WAIT_CLASS_COUNT;
	size_t last = 0;
	uint64_t most = 0;

	for (size_t index = 0; index < WAIT_CLASS_COUNT; index++)
		if (counts[index]) {
			first = MIN(first, index);
			last = index;
			most = MAX(most, counts[index]);
		}
	if (!most)
		return 0;
	table_add_column(&table, "CPU WAITS OF", COLUMN_NUMBER);
	table_add_column(&table, "COUNT", COLUMN_NUMBER);
	table_add_column(&table, "", COLUMN_TEXT);
	for (size_t index = first; index <= last; index++) {
		bool open = index == LENGTH(bounds_us);
		char bar[BAR_WIDTH + 1] = { 0 };

		table_printf(&table, "%s %s", open ? "over" : "under",
			     duration_format(bounds_us[index - open] * MICROSECOND).text);
		table_put(&table, answer_count(counts[index]).text);
		if (counts[index])
			memset(bar, '#',
			       MAX((size_t)((double)counts[index] / (double)most * BAR_WIDTH), 1));
		table_put(&table, bar);
	}
	return print_table(page, &table);
}

static int print_block(const struct page *page, const struct explained_block *block)
{
	const struct explanation *explanation = page->explanation;
	AUTO_BUFFER struct buffer text = { 0 };
	struct short_text time = duration_format(block->ns);
	int padding = STACK_INDENT - 2 - (int)text_width(time.text);

	fprintf(page->stream, "%*s%s  ", MAX(padding, 0), "", time.text);
	buffer_printf(&text, "%s, %s wait%s", wait_kind_name(block->kind),
		      answer_count(MAX(block->count, 1)).text, block->count > 1 ? "s" : "");
	if (block->waker.kind == PARTY_NOBODY) {
		buffer_printf(&text, ", not yet woken");
	} else if (block->waker.kind != PARTY_UNKNOWN) {
		buffer_printf(&text, ", woken by ");
		why_put_party(&text, explanation, &block->waker);
	}
	if (print_wrapped(page, STACK_INDENT, STACK_INDENT, &text) < 0)
		return -1;
	why_put_stack(&text, explanation, block->stack);
	if (block->truncated)
		buffer_printf(&text, " < …");
	return print_wrapped(page, 0, STACK_INDENT, &text);
}

static int print_blocks(const struct page *page)
{
	size_t shown = 0;
	size_t resting = 0;

	array_for_each(block, &page->explanation->blocks) {
		if (block->kind == WAIT_BRIEF)
			continue;
		resting += wait_kind_is_rest(block->kind);
		if (shown == page->limit || (page->limit != SIZE_MAX && resting > REST_ROWS))
			break;
		if (!shown++)
			fprintf(page->stream, "\n%*s  WHERE\n", STACK_INDENT - 2, "BLOCKED");
		if (print_block(page, block) < 0)
			return -1;
	}
	return 0;
}

static int print_stalls(const struct page *page)
{
	const struct explanation *explanation = page->explanation;
	const struct coverage *range = &explanation->coverage;
	AUTO_TABLE struct table table = { 0 };
	AUTO_BUFFER struct buffer place = { 0 };
	size_t shown = 0;

	table_add_column(&table, "STALL", COLUMN_NUMBER);
	table_add_column(&table, "FROM", COLUMN_FIXED);
	table_add_column(&table, "TID", COLUMN_NUMBER);
	table_add_column(&table, "COMM", COLUMN_TEXT);
	table_add_column(&table, "STATE", COLUMN_TEXT);
	array_for_each(stall, &explanation->stalls) {
		enum why_part part = why_stall_part(stall);
		bool is_old = range->until - stall->start > DAY / 2;

		if (why_part_is_rest(part) || shown == page->limit)
			break;
		shown++;
		table_printf(&table, "%s%s", stall->ongoing || stall->rough_start ? "≥ " : "",
			     duration_format(stall->ns).text);
		table_put(&table,
			  (is_old ? time_format_local : time_format_clock)(stall->start, 3).text);
		table_printf(&table, "%d", stall->tid);
		table_put(&table, answer_name(why_party_comm(explanation, &stall->thread)));
		buffer_clear(&place);
		if (stall->state == STALL_BLOCKED) {
			buffer_printf(&place, " in ");
			why_put_place(&place, explanation, stall->stack);
		}
		table_printf(&table, "%s%s%s", stall->ongoing ? "still " : "", why_part_name(part),
			     buffer_text(&place));
	}
	return shown ? print_table(page, &table) : 0;
}

static int print_lacks(const struct page *page)
{
	const struct explanation *explanation = page->explanation;
	int64_t unwatched = explanation->coverage.recorded_ns - explanation->time.watched_ns;
	AUTO_BUFFER struct buffer text = { 0 };

	if (explanation->basis != BASIS_WAITS && explanation->coverage.recorded_ns)
		buffer_printf(
			&text,
			"Waits were not recorded, so blocked time, its stacks and wakers, who held "
			"the CPU, single stalls and figures for single processes are missing. They "
			"take `waits = on` in [history], and BPF: see `hindcast doctor`.");
	else if (unwatched > WAIT_ROWS_SLACK_NS)
		buffer_printf(&text, "Waits were recorded for only %s of this range.",
			      duration_format(explanation->time.watched_ns).text);
	else
		return 0;
	fputc('\n', page->stream);
	return print_wrapped(page, 0, 0, &text);
}

int why_print(const struct explanation *explanation, size_t limit, size_t width, FILE *stream,
	      struct hc_error *error)
{
	struct page page = { explanation, limit ?: SIZE_MAX, width, stream, error };
	AUTO_BUFFER struct buffer finding = { 0 };

	answer_print_range(&explanation->coverage, stream);
	answer_print_losses(&explanation->coverage, "Lost: ", stream);
	fputc('\n', stream);
	why_put_finding(&finding, explanation);
	if (print_wrapped(&page, 0, 0, &finding) < 0)
		return -1;
	if (!explanation_is_empty(explanation) &&
	    (print_split(&page) < 0 || print_rivals(&page) < 0 || print_distribution(&page) < 0 ||
	     print_blocks(&page) < 0 || print_stalls(&page) < 0))
		return -1;
	return print_lacks(&page);
}
