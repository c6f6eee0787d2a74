/* Counts the clients that the server had no room or time for. Any thread may use it. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/buffer.h"
#include "process/log.h"

enum http_refusal {
	REFUSAL_TOO_SLOW,
	REFUSAL_TOO_MANY_CONNECTIONS,
	REFUSAL_TOO_MANY_QUERIES,
	REFUSAL_COUNT,
};

/* Whom the limits are shared among: a user of this host, or else an address. */
struct http_caller {
	uint64_t id; /* never 0 */
	char name[64];
};

struct http_refusals {
	pthread_mutex_t lock;
	struct refusal_count {
		uint64_t total;
		uint64_t logged;
		int64_t next_line; /* on the monotonic clock */
		struct http_caller latest;
	} counts[REFUSAL_COUNT];
};

#define HTTP_REFUSALS_NONE ((struct http_refusals){ .lock = PTHREAD_MUTEX_INITIALIZER })

void http_refusals_add(struct http_refusals *refusals, enum http_refusal reason,
		       const struct http_caller *caller);

/* Writes a line for each reason that has new refusals, unless it had one in the last minute. */
void http_refusals_log(struct http_refusals *refusals, const struct log *log, int64_t now);

void http_refusals_put_metrics(struct http_refusals *refusals, struct buffer *text);
