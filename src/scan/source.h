/* Where chunks come from. A scan reads every kind of source through this one interface. */
#pragma once

#include "scan/request.h"

/*
 * A row is stored at most this long after its time: a sample may wait for its binary to be read,
 * and a reading or a period of waits for the thread that makes it.
 */
#define SOURCE_LATENESS_NS (5 * SECOND)

/* The end of a history that is being recorded is at most this far behind the clock. */
#define SOURCE_WRITE_DELAY_NS (2 * SECOND)

struct source;

struct source_operations {
	/* Visits the chunks that any of the wants may need, oldest first and each once. */
	int (*read)(struct source *source, const struct request *request, chunk_visitor *visit,
		    void *context, struct hc_error *error);
	/* Of one that wraps another, it may be NULL, and frees only what the struct holds. */
	void (*close)(struct source *source);
	/* Of a kind that can grow; see source_refresh(). */
	int (*refresh)(struct source *source, struct hc_error *error);
	/* Of a kind in which sums outlive samples; see source_step_at(). */
	int64_t (*step_at)(const struct source *source, int64_t time);
};

/* The first member of each kind's own struct. */
struct source {
	const struct source_operations *operations;
	struct source *inner; /* the one that it wraps, and owns; or NULL */

	/* The stretches of unbroken recording, oldest first. The source owns them. */
	const struct store_span *spans;
	size_t span_count;
	int64_t newest;           /* set by a store; see source_newest() */
	struct store_span outage; /* set by a store, as store_outage() has it */
	/* Set by a store: the spans of the period before a snapshot. They are read through this
	 * one. */
	const struct source *before;

	/* What its reader should be told, each said once. Reading may add more. */
	struct string_pool warnings;

	/* Of a fleet: the time that its samples are summed over, and its hosts. */
	int64_t step_ns;
	struct string_pool hosts;

	bool is_store;   /* history or a snapshot, and so it may have waits and readings */
	bool late_names; /* a container may have its name in later chunks only */
	bool streams;    /* it can be read once only, and its span grows meanwhile */
};

#define AUTO_SOURCE CLEANUP(source_close)

/* For a scan, and for a source that wraps this one. */
int source_read(struct source *source, const struct request *request, chunk_visitor *visit,
		void *context, struct hc_error *error);

/* Closes `*source`, if there is one, and leaves NULL. */
void source_close(struct source **source);

/* Takes in what was recorded since it was opened. The spans move. Never call it within a scan. */
int source_refresh(struct source *source, struct hc_error *error);

/* Where the recording has got to, or 0: the end of the last span, unless the clock was set back. */
int64_t source_newest(const struct source *source);

/* However the source grows, it gains nothing from before this. */
static inline int64_t source_settled(const struct source *source)
{
	return source_newest(source) - SOURCE_LATENESS_NS;
}

/* The same within a read: neither this chunk nor a later one has anything from before this. */
static inline int64_t source_settled_at(const struct chunk *chunk)
{
	return MAX(chunk->since, 0) - SOURCE_LATENESS_NS;
}

/* The shortest time that is told apart at `time`: a minute or an hour of sums, or else 1 ns. */
int64_t source_step_at(const struct source *source, int64_t time);

/* Moves each end of a range outward, so that it cuts through no sum. */
void source_widen(const struct source *source, int64_t *since, int64_t *until);

/*
 * Gives a selection the range of the same length just before this one. Returns whether the source
 * has anything from that early.
 */
bool source_select_before(const struct source *source, int64_t since, int64_t until,
			  struct selection *selection);

/*
 * Puts a new source in the place of `*source`, which it takes over. Returns its struct of `size`
 * bytes, zeroed after the first member; or NULL, having changed nothing.
 */
void *source_wrap(struct source **source, size_t size, const struct source_operations *operations,
		  struct hc_error *error);

/* A read that passes through a source, as the context of the visitor that stands between. */
struct relay {
	void *source;
	const struct request *request;
	chunk_visitor *visit;
	void *context;
};

/* Tells the request's `progress` of a chunk, and passes it on. */
chunk_visitor relay_with_progress;
