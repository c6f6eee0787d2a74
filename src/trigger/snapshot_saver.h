/* Saves one firing's snapshot by running `hindcast snapshot`, within its trigger's quota. */
#pragma once

#include "session/session.h"
#include "trigger/firing.h"

/* A zeroed one is idle. */
struct snapshot_saver {
	struct child child;
	struct log output; /* it owns the directory too */
	uint64_t quota;
	struct snapshot_path path;
};

int snapshot_saver_start(struct snapshot_saver *saver, const struct site *site, const char *trigger,
			 const struct firing *firing, uint64_t quota, struct hc_error *error);

/*
 * Never waits. Returns 0 while it runs; 1 once the snapshot is there, and as many of the oldest are
 * gone as the quota asks; or -1.
 */
int snapshot_saver_advance(struct snapshot_saver *saver, const struct site *site,
			   struct hc_error *error);

/* A process that still runs is told to end, and is not waited for. */
void snapshot_saver_free(struct snapshot_saver *saver);
