/* Sorts waits into a breakdown's groups. For breakdown_waits.c. */
#pragma once

#include "analysis/waits/breakdown.h"

/* Some waits of one thread, at one stack and with one waker. */
struct grouped_waits {
	enum wait_kind kind;
	uint32_t stack;
	uint32_t place;
	bool truncated;
	struct party thread;
	struct party waker;
	bool before; /* they are of the period before */
	int64_t ns;
	uint64_t count;
	int64_t length_ns;
};

struct group_waker {
	uint32_t group;
	struct party waker;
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
