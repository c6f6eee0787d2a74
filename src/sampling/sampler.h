/*
 * History's sampling events. The kernel filters by one cgroup, the anchor: the scope itself, or the
 * nearest one that holds all that its glob can match. The rest is for the reader to filter.
 */
#pragma once

#include <hindcast/stream.h>

#include "host/cgroupfs.h"
#include "unwind/deep/deep_stacks.h"

#define HISTORY_FREQUENCY 99 /* by default */

/* Its strings are borrowed. */
struct sampler_options {
	const char *cgroup; /* a path or glob */
	const char *event;
	uint64_t frequency;
	bool frame_pointers_only;
};

/* Its user fills in the first two fields and zeroes the rest. */
struct sampler {
	struct sampler_options options;
	const struct cgroup_layout *layout;

	struct hc_stream *stream;
	struct hc_events *events;
	char anchor[PATH_MAX];
	uint64_t anchor_id;
	size_t ring_size;
	size_t copy_size;                /* the largest that a sample carries of its stack */
	struct deep_stacks *deep_stacks; /* or NULL */
	struct hc_error stack_warning;   /* if its code is not 0: why stacks may be cut short */
	bool is_cramped;                 /* its rings are smaller than it wanted */
	bool spares_stacks;              /* for now, whatever the options say */
	uint64_t raised_frequency;       /* likewise, unless it is 0 */
};

/* The events that the options ask for, not yet open; or NULL. */
struct hc_events *sampler_make_events(const struct sampler_options *options,
				      struct hc_error *error);

/* The path of the anchor for a cgroup pattern. */
void sampler_find_anchor(const struct cgroup_layout *layout, const char *scope,
			 char anchor[PATH_MAX]);

int sampler_start(struct sampler *sampler, struct hc_error *error);

/*
 * A service that restarts gets a new cgroup at the old path, which the open events do not cover.
 * Opens them again if that has happened to the anchor. Returns 1 if so, else 0; or -1.
 */
int sampler_follow(struct sampler *sampler, struct hc_error *error);

/* Whether samples come at an even rate, as a clock's do. A counter's can come in bursts. */
bool sampler_is_steady(const struct sampler *sampler);

/* About how many samples with a copy of the stack fit in a ring. */
size_t sampler_room(const struct sampler *sampler);

/* Stops copying stacks, or begins again. Nothing changes if the events cannot be reopened. */
void sampler_spare_stacks(struct sampler *sampler, bool spare);

/* Samples faster than the options say; with 0, no longer. A failure changes nothing. */
int sampler_raise_rate(struct sampler *sampler, uint64_t frequency, struct hc_error *error);

/* The stream still gives the samples taken so far. */
void sampler_stop(struct sampler *sampler);
void sampler_free(struct sampler *sampler);
