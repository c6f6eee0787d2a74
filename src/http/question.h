/* The parameters of a request, as the options of a command that asks about history. */
#pragma once

#include "http/message.h"

enum {
	HTTP_MOST_SELECTORS = 32
};

/* What a request that names no time is about. */
enum http_outlook {
	HTTP_LOOKS_BACK,
	HTTP_LOOKS_AHEAD, /* as Go's profile handler does */
};

struct http_question {
	int64_t since;
	int64_t until;         /* may be still to come */
	struct buffer options; /* the range among them; each is followed by a NUL */
};

#define AUTO_HTTP_QUESTION CLEANUP(http_question_free)

static inline void http_question_free(struct http_question *question)
{
	buffer_free(&question->options);
}

/* Fills in a zeroed question. A failure fills in the reply. */
int http_question_read(struct http_question *question, const struct http_request *request,
		       enum http_outlook outlook, int64_t now, struct http_reply *reply);
