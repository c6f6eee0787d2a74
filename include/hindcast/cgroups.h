/* The paths of the cgroup ids that samples carry, also after the cgroups have been removed. */
#ifndef HINDCAST_CGROUPS_H
#define HINDCAST_CGROUPS_H

#include <hindcast/record.h>

struct hc_cgroups;

/* An empty table. For one that follows this host, see tracker.h. */
HC_API struct hc_cgroups *hc_cgroups_new(struct hc_error *error);
HC_API void hc_cgroups_free(struct hc_cgroups *cgroups);

/* Learns from a record, if there is anything to learn. */
HC_API int hc_cgroups_apply(struct hc_cgroups *cgroups, const struct hc_record *record,
			    struct hc_error *error);

/*
 * The path, with a leading "/", in the hierarchy that holds perf_event; or NULL. A tracker's table
 * reads pending records before it gives up, and keeps a removed cgroup until every consumer of its
 * tasks has passed the removal. Borrowed until the next hc_tracker_update().
 */
HC_API const char *hc_cgroups_path(struct hc_cgroups *cgroups, uint64_t id);

#endif
