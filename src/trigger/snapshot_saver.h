/* Saves one firing's snapshot by running `hindcast snapshot`, and holds its trigger to the quota.
 */
#pragma once

#include "session/session.h"
#include "trigger/firing.h"

/* A zeroed one is idle. */
struct snapshot_saver {
	pid_t pid; /* 0 while it is idle */
	int lifeline;
	int directory;
	struct log output;
	uint64_t quota;
	uint64_t deadline;
	struct snapshot_path path;
};

int snapshot_saver_start(struct snapshot_saver *saver, const struct site *site, const char *trigger,
			 const struct firing *firing, uint64_t quota, struct hc_error *error);

/*
 * Never waits. Returns 0 while it runs; 1 once the snapshot is there, and as many of the oldest are
 * gone as the quota asks; or -1.
 */
int snapshot_saver_advance(struct snapshot_saver *saver, const struct site *site, uint64_t now,
			   struct hc_error *error);

/* A process that still runs is told to end, and is not waited for. */
void snapshot_saver_free(struct snapshot_saver *saver);
