#include "daemon/server.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define CLIENT_TIMEOUT_NS (10 * SECOND)
#define LOG_INTERVAL_NS MINUTE

enum progress {
	GOING_ON,
	SERVED,
	REFUSED,
};

int server_listen(struct server *server, int base, struct hc_error *error)
{
	struct sockaddr_un address = socket_address(base, "/" SOCKET_NAME);
	AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	unlinkat(base, SOCKET_NAME, 0);
	/* The socket's own mode, set before bind(), becomes that of the file. */
	if (listener < 0 || fchmod(listener, 0600) < 0 ||
	    bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener, SOMAXCONN) < 0)
		return error_system(error, "cannot listen on the socket " SOCKET_NAME);
	close_descriptor(&server->listener);
	close_descriptor(&server->file);
	server->listener = take_descriptor(&listener);
	server->file = openat(base, SOCKET_NAME, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	return 0;
}

void server_close(struct server *server)
{
	close_descriptor(&server->listener);
	close_descriptor(&server->file);
	array_for_each(client, &server->clients)
		client_request_free(&client->pending);
	array_free(&server->clients);
}

size_t server_interests(const struct server *server, struct pollfd *interests)
{
	size_t count = 0;

	interests[count++] = (struct pollfd){ .fd = server->listener, .events = POLLIN };
	array_for_each(client, &server->clients)
		if (client->state != CLIENT_WAITING)
			interests[count++] = (struct pollfd){
				.fd = client->socket,
				.events = client->state == CLIENT_ASKING ? POLLIN : POLLOUT,
			};
	return count;
}

static enum progress take_request(struct client *client, uint64_t now)
{
	char *request = (char *)&client->pending.request;
	ssize_t size =
		read(client->socket, request + client->done, sizeof(struct request) - client->done);

	if (size == 0 || (size < 0 && errno != EAGAIN))
		return REFUSED;
	client->done += (size_t)MAX(size, 0);
	if (client->done == sizeof(struct request))
		client->state = CLIENT_WAITING;
	return client->state == CLIENT_WAITING || now < client->deadline ? GOING_ON : REFUSED;
}

static enum progress give_reply(struct client *client, uint64_t now)
{
	const struct buffer *reply = &client->pending.reply;

	if (!client->pending.has_begun || reply->failed)
		return REFUSED;
	if (reply->size == 0)
		return SERVED;

	ssize_t size = send(client->socket, reply->data + client->done, reply->size - client->done,
			    MSG_NOSIGNAL);

	if (size < 0 && errno != EAGAIN)
		return REFUSED;
	client->done += (size_t)MAX(size, 0);
	if (client->done == reply->size)
		return SERVED;
	return now < client->deadline ? GOING_ON : REFUSED;
}

static enum progress serve(struct client *client, struct supervisor *supervisor, uint64_t now)
{
	if (client->state == CLIENT_ASKING && take_request(client, now) == REFUSED)
		return REFUSED;
	if (client->state == CLIENT_WAITING &&
	    client_request_advance(&client->pending, supervisor, now)) {
		client->state = CLIENT_READING;
		client->deadline = now + CLIENT_TIMEOUT_NS;
		client->done = 0;
	}
	return client->state == CLIENT_READING ? give_reply(client, now) : GOING_ON;
}

static void drop(struct server *server, size_t index, enum progress how)
{
	struct client *client = &server->clients.items[index];

	server->refused += how == REFUSED;
	close(client->socket);
	client_request_free(&client->pending);
	array_remove(&server->clients, index, 1);
}

/* The client that has been slow for longest gives way, so silent ones cannot lock others out. */
static bool make_room(struct server *server)
{
	for (size_t i = 0; server->clients.count == CLIENT_LIMIT && i < CLIENT_LIMIT; i++)
		if (server->clients.items[i].state != CLIENT_WAITING)
			drop(server, i, REFUSED);
	return server->clients.count < CLIENT_LIMIT;
}

static bool is_root_or_owner(int socket)
{
	uid_t user = socket_peer(socket).uid;

	return user == 0 || user == geteuid();
}

/* One client a turn, so that those before it get their turn before any is made to give way. */
static void admit(struct server *server, gid_t group, uint64_t now)
{
	struct client client = {
		.socket = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
		.deadline = now + CLIENT_TIMEOUT_NS,
	};

	if (client.socket < 0)
		return;
	client.pending.is_read_only = !is_root_or_owner(client.socket);
	if ((client.pending.is_read_only && !sharing_admits_peer(client.socket, group)) ||
	    !make_room(server) || !array_append(&server->clients, client)) {
		server->refused++;
		close(client.socket);
	}
}

void server_advance(struct server *server, struct supervisor *supervisor, uint64_t now)
{
	admit(server, supervisor->site.group, now);
	for (size_t i = 0; i < server->clients.count;) {
		enum progress progress = serve(&server->clients.items[i], supervisor, now);

		if (progress == GOING_ON)
			i++;
		else
			drop(server, i, progress);
	}
	if (server->refused && now >= server->next_log) {
		log_printf(&supervisor->site.log,
			   "clients turned away as other users, or as slow or garbled: %" PRIu64,
			   server->refused);
		server->refused = 0;
		server->next_log = now + LOG_INTERVAL_NS;
	}
}
