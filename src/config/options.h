/* Command lines, described by tables that also give the help. */
#pragma once

#include <stddef.h>

#include "config/values.h"

/* `text` is NULL for an option given without a value. */
typedef value_reader option_setter;

option_setter option_flag;     /* bool */
option_setter option_text;     /* const char *, borrowed from argv */
option_setter option_count;    /* uint64_t */
option_setter option_duration; /* int64_t, in nanoseconds, above zero */

/* The name of the option that takes all words after "--", into a `char **`. It has no setter. */
#define OPTION_COMMAND ""

struct option_spec {
	const char *name;   /* NULL if it has only a letter */
	char letter;        /* 0 for none */
	const char *value;  /* as the help shows it: NULL for none, "[=WORD]" if optional */
	option_setter *set; /* NULL for an option of perf's that is refused */
	size_t offset;      /* of the field in the group's target */
	const char *help;   /* NULL hides it; of a refused one, what to do instead */
};

struct option_group {
	const char *title;                 /* NULL to go on under the one before */
	const struct option_spec *options; /* ends with a row of zeros */
	void *target;
};

struct command_line {
	const struct option_group *groups; /* ends with a row of zeros */
	int argc;
	char **argv;
	/* As in perf: options end at the first operand, and an error spells one as it was typed. */
	bool is_perf_style;
	const char *help_advice; /* follows the error for an unknown option; may be NULL */

	/* What options_read() found. The operands are argv[first_operand] up to argv[argc]. */
	int first_operand;
	bool wants_help; /* nothing after -h or --help was read */
};

/* Fills in the targets of the groups. It uses getopt's state, so one thread at a time. */
int options_read(struct command_line *line, struct hc_error *error);

/* Appends the titles, and a line for each option with its help at `column`. */
void options_put_help(const struct option_group *groups, int column, struct buffer *text);
