/*
 * Samples added up by keys. A row is one context (the event, and whichever of thread, CPU,
 * fields and time the keys tell apart) at one site in the code. Different events never share a row.
 */
#pragma once

#include "analysis/profile/quality.h"
#include "base/reader.h"
#include "scan/keys.h"
#include "scan/scan.h"

enum profile_mode {
	PROFILE_LEAVES,   /* a site is the place that was running */
	PROFILE_CHILDREN, /* or any place on the stack, and rows have `children` */
	PROFILE_STACKS,   /* a site is a whole stack of places */
};

struct weight {
	uint64_t samples;
	uint64_t period;
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->samples += weight.samples;
	sum->period += weight.period;
}

/* It stops at the ends of its range. */
static inline void sum_add(int64_t *sum, int64_t more)
{
	if (__builtin_add_overflow(*sum, more, sum))
		*sum = more < 0 ? INT64_MIN : INT64_MAX;
}

struct profile_event {
	uint32_t name;
	/* Not part of the key. */
	uint32_t flags;       /* as in a chunk */
	uint64_t base_period; /* the shortest that was configured; 0 if the kernel varied it */
	struct weight total;
	struct weight truncated;
	int64_t sum;
	bool has_sum; /* some sample had the summed field */
};

struct profile_context {
	int64_t time; /* when its step begins */
	uint32_t event;
	uint32_t who;
	int32_t cpu;
	uint32_t fields;
};

struct profile_row {
	uint32_t context;
	uint32_t site;
	/* Not part of the key. */
	struct weight self;
	struct weight children; /* of the stacks that hold the place at all, each counted once */
	uint64_t last_walk;
	int64_t sum; /* of the summed field, with PROFILE_LEAVES */
};

struct profile {
	struct keys keys;
	enum profile_mode mode;
	const char *summed; /* the name of a field, or NULL; borrowed */
	uint32_t most_rows; /* of PROFILE_STACKS: past this, rare ones are folded; 0 for never */
	struct coverage coverage;
	struct quality quality;
	const char *why_empty; /* borrowed, or NULL. Whoever writes it may set this */
	ROW_SET(struct profile_event) events; /* those with samples */
	ROW_SET(struct profile_row) rows;

	struct string_pool strings;
	ROW_SET(struct profile_context) contexts;
	/* Rows of one value for each key, of which those of the set's level are filled in. */
	struct row_set whos;
	struct row_set places;
	struct row_set fields;
	struct string_pool stacks; /* the numbers of places, as varints, leaf first */
};

#define AUTO_PROFILE CLEANUP(profile_free)

/* Fills in a profile that has only the members before `coverage`. */
void profile_scan(struct scan *scan, struct profile *profile, const struct selection *selection);

/* Borrows the profile of one interval, and may sort it. Returns 0 to go on, or -1. */
typedef int profile_visitor(struct profile *profile, void *context, struct hc_error *error);

/* The same for one interval after another, each as soon as it is complete. It is empty after. */
void profile_scan_intervals(struct scan *scan, struct profile *profile,
			    const struct selection *selection, int64_t interval_ns,
			    profile_visitor *visit, void *context);

/* Orders the rows by event, then by time, then the greatest sum or weight first. */
void profile_sort(struct profile *profile);

void profile_free(struct profile *profile);

static inline const struct profile_context *profile_context_of(const struct profile *profile,
							       const struct profile_row *row)
{
	return &profile->contexts.items[row->context];
}

/* The event with the most samples, and time spent blocked only if there is nothing else. */
uint32_t profile_main_event(const struct profile *profile);

/* A number, an instant, the number of a string, or NO_VALUE. `key` is an index in `keys`. */
int64_t profile_value(const struct profile *profile, const struct profile_row *row, size_t key);

/* The text of a value, or NULL for NO_VALUE. */
const char *profile_text(const struct profile *profile, int64_t value);

/* With PROFILE_STACKS: a row's places, leaf first, each to be read with reader_varint(). */
struct reader profile_stack(const struct profile *profile, const struct profile_row *row);
int64_t profile_place_value(const struct profile *profile, uint32_t place, size_t key);
