/* What the commands that ask about a recording share: the options for its source and selection. */
#pragma once

#include "cli/options.h"
#include "query/debug_source.h"
#include "query/keys.h"
#include "query/scan.h"

/* Start with a zeroed one. Its strings are borrowed from argv. */
struct question {
	const char *config;
	const char *base;
	const char *input;
	const char *since;
	const char *until;
	const char *at;
	int64_t window_ns;
	struct debug_request debug;
	/* A command sets these to spare the work for what it will not show. */
	bool without_debug_info;
	bool without_containers;

	struct selection selection;
	struct source *source;
};

extern const struct option_spec question_source_options[];
extern const struct option_spec question_selector_options[];
extern const struct option_spec question_debug_options[]; /* for those that show frames */

/* Two rows for a command's option groups. */
#define QUESTION_OPTION_GROUPS(question)                      \
	{ "Selectors", question_selector_options, question }, \
	{                                                     \
		"Source", question_source_options, question   \
	}

/* Lines for a command's description. */
#define QUESTION_HELP                                                                         \
	"\nThe range is the last 5 minutes of history, or all of a file. A TIME is like 5m\n" \
	"(ago), 03:12, 'yesterday 03:12', '2026-12-25 03:12', RFC 3339 or @UNIX.FRACTION.\n"  \
	"Names may be globs. A selector given twice means either one.\n"

#define AUTO_QUESTION CLEANUP(question_close)

/* Asks of the source what an answer with these keys needs, and no more. */
void question_fit(struct question *question, const struct keys *keys);

/* Settles the range and opens the source. Returns an exit status, having said what is wrong. */
int question_open(struct question *question);
void question_close(struct question *question);

/* Says that there are no such `things`, and what the source does hold. Returns an exit status. */
int question_explain_nothing(struct question *question, const char *things);
