/* A request on the daemon's socket, to a supervisor whose sessions have no processes. */
#include <signal.h>

#include "daemon/client_request.h"
#include "fuzz.h"

bool fuzz_one(struct reader input)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct supervisor supervisor = { .site = { .base = "/base", .directory = -1 } };
	struct session sessions[] = {
		{ .plan = { .name = "history", .is_history = true },
		  .supervision.state = SESSION_RUNNING },
		{ .plan = { .name = "sched", .run = "-a" }, .supervision.state = SESSION_RUNNING },
		{ .plan = { .name = "ended" }, .supervision.state = SESSION_ENDED },
		{ .plan = { .name = "failed" }, .supervision.state = SESSION_FAILED },
	};
	struct client_request pending = { 0 };

	for (size_t i = 0; i < LENGTH(sessions); i++) {
		sessions[i].site = &supervisor.site;
		sessions[i].supervision.wanted = true;
		sessions[i].child = (struct child){ .pid = 1, .channel = null };
		require(array_append(&supervisor.site.sessions, &sessions[i]));
	}
	reader_copy(&input, &pending.request, MIN(input.left, sizeof(pending.request)));

	/* Nothing but a stop may keep its client waiting. */
	bool is_whole = client_request_advance(&pending, &supervisor, SECOND);

	for (size_t i = 0; i < LENGTH(sessions); i++)
		awaited_calls_fail(&sessions[i].calls, HOUR, "it has not answered in time");
	require(is_whole || client_request_advance(&pending, &supervisor, HOUR) ||
		pending.request.kind == REQUEST_STOP);

	bool answered = pending.reply.size > 0;

	client_request_free(&pending);
	array_free(&supervisor.site.sessions);
	return answered;
}

void fuzz_seeds(void)
{
	static const struct request requests[] = {
		{ REQUEST_LIST, .list = { 1, ':' } },
		{ REQUEST_SIGNAL, .signal = { SIGUSR2, "sched" } },
		{ REQUEST_PING, .ping = { ALL_SESSIONS } },
		{ REQUEST_LIST, .ours = { REQUEST_STATUS, "" } },
		{ REQUEST_LIST, .ours = { REQUEST_RELOAD, "" } },
		{ REQUEST_LIST, .ours = { REQUEST_DUMP, ALL_SESSIONS } },
	};

	for (size_t i = 0; i < LENGTH(requests); i++)
		fuzz_seed(&requests[i], sizeof(*requests));
}
