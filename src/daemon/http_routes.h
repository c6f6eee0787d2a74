/* What each path answers. */
#pragma once

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>

#include "daemon/http_server.h"
#include "query/meter.h"

/* Every connection's thread shares it. */
struct http_routes {
	const char *program;
	const char *base;
	sem_t turns; /* at running a query */

	pthread_mutex_t lock; /* of the meter */
	struct meter meter;
};

/* Borrows both paths. `program` is hindcast itself. */
void http_routes_open(struct http_routes *routes, const char *program, const char *base);
void http_routes_close(struct http_routes *routes);

/* Counts what history has gained, before retention can remove it. Call it now and then. */
void http_routes_catch_up(struct http_routes *routes);

/* Its context is a struct http_routes. */
http_handler http_routes_answer;
