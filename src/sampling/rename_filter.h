/*
 * One thread can rename itself millions of times a second, which fills its CPU's ring in
 * milliseconds and so costs others their records. perf has no filter for those records. While such
 * a storm lasts, the tracker's event gives way to one without them, and names come from a BPF
 * program that skips those of any cgroup beyond a rate. Without BPF the tracker goes on as before.
 */
#pragma once

#include "base/worker.h"
#include "budget/shares.h"
#include "identity/tracker.h"

struct rename_filter;

/* Borrows all three. Skipped renames are added to `counts`, by service. Free the worker first. */
struct rename_filter *rename_filter_new(struct hc_tracker *tracker, struct worker *worker,
					struct shares *counts, struct hc_error *error);
void rename_filter_free(struct rename_filter *filter);

/* As a tracker's `screen`. Each of these does nothing without a filter. */
bool rename_filter_screen(struct rename_filter *filter, const struct hc_record *record);

/* Call it every tick, before a drain. */
void rename_filter_update(struct rename_filter *filter, uint64_t now);

/* True once, if a storm could not be filtered. */
bool rename_filter_take_warning(struct rename_filter *filter, struct hc_error *warning);
