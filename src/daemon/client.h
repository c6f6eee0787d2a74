/* Asking the daemon that owns a base. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "daemon/protocol.h"

struct answer {
	bool failed;
	const char *output;
	const char *warnings; /* lines for standard error */
	struct buffer reply;  /* holds both */
};

#define AUTO_ANSWER CLEANUP(answer_free)

/* A request of any kind but the list. `session` is cut to fit. */
struct request request_make(enum request_kind kind, const char *session);

/* Sends the request and waits for the whole reply; after REQUEST_STOP, for the daemon's exit. */
int client_ask(const char *base, const struct request *request, struct answer *answer,
	       struct hc_error *error);

void answer_free(struct answer *answer);
