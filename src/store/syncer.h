/* Syncing the open segment on a thread of its own, so that a busy disk delays no block. */
#pragma once

#include "base/clock.h"
#include "base/worker.h"

/* With what has not been appended yet, this is what a power cut can lose. */
#define SYNC_INTERVAL (5 * SECOND)

struct syncer {
	struct job job;
	struct worker *worker;
	uint64_t due;
	uint64_t named; /* the last segment whose name has been synced */
	int file;
	int directory;
};

/* The syncer must not move afterwards. */
int syncer_start(struct syncer *syncer, struct hc_error *error);
void syncer_stop(struct syncer *syncer);

/* Call after each append. Begins a sync if one is due and the last has ended. */
void syncer_offer(struct syncer *syncer, int file, uint64_t sequence, int directory);
