/* One request and the making of its reply, which may have to wait for sessions. */
#pragma once

#include "daemon/protocol.h"
#include "session/session_call.h"

/* Zero it, fill in the first two fields, and call client_request_advance() until the reply is
 * whole. */
struct client_request {
	struct request request;
	bool only_looks; /* its client may change nothing */
	struct buffer reply;

	const struct handler *handler;
	uint64_t since;
	ARRAY(struct session_call) calls;
	struct buffer remarks; /* for the client's standard error */
	bool failed;
};

/* Never blocks. A `stop` is never whole: its client learns of the end when the daemon exits. */
bool client_request_advance(struct client_request *pending, struct supervisor *supervisor,
			    uint64_t now);

void client_request_free(struct client_request *pending);
