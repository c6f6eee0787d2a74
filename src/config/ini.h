/* The grammar of perf's config files, read one entry at a time. See docs/reference/config.md. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/reader.h"

enum {
	INI_NAME_SIZE = 128,
	INI_VALUE_SIZE = 1023,
};

struct ini {
	/* The entry just read. Names are in lower case. A section's header has the key "". */
	char section[INI_NAME_SIZE];
	char key[INI_NAME_SIZE];
	char value[INI_VALUE_SIZE];
	unsigned line;

	struct reader text;
	unsigned lines_passed;
};

/* Borrows the text. */
struct ini ini_make(const char *text, size_t size);

/*
 * Reads the next entry. Returns 1, or 0 at the end, or -1 when `line` is at fault. The next call
 * goes on with the line after the fault.
 */
int ini_next(struct ini *ini, struct hc_error *error);
