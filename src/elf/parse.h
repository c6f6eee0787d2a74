/* The two tasks that the sandbox runs on a binary: a quick look, and the making of its table. */
#pragma once

#include <limits.h>

#include "elf/symbol_table.h"
#include "process/sandbox.h"

struct outline {
	uint64_t content; /* a hash of all that the table would be made from */
	uint64_t work;    /* how many bytes that is */
	uint32_t stripped;
	char build_id[BUILD_ID_TEXT_SIZE];
	char debug_link[NAME_MAX + 1];
};

/* Takes a uint64_t to seed the hash with, and one file. Gives a struct outline. */
sandbox_task parse_outline;

struct table_request {
	char name[NAME_MAX + 1]; /* the binary's base name, for its nameless functions */
	bool names_only;         /* which takes a fifth of the time */
	bool header_only;        /* the build id and the segments, which take none */
};

/* Takes a struct table_request; the binary, then any that may be its debug file. Gives a table. */
sandbox_task parse_table;
