/*
 * Noticing that a file has changed. It looks at what the path leads to, so a rename or a swapped
 * link anywhere along the path counts as much as a write; inotify would miss those.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct watch {
	const char *path; /* borrowed */
	struct stat taken;
	struct stat seen;
	uint64_t seen_at;
	uint64_t next_look; /* when to call watch_changed() next, on the monotonic clock */
};

/* Takes the file as it is now for known. Call it before each reading of the file. */
void watch_reset(struct watch *watch);

/* Whether the file has changed and its writer has done. The caller must ignore SIGIO. */
bool watch_changed(struct watch *watch, uint64_t now);
