/* Where to look for debug files, besides /usr/lib/debug and the binary's own path. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
	MOST_DEBUG_DIRECTORIES = 16
};

struct debug_places {
	const char *directories[MOST_DEBUG_DIRECTORIES]; /* tried first; borrowed */
	size_t directory_count;
	bool local_only; /* ask no debuginfod */
};
