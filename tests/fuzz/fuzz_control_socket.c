/* A request on the daemon's socket, to a supervisor whose sessions have no processes. */
#include <signal.h>

#include "daemon/client_request.h"
#include "fuzz.h"

bool fuzz_one(struct reader input)
{
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct supervisor supervisor = { .site = { .base = "/base", .directory = -1 } };
	struct session sessions[] = {
		{ .plan = { .name = "history", .is_history = true }, .state = SESSION_RUNNING },
		{ .plan = { .name = "sched", .run = "-a" }, .state = SESSION_RUNNING },
		{ .plan = { .name = "ended" }, .state = SESSION_ENDED },
		{ .plan = { .name = "failed" }, .state = SESSION_FAILED },
	};
	struct client_request pending = { 0 };

	for (size_t i = 0; i < LENGTH(sessions); i++) {
		sessions[i].site = &supervisor.site;
		sessions[i].wanted = true;
		sessions[i].channel = (struct channel){ .commands = null, .acks = null };
		sessions[i].dump_mark = -1;
		require(array_append(&supervisor.sessions, &sessions[i]));
	}
	reader_copy(&input, &pending.request, MIN(input.left, sizeof(pending.request)));

	/* Nothing but a stop may keep its client waiting. */
	require(client_request_advance(&pending, &supervisor, SECOND) ||
		client_request_advance(&pending, &supervisor, HOUR) ||
		pending.request.kind == REQUEST_STOP);

	bool answered = pending.reply.size > 0;

	client_request_free(&pending);
	array_free(&supervisor.sessions);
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
