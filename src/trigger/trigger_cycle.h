/*
 * When a trigger fires, saves its snapshot and may fire again. It is given events and the monotonic
 * time, and says what to do; trigger.c makes the system calls.
 */
#pragma once

#include "settings/trigger_rule.h"

enum trigger_phase {
	TRIGGER_IDLE,      /* it may fire, once the cooldown is over */
	TRIGGER_RECORDING, /* until `after` has passed and history has stored that */
	TRIGGER_SAVING,
};

enum trigger_event_kind {
	TRIGGER_ON_CONDITION,
	TRIGGER_ON_TIME,
	TRIGGER_ON_SAVE_END, /* well or not */
};

struct trigger_event {
	enum trigger_event_kind kind;
	bool awaits_dumps; /* of the sessions that the last firing signalled */
	bool has_history;
	int64_t stored_until;
};

enum trigger_action {
	TRIGGER_DO_NOTHING,
	TRIGGER_DO_FIRE,
	TRIGGER_DO_HOLD_BACK,
	TRIGGER_DO_SAVE,
	TRIGGER_DO_KILL_SAVER,
};

/* A zeroed one has never fired. The times of an earlier daemon's firing may lie before the boot. */
struct trigger_cycle {
	enum trigger_phase phase;
	bool has_fired;
	int64_t fired_at;
	int64_t ends_at;
	int64_t save_deadline;
};

enum trigger_action trigger_cycle_step(struct trigger_cycle *cycle, const struct trigger_rule *rule,
				       const struct trigger_event *event, int64_t now);

/* Adds one window to a cgroup's `held_ns`. True once the condition has held for long enough. */
bool trigger_hold(int64_t *held_ns, const struct condition *condition, bool holds,
		  int64_t window_ns);

/* Adds a snapshot to `used`, going from the newest to the oldest. False if it is to be removed. */
bool trigger_quota_keeps(uint64_t *used, uint64_t size, uint64_t quota);
