/* One [trigger-NAME] at work: it watches, fires, saves its snapshot and cools down. */
#pragma once

#include "session/session_call.h"
#include "trigger/condition_check.h"
#include "trigger/snapshot_saver.h"

struct trigger {
	struct trigger_rule rule;
	struct condition_check *check; /* NULL once it has been dismissed */
	struct trigger_state state;
	bool state_changed; /* enough to be written down; for its owner to clear */
	/* Of its latest firing, on the monotonic clock. They may lie before the boot. */
	int64_t fired_at;
	int64_t ends_at;
	ARRAY(struct session_call) signals;
	struct snapshot_saver saver;
};

/* A dismissed one, which takes over the state's firings. NULL when memory runs out. */
struct trigger *trigger_new(struct trigger_state *state);
void trigger_free(struct trigger *trigger);

/* Watches by this rule from now on. What it has done, and so its cooldown, stays. */
int trigger_follow(struct trigger *trigger, const struct trigger_rule *rule,
		   struct hc_error *error);

/* Stops watching. It still finishes what it has begun. */
void trigger_dismiss(struct trigger *trigger);

/* Measures, and fires if the condition is met and the trigger is ready. */
void trigger_look(struct trigger *trigger, const struct supervisor *supervisor,
		  size_t descriptor_limit);

/* Takes the next step of its latest firing. Never waits. */
void trigger_advance(struct trigger *trigger, const struct supervisor *supervisor, uint64_t now);

bool trigger_is_busy(const struct trigger *trigger);
