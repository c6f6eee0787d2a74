/* What is known of one cgroup's files, and how much of that is in a writer. */
#pragma once

#include "collect/cgroups/cgroup_files.h"

/* A cgroup that has run, or waited for a CPU, for less than this is nearly idle. */
#define NEARLY_IDLE_NS (10 * MILLISECOND)

enum activity {
	ACTIVITY_NONE,
	ACTIVITY_LOW, /* its files are read again only if it has run again */
	ACTIVITY_HIGH,
};

/* A zeroed one knows nothing. */
struct gauge_state {
	struct gauge_values values; /* as last read */
	uint64_t put[GAUGE_COUNT];  /* as last put in a writer */
	struct series series[GAUGE_COUNT];
	struct io_count io;
	uint64_t peak;        /* the most memory that it is known to have had since it was put */
	uint64_t kills_below; /* since then too, where its own count leaves them out */
	gauge_set grown;      /* what grew, or may have, when it was put */
	bool is_new;          /* a gauge that appears has grown from zero */

	/* For when it has been removed. */
	gauge_set final; /* what was taken at that instant */
	bool empty;      /* nothing is known to have run since its files were read */

	/* For choosing what to read, and when. */
	enum activity activity;
	gauge_set lacks;          /* the gauges that it did not have at the last reading */
	gauge_set due;            /* those of the seldom read that are to be read next time */
	uint64_t added;           /* on the monotonic clock */
	uint64_t reading;         /* the last in which it was read */
	uint64_t parent_stalls;   /* its parent's rare ones, when it was */
	uint64_t limit_usage;     /* its CPU time when its limit's events were last read */
	uint64_t watermark_usage; /* and when its watermark was */
};

void gauge_state_free(struct gauge_state *state);

/* Takes in what was read. Returns the gauges that are new or have changed. */
gauge_set gauge_state_take(struct gauge_state *state, const struct gauge_values *now);

/* For a cgroup that has just been made: all that its own files hold is a gain. */
void gauge_state_count_from_zero(struct gauge_state *state);

uint64_t gauge_state_gain(const struct gauge_state *state, enum gauge gauge);

/* Puts what is new, with the gauges in `partial` marked. Returns how busy the cgroup was. */
enum activity gauge_state_put(struct gauge_state *state, const struct cgroup_node *cgroup,
			      gauge_set partial, struct readings_writer *writer);
