/* The timeline: the load in each of a row of equal cells of time. A cell is read once and kept. */
#pragma once

#include "scan/scan.h"
#include "top/window.h"

enum {
	MOST_CELLS = 512
};

struct cell {
	bool known;   /* else the rest is zero */
	bool settled; /* nothing more can arrive in it */
	bool lossy;
	bool summed;  /* its load is an average over a longer time */
	int64_t mark; /* when its first trigger fired, or 0 */
	int64_t recorded_ns;
	uint64_t period; /* of all its samples */
};

/* A zeroed one has no cells. */
struct load_chart {
	int64_t since;
	int64_t step_ns;
	size_t count;
	struct cell cells[MOST_CELLS];
};

static inline int64_t load_chart_time(const struct load_chart *chart, size_t cell)
{
	return chart->since + (int64_t)cell * chart->step_ns;
}

/* Lays out `count` cells so that they show the window. Those that stay keep what they know. */
void load_chart_place(struct load_chart *chart, const struct window *window,
		      const struct source *source, bool growing, size_t count);

/* For when the selection has changed. */
void load_chart_forget(struct load_chart *chart);

/*
 * Reads the cells that are not settled, for the samples of `event` in `selection`, whose range
 * does not count. After a failure, the cells that it got past stay read.
 */
void load_chart_scan(struct scan *scan, struct load_chart *chart, const struct selection *selection,
		     const char *event, bool growing);
