/* A ping or a dump that a client has asked of one session, and is waiting for. */
#pragma once

#include "daemon/supervisor.h"

enum session_call_state {
	SESSION_CALL_QUEUED,
	SESSION_CALL_SENT,
	SESSION_CALL_DONE,
	SESSION_CALL_DECLINED, /* the session is not one that dumps on request */
	SESSION_CALL_FAILED,
};

struct session_call {
	bool is_dump;
	enum session_call_state state;
	char session[SESSION_NAME_SIZE];
	pid_t pid;
	uint64_t deadline;
	uint64_t answers_before;
	char outcome[1024]; /* of a dump: "FILE covers ...", or why there is none */
};

struct session_call session_call_make(const struct session *session, bool is_dump, uint64_t now);

/* Takes the next step, if it can. True once the call is over, one way or another. */
bool session_call_advance(struct session_call *call, const struct supervisor *supervisor,
			  uint64_t now);
