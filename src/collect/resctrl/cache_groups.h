/*
 * Our groups in resctrl, each called hindcast-TOKEN-NUMBER, and their values.
 *
 * Number 0 is the anchor, made first in each control group. We hold a lock on it, so a group whose
 * anchor is not locked is stale, in whichever pid namespace its maker ran. It also takes the
 * threads that leave every monitor: the other way out of a group is a write to the control group,
 * which would undo an allocation that someone had just changed.
 *
 * Hold resctrl's lock for each call.
 */
#pragma once

#include "host/resctrl.h"

#define CACHE_GROUP_PREFIX "hindcast-"

enum {
	CACHE_ANCHOR = 0
};

/* One event in one domain. */
struct cache_cell {
	bool known;     /* whether `value` is */
	uint64_t value; /* the level, or the rise between the last two reads */
	bool has_count;
	uint64_t count;
};

struct cache_group {
	struct resctrl_group place;
	struct cache_group *control; /* itself, for a control group */
	uint64_t number;             /* of one of ours */
	uint64_t owner;              /* the monitor charged for it: `number`, until that stops */
	uint64_t next_owner;         /* the one charged after this reading */
	int lock;                    /* of an anchor; else -1 */
	uint64_t foreign_digest;     /* of a control group: a digest of the others' groups in it */
	bool listed;
	ARRAY(struct cache_cell) cells;
};

/* Zero it, open `resctrl`, and call cache_groups_begin(). */
struct cache_groups {
	struct resctrl resctrl;
	bool begun;
	uint32_t token;
	ARRAY(struct cache_group *) controls;
	ARRAY(struct cache_group *) ours;
	resctrl_groups listing;
	resctrl_numbers domains; /* every one seen so far, so that their positions hold */
	resctrl_numbers online;
	bool saw_unassigned;
};

/* Refreshes. The first time, it removes the stale groups and no others, so lock to change. */
int cache_groups_begin(struct cache_groups *groups, struct hc_error *error);

/* Removes ours and closes resctrl. */
void cache_groups_end(struct cache_groups *groups);

/* Learns of the groups and domains that have come and gone, ours among them. */
int cache_groups_refresh(struct cache_groups *groups, struct hc_error *error);

/* Fills in the cells of ours and of the control groups, whose values take in all the rest. */
int cache_groups_read(struct cache_groups *groups, struct hc_error *error);

/* `position` counts in `domains`. Never NULL. */
const struct cache_cell *cache_group_cell(const struct cache_group *group, size_t position,
					  enum resctrl_event event);

bool cache_domain_is_online(const struct cache_groups *groups, size_t position);

/* The control group or the group of ours at that place, or NULL. */
struct cache_group *cache_groups_at(const struct cache_groups *groups,
				    const struct resctrl_group *place);

struct cache_group *cache_groups_find(const struct cache_groups *groups,
				      const struct cache_group *control, uint64_t number);

/* Makes it, after the anchor, unless it is there. Fails as resctrl_make_group() does. */
struct cache_group *cache_groups_make(struct cache_groups *groups, struct cache_group *control,
				      uint64_t number, struct hc_error *error);

/* Removes the groups of that number from every control group. */
void cache_groups_remove(struct cache_groups *groups, uint64_t number);

/*
 * Gives what a stopping monitor is charged for to another. The lines of a removed group would be
 * charged to nobody, and the kernel would keep its id in limbo for as long, so it may as well stay.
 * Needs no lock.
 */
void cache_groups_reassign(struct cache_groups *groups, uint64_t number, uint64_t next_owner);

/* Ends a reading: the next owners take over. Returns whether any group is reassigned. No lock. */
bool cache_groups_settle(struct cache_groups *groups);

/* Removes the reassigned groups whose lines have been evicted. */
void cache_groups_release(struct cache_groups *groups);
