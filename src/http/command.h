/*
 * Answering a request by running one of our own commands. The answer is then the command line's,
 * and a query that takes too long or too much can be ended without harm to the server.
 */
#pragma once

#include "http/message.h"

struct http_limits {
	int64_t time_ns;
	uint64_t memory_bytes;
	uint64_t output_bytes;
};

/*
 * Runs `arguments` at a low priority. Its output becomes the body, or its error a refusal. Returns
 * the CPU time that it took.
 */
int64_t http_command_run(char *const *arguments, const struct http_limits *limits,
			 const struct http_request *request, struct http_reply *reply);
