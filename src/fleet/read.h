/* What the files of the fleet's source share: one read, which ends in calls of its visitor. */
#pragma once

#include "fleet/clickhouse.h"
#include "fleet/filter.h"
#include "fleet/schema.h"
#include "fleet/wire.h"
#include "scan/source.h"

struct fleet_read {
	struct clickhouse *client;
	const struct want *want;
	const struct source *source;
	const struct filter *hosts; /* exact */
	int64_t since;
	int64_t until;
	struct chunk *chunk; /* empty between uses */
	chunk_visitor *visit;
	void *context;
	/* If the want has no tables, the reader is after the values that there are for this
	 * selector. */
	enum selector listed;
	const struct selection *opened_for;
};

/* The columns of filter.h in one row of an answer. Those that it lacks are empty. */
struct row_names {
	struct reader texts[COLUMN_PID];
	int32_t pid;
	int32_t tid;
	uint32_t thread_flags;
};

/* Reads what filter_put_selected() asked for. */
struct row_names row_names_read(struct reader *rows, const struct filter *filter);

/* Adds the cgroup that they name to the chunk. `id` tells apart those of one path. */
uint32_t row_names_add_cgroup(const struct row_names *names, uint64_t id, struct chunk *chunk);

/* Whether a row must go into a new chunk, since one has only one host. */
bool row_names_need_chunk(const struct row_names *names, const struct chunk *chunk);

/* Visits the chunk and empties it. `rows` is the answer that it came from, for its faults. */
int fleet_read_yield(struct fleet_read *read, const struct reader *rows, struct hc_error *error);

int fleet_read_samples(struct fleet_read *read, struct hc_error *error);
int fleet_read_readings(struct fleet_read *read, struct hc_error *error);
