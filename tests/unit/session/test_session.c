/* Supervision, with a shell script in place of `hindcast record` and a clock of the test's own. */
#include <poll.h>
#include <sys/wait.h>

#include "session/session.h"
#include "unit/daemon/scratch.h"

static struct site site_running(const char *script)
{
	struct site site = { .executable = "../recorder", .base = "base" };
	struct hc_error error;

	write_file("recorder", script);
	site.directory = open(".", O_RDONLY | O_CLOEXEC);
	assert_done(log_open(&site.log, site.directory, false, &error) == 0, error);
	return site;
}

static void advance_past_exit(struct session *session)
{
	siginfo_t death;

	assert_int_equal(waitid(P_PID, (id_t)session->pid, &death, WEXITED | WNOWAIT), 0);
	session_advance(session, session->since);
}

static void a_failing_session_is_retried_ever_more_slowly(void **state UNUSED)
{
	struct site site = site_running("#!/bin/sh\necho hindcast: no such thing; exit 1\n");
	struct session *session = session_new(&site, &(struct plan){ .name = "a" });
	const int64_t waits_ms[] = { 500, 1000, 2000, 4000, 8000, 16000, 32000, 60000, 60000 };

	for (size_t i = 0; i < LENGTH(waits_ms); i++) {
		advance_past_exit(session);
		assert_int_equal(session->state, SESSION_FAILED);
		assert_string_equal(session->reason.message, "no such thing");
		assert_int_equal(session->deadline - session->since, waits_ms[i] * MILLISECOND);
		session_advance(session, session->deadline - 1);
		assert_int_equal(session->restarts, i);
		session_advance(session, session->deadline);
		assert_int_equal(session->state, SESSION_STARTING);
	}
	advance_past_exit(session);
	session_free(session);
}

static void a_deaf_session_is_asked_then_told_then_killed(void **state UNUSED)
{
	struct site site = site_running("#!/bin/sh\ntrap '' TERM; echo ack >ack; exec sleep 600\n");
	struct session *session = session_new(&site, &(struct plan){ .name = "a" });

	poll(&(struct pollfd){ .fd = session->channel.acks, .events = POLLIN }, 1, -1);
	session_advance(session, session->since);
	assert_int_equal(session->state, SESSION_RUNNING);
	session_dismiss(session, "the test asked");
	session_advance(session, session->deadline);
	assert_int_equal(session->state, SESSION_STOPPING);
	session_advance(session, session->deadline);
	advance_past_exit(session);
	assert_int_equal(session->pid, 0);
	assert_string_equal(session->reason.message, "killed by signal 9 (SIGKILL)");
	session_free(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_failing_session_is_retried_ever_more_slowly),
		scratch_test(a_deaf_session_is_asked_then_told_then_killed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
