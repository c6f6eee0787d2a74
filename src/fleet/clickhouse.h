/* ClickHouse's HTTP interface. libcurl is loaded when the first client is opened. */
#pragma once

#include "base/buffer.h"
#include "fleet/address.h"

struct clickhouse;

struct clickhouse_options {
	const char *url;
	const char *password_file; /* or NULL. It is read for each request, so it can be replaced */
	/* Called at least once a second during a request, which false abandons. May be NULL. */
	bool (*goes_on)(void *context);
	void *context;
};

#define AUTO_CLICKHOUSE CLEANUP(clickhouse_close)

/* Borrows the strings of `options`. It does not connect yet. */
struct clickhouse *clickhouse_open(const struct clickhouse_options *options,
				   struct hc_error *error);
void clickhouse_close(struct clickhouse **client);

const struct fleet_address *clickhouse_address(const struct clickhouse *client);

/* Runs a statement in the address's database, and puts what it returns in place of `reply`. */
int clickhouse_ask(struct clickhouse *client, struct buffer *statement, struct buffer *reply,
		   struct hc_error *error);

/* Runs a short statement outside any database, like the one that makes it. */
int clickhouse_run(struct clickhouse *client, struct hc_error *error, const char *format, ...)
	PRINTF(3);

/* What that returned. Borrowed until the next statement. */
const char *clickhouse_reply(struct clickhouse *client);

/* Runs an INSERT, whose rows are a zlib stream. It returns once every shard has written them. */
int clickhouse_insert(struct clickhouse *client, const char *statement, const void *rows,
		      size_t size, struct hc_error *error);
