/* The keys of [daemon] that concern HTTP. */
#pragma once

#include <netinet/in.h>

#include "settings/service.h"

enum http_key {
	HTTP_LISTEN,
	HTTP_TOKEN_FILE,
	HTTP_TLS_CERTIFICATE,
	HTTP_TLS_KEY,
};

extern const struct service http_service;

union http_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "127.0.0.1:9478", "[::1]:9478" or "localhost:9478". No name is looked up. */
int http_address_parse(const char *text, union http_address *address, struct hc_error *error);

/* Whether "HOST" or "HOST:PORT" is, beyond doubt, this machine's loopback. */
bool http_host_is_loopback(const char *text);
