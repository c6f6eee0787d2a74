/* Which part of a recording a question is about. */
#pragma once

#include "chunk/chunk.h"

/* The event whose samples are time spent blocked. */
#define OFF_CPU_EVENT "off-cpu"

/* The ends of a range that has none. */
#define BEFORE_ALL_TIME INT64_C(0)
#define AFTER_ALL_TIME INT64_MAX

enum {
	MOST_CHOICES = 256
};

/* Those that take names come first. */
enum selector {
	SELECTOR_HOST,
	SELECTOR_CGROUP,
	SELECTOR_CONTAINER,
	SELECTOR_POD,
	SELECTOR_UNIT,
	SELECTOR_PROCESS,
	SELECTOR_COMM,
	SELECTOR_SYMBOL,
	SELECTOR_EVENT,
	SELECTOR_PID,
	SELECTOR_TID,
	SELECTOR_COUNT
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
	struct patterns processes;
	struct patterns comms;
	struct patterns symbols; /* anywhere in a stack */
	struct patterns events;
	struct ids pids;
	struct ids tids;
	/* For each pattern: it is another spelling of an earlier one, and not worth showing. */
	bool implied[SELECTOR_COUNT][MOST_CHOICES];
	/* Names that a recording gave, and so never globs. NULL for any. */
	const char *subtree; /* a cgroup with its descendants; "" is the unknown cgroup */
	const char *process;
	unsigned levels;         /* of a tally's tree, from each of its tops; 0 for all */
	bool off_cpu_on_request; /* leave that event out unless `events` asks for it */
	bool hosts_apart;        /* in a fleet's tally: a tree for each host, not their sum */
	bool of_before;          /* it is read from the source's `before` */
};

/* Whether it takes some of a cgroup's threads and leaves others. */
static inline bool selection_picks_threads(const struct selection *selection)
{
	return selection->pids.count || selection->tids.count || selection->processes.count ||
	       selection->comms.count;
}

/* The start of the period before a range, which has the same length. */
static inline int64_t selection_before_since(int64_t since, int64_t until)
{
	return MAX(since - (until - since), BEFORE_ALL_TIME);
}

/* The member for a selector that takes names. As with strchr(), const is the caller's to keep. */
struct patterns *selection_patterns(const struct selection *selection, enum selector selector);

/* Whether that one selector lets a name through. NULL, an unknown one, matches no pattern. */
bool selection_allows(const struct selection *selection, enum selector selector, const char *name);
bool ids_allow(const struct ids *ids, int32_t id);

bool selection_wants_event(const struct selection *selection, const char *name);
bool selection_wants_host(const struct selection *selection, const char *host);

bool selection_wants_ids(const struct selection *selection, int32_t pid, int32_t tid);

/* By their ids and names, whatever their cgroup. A task tells of its process only if it leads it.
 */
bool selection_wants_thread(const struct selection *selection, const struct chunk *chunk,
			    uint32_t row);
bool selection_wants_task(const struct selection *selection, const struct chunk *chunk,
			  const struct chunk_name *name);

/* By its name or its id. `row` is that of a cgroup. */
bool selection_wants_container(const struct selection *selection, const struct chunk *chunk,
			       uint32_t row);

/* Row 0, the unknown cgroup, is somewhere below "/" and matches nothing narrower. The chunk's host
 * must be wanted too. */
bool selection_wants_cgroup(const struct selection *selection, const struct chunk *chunk,
			    uint32_t row);

/* Whether the cgroup that a loss names, or one below it, has anything that is selected. */
bool selection_wants_loss(const struct selection *selection, const struct chunk *chunk,
			  const struct chunk_loss *loss);
