/* The page behind `?`. It fits a screen of 80 by 24, and scrolls on a smaller one. */
#include "top/view.h"

enum {
	KEYS_WIDTH = 15
};

/* A line without keys is a heading. */
static const char *const lines[][2] = {
	{ NULL, "Time" },
	{ "← →", "step back or on by the length of the window" },
	{ "+ -", "zoom in or out" },
	{ "t", "go to a time, like 03:12, yesterday 03:12 or 5m" },
	{ "[ ]", "go to the trigger before or after, on the timeline" },
	{ "l  p", "back to live; pause" },
	{ NULL, "Rows" },
	{ "↑ ↓ PgUp PgDn", "move; Home and End go to the first and last" },
	{ "Enter  Esc", "from a cgroup to its processes, functions and callers; back" },
	{ "Space", "fold or unfold a cgroup" },
	{ "s S  r", "sort by the next or previous column; reverse" },
	{ "/", "search; Esc ends it" },
	{ "w", "why it was slow: time running, waiting and blocked" },
	{ "f", "save a flame graph of what is in view" },
	{ "e", "show the next event, like off-cpu" },
	{ NULL, "Signs" },
	{ "━  ░  ╌  ▲  !", "the window; not recorded; only sums; a trigger; a loss" },
	{ "CPU  WAIT", "running; waiting for a CPU. 100% is one thread all the time" },
	{ "PSI", "share of time that some task stalled on CPU, memory or I/O" },
	{ "SELF  TOTAL", "share spent in a function; and in what it called too" },
	{ "-  ~", "not measured, which is not zero; an estimate" },
};

size_t view_help_length(void)
{
	return LENGTH(lines);
}

void view_draw_help(struct canvas *canvas, size_t scroll)
{
	canvas_move(canvas, 0, 1);
	canvas_put(canvas, STYLE_ACCENT, "hindcast top");
	for (int row = 1; row < canvas->rows - 1 && scroll < LENGTH(lines); row++) {
		const char *const *line = lines[scroll++];

		canvas_move(canvas, row, line[0] ? 3 : 1);
		if (line[0]) {
			canvas_put(canvas, STYLE_ACCENT, line[0]);
			canvas_move(canvas, row, 3 + KEYS_WIDTH);
		}
		canvas_put(canvas, line[0] ? STYLE_PLAIN : STYLE_STRONG, line[1]);
	}
	canvas_move(canvas, canvas->rows - 1, 1);
	canvas_put(canvas, STYLE_FAINT,
		   scroll < LENGTH(lines) ? "↓ shows more; other keys go back"
					  : "Any key goes back; from there, q quits");
}
