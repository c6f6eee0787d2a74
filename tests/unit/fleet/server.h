/* A stand-in for ClickHouse on loopback: a later row replaces an earlier one with the same key. */
#pragma once

#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <xxhash.h>
#include <zlib.h>

#include "base/file.h"
#include "base/units.h"
#include "fleet/wire.h"
#include "unit/unit.h"

enum behaviour {
	ACCEPTS,
	REFUSES,
	LOSES_REPLY, /* to an insert of samples, having taken it */
	IS_A_WEB_SERVER,
};

struct kept_row {
	uint64_t key;
	uint64_t count;
};

struct server {
	int listener;
	char url[64];
	pthread_t thread;
	_Atomic enum behaviour behaviour;
	ROW_SET(struct kept_row) rows;
	uint64_t replaced;
};

static inline void server_keep_samples(struct server *server, struct reader rows)
{
	while (rows.left) {
		const uint8_t *start = rows.next;

		wire_string(&rows);
		reader_items(&rows, 3, sizeof(uint32_t));

		struct kept_row row = { XXH3_64bits(start, (size_t)(rows.next - start)), 0 };
		uint32_t count = server->rows.count;

		wire_string(&rows);
		reader_bytes(&rows, 1 + 8);
		for (int name = 0; name < 7; name++)
			wire_string(&rows);
		reader_bytes(&rows, 4 + 4 + 1 + 8 + 1);

		uint32_t number = row_set_intern(&server->rows.set, &row);

		server->replaced += number < count;
		server->rows.items[number].count = reader_u64(&rows);
		reader_u64(&rows);
	}
}

static inline void server_answer(struct server *server, FILE *client)
{
	static const char *const replies[] = {
		[ACCEPTS] = "200 OK\r\n\r\n",
		[LOSES_REPLY] = "200 OK\r\n\r\n",
		[REFUSES] = "500 No\r\n\r\nCode: 252. DB::Exception: Too many parts. "
			    "(TOO_MANY_PARTS)\n",
		[IS_A_WEB_SERVER] = "200 OK\r\n\r\n<h1>It works</h1>",
	};
	enum behaviour behaviour = server->behaviour;
	bool is_samples = false;
	size_t size = 0;

	for (char line[4096]; fgets(line, sizeof(line), client) && line[0] != '\r';) {
		is_samples |= strstr(line, "INTO%20samples") != NULL;
		if (strncmp(line, "Content-Length:", 15) == 0)
			size = strtoul(line + 15, NULL, 10);
	}

	uLongf room = 32 * MIB;
	AUTO_FREE Bytef *body = malloc(size + 1);
	AUTO_FREE Bytef *rows = malloc(room);

	if (fread(body, 1, size, client) != size || uncompress(rows, &room, body, size) != Z_OK)
		return;
	if (is_samples && (behaviour == ACCEPTS || behaviour == LOSES_REPLY))
		server_keep_samples(server, reader_make(rows, room));
	if (!is_samples || behaviour != LOSES_REPLY)
		dprintf(fileno(client), "HTTP/1.0 %s", replies[behaviour]);
}

static inline void *server_run(void *context)
{
	struct server *server = context;

	for (int accepted; (accepted = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		FILE *client = fdopen(accepted, "r");

		server_answer(server, client);
		fclose(client);
	}
	return NULL;
}

static inline struct server server_make(void)
{
	return (struct server){ .rows.set =
					row_set_make(sizeof(struct kept_row), sizeof(uint64_t)) };
}

/* On a new port, which `url` then has. */
static inline void server_listen(struct server *server)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	assert_int_equal(bind(server->listener, (void *)&address, sizeof(address)), 0);
	assert_int_equal(listen(server->listener, 4), 0);
	getsockname(server->listener, (void *)&address, &(socklen_t){ sizeof(address) });
	snprintf(server->url, sizeof(server->url), "http://127.0.0.1:%u", ntohs(address.sin_port));
}

static inline void server_serve(struct server *server)
{
	assert_int_equal(pthread_create(&server->thread, NULL, server_run, server), 0);
}

static inline void server_start(struct server *server)
{
	*server = server_make();
	server_listen(server);
	server_serve(server);
}

static inline uint64_t server_samples(const struct server *server)
{
	uint64_t sum = 0;

	array_for_each(row, &server->rows)
		sum += row->count;
	return sum;
}

/* Its rows stay. */
static inline void server_pause(struct server *server)
{
	shutdown(server->listener, SHUT_RDWR);
	pthread_join(server->thread, NULL);
	close(server->listener);
}

static inline void server_stop(struct server *server)
{
	server_pause(server);
	row_set_free(&server->rows.set);
}
