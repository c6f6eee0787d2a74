/*
 * A sample's way from its ring into the chunk. It is split if it carries a group's counts, and
 * repeats the row of one just like it if there is any. Otherwise it is placed in a cgroup, held to
 * the scope and to its service's share, and named. If it would gain by waiting, as for its binary
 * to be read, it goes into the backlog and takes the same steps again at each reading.
 */
#pragma once

#include "identity/proc_queries.h"
#include "resolve/sample_counts.h"
#include "sampling/backlog.h"
#include "sampling/sample_cache.h"
#include "sampling/sample_quota.h"

/* Its user fills in the first fields, whose pointers are borrowed, and zeroes the rest. */
struct sample_resolver {
	struct resolver *resolver;
	struct proc_queries *queries;
	const char *anchor; /* the path of a cgroup that holds every sample */
	uint64_t patience;  /* how long a sample may wait for its names */

	struct sample_counts counts;
	struct sample_cache cache;
	struct sample_quota quota;
	struct backlog backlog;
	uint64_t now;
	uint64_t resumed; /* after the last stall, in which nothing was asked for those that wait */
};

/* `events` is borrowed, and needed only if their samples carry counts. */
void sample_resolver_begin(struct sample_resolver *samples, const struct hc_events *events);
void sample_resolver_free(struct sample_resolver *samples);

/* Takes in the samples that wait, and then a pass of the stream. Drain the tracker first. */
void sample_resolver_read(struct sample_resolver *samples, struct hc_stream *stream, uint64_t now);

/* As resolver_look(). False if asking again a little later may name more of the stack. */
bool sample_resolver_look(struct sample_resolver *samples, const struct hc_record *sample);

/* Adds those that wait, with the names that they have so far. */
void sample_resolver_flush(struct sample_resolver *samples);

/* Adds the losses to the chunk, which is about to be handed over, and forgets its rows. */
void sample_resolver_cut(struct sample_resolver *samples, uint64_t since, uint64_t until);
