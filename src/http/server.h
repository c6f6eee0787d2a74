/*
 * The listener: TLS, the token, and the limits on requests. A connection carries one request and
 * has a thread of its own, so a route may block.
 */
#pragma once

#include "http/routes.h"
#include "http/secrets.h"

struct http_server;

/* Borrows `secrets` and `routes` until it is stopped. */
struct http_server *http_server_start(const char *address, const struct http_secrets *secrets,
				      struct http_routes *routes, struct hc_error *error);

/* Cuts off the clients whose time is up, and logs refusals. Call it about once a second. */
void http_server_tick(struct http_server *server);

/* Hangs up on every client, and waits for the routes to return. */
void http_server_stop(struct http_server *server);
