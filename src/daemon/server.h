/* The control socket. No client, however slow or garbled, makes the daemon wait. */
#pragma once

#include <poll.h>

#include "daemon/client_request.h"

enum {
	CLIENT_LIMIT = 64
};

enum client_state {
	CLIENT_ASKING,
	CLIENT_WAITING,
	CLIENT_READING,
};

struct client {
	int socket;
	enum client_state state;
	uint64_t deadline; /* for sending its request, and again for reading the reply */
	size_t done;       /* bytes of either */
	struct client_request pending;
};

struct server {
	int listener;
	int file;                     /* a handle on its name in the base */
	ARRAY(struct client) clients; /* oldest first */
	uint64_t refused;             /* other users, and clients too slow, too many or garbled */
	uint64_t next_log;
};

#define SERVER_CLOSED ((struct server){ .listener = -1, .file = -1 })

/* Listens, or listens anew, in the directory `base`, whose lock the caller holds. */
int server_listen(struct server *server, int base, struct hc_error *error);

/* Frees its memory. Clients that wait for the daemon's exit are left connected until then. */
void server_close(struct server *server);

/* Fills in what to poll for, at most CLIENT_LIMIT + 1 entries, and returns how many. */
size_t server_interests(const struct server *server, struct pollfd *interests);

/* Does all that can be done without waiting. Call it at least once a second. */
void server_advance(struct server *server, struct supervisor *supervisor, uint64_t now);
