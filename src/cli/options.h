/* How commands read their options, show their help, and report trouble. */
#pragma once

#include "config/options.h"

/* A --limit that was not given. */
#define LIMIT_UNSET UINT64_MAX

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

/* The help, with that of each option at `column`. */
void usage_print(const struct usage *usage, const struct option_group *groups, int column);

/* Each prints one line, "hindcast: MESSAGE", that is safe for a terminal, on standard error. */
void cli_warn(const char *format, ...) PRINTF(1);
int cli_misuse(const char *format, ...) PRINTF(1); /* returns EXIT_USAGE */
int cli_fail(const struct hc_error *error);        /* returns EXIT_FAILURE */

/* Flushes standard output, and returns `status` unless writing to it failed. */
int cli_finish(int status);
