#include "readings/monitoring.h"

#include <poll.h>

#include "collect/cgroups/gauges.h"
#include "host/procfs.h"
#include "monitor/cgroup_quota.h"
#include "monitor/hierarchy_watch.h"
#include "readings/meter_slot.h"

/* Readings are about a second apart, and a roll call must not be late. */
#define ROLL_CALL_NS (CHUNK_ROLL_CALL_NS - 2 * SECOND)
#define MENDING_NS (5 * SECOND)
/* In a storm of new cgroups, events are taken in batches, since each wake-up costs more. */
#define STORM_PAUSE_MS 10

struct monitoring {
	struct monitoring_options options;
	struct hierarchy hierarchy;
	struct hierarchy_watch watch;
	struct cgroup_quota quota;
	struct gauges *gauges;     /* or NULL */
	struct removals *removals; /* likewise */
	monitor_rules rules;
	struct meter_slot slots[METER_KINDS];
	/* On the monotonic clock. */
	uint64_t read;
	uint64_t mended;
	uint64_t roll_call_due;
};

static void welcome(struct cgroup_node *cgroup, void *context)
{
	struct monitoring *monitoring = context;

	if (monitoring->gauges)
		gauges_add(monitoring->gauges, cgroup, monitoring->watch.started);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		meter_slot_offer(&monitoring->slots[kind], cgroup);
}

static void glance(struct cgroup_node *cgroup, void *context)
{
	struct monitoring *monitoring = context;

	if (monitoring->gauges)
		gauges_glance(monitoring->gauges, cgroup);
}

static void take_removal(const struct removal *removal, void *context)
{
	gauges_take_removal(((struct monitoring *)context)->gauges, removal);
}

static void follow(struct monitoring *monitoring)
{
	hierarchy_watch_follow(&monitoring->watch);
	if (monitoring->removals)
		removals_collect(monitoring->removals);
}

static int start(struct monitoring *monitoring, struct hc_error *error)
{
	const char *scope = monitoring->options.scope;
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	monitoring->hierarchy.mount = layout.unified.version ? layout.unified : layout.sampled;
	if (scope) {
		monitoring->gauges =
			gauges_new(&monitoring->hierarchy, scope, PROCFS_ROOT, "/sys", error);
		if (!monitoring->gauges)
			return -1;
		monitoring->removals = removals_start(take_removal, monitoring);
	}
	monitoring->read = monitoring->mended = clock_monotonic();
	if (monitoring->options.shares_work) {
		cgroup_quota_begin(&monitoring->quota, &monitoring->hierarchy, scope);
		monitoring->watch.quota = &monitoring->quota;
	}
	return hierarchy_watch_start(&monitoring->watch, error);
}

struct monitoring *monitoring_open(const struct monitoring_options *options, struct hc_error *error)
{
	struct monitoring *monitoring = calloc(1, sizeof(*monitoring));

	if (!monitoring) {
		error_memory(error);
		return NULL;
	}
	monitoring->options = *options;
	monitoring->watch = (struct hierarchy_watch){ &monitoring->hierarchy, welcome, glance,
						      monitoring, .descriptor = -1 };
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		monitoring->slots[kind] =
			(struct meter_slot){ kind, &monitoring->options, &monitoring->hierarchy,
					     .rules = &monitoring->rules };
	if (start(monitoring, error) < 0) {
		monitoring_close(monitoring);
		return NULL;
	}
	return monitoring;
}

void monitoring_close(struct monitoring *monitoring)
{
	if (!monitoring)
		return;
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		meter_slot_close(&monitoring->slots[kind]);
	removals_stop(monitoring->removals);
	gauges_free(monitoring->gauges);
	hierarchy_watch_stop(&monitoring->watch);
	cgroup_quota_free(&monitoring->quota);
	hierarchy_free(&monitoring->hierarchy);
	array_free(&monitoring->rules);
	free(monitoring);
}

static void take_readings(struct monitoring *monitoring, struct chunk *chunk)
{
	follow(monitoring);
	if (monitoring->watch.blind && clock_monotonic() - monitoring->mended >= MENDING_NS) {
		hierarchy_watch_mend(&monitoring->watch);
		monitoring->mended = clock_monotonic();
	}

	uint64_t now = clock_monotonic();
	struct readings_writer writer = { .chunk = chunk,
					  .since = (int64_t)monitoring->read + chunk->clock_offset,
					  .until = (int64_t)now + chunk->clock_offset,
					  .hierarchy =
						  (uint32_t)monitoring->hierarchy.mount.version,
					  .quota = monitoring->watch.quota,
					  .roll_call = now >= monitoring->roll_call_due };

	/* The meters go first, since theirs are the counts that must fit the interval. */
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		meter_slot_read(&monitoring->slots[kind], &writer);
	if (monitoring->gauges)
		gauges_read(monitoring->gauges, &writer);
	readings_writer_add_loss(&writer, LOSS_UNFOLLOWED_CGROUPS, monitoring->watch.left_out);
	monitoring->watch.left_out = 0;
	cgroup_quota_review(writer.quota, &writer, now);
	hierarchy_prune(&monitoring->hierarchy);
	chunk->until = writer.until;
	monitoring->read = now;
	if (writer.roll_call)
		monitoring->roll_call_due = now + ROLL_CALL_NS;
}

int monitoring_set_rules(struct monitoring *monitoring, const monitor_rules *rules,
			 struct chunk *chunk, struct hc_error *error)
{
	bool had_rules = monitoring->rules.count > 0;
	int result = 0;

	for (size_t kind = 0; kind < METER_KINDS; kind++)
		result |= meter_slot_prepare(&monitoring->slots[kind], rules, error);
	if (had_rules || monitoring->gauges)
		take_readings(monitoring, chunk);
	else
		monitoring->read = clock_monotonic();
	if (!rules_copy(&monitoring->rules, rules))
		result = error_memory(error);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		result |= meter_slot_commit(&monitoring->slots[kind], error);
	return result;
}

bool monitoring_wait(struct monitoring *monitoring, int descriptor, uint64_t deadline)
{
	struct pollfd polled[METER_KINDS + 2] = { [METER_KINDS] = { descriptor, POLLIN, 0 },
						  { monitoring->watch.descriptor, POLLIN, 0 } };

	for (size_t kind = 0; kind < METER_KINDS; kind++)
		polled[kind] = (struct pollfd){ meter_slot_descriptor(&monitoring->slots[kind]),
						POLLIN, 0 };
	for (uint64_t now; (now = clock_monotonic()) < deadline;) {
		int64_t left = (int64_t)MIN(deadline - now, (uint64_t)DAY);

		if (ppoll(polled, LENGTH(polled),
			  &(struct timespec){ left / SECOND, left % SECOND }, NULL) <= 0)
			continue;
		follow(monitoring);
		for (size_t kind = 0; kind < METER_KINDS; kind++)
			if (polled[kind].revents)
				meter_slot_attend(&monitoring->slots[kind]);
		if (polled[METER_KINDS].revents)
			return true;
		if (cgroup_quota_is_stormy(&monitoring->quota))
			poll(&polled[METER_KINDS], 1, STORM_PAUSE_MS);
	}
	return false;
}

void monitoring_hint(struct monitoring *monitoring, uint32_t hierarchy, uint64_t id)
{
	if (monitoring->gauges && hierarchy == (uint32_t)monitoring->hierarchy.mount.version)
		gauges_wake(monitoring->gauges, hierarchy_find(&monitoring->hierarchy, id));
}

void monitoring_call_roll(struct monitoring *monitoring)
{
	monitoring->roll_call_due = 0;
}

void monitoring_read(struct monitoring *monitoring, struct chunk *chunk)
{
	bool roll_call = clock_monotonic() >= monitoring->roll_call_due;

	take_readings(monitoring, chunk);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		meter_slot_retry(&monitoring->slots[kind], roll_call);
}

uint64_t monitoring_time(const struct monitoring *monitoring)
{
	return monitoring->read;
}
