/*
 * The selected threads' waits and the rest of their time, fitted to a range. It joins the rows of
 * each span, which may lie days apart, and ends those that the recording did not see end.
 */
#pragma once

#include "base/map.h"
#include "chunk/copier.h"
#include "scan/scan.h"
#include "scan/waits/folded_threads.h"
#include "scan/waits/wait_edges.h"
#include "scan/waits/wait_parts.h"

/* The rest of a thread's time in one period. */
struct thread_time {
	uint32_t thread;
	int64_t since;
	int64_t until;
	double share; /* the range's, of what is in `row` */
	int64_t period_ns;
	struct chunk_thread_time row;
};

/* Who had the CPU that a selected thread waited for. */
struct thread_contender {
	uint32_t holder;
	bool selected;
	int64_t ns;
};

static inline int64_t thread_time_ns(const struct thread_time *time, uint64_t us)
{
	return (int64_t)((double)us * 1000 * time->share + 0.5);
}

/* A row of a period, whose threads and stack are those of the walk's `names`. */
struct period_row {
	enum {
		PERIOD_SUM,
		PERIOD_TIME,
		PERIOD_CONTENDER,
	} kind;
	int32_t tid;
	struct chunk_wait_period period;
	bool selected; /* the holder is, of a contender */
	union {
		struct chunk_wait_sum sum;
		struct chunk_thread_time time;
		struct chunk_contender contender;
	};
};

/* Its user fills in the fields up to `context` and zeroes the rest. */
struct wait_walk {
	/* Each returns 0 to go on, or -1 with `error` set. All but the first may be NULL. */
	blocked_visitor *visit;
	int (*visit_time)(const struct thread_time *time, void *context, struct hc_error *error);
	int (*visit_contender)(const struct thread_contender *contender, void *context,
			       struct hc_error *error);
	/* Called before `names` is begun anew, so that it stays small. Without this it never is. */
	int (*forget_names)(void *context, struct hc_error *error);
	bool wants_wakers; /* or else parts of waits are visited at their own time, without one */
	void *context;

	struct wait_watch watch;
	int64_t threshold_ns; /* the latest that held in the range */
	struct chunk *names;
	struct copier copier;
	struct map open_spans; /* by tid */
	struct wait_edges edges;
	struct wait_parts parts;
	size_t kept_names; /* when `names` was last begun */
	const struct selection *selection;
	struct coverage *coverage;
	struct folded_threads folded;
	bool is_partial; /* some of the selected threads' time may be in folded rows that are not */
	ARRAY(struct period_row) at_edges; /* these are visited last */
	ARRAY(struct blocked)
	postponed; /* by its user, who also visits them; their names are kept */
};

/* The steps of an analysis, for one that is built on a walk.  */
int wait_walk_want(struct wait_walk *walk, struct scan_entry *entry, struct hc_error *error);
int wait_walk_add(struct wait_walk *walk, const struct selected *selected, struct hc_error *error);
int wait_walk_finish(struct wait_walk *walk, struct hc_error *error);
void wait_walk_free(struct wait_walk *walk);
