/*
 * Keeps a task table and a cgroup table true to this host. It starts from /proc and the cgroup
 * tree, then follows the kernel's records in rings of its own, which no flood of samples can fill.
 */
#ifndef HINDCAST_TRACKER_H
#define HINDCAST_TRACKER_H

#include <hindcast/cgroups.h>
#include <hindcast/tasks.h>

struct hc_tracker;

/*
 * Follows the whole host if `target` is NULL, which takes CAP_PERFMON. Without that, give the
 * caller's own threads: they and their children are followed.
 */
HC_API struct hc_tracker *hc_tracker_new(const struct hc_target *target, struct hc_error *error);
HC_API void hc_tracker_free(struct hc_tracker *tracker);

/*
 * Brings both tables up to now. Call it after each hc_stream_wait(), and ten times a second on a
 * busy host. If records were lost in between, it reads /proc again.
 */
HC_API int hc_tracker_update(struct hc_tracker *tracker, struct hc_error *error);

/* Borrowed from the tracker. */
HC_API struct hc_tasks *hc_tracker_tasks(const struct hc_tracker *tracker);
HC_API struct hc_cgroups *hc_tracker_cgroups(const struct hc_tracker *tracker);

#endif
