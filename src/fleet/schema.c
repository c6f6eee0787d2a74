#include "fleet/schema.h"

#include <stdio.h>
#include <string.h>

#define LOCAL_SUFFIX "_local"
#define TIME "time DateTime('UTC')"
/* `origin` tells apart hosts of one name, and `serial` the rows of one origin and step. */
#define ROW_KEY "host String", "origin UInt32", TIME, "serial UInt32"
#define ROW_ORDER "host, time, origin, serial"
#define BY_HOST "cityHash64(host)"
#define CGROUP \
	"cgroup String", "container_id String", "container String", "pod String", "unit String"

static const char *const stack_columns[] = {
	"id UInt64",
	TIME,
	"symbols Array(String)",
	"binaries Array(String)",
	"build_ids Array(String)",
	"kinds Array(UInt8)",
	"offsets Array(UInt64)",
	NULL,
};

static const char *const sample_columns[] = {
	ROW_KEY,
	"event String",
	"event_flags UInt8",
	"base_period UInt64",
	CGROUP,
	"process String",
	"comm String",
	"pid Int32",
	"tid Int32",
	"thread_flags UInt8",
	"stack UInt64",
	"truncated UInt8",
	"sample_count UInt64",
	"period UInt64",
	NULL,
};

static const char *const reading_columns[] = {
	ROW_KEY,
	CGROUP,
	"cgroup_id UInt64",
	"pid Int32",
	"ended UInt8",
	"measures Array(String)",
	"measure_units Array(UInt8)",
	"measure_flags Array(UInt8)",
	"amounts Array(UInt64)",
	"amount_flags Array(UInt8)",
	NULL,
};

static const char *const coverage_columns[] = {
	ROW_KEY, "kind String", "since_ns Int64", "until_ns Int64", "lost UInt64", NULL,
};

/* Copies of a row must meet on one shard, so `shard` is worked out from the key. */
static const struct table_schema {
	const char *name;
	const char *const *columns;
	const char *order;
	const char *shard;
} tables[FLEET_TABLE_COUNT] = {
	[FLEET_STACKS] = { "stacks", stack_columns, "id", "id" },
	[FLEET_SAMPLES] = { "samples", sample_columns, ROW_ORDER, BY_HOST },
	[FLEET_READINGS] = { "readings", reading_columns, ROW_ORDER, BY_HOST },
	[FLEET_COVERAGE] = { "coverage", coverage_columns, "kind, " ROW_ORDER, BY_HOST },
};

/* Where the tables are made. */
struct target {
	struct clickhouse *client;
	const char *database;
	const char *cluster;
	const char *suffix; /* of the tables that hold the rows */
};

#define run(target, ...) clickhouse_run((target)->client, __VA_ARGS__)

static void put_columns(const struct table_schema *table, bool with_types, struct buffer *text)
{
	for (const char *const *column = table->columns; *column; column++)
		buffer_printf(text, "%s%.*s", column == table->columns ? "" : ", ",
			      (int)strcspn(*column, with_types ? "" : " "), *column);
}

void schema_put_insert(enum fleet_table table, struct buffer *statement)
{
	buffer_printf(statement, "INSERT INTO %s (", tables[table].name);
	put_columns(&tables[table], false, statement);
	buffer_printf(statement, ") FORMAT RowBinary");
}

static int learn_version(const struct target *target, struct schema_outcome *outcome,
			 struct hc_error *error)
{
	if (run(target, error, "SELECT version()") < 0)
		return -1;

	const char *text = clickhouse_reply(target->client);
	char *rest;
	long major = strtol(text, &rest, 10);

	if (major <= 0 || *rest != '.')
		return error_set(error, EPROTO,
				 "%s does not answer as ClickHouse does; check the URL",
				 clickhouse_address(target->client)->server);
	snprintf(outcome->version, sizeof(outcome->version), "%.*s",
		 (int)strspn(text, "0123456789."), text);
	outcome->expires_by_itself = major >= 20;
	return 0;
}

/* Returns 1 if the tables were there before. */
static int check_existing(const struct target *target, struct hc_error *error)
{
	if (run(target, error,
		"SELECT engine FROM system.tables WHERE database = '%s' AND name = '%s'",
		target->database, tables[FLEET_TABLE_COUNT - 1].name) < 0)
		return -1;
	if (!*clickhouse_reply(target->client))
		return 0;
	if ((strcmp(clickhouse_reply(target->client), "Distributed\n") == 0) ==
	    (target->cluster != NULL))
		return 1;
	return error_set(error, EEXIST, "the database %s on %s was made %s --cluster; %s",
			 target->database, clickhouse_address(target->client)->server,
			 target->cluster ? "without" : "with",
			 target->cluster ? "name another in the URL" : "give it again");
}

static int create(const struct target *target, const struct table_schema *table,
		  struct hc_error *error)
{
	AUTO_BUFFER struct buffer columns = { 0 };

	put_columns(table, true, &columns);
	if (run(target, error,
		"CREATE TABLE IF NOT EXISTS `%s`.%s%s (%s) ENGINE = ReplacingMergeTree() "
		"PARTITION BY toYYYYMMDD(time) ORDER BY (%s)",
		target->database, table->name, target->suffix, buffer_text(&columns),
		table->order) < 0)
		return -1;
	if (!target->cluster)
		return 0;
	return run(target, error,
		   "CREATE TABLE IF NOT EXISTS `%s`.%s (%s) "
		   "ENGINE = Distributed('%s', '%s', '%s%s', %s)",
		   target->database, table->name, buffer_text(&columns), target->cluster,
		   target->database, table->name, target->suffix, table->shard);
}

/* The start of a day is in the zone of its column, but a Date would be in the server's. */
static int set_ttl(const struct target *target, const struct table_schema *table, long days,
		   struct hc_error *error)
{
	return run(target, error,
		   "ALTER TABLE `%s`.%s%s MODIFY TTL toStartOfDay(time) + INTERVAL %ld DAY",
		   target->database, table->name, target->suffix, days);
}

/* Keeps the days of a TTL that release 0.1.0 set by the Date. Any other TTL is someone's own. */
static int correct_ttl(const struct target *target, const struct table_schema *table,
		       struct hc_error *error)
{
	static const char by_date[] = " TTL toDate(time) + toIntervalDay(";

	if (run(target, error,
		"SELECT engine_full FROM system.tables WHERE database = '%s' AND name = '%s%s'",
		target->database, table->name, target->suffix) < 0)
		return -1;

	char *found = strstr(clickhouse_reply(target->client), by_date);
	long days = found ? strtol(found + strlen(by_date), &found, 10) : 0;

	if (days <= 0 || !has_prefix(found, ") SETTINGS"))
		return 0;
	return set_ttl(target, table, days, error);
}

/* A day goes whole, once all of it is older than the TTL, and its stacks go with its samples. */
static int expire(const struct target *target, const struct table_schema *table,
		  struct schema_outcome *outcome, struct hc_error *error)
{
	time_t oldest = (clock_wall() - outcome->ttl_days * DAY) / SECOND;
	struct tm day;

	if (outcome->expires_by_itself)
		return set_ttl(target, table, outcome->ttl_days + 1, error);
	gmtime_r(&oldest, &day);
	if (run(target, error,
		"SELECT DISTINCT partition FROM system.parts "
		"WHERE database = '%s' AND table = '%s%s' "
		"AND active AND partition < '%04d%02d%02d'",
		target->database, table->name, target->suffix, day.tm_year + 1900, day.tm_mon + 1,
		day.tm_mday) < 0)
		return -1;

	AUTO_FREE char *days = strdup(clickhouse_reply(target->client));
	long number;

	if (!days)
		return error_memory(error);
	for (char *next = days; (number = strtol(next, &next, 10)); outcome->dropped_partitions++)
		if (run(target, error, "ALTER TABLE `%s`.%s%s DROP PARTITION %ld", target->database,
			table->name, target->suffix, number) < 0)
			return -1;
	return 0;
}

int schema_apply(struct clickhouse *client, const struct schema_options *options,
		 struct schema_outcome *outcome, struct hc_error *error)
{
	struct target target = {
		.client = client,
		.database = clickhouse_address(client)->database,
		.cluster = options->cluster,
		.suffix = options->cluster ? LOCAL_SUFFIX : "",
	};

	*outcome = (struct schema_outcome){ 0 };
	if (learn_version(&target, outcome, error) < 0)
		return -1;

	int existed = check_existing(&target, error);

	if (existed < 0 ||
	    run(&target, error, "CREATE DATABASE IF NOT EXISTS `%s`", target.database) < 0)
		return -1;
	outcome->ttl_days = options->ttl_days || existed ? options->ttl_days : DEFAULT_TTL_DAYS;
	for (size_t i = 0; i < LENGTH(tables); i++)
		if (create(&target, &tables[i], error) < 0 ||
		    (outcome->ttl_days ? expire(&target, &tables[i], outcome, error)
				       : correct_ttl(&target, &tables[i], error)) < 0)
			return -1;
	return 0;
}
