/* Which part of a recording a question is about. */
#pragma once

#include "store/chunk.h"

/* The event whose samples are time spent blocked. */
#define OFF_CPU_EVENT "off-cpu"

/* The ends of a range that has none. */
#define BEFORE_ALL_TIME INT64_C(0)
#define AFTER_ALL_TIME INT64_MAX

enum {
	MOST_CHOICES = 64
};

/* Any one of these will do. With none, everything does. The patterns are borrowed. */
struct patterns {
	const char *items[MOST_CHOICES];
	size_t count;
};

struct ids {
	int32_t items[MOST_CHOICES];
	size_t count;
};

/* All the members must agree. A name is matched literally, and then as a glob. */
struct selection {
	int64_t since;
	int64_t until; /* not included */
	struct patterns hosts;
	struct patterns cgroups;    /* with their descendants */
	struct patterns containers; /* a name, or four or more characters that begin an id */
	struct patterns pods;       /* with or without the namespace */
	struct patterns units;
	struct patterns comms;
	struct patterns events;
	struct ids pids;
	struct ids tids;
	/* Names that a recording gave, and so never globs. NULL for any. */
	const char *subtree; /* a cgroup with its descendants; "" is the unknown cgroup */
	const char *process;
	unsigned levels;         /* of a tally's tree, from each of its tops; 0 for all */
	bool off_cpu_on_request; /* leave that event out unless `events` asks for it */
	bool hosts_apart;        /* in a fleet's tally: a tree for each host, not their sum */
};

bool selection_wants_event(const struct selection *selection, const char *name);
bool selection_wants_host(const struct selection *selection, const char *host);

/* Whether that event is asked for by its very name. */

bool selection_wants_ids(const struct selection *selection, int32_t pid, int32_t tid);

/* NULL, an unknown name, matches no pattern. */
bool selection_wants_comm(const struct selection *selection, const char *comm);

/* Row 0, the unknown cgroup, is somewhere below "/" and matches nothing narrower. The chunk's host
 * must be wanted too. */
bool selection_wants_cgroup(const struct selection *selection, const struct chunk *chunk,
			    uint32_t row);
