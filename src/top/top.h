/*
 * The full-screen view. Keys change a view state (controls.h), a model answers it (model.h), and a
 * view draws the two (view.h) on a canvas, which only terminal.c hands to ncurses.
 */
#pragma once

#include "sources/debug_source.h"
#include "top/window.h"

struct top_options {
	const struct selection *selection; /* its range does not count */
	const struct debug_request *debug; /* NULL for no debug info */
	bool growing;
	const char *origin; /* a few words for the title, or NULL */
	struct window window;
	struct hc_error notice; /* to show at first, unless its message is empty */
	/* Asked each second, if set. Its failure is shown, and ends nothing. */
	int (*check)(void *context, struct hc_error *error);
	void *context;
};

/* Runs until the user quits. It may wrap `*source`. */
int top_run(struct source **source, const struct top_options *options, struct hc_error *error);
