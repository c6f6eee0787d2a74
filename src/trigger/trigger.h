/* One [trigger-NAME] at work: it watches, fires, saves its snapshot and cools down. */
#pragma once

#include "trigger/condition_check.h"
#include "trigger/snapshot_saver.h"
#include "trigger/trigger_cycle.h"

struct trigger {
	struct trigger_rule rule;
	struct condition_check *check; /* NULL once it has left the config */
	struct trigger_state state;
	bool state_changed; /* enough to be written down; for its owner to clear */
	struct trigger_cycle cycle;
	session_calls dumps; /* that its latest firing asked for */
	struct snapshot_saver saver;
};

/* It takes over the state's firings, and does not watch yet. NULL when memory runs out. */
struct trigger *trigger_new(struct trigger_state *state);
void trigger_free(struct trigger *trigger);

/* Watches by this rule from now on. What it has done, and so its cooldown, stays. */
int trigger_follow(struct trigger *trigger, const struct trigger_rule *rule,
		   struct hc_error *error);

/* Stops watching. It still finishes what it has begun. */
void trigger_stop_watching(struct trigger *trigger);

/* Measures, and fires if the condition is met and the trigger is ready. */
void trigger_check(struct trigger *trigger, const struct site *site, size_t descriptor_limit);

/* Takes the next step of its latest firing. Never waits. */
void trigger_advance(struct trigger *trigger, const struct site *site, uint64_t now);

bool trigger_is_busy(const struct trigger *trigger);
