#include "cli/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "render/text_table.h"
#include "scan/coverage.h"

#define SILENCE_NS (500 * MILLISECOND)
#define INTERVAL_NS (100 * MILLISECOND)
#define ERASE_REST "\033[K"

enum {
	BAR_WIDTH = 20,
	USUAL_WIDTH = 80,
};

struct line {
	uint64_t next_time;
	bool shown;
};

struct indexing {
	struct progress_listener progress_listener;
	struct line line;
};

struct progress {
	struct source source;
	struct line line;
	unsigned pass; /* names and debug info can take a read of their own */

	/* The read at hand. */
	struct coverage coverage;
	chunk_visitor *visit;
	void *context;
};

static bool can_show(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Never while the program is in the background. */
static bool is_due(struct line *line)
{
	uint64_t now = clock_monotonic();

	if (now < line->next_time)
		return false;
	line->next_time = now + INTERVAL_NS;

	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

static void show(struct line *line, const char *verb, double share, const char *detail)
{
	int percent = (int)(100 * MIN(share, 1));
	size_t width = terminal_width(stderr);
	AUTO_BUFFER struct buffer text = { 0 };
	AUTO_BUFFER struct buffer cut = { 0 };

	buffer_printf(&text, "hindcast: %s %3d%% ", verb, percent);
	for (int i = 0; i < BAR_WIDTH; i++)
		buffer_printf(&text, "%s", i < percent * BAR_WIDTH / 100 ? "█" : "░");
	buffer_printf(&text, " %s", detail);
	/* A line that wrapped could not be erased. */
	text_put_cut_end(&cut, buffer_text(&text), (width ? width : USUAL_WIDTH) - 1);
	fprintf(stderr, "\r%s" ERASE_REST, buffer_text(&cut));
	line->shown = true;
}

static void erase(struct line *line)
{
	if (line->shown)
		fputs("\r" ERASE_REST, stderr);
	line->shown = false;
}

static void show_indexing(struct progress_listener *progress_listener, uint64_t done,
			  uint64_t total)
{
	struct line *line = &((struct indexing *)progress_listener)->line;

	if (is_due(line))
		show(line, "indexing", (double)done / (double)MAX(total, 1), "");
}

struct source *progress_open(const char *path, uint64_t started, struct hc_error *error)
{
	struct indexing indexing = { { show_indexing }, { .next_time = started + SILENCE_NS } };
	struct source *source =
		source_open(path, can_show() ? &indexing.progress_listener : NULL, error);

	erase(&indexing.line);
	return source;
}

static void show_reading(struct progress *progress, int64_t reached)
{
	const struct coverage *coverage = &progress->coverage;
	int64_t length_ns = MAX(coverage->recorded_until - coverage->recorded_since, 1);
	int64_t done_ns = MIN(MAX(reached - coverage->recorded_since, 0), length_ns);
	AUTO_BUFFER struct buffer detail = { 0 };

	buffer_printf(&detail, "%s", time_format_local(coverage->recorded_since + done_ns, 0).text);
	if (progress->pass > 1)
		buffer_printf(&detail, ", pass %u", progress->pass);
	show(&progress->line, "reading", (double)done_ns / (double)length_ns, buffer_text(&detail));
}

static int visit_chunk(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct progress *progress = context;

	if (is_due(&progress->line))
		show_reading(progress, chunk->since);
	return progress->visit(chunk, progress->context, error);
}

static int read_inner(struct source *source, int64_t since, int64_t until, unsigned flags,
		      chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct progress *progress = (struct progress *)source;
	struct source *inner = source->inner;
	int result =
		coverage_begin(&progress->coverage, inner, since, until) ? 0 : error_memory(error);

	progress->pass++;
	progress->visit = visit;
	progress->context = context;
	if (result == 0)
		result = inner->operations->read(inner, since, until, flags, visit_chunk, progress,
						 error);
	erase(&progress->line);
	coverage_free(&progress->coverage);
	return result;
}

static void close_progress(struct source *source)
{
	free(source);
}

int progress_wrap(struct source **source, uint64_t started, struct hc_error *error)
{
	static const struct source_operations operations = { read_inner, close_progress };

	if (!can_show() || (*source)->streams)
		return 0;

	struct progress *progress = calloc(1, sizeof(*progress));

	if (!progress)
		return error_memory(error);
	source_wrap(source, &progress->source, &operations);
	progress->source.late_names = progress->source.inner->late_names;
	progress->line.next_time = started + SILENCE_NS;
	return 0;
}
