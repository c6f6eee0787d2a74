#include "base/clock.h"
#include "daemon/readiness.h"
#include "unit/unit.h"

static int notify(int unset_environment UNUSED, const char *state)
{
	check_expected(state);
	return 1;
}

static void follow(struct readiness *readiness, struct daemon_progress progress, const char *told)
{
	if (told)
		expect_string(notify, state, told);
	readiness_follow(readiness, &progress, 7 * MICROSECOND);
}

#define PROGRESS(...) ((struct daemon_progress){ __VA_ARGS__, .status = "why" })

static void it_tells_of_the_start_each_reload_and_the_stop_once(void **state UNUSED)
{
	struct readiness readiness = { .notify = notify };

	follow(&readiness, PROGRESS(.is_settled = true, .reloads = 1), NULL);
	follow(&readiness, PROGRESS(true, .reloads = 1), "READY=1\nSTATUS=why");
	follow(&readiness, PROGRESS(true, .reloads = 1), NULL);
	follow(&readiness, PROGRESS(true, .reloads = 2), "RELOADING=1\nMONOTONIC_USEC=7");
	follow(&readiness, PROGRESS(true, .reloads = 3), NULL);
	follow(&readiness, PROGRESS(true, .is_settled = true, .reloads = 3), "READY=1\nSTATUS=why");
	follow(&readiness, PROGRESS(true, .is_stopping = true, .reloads = 4), "STOPPING=1");
	follow(&readiness, PROGRESS(true, .is_settled = true, .is_stopping = true), NULL);
}

static void a_daemon_that_stops_as_it_starts_is_never_ready(void **state UNUSED)
{
	struct readiness readiness = { .notify = notify };

	follow(&readiness, PROGRESS(true, .is_settled = true, .is_stopping = true), "STOPPING=1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_tells_of_the_start_each_reload_and_the_stop_once),
		cmocka_unit_test(a_daemon_that_stops_as_it_starts_is_never_ready),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
