/*
 * Readings added up into a tree of cgroups and tasks, with `self` and `total`, over a range or for
 * each step of it. A reading that straddles an end is shared out by time. chunk/measures.h names
 * the measures of cgroup files; a counter has its event's name.
 */
#pragma once

#include "scan/coverage.h"
#include "scan/selection.h"

struct tally_column {
	const char *name;
	enum chunk_unit unit;
	unsigned flags;  /* of a chunk_measure. A level is the one at the end of the range */
	uint32_t domain; /* a cache's id plus one. 0 is the sum, and comes just before its parts */
};

struct tally_node {
	const char *path; /* of the cgroup, or of the one that the task is in */
	uint64_t id;
	int32_t pid;     /* of a task monitor; else 0 */
	uint32_t parent; /* an earlier node, or ROW_NONE */
	uint32_t depth;  /* how many nodes are above it */
	bool ended;      /* it was removed, or no longer watched, before the end of the range */
	/* "" where there is none. */
	const char *host;
	const char *container_id;
	const char *container;
	const char *pod;
	const char *unit;
};

/* All zeros where a node has no such measure. */
struct tally_value {
	uint64_t self;
	uint64_t total;
	uint64_t peak; /* the highest known total of a level, also of one that has ended */
	bool watched;  /* the node has this measure, though the numbers may be unknown */
	bool has_self;
	bool has_total;
	bool has_peak;
	bool scaled;  /* part of the total is an estimate */
	bool partial; /* part of the total could not be read */
};

/* A zeroed one is empty. */
struct tally {
	struct coverage coverage;
	ARRAY(struct tally_column) columns; /* as in gauge_table.h, then by name */
	ARRAY(struct tally_node) nodes;     /* each followed by those below it, in order of path */
	ARRAY(struct tally_value) values;
	struct string_pool strings;
	bool by_host; /* the selection asked for that */
};

#define AUTO_TALLY CLEANUP(tally_free)

void tally_free(struct tally *tally);

static inline struct tally_value *tally_at(const struct tally *tally, size_t node, size_t column)
{
	return &tally->values.items[node * tally->columns.count + column];
}

/* Other levels are sums of parts, which need not peak together. */
static inline bool tally_column_has_peaks(const struct tally_column *column)
{
	return column->flags & CHUNK_MEASURE_LEVEL && column->flags & CHUNK_MEASURE_INCLUSIVE;
}

/* A node's value of the measure with this name, over all domains; never NULL. */
const struct tally_value *tally_find(const struct tally *tally, size_t node, const char *name);

/*
 * Puts siblings in order of a column's total, the largest first. `nodes` and `values` are replaced
 * and not freed, so this suits a shallow copy. False when memory runs out; free both even so.
 */
bool tally_sort(struct tally *copy, size_t column);
