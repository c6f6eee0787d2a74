/* Looks for files by build id: on this machine, and then on debuginfod servers. Calls block. */
#pragma once

#include "debuginfo/debug_parse.h"
#include "debuginfo/debug_places.h"
#include "debuginfo/debug_server.h"

struct debug_finder {
	struct debug_places places;
	struct sandbox *sandbox;
	struct debug_server server;
};

/*
 * Opens a file that has this build id and all of `content`, and describes it; or returns -1. `path`
 * is where the binary once was. Both strings may come from anyone.
 */
int debug_finder_open(struct debug_finder *finder, const char *build_id, const char *path,
		      uint32_t content, struct debug_outline *outline);

/* The same for the shared file that the debug file `file`, described by `outline`, refers to. */
int debug_finder_open_shared(struct debug_finder *finder, int file,
			     const struct debug_outline *outline);
