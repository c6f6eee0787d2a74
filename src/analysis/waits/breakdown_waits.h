/* The part of a breakdown that comes from the recorded waits of one period. */
#pragma once

#include "analysis/waits/breakdown.h"
#include "analysis/waits/breakdown_files.h"
#include "analysis/waits/wait_groups.h"
#include "scan/waits/selected_waits.h"

/* What a stack of the walk's names has become. */
struct wait_site {
	uint32_t row;
	uint32_t flags;
	uint32_t thrashing;
	/* Not part of the key. */
	uint32_t stack;
	uint32_t place;
	enum wait_kind kind;
	bool is_libaio;
	bool depends_on_thrashing;
};

/* Its user fills in the first three, and zeroes the rest. */
struct period_builder {
	struct breakdown *breakdown;
	bool before;
	const struct source *source;
	struct cgroup_figures files;
	bool knows_thrashing; /* until then, the waits that it decides are postponed */
	struct wait_walk walk;
	struct wait_grouper grouper;
	ROW_SET(struct wait_site) sites;
	struct buffer frames;
	/* Of the selected threads, within the range. */
	int64_t first_seen;
	int64_t last_seen;
	bool has_sums;
	bool failed;
};

/*
 * The steps of an analysis. It fills in the `time` of its breakdown and its period's side of the
 * groups and, unless that is the one before, the lists. The tallies of `files` must finish first.
 */
int period_builder_want(struct scan_entry *entry, const struct source *source,
			struct hc_error *error);
selected_visitor period_builder_add;
int period_builder_finish(void *state, struct hc_error *error);
void period_builder_free(void *state);
