#include <sys/socket.h>

#include "unit/unit.h"

#include "base/clock.h"
#include "base/units.h"
#include "http/command.h"

static void expect(const char *script, int64_t time_ns, bool client_has_gone,
		   enum http_status status, const char *words)
{
	const struct http_limits limits = { time_ns, GIB, 4 * KIB };
	struct http_reply reply = { .status = HTTP_OK };
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	if (client_has_gone)
		close_descriptor(&ends[1]);

	int64_t cpu_ns =
		http_command_run((char *[]){ "/bin/sh", "-c", (char *)script, NULL }, &limits,
				 &(struct http_request){ .socket = ends[0] }, &reply);

	/* One that is ended at once may not have run yet. */
	assert_true(cpu_ns > 0 || status == HTTP_UNAVAILABLE);
	assert_int_equal(reply.status, status);
	assert_non_null(strstr(buffer_text(&reply.body), words));
	buffer_free(&reply.body);
	close_descriptor(&ends[0]);
	close_descriptor(&ends[1]);
}

static void output_is_the_body_and_a_complaint_is_a_refusal(UNUSED void **state)
{
	expect("ulimit -d; echo aside >&2", HOUR, false, HTTP_OK, "1048576\n");
	expect("echo half; echo misused >&2; exit 2", HOUR, false, HTTP_BAD_REQUEST, "misused");
	expect("exit 1", HOUR, false, HTTP_INTERNAL_ERROR, "status 1");
	expect("kill -KILL $$", HOUR, false, HTTP_INTERNAL_ERROR, "died of signal 9");
}

static void a_query_is_ended_at_each_limit_and_when_its_client_goes(UNUSED void **state)
{
	expect("exec sleep 3600", 10 * MILLISECOND, false, HTTP_UNAVAILABLE, "within 10 ms");
	expect("exec cat /dev/zero", HOUR, false, HTTP_UNAVAILABLE, "larger than 4");
	expect("exec sleep 3600", HOUR, true, HTTP_UNAVAILABLE, "did not end");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(output_is_the_body_and_a_complaint_is_a_refusal),
		cmocka_unit_test(a_query_is_ended_at_each_limit_and_when_its_client_goes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
