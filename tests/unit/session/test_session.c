/* Sessions with a shell script in place of `hindcast record`, and a clock of the test's own. */
#include <poll.h>
#include <sys/wait.h>

#include "session/session.h"
#include "unit/scratch.h"

/* The bytes of a MESSAGE_DONE, up to its id. */
#define DONE "printf >&0 '\\1\\0\\0\\0"

static struct session *start(struct site *site, const char *script)
{
	struct hc_error error;

	*site = (struct site){ .executable = "../recorder", .base = "base" };
	scratch_write_text("recorder", script);
	assert_int_equal(chmod("recorder", 0700), 0);
	site->directory = open(".", O_RDONLY | O_CLOEXEC);
	assert_done(log_open(&site->log, site->directory, false, &error) == 0, error);
	assert_done(site_follow(site, &(struct plan){ .name = "a" }, &error) == 0, error);
	return site_find(site, "a");
}

static void advance_past_exit(struct site *site, const struct session *session)
{
	siginfo_t status;

	assert_int_equal(waitid(P_PID, (id_t)session->child.pid, &status, WEXITED | WNOWAIT), 0);
	site_advance(site, session->supervision.since);
}

static void advance_past_reply(struct site *site, const struct session *session)
{
	poll(&(struct pollfd){ .fd = session->child.channel, .events = POLLIN }, 1, -1);
	site_advance(site, session->supervision.since);
}

static void a_failed_session_gives_its_last_line_and_is_retried(void **state UNUSED)
{
	CLEANUP(site_free) struct site site;
	struct session *session = start(&site, "#!/bin/sh\necho hindcast: no such thing; exit 1\n");

	advance_past_exit(&site, session);
	assert_int_equal(session->supervision.state, SESSION_FAILED);
	assert_string_equal(session->reason.message, "no such thing");
	site_advance(&site, session->supervision.deadline);
	assert_int_equal(session->supervision.state, SESSION_STARTING);
	advance_past_exit(&site, session);
}

static void a_session_that_ignores_all_else_is_killed(void **state UNUSED)
{
	CLEANUP(site_free) struct site site;
	AUTO_BUFFER struct buffer text = { 0 };
	struct session *session =
		start(&site, "#!/bin/sh\ntrap '' TERM; " DONE "\\1'; exec sleep 600\n");

	advance_past_reply(&site, session);
	assert_int_equal(session->supervision.state, SESSION_RUNNING);
	session_remove(session, "the test asked");
	site_advance(&site, session->supervision.deadline);
	assert_int_equal(session->supervision.state, SESSION_STOPPING);
	site_advance(&site, session->supervision.deadline);
	advance_past_exit(&site, session);
	assert_int_equal(site.sessions.count, 0);
	assert_non_null(log_find_last(&site.log, "killed by signal 9 (SIGKILL)", &text));
}

static void a_call_ends_by_its_own_reply_its_deadline_or_the_exit(void **state UNUSED)
{
	CLEANUP(site_free) struct site site;
	CLEANUP(session_calls_free) session_calls calls = { 0 };
	struct session *session = start(&site, "#!/bin/sh\n" DONE "\\3'; exec sleep 600\n");
	uint64_t now = session->supervision.since;

	assert_true(session_call(session, MESSAGE_PING, now, &calls));
	assert_true(session_call(session, MESSAGE_PING, now, &calls));
	assert_true(session_call(session, MESSAGE_DUMP, now, &calls));
	advance_past_reply(&site, session);
	assert_int_equal(calls.items[0]->reply, MESSAGE_UNKNOWN);
	assert_int_equal(calls.items[1]->reply, MESSAGE_DONE);
	site_advance(&site, now + 2 * SECOND);
	assert_contains(calls.items[0]->outcome, "not answered in time");
	assert_false(session_calls_have_ended(&calls));
	kill(session->child.pid, SIGKILL);
	advance_past_exit(&site, session);
	assert_contains(calls.items[2]->outcome, "it is down");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_failed_session_gives_its_last_line_and_is_retried),
		scratch_test(a_session_that_ignores_all_else_is_killed),
		scratch_test(a_call_ends_by_its_own_reply_its_deadline_or_the_exit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
