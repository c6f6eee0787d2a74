/* What a source is asked for: for each analysis of a scan, a range, a selection and tables. */
#pragma once

#include "chunk/extent.h"
#include "chunk/schema.h"
#include "scan/keys.h"
#include "scan/selection.h"
#include "store/store.h"

/* The large tables, which come only on request. Every other one is always there. */
#define TABLES_STACKS (TABLE_BIT(TABLE_STACKS) | TABLE_BIT(TABLE_FRAMES))
#define TABLES_SAMPLES (TABLE_BIT(TABLE_SAMPLES) | TABLES_STACKS)
#define TABLES_READINGS TABLE_BIT(TABLE_READINGS)
#define TABLES_WAITS                                                   \
	(TABLE_BIT(TABLE_THREAD_TIMES) | TABLE_BIT(TABLE_CONTENDERS) | \
	 TABLE_BIT(TABLE_WAIT_SUMS) | TABLE_BIT(TABLE_WAIT_SPANS) | TABLES_STACKS)
#define TABLES_LARGE (TABLES_SAMPLES | TABLES_READINGS | TABLES_WAITS)

/* What one analysis needs. All of it is borrowed. */
struct want {
	const struct selection *selection;

	/* The chunks that may hold something of this time. It includes the selection's range. */
	int64_t since;
	int64_t until;
	bool from_checkpoint; /* and those since the last that lists all tasks */
	int64_t read_from;    /* if not 0, it has had the chunks that begin at or after this */
	bool is_passive;      /* in place of all that, it takes whatever is read for others */

	uint64_t tables;

	/* The columns that it tells apart. A source that holds sums may add up over the others. */
	const struct keys *keys;  /* of samples; NULL for all */
	bool leaves;              /* their callers do not matter */
	struct steps steps;       /* of no length if time does not */
	enum resolution coarsest; /* the scan works this out from the three above */
};

/* Hears how far a read has come, from 0 to 1. It ends the read by returning -1. */
struct read_progress {
	int (*report)(double share, int64_t time, void *context, struct hc_error *error);
	void (*end)(void *context); /* may be NULL, like `report` */
	void *context;
};

struct field_choice;

struct request {
	const struct want *wants;
	size_t count;
	/* Those of all the wants together. */
	int64_t since;
	int64_t until;
	uint64_t tables;

	int64_t look_ahead_ns;             /* each want's chunks go on for so much longer */
	const struct field_choice *fields; /* of perf.data's tracepoints; NULL for none */
	struct read_progress progress;
};

/* Adds so much time before and after its range. */
static inline void want_widen(struct want *want, int64_t before_ns, int64_t after_ns)
{
	want->since = MAX(want->since - before_ns, BEFORE_ALL_TIME);
	want->until += MIN(after_ns, AFTER_ALL_TIME - want->until);
}

static inline bool want_touches(const struct want *want, const struct extent *extent)
{
	return extent_touches(extent, want->from_checkpoint ? INT64_MIN : want->since, want->until);
}

static inline bool request_touches(const struct request *request, const struct extent *extent)
{
	for (size_t i = 0; i < request->count; i++)
		if (want_touches(&request->wants[i], extent))
			return true;
	return false;
}
