/* The listing of each kind of screen. */
#pragma once

#include "analysis/profile/profile.h"
#include "analysis/readings/tally.h"
#include "analysis/waits/breakdown.h"
#include "analysis/waits/cgroup_waits.h"
#include "top/screen_stack.h"

/* The results of one scan. Those that a kind did not ask for are empty. */
struct listing_input {
	const struct selection *selection;
	const struct screen_stack *screens;
	size_t width; /* for a page of text */
	/* The selection by the kind's keys, and the event to show: ROW_NONE if it has no samples.
	 */
	const struct profile *profile;
	uint32_t event;
	const char *event_name;
	bool timed; /* its periods are nanoseconds */

	struct tally tally;
	struct cgroup_waits waits;
	struct breakdown breakdown;
};

struct listing_kind {
	const char *keys; /* NULL if it needs no profile. The first is always "host". */
	enum profile_mode mode;
	/* Fills in a listing that is empty but for the profile's coverage. */
	int (*fill)(struct listing *listing, const struct listing_input *input,
		    struct hc_error *error);
	/* Adds the analyses that it needs besides the profile. May be NULL. */
	void (*scan)(struct scan *scan, struct listing_input *input);
};

extern const struct listing_kind cgroups_listing;
extern const struct listing_kind processes_listing;
extern const struct listing_kind functions_listing;
extern const struct listing_kind callers_listing;
extern const struct listing_kind why_listing;

/* What the kinds share. */

static inline bool input_has_row(const struct listing_input *input, const struct profile_row *row)
{
	return profile_context_of(input->profile, row)->event == input->event;
}

static inline const char *input_text(const struct listing_input *input,
				     const struct profile_row *row, size_t key)
{
	return profile_text(input->profile, profile_value(input->profile, row, key));
}

/* A period as a fraction of all that is selected. */
static inline double input_share(const struct listing_input *input, uint64_t period)
{
	return (double)period /
	       (double)MAX(input->profile->events.items[input->event].total.period, 1);
}

/* The heading for how hard something worked: in CPUs, or else in events a second. */
int listing_add_load(struct listing *listing, const struct listing_input *input);
double listing_load(const struct listing *listing, const struct listing_input *input,
		    uint64_t period);
