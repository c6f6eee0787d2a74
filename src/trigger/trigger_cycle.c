#include "trigger/trigger_cycle.h"

#include "base/clock.h"
#include "base/units.h"

#define SHORTEST_COOLDOWN_NS SECOND /* snapshots are named by the second */
#define STORE_TIMEOUT_NS (15 * SECOND)
/* A wait that has only just begun when a period ends is stored with the next one. */
#define NEXT_PERIOD_NS SECOND
#define SAVE_TIMEOUT_NS (10 * MINUTE)
#define BLOCK_SIZE (4 * KIB)

static enum trigger_action fire(struct trigger_cycle *cycle, const struct trigger_rule *rule,
				const struct trigger_event *event, int64_t now)
{
	if (cycle->has_fired &&
	    (cycle->phase != TRIGGER_IDLE || event->awaits_dumps ||
	     now - cycle->fired_at < MAX(rule->cooldown_ns, SHORTEST_COOLDOWN_NS)))
		return TRIGGER_DO_HOLD_BACK;
	*cycle = (struct trigger_cycle){ .phase = event->has_history ? TRIGGER_RECORDING
								     : TRIGGER_IDLE,
					 .has_fired = true,
					 .fired_at = now,
					 .ends_at = now + rule->after_ns };
	return TRIGGER_DO_FIRE;
}

/* With history gone for good, all that there will be is on the disk. */
static bool is_stored(const struct trigger_cycle *cycle, const struct trigger_event *event,
		      int64_t now)
{
	return !event->has_history || event->stored_until >= cycle->ends_at + NEXT_PERIOD_NS ||
	       now - cycle->ends_at >= STORE_TIMEOUT_NS;
}

enum trigger_action trigger_cycle_step(struct trigger_cycle *cycle, const struct trigger_rule *rule,
				       const struct trigger_event *event, int64_t now)
{
	if (event->kind == TRIGGER_ON_CONDITION)
		return fire(cycle, rule, event, now);
	if (event->kind == TRIGGER_ON_SAVE_END) {
		cycle->phase = TRIGGER_IDLE;
	} else if (cycle->phase == TRIGGER_RECORDING && is_stored(cycle, event, now)) {
		cycle->phase = TRIGGER_SAVING;
		cycle->save_deadline = now + SAVE_TIMEOUT_NS;
		return TRIGGER_DO_SAVE;
	} else if (cycle->phase == TRIGGER_SAVING && now >= cycle->save_deadline) {
		return TRIGGER_DO_KILL_SAVER;
	}
	return TRIGGER_DO_NOTHING;
}

bool trigger_hold(int64_t *held_ns, const struct condition *condition, bool holds,
		  int64_t window_ns)
{
	*held_ns = holds ? *held_ns + window_ns : 0;
	return holds && *held_ns >= condition->for_ns;
}

bool trigger_quota_keeps(uint64_t *used, uint64_t size, uint64_t quota)
{
	*used += roundup(size, BLOCK_SIZE);
	return *used <= quota;
}
