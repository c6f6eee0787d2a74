#include "fleet/replicas.h"

#include <inttypes.h>
#include <zlib.h>

#define TRIAL "replica_trial"
#define OF_CLUSTER " FROM system.clusters WHERE cluster = '%s'"

enum {
	MOST_TRIAL_ROWS = 1 << 20
};

static int refuse(const struct clickhouse *server, const char *cluster, struct hc_error *error)
{
	return error_set(error, ENOTSUP,
			 "the cluster %s on %s has internal_replication, so each replica would get "
			 "only some of the rows; turn it off, or name a cluster that has it off",
			 cluster, clickhouse_address(server)->server);
}

static int ask_number(struct clickhouse *server, const char *what, const char *cluster,
		      uint64_t *number, struct hc_error *error)
{
	if (clickhouse_run(server, error, "SELECT %s" OF_CLUSTER, what, cluster) < 0)
		return -1;
	*number = strtoull(clickhouse_reply(server), NULL, 10);
	return 0;
}

/* Returns 1 if it takes a trial to tell. */
static int check_server(struct clickhouse *server, const char *cluster, struct hc_error *error)
{
	uint64_t number;

	if (ask_number(server, "max(replica_num)", cluster, &number, error) < 0)
		return -1;
	if (number == 0)
		return error_set(error, ENOENT,
				 "%s knows no cluster %s; add it to its <remote_servers>",
				 clickhouse_address(server)->server, cluster);
	if (number == 1)
		return 0;
	if (clickhouse_run(server, error,
			   "SELECT 1 FROM system.columns WHERE database = 'system' AND "
			   "table = 'clusters' AND name = 'internal_replication'") < 0)
		return -1;
	if (!*clickhouse_reply(server))
		return 1;
	if (ask_number(server, "countIf(internal_replication AND replica_num > 1)", cluster,
		       &number, error) < 0)
		return -1;
	return number ? refuse(server, cluster, error) : 0;
}

static int drop_trial(struct clickhouse *server, struct hc_error *error)
{
	const char *database = clickhouse_address(server)->database;

	return clickhouse_run(server, error, "DROP TABLE IF EXISTS `%s`." TRIAL, database)
		       ?: clickhouse_run(server, error, "DROP TABLE IF EXISTS `%s`." TRIAL "_local",
					 database);
}

static int make_trial(struct clickhouse *server, const char *cluster, struct hc_error *error)
{
	const char *database = clickhouse_address(server)->database;

	if (clickhouse_run(server, error, "CREATE DATABASE IF NOT EXISTS `%s`", database) < 0 ||
	    drop_trial(server, error) < 0 ||
	    clickhouse_run(server, error,
			   "CREATE TABLE `%s`." TRIAL "_local (n UInt32) ENGINE = Memory",
			   database) < 0)
		return -1;
	return clickhouse_run(server, error,
			      "CREATE TABLE `%s`." TRIAL " (n UInt32) "
			      "ENGINE = Distributed('%s', '%s', '" TRIAL "_local', n)",
			      database, cluster, database);
}

static int insert_rows(struct clickhouse *server, uint64_t count, struct hc_error *error)
{
	AUTO_BUFFER struct buffer rows = { 0 };

	for (uint32_t number = 0; number < count; number++)
		buffer_put_u32(&rows, number);

	uLongf size = compressBound(rows.size);
	AUTO_FREE Bytef *packed = malloc(size);

	if (!packed || rows.failed ||
	    compress(packed, &size, (Bytef *)rows.data, rows.size) != Z_OK)
		return error_memory(error);
	return clickhouse_insert(server, "INSERT INTO " TRIAL " (n) FORMAT RowBinary", packed, size,
				 error);
}

static int count_copies(struct clickhouse *const *servers, size_t count, uint64_t *copies,
			struct hc_error *error)
{
	*copies = 0;
	for (size_t i = 0; i < count; i++) {
		if (clickhouse_run(servers[i], error, "SELECT count() FROM `%s`." TRIAL "_local",
				   clickhouse_address(servers[i])->database) < 0)
			return -1;
		*copies += strtoull(clickhouse_reply(servers[i]), NULL, 10);
	}
	return 0;
}

/* Sends each shard as many rows as its weight, and sees whether each of its replicas got them. */
static int try_server(struct clickhouse *server, struct clickhouse *const *servers, size_t count,
		      const char *cluster, struct hc_error *error)
{
	uint64_t members, rows, expected, copies;

	if (ask_number(server, "count()", cluster, &members, error) < 0 ||
	    ask_number(server, "sumIf(shard_weight, replica_num = 1)", cluster, &rows, error) < 0 ||
	    ask_number(server, "sum(shard_weight)", cluster, &expected, error) < 0)
		return -1;
	if (count < members)
		return error_set(
			error, EINVAL,
			"%s is too old to say whether the cluster %s has internal_replication; "
			"give the URLs of all its %" PRIu64 " servers, to try it",
			clickhouse_address(server)->server, cluster, members);
	if (rows > MOST_TRIAL_ROWS)
		return error_set(error, E2BIG,
				 "the weights of the cluster %s add up to more than %d; "
				 "lower them",
				 cluster, MOST_TRIAL_ROWS);
	if (insert_rows(server, rows, error) < 0 ||
	    count_copies(servers, count, &copies, error) < 0)
		return -1;
	return copies < expected ? refuse(server, cluster, error) : 0;
}

int replicas_check(struct clickhouse *const *servers, size_t count, const char *cluster,
		   struct hc_error *error)
{
	struct clickhouse *to_try = NULL;
	int result = 0;

	for (size_t i = 0; i < count; i++) {
		int needs_trial = check_server(servers[i], cluster, error);

		if (needs_trial < 0)
			return -1;
		to_try = needs_trial ? servers[i] : to_try;
	}
	if (!to_try)
		return 0;
	for (size_t i = 0; i < count && result == 0; i++)
		result = make_trial(servers[i], cluster, error);
	if (result == 0)
		result = try_server(to_try, servers, count, cluster, error);
	for (size_t i = 0; i < count; i++)
		if (drop_trial(servers[i], result < 0 ? &(struct hc_error){ 0 } : error) < 0)
			result = -1;
	return result;
}
