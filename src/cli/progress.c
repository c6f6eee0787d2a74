#include "cli/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "render/text_table.h"
#include "sources/open_source.h"

#define SILENCE_NS (500 * MILLISECOND)
#define INTERVAL_NS (100 * MILLISECOND)
#define ERASE_REST "\033[K"

enum {
	BAR_WIDTH = 20,
	USUAL_WIDTH = 80,
};

struct indexing {
	struct progress_listener progress_listener;
	struct progress_line *line;
};

static bool can_show(void)
{
	const char *terminal = getenv("TERM");

	return isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
}

/* Never while the program is in the background. */
static bool is_due(struct progress_line *line)
{
	uint64_t now = clock_monotonic();

	if (now < line->next_time)
		return false;
	line->next_time = now + INTERVAL_NS;

	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground < 0 || foreground == getpgrp();
}

static void show(struct progress_line *line, const char *verb, double share, const char *detail)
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

static void erase(void *context)
{
	struct progress_line *line = context;

	if (line->shown)
		fputs("\r" ERASE_REST, stderr);
	line->shown = false;
}

static void show_indexing(struct progress_listener *progress_listener, uint64_t done,
			  uint64_t total)
{
	struct progress_line *line = ((struct indexing *)progress_listener)->line;

	if (is_due(line))
		show(line, "indexing", (double)done / (double)MAX(total, 1), "");
}

struct progress_line progress_line_make(void)
{
	return (struct progress_line){ .next_time = clock_monotonic() + SILENCE_NS };
}

struct source *progress_open(struct progress_line *line, const char *path, struct hc_error *error)
{
	struct indexing indexing = { { show_indexing }, line };
	struct source *source =
		source_open(path, can_show() ? &indexing.progress_listener : NULL, error);

	erase(line);
	return source;
}

static int show_reading(double share, int64_t time, void *line, struct hc_error *error UNUSED)
{
	if (is_due(line))
		show(line, "reading", share, time_format_local(time, 0).text);
	return 0;
}

struct read_progress progress_of_reading(struct progress_line *line)
{
	return (struct read_progress){ can_show() ? show_reading : NULL, erase, line };
}
