/* A ping or a dump that a client has asked of one session, and is waiting for. */
#pragma once

#include "daemon/supervisor.h"

enum errand_state {
	ERRAND_QUEUED,
	ERRAND_SENT,
	ERRAND_DONE,
	ERRAND_DECLINED, /* the session is not one that dumps on request */
	ERRAND_FAILED,
};

struct errand {
	bool is_dump;
	enum errand_state state;
	char session[SESSION_NAME_SIZE];
	pid_t pid;
	uint64_t deadline;
	uint64_t answers_before;
	char outcome[1024]; /* of a dump: "FILE covers ...", or why there is none */
};

struct errand errand_make(const struct session *session, bool is_dump, uint64_t now);

/* Takes the next step, if it can. True once the errand is over, one way or another. */
bool errand_advance(struct errand *errand, const struct supervisor *supervisor, uint64_t now);
