/* Where chunks come from. A query reads every kind of source through this one interface. */
#pragma once

#include "base/progress.h"
#include "base/steps.h"
#include "store/store.h"

struct field_choice;
struct keys;
struct selection;
struct source;

/* What the next read is for. A source that holds sums need keep only that much apart. */
struct source_focus {
	const struct selection *selection;
	const struct keys *keys; /* of samples; NULL for readings */
	int64_t step_ns;         /* or 0 */
	int64_t zone_ns;         /* what is added to a sample's time before it is cut into steps */
	bool leaves;             /* the callers of samples do not matter */
	bool local_steps;        /* the steps follow the local clock through its changes */
	bool all_off_cpu; /* "off-cpu" is to include the time that has no stack; see off_cpu.h */
};

static inline struct steps source_focus_steps(const struct source_focus *focus)
{
	return (struct steps){ focus->step_ns, focus->zone_ns, focus->local_steps };
}

static inline struct source_focus source_focus_with_steps(struct source_focus focus,
							  struct steps steps)
{
	focus.step_ns = steps.length_ns;
	focus.zone_ns = steps.phase_ns;
	focus.local_steps = steps.local;
	return focus;
}

enum source_read_flag {
	SOURCE_FROM_CENSUS =
		1, /* begin early enough to learn of every task that lived at `since` */
	SOURCE_OFF_CPU =
		2, /* a store adds that event, in chunks that come last; it takes a focus */
};

struct source_operations {
	/* Visits, oldest first, the chunks that may hold something from `since` up to `until`. */
	int (*read)(struct source *source, int64_t since, int64_t until, unsigned flags,
		    chunk_visitor *visit, void *context, struct hc_error *error);
	void (*close)(struct source *source);
};

/* The first member of each kind's own struct. */
struct source {
	const struct source_operations *operations;
	/* The stretches of unbroken recording, oldest first. The source owns them. */
	const struct store_span *spans;
	size_t span_count;
	int64_t newest;           /* set by a store; see source_newest() */
	struct store_span outage; /* set by a store, as store_outage() has it */
	/* What its reader should be told, each said once. Reading may add more. */
	struct string_pool warnings;
	struct source *inner; /* the one that it adds to, and owns; or NULL */
	bool late_names;      /* a container may have its name in later chunks only */
	struct source_focus focus;
	/* Of a fleet: the time that its samples are summed over, and its hosts. Else both are
	 * empty. */
	int64_t step_ns;
	struct string_pool hosts;
	bool streams; /* it can be read once only, and its span grows meanwhile */
	/* Which fields perf.data should decode; by default none. Its user sets it, and owns it. */
	const struct field_choice *fields;
	/* Set by a kind that can grow; see source_refresh(). */
	int (*refresh)(struct source *source, struct hc_error *error);
	/* Set by a kind in which sums outlive samples; see source_step_at(). */
	int64_t (*step_at)(const struct source *source, int64_t time);
};

#define AUTO_SOURCE CLEANUP(source_close)

/* Opens a file or directory as the kind of source that its content shows it to be. "-" is standard
 * input. Borrows `path`. `progress_listener` is for perfdata_open(). */
struct source *source_open(const char *path, struct progress_listener *progress_listener,
			   struct hc_error *error);

/* Closes `*source`, if there is one, and leaves NULL. */
void source_close(struct source **source);

/* Takes in what was recorded since it was opened. The spans move. Never call it within a read. */
int source_refresh(struct source *source, struct hc_error *error);

/* Where the recording has got to, or 0: the end of the last span, unless the clock was set back. */
int64_t source_newest(const struct source *source);

/* The shortest time that is told apart at `time`: a minute or an hour of sums, or else 1 ns. */
int64_t source_step_at(const struct source *source, int64_t time);

/* Moves each end of a range outward, so that it cuts through no sum. */
void source_widen(const struct source *source, int64_t *since, int64_t *until);

/* Sets up `outer` to add to `*source`, and puts it in that place. */
void source_wrap(struct source **source, struct source *outer,
		 const struct source_operations *operations);

/*
 * Tells the source, and those that it adds to, what reads are for until the end of the block. A
 * focus borrows from its caller's frame, so there is no way to set one for longer.
 */
#define SOURCE_FOCUS(source, ...) \
	CLEANUP(focus_scope_end)  \
	struct focus_scope scope_ UNUSED = focus_scope_begin(source, __VA_ARGS__)

/* For that macro alone. */
struct focus_scope {
	struct source *source;
	struct source_focus before;
};

struct focus_scope focus_scope_begin(struct source *source, struct source_focus focus);
void focus_scope_end(const struct focus_scope *scope);

static inline bool source_is_store(const struct source *source)
{
	while (source->inner)
		source = source->inner;
	return source->refresh != NULL;
}

/* The kinds. */
struct source *store_source_open(const char *path, struct hc_error *error);

/* The same, without the time of which only sums remain. */
struct source *store_source_open_samples(const char *path, struct hc_error *error);

/* Borrows `file`, which may be a directory or a pipe, for the call. */
struct source *perfdata_source_open(int file, const char *name,
				    struct progress_listener *progress_listener,
				    struct hc_error *error);
