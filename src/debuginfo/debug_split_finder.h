/* Looks for the files of split DWARF by name. The sandbox checks their ids. Calls block. */
#pragma once

#include "base/reader.h"
#include "debuginfo/debug_places.h"

struct split_places {
	const struct debug_places *debug;
	const char *binary; /* where it once was */
	int debug_file;     /* that has the skeletons */
};

/* Opens the binary's .dwp file, or returns -1. */
int split_finder_open_package(const struct split_places *places);

/*
 * `wanted` is the start of the output of debug_parse_lines(), and may hold anything. Returns a
 * DEBUG_SPLIT_FILES of all that may be those files, or -1.
 */
int split_finder_gather(const struct split_places *places, struct reader wanted);
