#include "http/clients.h"

#include <arpa/inet.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "http/tcp_peer.h"
#include "settings/http_settings.h"

#define TIME_TO_ASK (5 * SECOND)
#define TIME_TO_RECEIVE MINUTE
#define NO_DEADLINE INT64_MAX

enum {
	QUERY_PLACES_OF_A_CALLER = 16,
	/* Short answers take CPU time while they are made, and memory until they are read. */
	ANSWERS_AT_ONCE = 4,
	ANSWERS_AT_ONCE_OF_A_CALLER = 2,
	UNREAD_ANSWERS_OF_A_CALLER = 16,
	POLL_US = 200,
};

enum stage {
	ASKING,
	QUEUED,
	ANSWERING,
	RECEIVING,
	CUT_OFF,
};

enum place {
	NO_PLACE,
	COMMON_PLACE,
	QUERY_PLACE,
};

struct http_client {
	int socket; /* the library's, which it may close without a word if memory runs out */
	int copy;   /* ours */
	struct http_caller caller;
	enum stage stage;
	enum place place;
	/* The library's own timeout is for silence, which a byte now and then would put off. */
	int64_t deadline;
};

static struct http_caller caller_at(const union http_address *address)
{
	struct http_caller caller = { .name = "an unknown address" };
	int family = address->any.sa_family;
	struct in6_addr v6 = address->v6.sin6_addr;

	/* One host commonly has all the addresses of a /64. */
	if (family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&v6) && !IN6_IS_ADDR_LOOPBACK(&v6))
		v6.s6_addr32[2] = v6.s6_addr32[3] = 0;
	inet_ntop(family, family == AF_INET6 ? (const void *)&v6 : &address->v4.sin_addr,
		  caller.name, sizeof(caller.name));
	return caller;
}

struct http_caller http_caller_of(int socket)
{
	union http_address address = { 0 };
	struct http_caller caller;
	uid_t user;

	if (tcp_peer_user(socket, &user, NULL) == 0) {
		snprintf(caller.name, sizeof(caller.name), "user %u", user);
	} else {
		getpeername(socket, &address.any, &(socklen_t){ sizeof(address) });
		caller = caller_at(&address);
	}
	caller.id = XXH3_64bits(caller.name, strlen(caller.name)) | 1;
	return caller;
}

void http_clients_open(struct http_clients *clients, struct http_refusals *refusals, bool has_tls)
{
	*clients = (struct http_clients){ refusals, has_tls, PTHREAD_MUTEX_INITIALIZER,
					  PTHREAD_COND_INITIALIZER, .places.bound = HTTP_PLACES };
}

void http_clients_close(struct http_clients *clients)
{
	array_for_each(client, &clients->list)
		close(client->copy);
	array_free(&clients->list);
	shares_free(&clients->places);
}

/* Borrowed while the lock is held. */
static struct http_client *find(const struct http_clients *clients, int socket)
{
	array_for_each(client, &clients->list)
		if (client->socket == socket)
			return client;
	return NULL;
}

/* Of one caller, or with NULL of all. */
static size_t count_at(const struct http_clients *clients, const struct http_caller *caller,
		       enum stage stage)
{
	size_t count = 0;

	array_for_each(client, &clients->list)
		count += client->place == COMMON_PLACE && client->stage == stage &&
			 (!caller || client->caller.id == caller->id);
	return count;
}

static void move(struct http_clients *clients, struct http_client *client, enum place place)
{
	if (client->place == COMMON_PLACE)
		shares_remove(&clients->places, client->caller.id, 1);
	client->place = place;
	pthread_cond_broadcast(&clients->changed);
}

static bool has_bytes(const struct http_client *client, unsigned long queue)
{
	int bytes = 0;

	return ioctl(client->copy, queue, &bytes) == 0 && bytes > 0;
}

/* Whether the server waits for the client, and not the client for the server. */
static bool is_stalling(const struct http_client *client)
{
	return client->stage == ASKING
		       ? !has_bytes(client, SIOCINQ)
		       : client->stage == RECEIVING && has_bytes(client, SIOCOUTQNSD);
}

/* The library can answer only a whole request, so it is not asked to. */
static void tell_why(const struct http_client *client, enum http_refusal reason)
{
	static const char *const heads[] = { "408 Request Timeout",
					     "503 Service Unavailable\r\nRetry-After: 1" };
	static const char *const bodies[] = { "the request did not come in time\n",
					      "you have too many connections; close some\n" };
	bool is_full = reason != REFUSAL_TOO_SLOW;
	char text[256];
	int size = snprintf(text, sizeof(text),
			    "HTTP/1.1 %s\r\nConnection: close\r\nContent-Type: text/plain\r\n"
			    "Content-Length: %zu\r\n\r\n%s",
			    heads[is_full], strlen(bodies[is_full]), bodies[is_full]);

	send(client->copy, text, (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* One that is queued is woken, and is refused by its own thread. */
static void evict(struct http_clients *clients, struct http_client *client,
		  enum http_refusal reason)
{
	http_refusals_add(clients->refusals, reason, &client->caller);
	move(clients, client, NO_PLACE);
	if (client->stage == QUEUED)
		return;
	if (client->stage == ASKING && !clients->has_tls)
		tell_why(client, reason);
	shutdown(client->copy, SHUT_RDWR);
	client->stage = CUT_OFF;
	client->deadline = NO_DEADLINE;
}

/*
 * Of the callers who have most places: the oldest connection that stalls, or else the newest in the
 * queue. NULL if it is the server that is behind.
 */
static struct http_client *choose_evicted(const struct http_clients *clients)
{
	uint64_t most = shares_heaviest(&clients->places).used;
	struct http_client *queued = NULL;
	bool has_unread = false;

	array_for_each(client, &clients->list) {
		if (client->place != COMMON_PLACE ||
		    shares_used(&clients->places, client->caller.id) < most)
			continue;
		if (is_stalling(client))
			return client;
		has_unread |= client->stage == ASKING;
		if (client->stage == QUEUED)
			queued = client;
	}
	return has_unread ? NULL : queued;
}

static void make_room(struct http_clients *clients)
{
	while (clients->places.total >= HTTP_PLACES ||
	       clients->list.count >= HTTP_MOST_CONNECTIONS) {
		struct http_client *evicted =
			clients->places.total >= HTTP_PLACES ? choose_evicted(clients) : NULL;

		if (evicted) {
			evict(clients, evicted, REFUSAL_TOO_MANY_CONNECTIONS);
			continue;
		}
		/* Nothing signals that the library has read a socket. */
		pthread_mutex_unlock(&clients->lock);
		usleep(POLL_US);
		pthread_mutex_lock(&clients->lock);
	}
}

void http_clients_remove(struct http_clients *clients, int socket)
{
	pthread_mutex_lock(&clients->lock);

	struct http_client *client = find(clients, socket);

	if (client) {
		move(clients, client, NO_PLACE);
		close(client->copy);
		array_remove(&clients->list, (size_t)(client - clients->list.items), 1);
	}
	pthread_mutex_unlock(&clients->lock);
}

bool http_clients_add(struct http_clients *clients, int socket)
{
	AUTO_CLOSE int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
	struct http_client client = {
		socket, copy,         http_caller_of(socket),
		ASKING, COMMON_PLACE, clock_read(CLOCK_MONOTONIC) + TIME_TO_ASK
	};

	http_clients_remove(clients, socket);
	pthread_mutex_lock(&clients->lock);
	make_room(clients);

	bool is_added = copy >= 0 && array_append(&clients->list, client);

	if (is_added) {
		shares_add(&clients->places, client.caller.id, 1);
		take_descriptor(&copy);
	}
	pthread_mutex_unlock(&clients->lock);
	return is_added;
}

static int begin_query(struct http_clients *clients, struct http_client *client,
		       struct http_reply *reply)
{
	size_t all = 0;
	size_t own = 0;

	array_for_each(other, &clients->list) {
		all += other->place == QUERY_PLACE;
		own += other->place == QUERY_PLACE && other->caller.id == client->caller.id;
	}
	if (own >= QUERY_PLACES_OF_A_CALLER || all >= HTTP_QUERY_PLACES) {
		http_refusals_add(clients->refusals, REFUSAL_TOO_MANY_QUERIES, &client->caller);
		return http_refuse(reply, HTTP_UNAVAILABLE,
				   "%zu profiles and pages are under way, %zu of them for %s; try "
				   "again when one has ended",
				   all, own, client->caller.name);
	}
	move(clients, client, QUERY_PLACE);
	client->stage = ANSWERING;
	return 0;
}

/* Turns go in order of arrival, to callers who do not have their fill of them. */
static void give_turns(struct http_clients *clients)
{
	size_t taken = count_at(clients, NULL, ANSWERING);

	array_for_each(client, &clients->list)
		if (taken < ANSWERS_AT_ONCE && client->stage == QUEUED &&
		    client->place == COMMON_PLACE &&
		    count_at(clients, &client->caller, ANSWERING) < ANSWERS_AT_ONCE_OF_A_CALLER) {
			client->stage = ANSWERING;
			taken++;
			pthread_cond_broadcast(&clients->changed);
		}
}

static void limit_unread(struct http_clients *clients, const struct http_caller *caller)
{
	array_for_each(client, &clients->list)
		if (client->place == COMMON_PLACE && client->stage == RECEIVING &&
		    client->caller.id == caller->id &&
		    count_at(clients, caller, RECEIVING) >= UNREAD_ANSWERS_OF_A_CALLER &&
		    is_stalling(client))
			evict(clients, client, REFUSAL_TOO_MANY_CONNECTIONS);
}

static int await_turn(struct http_clients *clients, int socket, struct http_reply *reply)
{
	struct http_client *client = find(clients, socket);

	client->stage = QUEUED;
	give_turns(clients);
	for (; client->stage == QUEUED && client->place != NO_PLACE; client = find(clients, socket))
		pthread_cond_wait(&clients->changed, &clients->lock);
	if (client->place == NO_PLACE)
		return http_refuse(reply, HTTP_UNAVAILABLE,
				   "too many requests of %s wait for an answer; try again",
				   client->caller.name);
	limit_unread(clients, &client->caller);
	return 0;
}

int http_clients_begin_answer(struct http_clients *clients, int socket, bool is_query,
			      struct http_reply *reply)
{
	pthread_mutex_lock(&clients->lock);

	struct http_client *client = find(clients, socket);
	int result = -1;

	if (client->stage != CUT_OFF) {
		client->deadline = NO_DEADLINE;
		result = is_query ? begin_query(clients, client, reply)
				  : await_turn(clients, socket, reply);
	}
	pthread_mutex_unlock(&clients->lock);
	return result;
}

bool http_clients_end_answer(struct http_clients *clients, int socket)
{
	pthread_mutex_lock(&clients->lock);

	struct http_client *client = find(clients, socket);
	bool is_wanted = client->stage != CUT_OFF;

	if (is_wanted) {
		client->stage = RECEIVING;
		client->deadline = clock_read(CLOCK_MONOTONIC) + TIME_TO_RECEIVE;
		give_turns(clients);
	}
	pthread_mutex_unlock(&clients->lock);
	return is_wanted;
}

void http_clients_expire(struct http_clients *clients, int64_t now)
{
	pthread_mutex_lock(&clients->lock);
	array_for_each(client, &clients->list)
		if (client->deadline < now)
			evict(clients, client, REFUSAL_TOO_SLOW);
	pthread_mutex_unlock(&clients->lock);
}
