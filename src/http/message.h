/* A request that has been let in, and its reply, as the routes see them. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"

enum http_status {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_METHOD_NOT_ALLOWED = 405,
	HTTP_CONTENT_TOO_LARGE = 413,
	HTTP_HEADER_TOO_LARGE = 431,
	HTTP_INTERNAL_ERROR = 500,
	HTTP_UNAVAILABLE = 503,
};

struct http_parameter {
	const char *name;
	const char *value;
};

/* Its strings are decoded, never NULL, and borrowed for the call. */
struct http_request {
	const char *path;
	ARRAY(struct http_parameter) parameters;
	int socket; /* not to be read or written. It hangs up when the reply is no longer wanted */
	bool has_token;
};

struct http_reply {
	enum http_status status;
	const char *type; /* a literal; NULL for plain text */
	struct buffer body;
};

/* Makes the reply one line of plain text, in place of whatever it held. Returns -1. */
int http_refuse(struct http_reply *reply, enum http_status status, const char *format, ...)
	PRINTF(3);

/* Waits that long. False, at once, if the reply is no longer wanted. */
bool http_pause(const struct http_request *request, int timeout_ms);
