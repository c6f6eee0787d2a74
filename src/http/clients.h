/*
 * The server's connections, shared among callers. A new one is always let in: when all places are
 * taken, the caller who has most of them loses one. Queries, which may take minutes, have places of
 * their own. A connection is known by its socket, and any thread may make these calls.
 */
#pragma once

#include "budget/shares.h"
#include "http/message.h"
#include "http/refusals.h"

enum {
	HTTP_PLACES = 128,
	HTTP_QUERY_PLACES = 32,
	/* With those that have lost their place, and whose threads have yet to end. */
	HTTP_MOST_CONNECTIONS = HTTP_PLACES + HTTP_QUERY_PLACES + 32,
};

struct http_clients {
	struct http_refusals *refusals; /* borrowed */
	bool has_tls;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	ARRAY(struct http_client) list; /* oldest first */
	struct shares places;
};

void http_clients_open(struct http_clients *clients, struct http_refusals *refusals, bool has_tls);
void http_clients_close(struct http_clients *clients);

/* Makes room, for which it may wait on the server's threads but never on a client. */
bool http_clients_add(struct http_clients *clients, int socket);
void http_clients_remove(struct http_clients *clients, int socket);

/* Its request has come. Waits for its turn; or fills in a refusal and returns -1. */
int http_clients_begin_answer(struct http_clients *clients, int socket, bool is_query,
			      struct http_reply *reply);

/* Its reply, of any kind, is about to be sent. False if the client has been cut off. */
bool http_clients_end_answer(struct http_clients *clients, int socket);

/* Cuts off those whose time is up. `now` is on the monotonic clock. */
void http_clients_expire(struct http_clients *clients, int64_t now);

/* Who is at the other end. */
struct http_caller http_caller_of(int socket);
