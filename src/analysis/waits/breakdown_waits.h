/* The part of a breakdown that comes from recorded waits. For breakdown.c. */
#pragma once

#include "analysis/waits/breakdown.h"
#include "analysis/waits/breakdown_files.h"

/*
 * Fills in `time` and that period's side of the groups. It is the breakdown's own `time`, which
 * also fills in the coverage and the lists, and after that its `before`.
 */
int breakdown_add_waits(struct breakdown *breakdown, struct time_split *time,
			struct cgroup_figures *files, struct source *source,
			const struct selection *selection, struct hc_error *error);

/* When the period before a range begins. */
static inline int64_t breakdown_before_since(int64_t since, int64_t until)
{
	return MAX(since - (until - since), BEFORE_ALL_TIME);
}
