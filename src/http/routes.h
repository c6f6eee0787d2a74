/* What each path answers. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "analysis/metrics/running_totals.h"
#include "http/message.h"
#include "http/query_budget.h"
#include "http/refusals.h"

/* Every connection's thread shares it. */
struct http_routes {
	const char *program;
	const char *base;
	struct http_refusals refusals;

	pthread_mutex_t budget_lock;
	struct query_budget budget;

	pthread_mutex_t lock; /* of the totals */
	struct running_totals totals;
};

/* Borrows both paths. `program` is hindcast itself. */
void http_routes_open(struct http_routes *routes, const char *program, const char *base);
void http_routes_close(struct http_routes *routes);

/* Counts what history has gained, before retention can remove it. Call it now and then. */
void http_routes_catch_up(struct http_routes *routes);

/* Whether the path is answered by a query, which may take minutes. */
bool http_routes_is_query(const char *path);

/* Fills in the reply, and returns -1 if that is a refusal. */
int http_routes_answer(const struct http_request *request, struct http_reply *reply,
		       struct http_routes *routes);
