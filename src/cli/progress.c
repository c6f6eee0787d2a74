#include "cli/progress.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/times.h"
#include "query/coverage.h"
#include "render/table.h"

#define SILENCE_NS (500 * MILLISECOND)
#define INTERVAL_NS (100 * MILLISECOND)
#define ERASE_REST "\033[K"

enum {
	BAR_WIDTH = 20,
	USUAL_WIDTH = 80,
};

struct progress {
	struct source source;
	uint64_t next_time;
	unsigned pass; /* names and debug info can take a read of their own */

	/* The read at hand. */
	struct coverage coverage;
	chunk_visitor *visit;
	void *context;
	bool shown;
};

static void show(struct progress *progress, int64_t reached)
{
	const struct coverage *coverage = &progress->coverage;
	int64_t length_ns = MAX(coverage->recorded_until - coverage->recorded_since, 1);
	int64_t done_ns = MIN(MAX(reached - coverage->recorded_since, 0), length_ns);
	int percent = (int)(100 * (__int128)done_ns / length_ns);
	size_t width = terminal_width(stderr);
	AUTO_BUFFER struct buffer line = { 0 };
	AUTO_BUFFER struct buffer cut = { 0 };

	buffer_printf(&line, "hindcast: reading %3d%% ", percent);
	for (int i = 0; i < BAR_WIDTH; i++)
		buffer_printf(&line, "%s", i < percent * BAR_WIDTH / 100 ? "█" : "░");
	buffer_printf(&line, " %s", time_format_local(coverage->recorded_since + done_ns, 0).text);
	if (progress->pass > 1)
		buffer_printf(&line, ", pass %u", progress->pass);
	/* A line that wrapped could not be erased. */
	text_put_cut_end(&cut, buffer_text(&line), (width ? width : USUAL_WIDTH) - 1);
	fprintf(stderr, "\r%s" ERASE_REST, buffer_text(&cut));
	progress->shown = true;
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground >= 0 && foreground != getpgrp();
}

static int visit_chunk(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct progress *progress = context;
	uint64_t now = clock_monotonic();

	if (now >= progress->next_time) {
		progress->next_time = now + INTERVAL_NS;
		if (!is_in_background())
			show(progress, chunk->since);
	}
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
	progress->shown = false;
	if (result == 0)
		result = inner->operations->read(inner, since, until, flags, visit_chunk, progress,
						 error);
	if (progress->shown)
		fputs("\r" ERASE_REST, stderr);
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
	const char *terminal = getenv("TERM");

	if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0) ||
	    (*source)->streams)
		return 0;

	struct progress *progress = calloc(1, sizeof(*progress));

	if (!progress)
		return error_memory(error);
	source_wrap(source, &progress->source, &operations);
	progress->source.late_names = progress->source.inner->late_names;
	progress->next_time = started + SILENCE_NS;
	return 0;
}
