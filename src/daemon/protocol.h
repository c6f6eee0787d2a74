/*
 * What passes over BASE/control: one request, in host byte order, and then a reply until the
 * daemon closes the connection. perf's requests get the text that perf's client prints as it is.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "settings/base_path.h"

#define ALL_SESSIONS "all"

enum {
	REQUEST_NAME_SIZE = 64 /* so a longer name is matched by its beginning */
};

enum request_kind {
	REQUEST_LIST,
	REQUEST_SIGNAL,
	REQUEST_STOP,
	REQUEST_PING,
	/*
	 * Ours. An unknown request ends perf's daemon, so these travel as REQUEST_LIST, with the
	 * kind in place of the verbosity. The reply is REPLY_DONE or REPLY_FAILED, text for
	 * standard output, a NUL, and lines for standard error.
	 */
	REQUEST_STATUS = 0x68630000,
	REQUEST_RELOAD,
	REQUEST_DUMP,
};

enum {
	REPLY_DONE = '+',
	REPLY_FAILED = '-',
};

struct request {
	int32_t kind;
	union {
		struct {
			int32_t verbose;
			char separator;
		} list;
		struct {
			int32_t number;
			char session[REQUEST_NAME_SIZE];
		} signal;
		struct {
			char session[REQUEST_NAME_SIZE];
		} ping;
		struct {
			int32_t kind;
			char session[REQUEST_NAME_SIZE];
		} ours;
	};
};

_Static_assert(sizeof(struct request) == 72, "perf's requests have 72 bytes");

/* What it asks for, whether it is perf's or one of ours. */
static inline int32_t request_kind(const struct request *request)
{
	bool is_ours = request->kind == REQUEST_LIST && request->ours.kind >= REQUEST_STATUS;

	return is_ours ? request->ours.kind : request->kind;
}

/* The process at the other end. If that is unknown, its pid is 0 and it is no user. */
static inline struct ucred socket_peer(int socket)
{
	struct ucred peer = { 0, (uid_t)-1, (gid_t)-1 };

	getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

/* A socket, as an open file and what follows that, so a base's path may be of any length. */
static inline struct sockaddr_un socket_address(int file, const char *rest)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d%s", file, rest);
	return address;
}
