/* How a base is doing: its daemon, if there is one, and its history, straight from the disk. */
#pragma once

#include "analysis/profile/quality.h"
#include "daemon/daemon_status.h"
#include "fleet/cursor.h"
#include "scan/coverage.h"
#include "store/store.h"
#include "trigger/firing.h"

typedef ARRAY(struct loss) loss_totals;

struct health {
	const char *base; /* borrowed */
	bool has_daemon;
	struct daemon_status status;
	trigger_states triggers; /* without a daemon, as the last one left them */

	const struct store_span *spans; /* oldest first; none without history */
	size_t span_count;
	int64_t newest; /* as store_newest() gives it */
	int64_t covered_ns;
	uint64_t size;
	int64_t reach_ns[RESOLUTION_COUNT]; /* how far back history will go once full, or UNKNOWN */
	const char *reach_limit;            /* the key that sets that for samples, or NULL */

	int64_t since; /* the range in which losses count */
	int64_t until;
	loss_totals losses; /* one of each kind and cgroup */
	struct quality quality;
	/* By kind. A total alone cannot tell, since past a limit it no longer names its service. */
	bool has_problem[LOSS_KIND_COUNT];
	loss_totals shedding; /* what services have lost for being over a share, just now */

	bool ships; /* to a fleet. If so: */
	struct fleet_cursor cursor;
	int64_t backlog_ns; /* recorded, and yet to be shipped */

	ARRAY(struct hc_error) problems; /* none when all is well */
	bool lacks_memory;               /* for one of them */
	struct source *source;
	const struct store *store; /* of that */
};

#define AUTO_HEALTH CLEANUP(health_free)

/* Fills in a zeroed struct. What is wrong with the daemon or the store is a problem, no failure. */
int health_assess(struct health *health, const char *base, int64_t since, struct hc_error *error);

/* The same from only the last seconds of history, so without losses and quality. */
int health_assess_recent(struct health *health, const char *base, struct hc_error *error);

/* Whether the daemon keeps history, and so whether `shedding` and the CPU budget are known. */
static inline bool health_is_recording(const struct health *health)
{
	return health->has_daemon && health->status.max_size;
}

void health_free(struct health *health);
