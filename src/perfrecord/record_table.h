/* Every option of `perf record`: how it is read and described, or that it is refused. */
#pragma once

#include "perfrecord/record_options.h"

struct record_option;

/* `text` is NULL for an option given without a value. */
typedef int record_option_setter(struct record_options *options, const struct record_option *option,
				 const char *text, struct hc_error *error);

/* A row with only `help` is a heading. */
struct record_option {
	const char *name;          /* NULL if it has only a letter */
	char letter;               /* 0 for none */
	const char *value;         /* as the help shows it: NULL for none, "[=WORD]" if optional */
	record_option_setter *set; /* NULL if it is refused */
	uint64_t detail;           /* for `set`: a field's offset, or a PERF_SAMPLE_* bit */
	const char *help;          /* of a refused one: what to do instead, or NULL */
};

extern const struct record_option record_table[];
extern const size_t record_table_length;
