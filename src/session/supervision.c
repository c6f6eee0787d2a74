#include "session/supervision.h"

#include "base/clock.h"
#include "base/macros.h"

#define FIRST_BACKOFF_NS (500 * MILLISECOND)
#define LONGEST_BACKOFF_NS MINUTE
#define STEADY_NS MINUTE /* a run this long wipes out earlier failures */
#define STOP_TIMEOUT_NS (10 * SECOND)

static enum supervision_action enter(struct supervision *supervision, enum session_state state,
				     uint64_t deadline, enum supervision_action action)
{
	supervision->state = state;
	supervision->deadline = deadline;
	supervision->terminated = action == DO_TERMINATE || action == DO_KILL;
	return action;
}

static enum supervision_action start(struct supervision *supervision, uint64_t now)
{
	supervision->since = now;
	return enter(supervision, SESSION_STARTING, NEVER, DO_START);
}

static enum supervision_action go_down(struct supervision *supervision, bool failed, uint64_t now)
{
	bool was_asked = supervision->state == SESSION_STOPPING;

	if (was_asked || now >= supervision->since + STEADY_NS)
		supervision->failures = 0;
	supervision->since = now;
	if (was_asked && supervision->wanted)
		return start(supervision, now);
	if (was_asked || !failed)
		return enter(supervision, SESSION_ENDED, NEVER, DO_NOTHING);

	int64_t backoff_ns = FIRST_BACKOFF_NS << MIN(supervision->failures, 16);

	supervision->failures++;
	return enter(supervision, SESSION_FAILED,
		     now + (uint64_t)MIN(backoff_ns, LONGEST_BACKOFF_NS), DO_NOTHING);
}

static enum supervision_action step_with_process(struct supervision *supervision,
						 enum supervision_event event, uint64_t now)
{
	if (event == ON_EXIT || event == ON_FAILURE)
		return go_down(supervision, event == ON_FAILURE, now);
	if (event == ON_TIME && now >= supervision->deadline)
		return enter(supervision, SESSION_STOPPING, now + STOP_TIMEOUT_NS,
			     supervision->terminated ? DO_KILL : DO_TERMINATE);
	if (supervision->state == SESSION_STOPPING)
		return DO_NOTHING;
	if (event == ON_NEW_PLAN || event == ON_REMOVAL || event == ON_FILES_LOST)
		return enter(supervision, SESSION_STOPPING, now + STOP_TIMEOUT_NS, DO_ASK_TO_STOP);
	if (event == ON_ANSWER)
		supervision->state = SESSION_RUNNING;
	return DO_NOTHING;
}

static enum supervision_action step_without_process(struct supervision *supervision,
						    enum supervision_event event, uint64_t now)
{
	bool has_failed = supervision->state == SESSION_FAILED;

	if (event == ON_REMOVAL)
		return enter(supervision, SESSION_ENDED, NEVER, DO_NOTHING);
	if (event == ON_NEW_PLAN || (has_failed && event == ON_SAME_PLAN)) {
		supervision->failures = 0;
		return start(supervision, now);
	}
	if (has_failed &&
	    (event == ON_BASE_REPAIRED || (event == ON_TIME && now >= supervision->deadline))) {
		supervision->restarts++;
		return start(supervision, now);
	}
	return DO_NOTHING;
}

enum supervision_action supervision_step(struct supervision *supervision,
					 enum supervision_event event, uint64_t now)
{
	if (event == ON_SAME_PLAN && !supervision->wanted)
		event = ON_NEW_PLAN;
	if (event == ON_NEW_PLAN || event == ON_REMOVAL)
		supervision->wanted = event == ON_NEW_PLAN;
	if (supervision->state == SESSION_ENDED || supervision->state == SESSION_FAILED)
		return step_without_process(supervision, event, now);
	return step_with_process(supervision, event, now);
}
