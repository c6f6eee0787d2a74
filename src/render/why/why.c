/* Lays a breakdown out as text. */
#include "render/why/why.h"

#include "base/text.h"
#include "render/answer.h"
#include "render/why/why_tables.h"
#include "render/why/why_words.h"

enum {
	PROSE_WIDTH = 100,
	STACK_INDENT = 11,
	/* Of a screen of 24, with one left for the prompt. */
	SCREEN_LINES = 23,
	TABLE_HEAD_LINES = 2,
};

struct page {
	struct why_page content;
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

static void put_stack(struct buffer *text, const struct breakdown *breakdown, uint32_t stack)
{
	struct wait_frames frames;

	breakdown_frames(breakdown, stack, &frames);
	for (size_t depth = 0; depth < frames.count; depth++) {
		buffer_printf(text, depth ? " < " : "");
		text_put_visible(text, frames.items[depth].name);
	}
}

static int print_block(const struct page *page, const struct explained_block *block)
{
	const struct breakdown *breakdown = page->content.breakdown;
	AUTO_BUFFER struct buffer text = { 0 };
	struct short_text time = duration_format(block->ns);
	int padding = STACK_INDENT - 2 - (int)text_width(time.text);

	fprintf(page->stream, "%*s%s  ", MAX(padding, 0), "", time.text);
	buffer_printf(&text, "%s, %s wait%s", wait_kind_name(block->kind),
		      answer_count(MAX(block->count, 1)).text, block->count > 1 ? "s" : "");
	if (block->waker.kind == ACTOR_NOBODY) {
		buffer_printf(&text, ", not yet woken");
	} else if (block->waker.kind != ACTOR_UNKNOWN) {
		buffer_printf(&text, ", woken by ");
		why_put_actor(&text, breakdown, &block->waker);
	}
	if (print_wrapped(page, STACK_INDENT, STACK_INDENT, &text) < 0)
		return -1;
	put_stack(&text, breakdown, block->stack);
	if (block->truncated)
		buffer_printf(&text, " < …");
	return print_wrapped(page, 0, STACK_INDENT, &text);
}

static int print_blocks(const struct page *page)
{
	size_t shown = 0;

	array_for_each(block, &page->content.breakdown->blocks) {
		if (!block->stack || shown == page->limit)
			continue;
		if (!shown++)
			fprintf(page->stream, "\n%*s  WHOLE STACK\n", STACK_INDENT - 2, "BLOCKED");
		if (print_block(page, block) < 0)
			return -1;
	}
	return 0;
}

/* `lines` is the room on one screen, which goes to the tables in their order. */
static int print_tables(const struct page *page, size_t lines)
{
	const struct findings *findings = &page->content.findings;
	bool cpu_first = findings->count && findings->items[0].part == PART_CPU_WAIT;
	const struct {
		why_table *fill;
		size_t brief_rows;
	} tables[] = {
		{ why_table_of_states, 5 },
		{ cpu_first ? why_table_of_contenders : why_table_of_waits, 3 },
		{ cpu_first ? why_table_of_waits : why_table_of_contenders, 2 },
		{ why_table_of_stalls, 2 },
		{ why_table_of_cpu_waits, 0 },
	};

	for (size_t index = 0; index < LENGTH(tables); index++) {
		AUTO_TEXT_TABLE struct text_table table = { 0 };
		size_t room = MIN(lines - MIN(lines, TABLE_HEAD_LINES), tables[index].brief_rows);
		size_t rows = tables[index].fill(&table, &page->content,
						 page->content.is_brief ? room : page->limit);

		if (!rows)
			continue;
		lines -= MIN(lines, rows + TABLE_HEAD_LINES);
		fputc('\n', page->stream);
		if (text_table_print(&table, page->stream, page->width, page->error) < 0)
			return -1;
	}
	return page->content.is_brief ? 0 : print_blocks(page);
}

const char *why_waits_are_missing(const struct breakdown *breakdown)
{
#define SO ", so blocked time, wakers, who held the CPU and single processes are unknown."
	static const char *const reasons[] = {
		[WAITS_NOT_RECORDED] =
			"Waits were not recorded" SO " Recording them needs `waits = on` in "
			"[history], and BPF: see `hindcast doctor`.",
		[WAITS_NOT_STORED_YET] = "The waits of the last second or two are not stored yet" SO
					 " Ask again, or for a longer range.",
		[WAITS_EXPIRED] = "Only sums are left of this range" SO
				  " A greater `max-size` in [history] keeps waits for longer.",
		[WAITS_NOT_IN_SOURCE] = ("Only a host's history and its snapshots hold waits" SO),
	};

	if (breakdown->basis == BASIS_WAITS || !breakdown->coverage.recorded_ns)
		return NULL;
	return reasons[breakdown->missing_waits];
}

/* The range, the losses, the finding, and what it lacks. */
static int print_head(const struct page *page)
{
	const struct breakdown *breakdown = page->content.breakdown;
	int64_t unwatched = breakdown->coverage.recorded_ns - breakdown->time.watched_ns;
	const char *missing = why_waits_are_missing(breakdown);
	AUTO_BUFFER struct buffer text = { 0 };

	answer_print_coverage(&breakdown->coverage, "Lost: ", page->stream);
	fputc('\n', page->stream);
	why_put_finding(&text, breakdown, &page->content.findings);
	if (missing)
		buffer_printf(&text, " %s", missing);
	else if (unwatched > SOURCE_LATENESS_NS)
		buffer_printf(&text, " Only %s of this range has waits.",
			      duration_format(breakdown->time.watched_ns).text);
	return print_wrapped(page, 0, 0, &text);
}

int why_print(const struct breakdown *breakdown, size_t limit, size_t width, FILE *stream,
	      struct hc_error *error)
{
	struct page page = { { breakdown, .is_brief = limit == WHY_ONE_SCREEN },
			     limit ?: SIZE_MAX,
			     width,
			     NULL,
			     error };
	AUTO_FREE char *head = NULL;
	size_t size;
	size_t lines = SCREEN_LINES;

	if (!findings_choose(&page.content.findings, breakdown) ||
	    !(page.stream = open_memstream(&head, &size)))
		return error_memory(error);

	int result = print_head(&page);

	if (fclose(page.stream) != 0 || result < 0)
		return error_memory(error);
	fputs(head, stream);
	for (const char *end = head; lines && (end = strchr(end, '\n')); end++)
		lines--;
	page.stream = stream;
	return breakdown_is_empty(breakdown) ? 0 : print_tables(&page, lines);
}
