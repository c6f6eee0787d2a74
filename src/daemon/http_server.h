/*
 * The listener: TLS, the token, and the limits on connections. A connection carries one request
 * and has a thread of its own, so a handler may block.
 */
#pragma once

#include "daemon/http_message.h"
#include "daemon/http_secrets.h"

struct http_server;

typedef void http_handler(const struct http_request *request, struct http_reply *reply,
			  void *context);

/* Borrows `secrets` until it is stopped. */
struct http_server *http_server_start(const char *address, const struct http_secrets *secrets,
				      http_handler *handle, void *context, struct hc_error *error);

/* Cuts off the clients whose time is up. Call it about once a second. */
void http_server_tend(struct http_server *server);

/* Hangs up on every client, and waits for the handlers to return. */
void http_server_stop(struct http_server *server);
