/* One request and the making of its reply, which may have to wait for sessions. */
#pragma once

#include "daemon/protocol.h"
#include "daemon/supervisor.h"

/* Zero it, fill in the first two fields, and advance it until the reply is whole. */
struct client_request {
	struct request request;
	bool is_read_only; /* its client may change nothing */
	struct buffer reply;

	bool has_begun; /* stays false if it is refused */
	uint64_t since;
	session_calls calls;
	struct buffer warnings; /* for the client's standard error */
	bool failed;
};

/* Never blocks. A `stop` is never whole: its client learns of the end when the daemon exits. */
bool client_request_advance(struct client_request *pending, struct supervisor *supervisor,
			    uint64_t now);

void client_request_free(struct client_request *pending);
