/* The tasks that the sandbox runs on a debug file: a quick look, its names, and its lines. */
#pragma once

#include <limits.h>

#include "debuginfo/debug_layout.h"
#include "process/sandbox.h"

enum debug_content {
	DEBUG_HAS_SYMBOLS = 1,
	DEBUG_HAS_LINES = 2,
	DEBUG_HAS_CODE = 4,     /* so its program headers are the binary's own */
	DEBUG_HAS_GO_TABLE = 8, /* which has lines too, though none of C code */
};

struct debug_outline {
	uint32_t content;
	char build_id[BUILD_ID_TEXT_SIZE];
	char debug_link[NAME_MAX + 1];
	/* The file to which dwz moved what several debug files had in common. */
	char shared_build_id[BUILD_ID_TEXT_SIZE];
	char shared_path[PATH_MAX];
};

/* Takes one file. Gives a struct debug_outline. */
sandbox_task debug_parse_outline;

/* Takes a struct debug_placement. Gives a table of names alone. */
sandbox_task debug_parse_names;

/*
 * Takes a struct debug_placement. Gives the name and the directory of each .dwo file that it
 * lacked, and then an empty name; then, for each offset, a count of frames and then each frame,
 * innermost first: its function, its source file and its line. All are varints, 0 for unknown.
 * Strings are numbered from 1 as they first appear, and the text follows that first number.
 */
sandbox_task debug_parse_lines;

#define DEBUG_MAX_INLINE_DEPTH 64
