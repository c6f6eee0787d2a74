/*
 * Running totals of a history that is still growing, for those who scrape counters. Each stretch is
 * added once, when it has settled, so a total does not fall when retention removes it.
 */
#pragma once

#include "base/clock.h"
#include "scan/source.h"

/* Its measure is this, or else one of the store's. It takes in the cgroup's descendants. */
#define METER_CPU_WAIT "cpu-wait"

enum {
	METER_MOST_SERIES = 20000
};

/*
 * Strings are numbers in the pool of its table, and are fit for a terminal. Cgroups whose paths
 * then read alike share their series, as do those that had one path in turn.
 */
struct meter_series {
	uint32_t measure;
	uint32_t path;
	int32_t pid;     /* of a task monitor; else 0 */
	uint32_t domain; /* a cache's id plus one; else 0 */
	/* Not part of the key. */
	uint32_t container;
	uint32_t pod;
	enum chunk_unit unit;
	bool is_level;
	bool scaled; /* its latest part is an estimate */
	uint64_t value;
	int64_t last_seen;
};

struct meter_table {
	ROW_SET(struct meter_series) series;
	ROW_SET(struct meter_series) early_waits; /* of cgroups that have no series yet */
	struct string_pool strings;
	uint32_t left_out; /* series for which there is no room; those of the deepest cgroups */
};

struct meter_loss {
	char kind[40];
	uint64_t count;
};

struct running_totals {
	int64_t until; /* all before this has been added */
	bool stalled;  /* history has stopped growing, so the levels are out of date */
	struct meter_table table;
	int64_t recorded_ns;
	uint64_t samples;
	ARRAY(struct meter_loss) losses;
};

/* A meter whose totals are zero at `now`. */
struct running_totals running_totals_make(int64_t now);

/* Adds what `source`, freshly opened, has gained. After a failure the meter is as it was. */
int running_totals_advance(struct running_totals *meter, struct source *source, int64_t now,
			   struct hc_error *error);

void running_totals_free(struct running_totals *meter);
