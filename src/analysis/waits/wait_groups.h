/* Sorts waits into a breakdown's groups.  */
#pragma once

#include "analysis/waits/breakdown.h"

/* Some waits of one thread, at one stack and with one waker. */
struct grouped_waits {
	enum wait_kind kind;
	uint32_t stack;
	uint32_t place;
	bool truncated;
	struct actor thread;
	struct actor waker;
	bool before; /* they are of the period before */
	int64_t ns;
	uint64_t count;
	int64_t length_ns;
};

struct group_waker {
	uint32_t group;
	struct actor waker;
	/* Not part of the key. */
	int64_t ns;
};

struct wait_grouper {
	struct breakdown *breakdown;
	ROW_SET(struct group_waker) wakers;
};

struct wait_grouper wait_grouper_make(struct breakdown *breakdown);
void wait_grouper_free(struct wait_grouper *grouper);

/* False when memory runs out. */
bool wait_grouper_add(struct wait_grouper *grouper, const struct grouped_waits *waits);

/* Gives each part that has no waker yet the one that ended most of what was added. */
void wait_grouper_finish(struct wait_grouper *grouper);

/* Keeps the first whole stack, and notes whether there are others. */
void wait_group_add_stack(struct wait_group *group, uint32_t stack, bool is_whole);

/* Notes whether the groups, of which it has some, are of several cgroups or processes. */
void breakdown_note_service(struct breakdown *breakdown, struct service service);
