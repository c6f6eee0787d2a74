#include "base/clock.h"
#include "session/supervision.h"
#include "unit/unit.h"

#define assert_step(machine, event, now, action, next_state)                     \
	do {                                                                     \
		assert_int_equal(supervision_step(machine, event, now), action); \
		assert_int_equal((machine)->state, next_state);                  \
	} while (0)

static struct supervision running(void)
{
	struct supervision machine = { 0 };

	assert_step(&machine, ON_NEW_PLAN, 0, DO_START, SESSION_STARTING);
	assert_step(&machine, ON_ANSWER, 0, DO_NOTHING, SESSION_RUNNING);
	return machine;
}

static void failures_are_retried_ever_more_slowly_until_a_steady_run(void **state UNUSED)
{
	const int64_t waits_ms[] = { 500, 1000, 2000, 4000, 8000, 16000, 32000, 60000 };
	struct supervision machine = running();
	uint64_t now = 0;

	for (size_t i = 0; i < 100; i++) {
		assert_step(&machine, ON_FAILURE, now, DO_NOTHING, SESSION_FAILED);
		now += (uint64_t)waits_ms[MIN(i, LENGTH(waits_ms) - 1)] * MILLISECOND;
		assert_step(&machine, ON_TIME, now - 1, DO_NOTHING, SESSION_FAILED);
		assert_step(&machine, ON_TIME, now, DO_START, SESSION_STARTING);
		assert_int_equal(machine.restarts, i + 1);
	}
	assert_step(&machine, ON_FAILURE, now + MINUTE, DO_NOTHING, SESSION_FAILED);
	assert_int_equal(machine.deadline, now + MINUTE + 500 * MILLISECOND);
}

static void a_stop_is_a_request_then_sigterm_then_sigkill(void **state UNUSED)
{
	struct supervision machine = running();

	assert_step(&machine, ON_REMOVAL, 0, DO_ASK_TO_STOP, SESSION_STOPPING);
	assert_step(&machine, ON_REMOVAL, SECOND, DO_NOTHING, SESSION_STOPPING);
	assert_step(&machine, ON_TIME, 10 * SECOND - 1, DO_NOTHING, SESSION_STOPPING);
	assert_step(&machine, ON_TIME, 10 * SECOND, DO_TERMINATE, SESSION_STOPPING);
	assert_step(&machine, ON_TIME, 20 * SECOND, DO_KILL, SESSION_STOPPING);
	assert_step(&machine, ON_FAILURE, 21 * SECOND, DO_NOTHING, SESSION_ENDED);
}

static void a_reload_restarts_only_what_changed_or_failed(void **state UNUSED)
{
	struct supervision machine = running();

	assert_step(&machine, ON_SAME_PLAN, 1, DO_NOTHING, SESSION_RUNNING);
	assert_step(&machine, ON_NEW_PLAN, 2, DO_ASK_TO_STOP, SESSION_STOPPING);
	assert_step(&machine, ON_EXIT, 3, DO_START, SESSION_STARTING);
	assert_step(&machine, ON_FAILURE, 4, DO_NOTHING, SESSION_FAILED);
	assert_step(&machine, ON_SAME_PLAN, 5, DO_START, SESSION_STARTING);
	assert_step(&machine, ON_EXIT, 6, DO_NOTHING, SESSION_ENDED);
	assert_step(&machine, ON_SAME_PLAN, 7, DO_NOTHING, SESSION_ENDED);
	assert_step(&machine, ON_NEW_PLAN, 8, DO_START, SESSION_STARTING);
	assert_step(&machine, ON_REMOVAL, 9, DO_ASK_TO_STOP, SESSION_STOPPING);
	assert_step(&machine, ON_SAME_PLAN, 10, DO_NOTHING, SESSION_STOPPING);
	assert_step(&machine, ON_EXIT, 11, DO_START, SESSION_STARTING);
	assert_int_equal(machine.restarts, 0);
}

static void a_repair_restarts_what_lost_its_files_or_failed(void **state UNUSED)
{
	struct supervision machine = running();

	assert_step(&machine, ON_BASE_REPAIRED, 1, DO_NOTHING, SESSION_RUNNING);
	assert_step(&machine, ON_FILES_LOST, 2, DO_ASK_TO_STOP, SESSION_STOPPING);
	assert_step(&machine, ON_EXIT, 3, DO_START, SESSION_STARTING);
	assert_step(&machine, ON_FAILURE, 4, DO_NOTHING, SESSION_FAILED);
	assert_step(&machine, ON_BASE_REPAIRED, 5, DO_START, SESSION_STARTING);
}

static void no_order_of_events_doubles_loses_or_hurries_a_process(void **state UNUSED)
{
	struct supervision machine = { 0 };
	enum supervision_action last = DO_NOTHING;
	uint64_t seed = 1, now = 0, last_at = 0, kills = 0;
	bool has_process = false, wanted = false;

	for (int i = 0; i < 200000; i++) {
		enum supervision_event event = random_below(&seed, 2 * SUPERVISION_EVENT_COUNT);

		event = MIN(event, ON_TIME);
		now += random_below(&seed, 8 * SECOND);
		has_process &= event != ON_EXIT && event != ON_FAILURE;
		wanted = event == ON_NEW_PLAN || event == ON_SAME_PLAN ||
			 (wanted && event != ON_REMOVAL);

		enum supervision_action action = supervision_step(&machine, event, now);

		if (action == DO_START)
			assert_true(wanted && !has_process);
		else if (action != DO_NOTHING)
			assert_true(has_process &&
				    (action == last + 1 || (action == DO_KILL && last == DO_KILL)));
		if (action >= DO_TERMINATE)
			assert_true(now - last_at >= 10 * SECOND);
		if (action != DO_NOTHING) {
			last = action;
			last_at = now;
		}
		has_process |= action == DO_START;
		kills += action == DO_KILL;
		assert_int_equal(has_process,
				 machine.state != SESSION_ENDED && machine.state != SESSION_FAILED);
		assert_true(wanted || machine.state == SESSION_ENDED ||
			    machine.state == SESSION_STOPPING);
		if (machine.state == SESSION_FAILED || machine.state == SESSION_STOPPING)
			assert_true(machine.deadline <= now + MINUTE);
		if (event == ON_TIME && last != DO_NOTHING)
			assert_true(machine.deadline > now);
	}
	assert_true(kills > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(failures_are_retried_ever_more_slowly_until_a_steady_run),
		cmocka_unit_test(a_stop_is_a_request_then_sigterm_then_sigkill),
		cmocka_unit_test(a_reload_restarts_only_what_changed_or_failed),
		cmocka_unit_test(a_repair_restarts_what_lost_its_files_or_failed),
		cmocka_unit_test(no_order_of_events_doubles_loses_or_hurries_a_process),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
