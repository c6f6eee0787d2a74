/* Command lines, described by tables that also give the help; and how commands report trouble. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* Stores an option's value in `field`. `text` is NULL for an option given without one. */
typedef int option_setter(const char *text, void *field, struct hc_error *error);

option_setter option_flag;     /* bool */
option_setter option_text;     /* const char *, borrowed from argv */
option_setter option_count;    /* uint64_t */
option_setter option_duration; /* int64_t, in nanoseconds, above zero */

/* The name of the option that takes all the words after "--", into a `char **`. It has no setter.
 */
#define OPTION_COMMAND ""

struct option_spec {
	const char *name;
	char letter;       /* 0 for none */
	const char *value; /* as the help shows it: NULL for none, "[=WORD]" if optional */
	option_setter *set;
	size_t offset; /* of the field in the group's target */
	const char *help;
};

struct option_group {
	const char *title;                 /* NULL to go on under the one before */
	const struct option_spec *options; /* ends with a row of zeros */
	void *target;
};

struct usage {
	const char *command;  /* "report" */
	const char *synopsis; /* what follows the command: "[OPTION...]" */
	const char *description;
	const char *examples; /* both are whole lines */
	int most_operands;
	int help_status; /* to exit with after --help */
};

/*
 * Fills in the targets of `groups`, which ends with a row of zeros, and returns the index in argv
 * of the first operand. Exits after --help, and with EXIT_USAGE after a mistake.
 */
int options_parse(const struct usage *usage, const struct option_group *groups, int argc,
		  char **argv);

/* Each prints one line, "hindcast: MESSAGE", that is safe for a terminal, on standard error. */
void cli_warn(const char *format, ...) PRINTF(1);
int cli_misuse(const char *format, ...) PRINTF(1); /* returns EXIT_USAGE */
int cli_fail(const struct hc_error *error);        /* returns EXIT_FAILURE */

/* Flushes standard output, and returns `status` unless writing to it failed. */
int cli_finish(int status);
