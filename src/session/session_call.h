/* A ping or a dump that has been asked of one session, and its reply. */
#pragma once

#include <sys/queue.h>

#include "process/message.h"
#include "settings/config.h"

struct session_call {
	enum message_kind reply; /* MESSAGE_UNKNOWN while it is awaited */
	char outcome[1024];      /* of a dump: "FILE covers ...", or why there is none */
	char session[SESSION_NAME_SIZE];
	uint32_t id;
	uint64_t deadline;
	LIST_ENTRY(session_call) link; /* while it is awaited */
};

/* Those that one session has yet to answer. Each is owned by whoever asked. */
LIST_HEAD(awaited_calls, session_call);

/* What one asker owns. */
typedef ARRAY(struct session_call *) session_calls;

void session_call_end(struct session_call *call, enum message_kind reply, const char *outcome);

/* Ends the call that `reply` is for, if it is still awaited. */
void awaited_calls_answer(struct awaited_calls *calls, const struct message *reply);

/* Fails those whose deadline is not after `time`. */
void awaited_calls_fail(struct awaited_calls *calls, uint64_t time, const char *why);

bool session_calls_have_ended(const session_calls *calls);

/* Replies that come later are dropped. */
void session_calls_free(session_calls *calls);
