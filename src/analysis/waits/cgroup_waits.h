/* How long the selected threads of each cgroup ran and waited for a CPU. It reads no stacks. */
#pragma once

#include "scan/scan.h"

/* Of the cgroup's own threads, without its descendants'. */
struct cgroup_wait {
	uint32_t path; /* in `paths`; "" for an unknown cgroup */
	/* Not part of the key. */
	int64_t on_cpu_ns;
	int64_t cpu_wait_ns;
	int64_t throttled_ns;
};

struct cgroup_waits {
	/* Its user's: a period counts whole if it ends in the range, and else not at all. */
	bool by_period_end;
	struct coverage coverage;
	int64_t watched_ns; /* how much of the range had waits recorded; if 0, they are unknown */
	ROW_SET(struct cgroup_wait) rows;
	struct string_pool paths;
};

#define AUTO_CGROUP_WAITS CLEANUP(cgroup_waits_free)

/* Fills in a `waits` that is otherwise zeroed. */
void cgroup_waits_scan(struct scan *scan, struct cgroup_waits *waits,
		       const struct selection *selection);

void cgroup_waits_free(struct cgroup_waits *waits);
