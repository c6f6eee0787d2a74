/*
 * The fleet's tables. Each row has a key that it keeps however often it is sent, and queries read
 * with FINAL, so a batch that arrives twice counts once. docs/reference/fleet.md has the columns.
 */
#pragma once

#include "base/clock.h"
#include "fleet/clickhouse.h"

/* What history is summed over. */
#define FLEET_STEP_NS (10 * SECOND)

/* An idle cgroup has a row of readings only at each multiple of this. */
#define FLEET_FULL_READING_NS MINUTE

/* A level that was higher within a step has a second item: these join its name and flags. */
#define FLEET_PEAK_SUFFIX "-peak"
#define FLEET_PEAK_FLAG 128

#define DEFAULT_TTL_DAYS 30

/* The `kind` of a row of coverage that is no loss. */
#define RECORDED_KIND "recorded"

/* In the order of sending, so that nothing is seen before what it refers to. */
enum fleet_table {
	FLEET_STACKS,
	FLEET_SAMPLES,
	FLEET_READINGS,
	FLEET_COVERAGE,
	FLEET_TABLE_COUNT
};

struct schema_options {
	const char *cluster; /* a plain name, or NULL */
	int ttl_days; /* 0 leaves existing tables as they are, and gives new ones the default */
};

struct schema_outcome {
	char version[32]; /* of the server */
	int ttl_days;     /* 0 if it was left as it was */
	bool expires_by_itself;
	unsigned dropped_partitions; /* by us, since the server does not */
};

/* Makes what is missing on one server, and applies the TTL. It can be repeated. */
int schema_apply(struct clickhouse *client, const struct schema_options *options,
		 struct schema_outcome *outcome, struct hc_error *error);

/* Appends the statement that takes a table's rows in RowBinary, in the order of its columns. */
void schema_put_insert(enum fleet_table table, struct buffer *statement);

static inline int64_t step_floor(int64_t time)
{
	return time - time % FLEET_STEP_NS;
}
