#include "readings/monitoring.h"

#include <poll.h>

#include "collect/all/collectors.h"
#include "host/procfs.h"
#include "monitor/cgroup_quota.h"
#include "monitor/hierarchy_watch.h"

/* Readings are about a second apart, and a full reading must not be late. */
#define FULL_READING_NS (CHUNK_FULL_READING_NS - 2 * SECOND)
#define RESCAN_NS (5 * SECOND)
/* While cgroups are made by the hundred, wake-ups cost most, so events are taken in batches. */
#define CHURN_PAUSE_MS 10

struct monitoring {
	struct hierarchy hierarchy;
	struct hierarchy_watch watch;
	struct cgroup_quota quota;
	monitor_rules rules;
	struct collectors collectors;
	/* On the monotonic clock. */
	uint64_t read;
	uint64_t rescanned;
	uint64_t full_reading_due;
};

static void notice_added(struct cgroup_node *cgroup, void *context)
{
	struct monitoring *monitoring = context;

	collectors_notice_cgroup(&monitoring->collectors, cgroup,
				 monitoring->watch.started ? CGROUP_MADE : CGROUP_FOUND);
}

static void notice_emptied(struct cgroup_node *cgroup, void *monitoring)
{
	collectors_notice_cgroup(&((struct monitoring *)monitoring)->collectors, cgroup,
				 CGROUP_POPULATED);
}

static void follow(struct monitoring *monitoring)
{
	hierarchy_watch_follow(&monitoring->watch);
	collectors_poll(&monitoring->collectors);
}

static int start(struct monitoring *monitoring, const struct monitoring_options *options,
		 struct hc_error *error)
{
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	monitoring->hierarchy.mount = layout.unified.version ? layout.unified : layout.sampled;
	collectors_open(&monitoring->collectors, ON_READINGS_THREAD);
	monitoring->read = monitoring->rescanned = clock_monotonic();
	if (options->shares_work) {
		cgroup_quota_begin(&monitoring->quota, &monitoring->hierarchy, options->scope);
		monitoring->watch.quota = &monitoring->quota;
	}
	return hierarchy_watch_start(&monitoring->watch, error);
}

struct monitoring *monitoring_open(const struct monitoring_options *options, struct hc_error *error)
{
	struct monitoring *monitoring = allocate(sizeof(*monitoring), error);

	if (!monitoring)
		return NULL;
	monitoring->watch =
		(struct hierarchy_watch){ &monitoring->hierarchy, notice_added, notice_emptied,
					  monitoring, .descriptor = -1 };
	monitoring->collectors.settings =
		(struct collector_settings){ options->scope,
					     options->resctrl,
					     .notify = options->notify,
					     .context = options->context,
					     .hierarchy = &monitoring->hierarchy,
					     .rules = &monitoring->rules };
	if (start(monitoring, options, error) < 0) {
		monitoring_close(monitoring);
		return NULL;
	}
	return monitoring;
}

void monitoring_close(struct monitoring *monitoring)
{
	if (!monitoring)
		return;
	collectors_close(&monitoring->collectors);
	hierarchy_watch_stop(&monitoring->watch);
	cgroup_quota_free(&monitoring->quota);
	hierarchy_free(&monitoring->hierarchy);
	array_free(&monitoring->rules);
	free(monitoring);
}

static void take_readings(struct monitoring *monitoring, struct chunk *chunk)
{
	follow(monitoring);
	if (monitoring->watch.is_stale && clock_monotonic() - monitoring->rescanned >= RESCAN_NS) {
		hierarchy_watch_rescan(&monitoring->watch);
		monitoring->rescanned = clock_monotonic();
	}

	uint64_t now = clock_monotonic();
	struct readings_writer writer = { .chunk = chunk,
					  .since = (int64_t)monitoring->read + chunk->clock_offset,
					  .until = (int64_t)now + chunk->clock_offset,
					  .hierarchy =
						  (uint32_t)monitoring->hierarchy.mount.version,
					  .quota = monitoring->watch.quota,
					  .is_full = now >= monitoring->full_reading_due };

	collectors_collect(&monitoring->collectors, &writer);
	readings_writer_add_loss(&writer, LOSS_UNFOLLOWED_CGROUPS, monitoring->watch.left_out);
	monitoring->watch.left_out = 0;
	cgroup_quota_review(writer.quota, &writer, now);
	hierarchy_prune(&monitoring->hierarchy);
	chunk->until = writer.until;
	monitoring->read = now;
	if (writer.is_full)
		monitoring->full_reading_due = now + FULL_READING_NS;
}

int monitoring_set_rules(struct monitoring *monitoring, const monitor_rules *rules,
			 struct chunk *chunk, struct hc_error *error)
{
	bool had_rules = monitoring->rules.count > 0;
	int result = collectors_prepare(&monitoring->collectors, rules, error);

	if (had_rules || monitoring->collectors.settings.scope)
		take_readings(monitoring, chunk);
	else
		monitoring->read = clock_monotonic();
	if (!rules_copy(&monitoring->rules, rules))
		result = error_memory(error);
	return result | collectors_reconfigure(&monitoring->collectors, error);
}

bool monitoring_wait(struct monitoring *monitoring, int descriptor, uint64_t deadline)
{
	struct pollfd polled[2 + MOST_COLLECTORS] = { { descriptor, POLLIN, 0 },
						      { monitoring->watch.descriptor, POLLIN, 0 } };
	nfds_t count = 2;

	array_for_each(collector, &monitoring->collectors)
		polled[count++] = (struct pollfd){ collector_descriptor(collector), POLLIN, 0 };
	for (uint64_t now; (now = clock_monotonic()) < deadline;) {
		int64_t left = (int64_t)MIN(deadline - now, (uint64_t)DAY);

		if (ppoll(polled, count, &(struct timespec){ left / SECOND, left % SECOND },
			  NULL) <= 0)
			continue;
		follow(monitoring);
		if (polled[0].revents)
			return true;
		if (cgroup_quota_has_churn(&monitoring->quota))
			poll(&polled[0], 1, CHURN_PAUSE_MS);
	}
	return false;
}

void monitoring_hint(struct monitoring *monitoring, uint32_t hierarchy, uint64_t id)
{
	struct cgroup_node *cgroup = hierarchy_find(&monitoring->hierarchy, id);

	if (cgroup && hierarchy == (uint32_t)monitoring->hierarchy.mount.version)
		collectors_notice_cgroup(&monitoring->collectors, cgroup, CGROUP_RAN);
}

void monitoring_plan_full_reading(struct monitoring *monitoring)
{
	monitoring->full_reading_due = 0;
}

void monitoring_read(struct monitoring *monitoring, struct chunk *chunk)
{
	take_readings(monitoring, chunk);
	collectors_poll(&monitoring->collectors);
}

uint64_t monitoring_time(const struct monitoring *monitoring)
{
	return monitoring->read;
}
