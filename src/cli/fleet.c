/* hindcast fleet init: makes the tables that daemons ship to. */
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "fleet/replicas.h"
#include "fleet/schema.h"

enum {
	MOST_TTL_DAYS = 3650
};

struct settings {
	struct schema_options schema;
	const char *password_file;
};

static int set_cluster(const char *text, void *field, struct hc_error *error)
{
	if (!fleet_is_plain_name(text) || strlen(text) > NAME_MAX)
		return error_set(error, EINVAL, "'%s' is not a name of letters, digits, - and _",
				 text);
	return option_text(text, field, error);
}

static int set_ttl(const char *text, void *field, struct hc_error *error)
{
	int64_t ttl_ns;

	if (option_duration(text, &ttl_ns, error) < 0)
		return -1;
	if (ttl_ns % DAY || ttl_ns > MOST_TTL_DAYS * DAY)
		return error_set(error, EINVAL, "'%s' is not 1 to %d whole days, like 30d", text,
				 MOST_TTL_DAYS);
	*(int *)field = (int)(ttl_ns / DAY);
	return 0;
}

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec options[] = {
	{ "cluster", 0, "NAME", set_cluster, FIELD(schema.cluster),
	  "spread the rows over this cluster's shards" },
	{ "ttl", 0, "DURATION", set_ttl, FIELD(schema.ttl_days),
	  "how many days to keep them (30d, or as it was)" },
	{ "password-file", 0, "FILE", option_text, FIELD(password_file),
	  "the password of the URL's user" },
	{ 0 },
};

static const struct usage usage = {
	.command = "fleet",
	.synopsis = "init URL... [OPTION...]",
	.description =
		"Makes the ClickHouse tables that daemons with a [fleet] url ship to. A URL is\n"
		"http[s]://[USER@]HOST[:PORT][/DATABASE]. For a cluster, give each server's.\n"
		"It can be repeated, to add a server or to change the TTL.\n",
	.examples = "  hindcast fleet init http://localhost:8123\n"
		    "  hindcast fleet init https://admin@ch1:8443 https://admin@ch2:8443 \\\n"
		    "      --cluster main --ttl 90d --password-file admin.password\n",
	.most_operands = INT_MAX,
};

typedef ARRAY(struct clickhouse *) server_list;

static void servers_close(server_list *servers)
{
	array_for_each(client, servers)
		clickhouse_close(client);
	array_free(servers);
}

static int init(struct clickhouse *client, const struct settings *settings, struct hc_error *error)
{
	struct schema_outcome outcome;

	if (schema_apply(client, &settings->schema, &outcome, error) < 0)
		return -1;

	const struct fleet_address *address = clickhouse_address(client);

	printf("%s: the database %s is ready", address->server, address->database);
	if (outcome.ttl_days)
		printf(", and keeps %s", duration_format(outcome.ttl_days * DAY).text);
	if (outcome.dropped_partitions)
		printf("; older partitions dropped: %u", outcome.dropped_partitions);
	putchar('\n');
	fflush(stdout);
	if (outcome.ttl_days && !outcome.expires_by_itself)
		cli_warn("ClickHouse %s expires nothing by itself; "
			 "repeat this daily, with --ttl %dd",
			 outcome.version, outcome.ttl_days);
	return 0;
}

static int init_all(char **urls, const struct settings *settings, struct hc_error *error)
{
	CLEANUP(servers_close) server_list servers = { 0 };

	for (; *urls; urls++) {
		struct clickhouse_options access = { .url = *urls,
						     .password_file = settings->password_file };
		AUTO_CLICKHOUSE struct clickhouse *client = clickhouse_open(&access, error);

		if (!client)
			return -1;
		if (!array_append(&servers, client))
			return error_memory(error);
		client = NULL;
	}
	if (settings->schema.cluster &&
	    replicas_check(servers.items, servers.count, settings->schema.cluster, error) < 0)
		return -1;
	array_for_each(client, &servers)
		if (init(*client, settings, error) < 0)
			return -1;
	return 0;
}

int command_fleet(int argc, char **argv)
{
	struct settings settings = { 0 };
	const struct option_group groups[] = { { "Options", options, &settings }, { 0 } };
	int action = options_parse(&usage, groups, argc, argv);
	struct hc_error error;

	if (action + 1 >= argc || strcmp(argv[action], "init") != 0)
		return cli_misuse("write `hindcast fleet init URL`; see `hindcast fleet --help`");
	for (int i = action + 1; i < argc; i++)
		if (fleet_address_parse(argv[i], &(struct fleet_address){ 0 }, &error) < 0)
			return cli_misuse("%s", error.message);
	return init_all(argv + action + 1, &settings, &error) < 0 ? cli_fail(&error) : EXIT_SUCCESS;
}
