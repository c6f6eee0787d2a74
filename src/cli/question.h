/* What the commands that ask about a recording share: the options for its source and selection. */
#pragma once

#include "analysis/inventory/inventory.h"
#include "cli/options.h"
#include "cli/progress.h"
#include "live/live.h"
#include "scan/keys.h"
#include "scan/scan.h"
#include "scan/selectors.h"
#include "sources/debug_source.h"

/* Start with a zeroed one. Its strings are borrowed from argv. */
struct question {
	const char *config;
	const char *base;
	const char *input;
	const char *fleet;
	const char *password_file;
	const char *since;
	const char *until;
	const char *at;
	int64_t window_ns;
	struct debug_request debug;
	/* A command sets these to spare the work for what it will not show. */
	bool without_debug_info;
	bool without_containers;
	/* Holds -e and its options. Its `code` and `fields` say what the command needs of any
	 * source. */
	struct live_options live;
	bool reads_once;    /* so live events need not be kept */
	bool whole_host;    /* the selected tasks' events also happen in others, like a wake-up */
	bool with_progress; /* for a command that prints nothing while it reads */

	const struct question
		*other_side;     /* is closed later, and gives the warnings that both have */
	const struct keys *keys; /* those given to question_fit(), or NULL */
	struct selectors selectors;
	struct selection selection;
	struct inventory inventory; /* a command sets `of_readings` */
	struct source *source;
	struct progress_line progress;
};

extern const struct option_spec question_source_options[];
extern const struct option_spec question_fleet_options[]; /* for those that can use sums */
extern const struct option_spec question_selector_options[];
extern const struct option_spec question_event_options[]; /* -e */
extern const struct option_spec question_live_options[];  /* what goes with it */
extern const struct option_spec question_debug_options[]; /* for those that show frames */

/* Two rows for a command's option groups. */
#define QUESTION_OPTION_GROUPS(question)                      \
	{ "Selectors", question_selector_options, question }, \
	{                                                     \
		"Source", question_source_options, question   \
	}

/* Two more, for one that can also record its events live. */
#define QUESTION_LIVE_GROUPS(question)                \
	{ "Live", question_event_options, question }, \
	{                                             \
		NULL, question_live_options, question \
	}

/* Every group, for one that shows frames from any source. */
#define QUESTION_ALL_GROUPS(question)                                                 \
	QUESTION_OPTION_GROUPS(question), { NULL, question_fleet_options, question }, \
		QUESTION_LIVE_GROUPS(question),                                       \
	{                                                                             \
		"Debug info", question_debug_options, question                        \
	}

/* Lines for a command's description. */
#define QUESTION_HELP                                                                         \
	"\nThe range is the last 5 minutes of history, or all of a file. A TIME is like 5m\n" \
	"(ago), 03:12, 3pm, 'yesterday 03:12', '2026-12-25 03:12' or one from a log.\n"       \
	"Names may be globs. A selector given twice, or with commas, means either one.\n"

#define AUTO_QUESTION CLEANUP(question_close)

/* Asks of the source what an answer with these keys needs, and no more. */
void question_fit(struct question *question, const struct keys *keys);

/*
 * Settles the range, unless `selection` has one already, and opens the source. Returns an exit
 * status, having said what is wrong.
 */
int question_open(struct question *question);
void question_close(struct question *question);

/* Begins a scan of its source, which also learns what question_explain_nothing() needs. */
struct scan question_scan(struct question *question);

/* For question_open(): returns an exit status if the live options do not go together, else 0. */
int question_check_live(const struct question *question);

/* Likewise: begins to record, and unless the command reads once, goes on to the end. */
struct source *question_open_live(struct question *question, struct hc_error *error);

/* The same two for --fleet. */
int question_check_fleet(const struct question *question);
struct source *question_open_fleet(const struct question *question, struct selection *selection,
				   struct hc_error *error);

/* A setter for the `events` of struct live_options. */
option_setter option_live_events;

/* Says that there are no such `things`, and which selector is the cause. Returns an exit status. */
int question_explain_nothing(struct question *question, const char *things);

/* For a command that has no standard error: sets `notice` if a selector matches nothing. */
void question_find_mismatch(struct question *question, struct hc_error *notice);

/* The main cause, for an answer that travels without standard error. It may lie in `notice`. */
const char *question_why_no_samples(struct question *question, struct hc_error *notice);

/* As base_options_complete_advice(). */
const struct hc_error *question_complete_advice(const struct question *question,
						struct hc_error *advice);
