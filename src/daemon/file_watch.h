/*
 * Noticing that a file has changed. It looks at what the path leads to, so a rename or a swapped
 * link anywhere along the path counts as much as a write; inotify would miss those.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct file_watch {
	const char *path; /* borrowed */
	struct stat taken;
	struct stat seen;
	uint64_t seen_at;
	uint64_t next_check; /* when to call file_watch_changed() next, on the monotonic clock */
};

/* Takes the file as it is now for known. Call it before each reading of the file. */
void file_watch_reset(struct file_watch *watch);

/* Whether the file has changed and its writer has done. The caller must ignore SIGIO. */
bool file_watch_changed(struct file_watch *watch, uint64_t now);
