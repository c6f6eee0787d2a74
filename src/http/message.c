#include "http/message.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

int http_refuse(struct http_reply *reply, enum http_status status, const char *format, ...)
{
	char message[1024];
	va_list values;

	va_start(values, format);
	vsnprintf(message, sizeof(message), format, values);
	va_end(values);
	buffer_free(&reply->body);
	*reply = (struct http_reply){ .status = status };
	text_put_visible(&reply->body, message);
	buffer_put(&reply->body, "\n", 1);
	return -1;
}

bool http_pause(const struct http_request *request, int timeout_ms)
{
	return poll(&(struct pollfd){ request->socket, POLLRDHUP, 0 }, 1, timeout_ms) <= 0;
}
