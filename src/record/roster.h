/* Lists in the chunk the tasks of a scope, as they begin, change and end. */
#pragma once

#include "identity/tracker.h"
#include "record/resolver.h"

/* Its user fills in the first four fields and zeroes the rest. */
struct roster {
	struct hc_tracker *tracker;
	struct resolver *resolver;
	const char *scope; /* a cgroup pattern */
	pid_t command;     /* if the tracker follows only this process and its children; else 0 */

	struct hc_consumer *consumer;
	struct map listed; /* the tasks that were in scope since the last census, by address */
};

int roster_start(struct roster *roster, struct hc_error *error);
void roster_free(struct roster *roster);

bool roster_covers_cgroup(const struct roster *roster, uint64_t key);
bool roster_covers_task(const struct roster *roster, const struct hc_task *task);

/* Lists every task in scope that had not ended by `time`, and marks the chunk as a census. */
void roster_take_census(struct roster *roster, uint64_t time);
