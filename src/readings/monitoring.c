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

struct station {
	struct station_options options;
	struct hierarchy hierarchy;
	struct lookout lookout;
	struct cgroup_quota quota;
	struct gauges *gauges;     /* or NULL */
	struct removals *removals; /* likewise */
	monitor_rules rules;
	struct post posts[METER_KINDS];
	/* On the monotonic clock. */
	uint64_t read;
	uint64_t mended;
	uint64_t roll_call_due;
};

static void welcome(struct cgroup_node *cgroup, void *context)
{
	struct station *station = context;

	if (station->gauges)
		gauges_add(station->gauges, cgroup, station->lookout.started);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		post_offer(&station->posts[kind], cgroup);
}

static void glance(struct cgroup_node *cgroup, void *context)
{
	struct station *station = context;

	if (station->gauges)
		gauges_glance(station->gauges, cgroup);
}

static void take_removal(const struct removal *removal, void *context)
{
	gauges_take_removal(((struct station *)context)->gauges, removal);
}

static void follow(struct station *station)
{
	lookout_follow(&station->lookout);
	if (station->removals)
		removals_collect(station->removals);
}

static int start(struct station *station, struct hc_error *error)
{
	const char *scope = station->options.scope;
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	station->hierarchy.mount = layout.unified.version ? layout.unified : layout.sampled;
	if (scope) {
		station->gauges =
			gauges_new(&station->hierarchy, scope, PROCFS_ROOT, "/sys", error);
		if (!station->gauges)
			return -1;
		station->removals = removals_start(take_removal, station);
	}
	station->read = station->mended = clock_monotonic();
	if (station->options.shares_work) {
		cgroup_quota_begin(&station->quota, &station->hierarchy, scope);
		station->lookout.quota = &station->quota;
	}
	return lookout_start(&station->lookout, error);
}

struct station *station_open(const struct station_options *options, struct hc_error *error)
{
	struct station *station = calloc(1, sizeof(*station));

	if (!station) {
		error_memory(error);
		return NULL;
	}
	station->options = *options;
	station->lookout =
		(struct lookout){ &station->hierarchy, welcome, glance, station, .descriptor = -1 };
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		station->posts[kind] = (struct post){ kind, &station->options, &station->hierarchy,
						      .rules = &station->rules };
	if (start(station, error) < 0) {
		station_close(station);
		return NULL;
	}
	return station;
}

void station_close(struct station *station)
{
	if (!station)
		return;
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		post_close(&station->posts[kind]);
	removals_stop(station->removals);
	gauges_free(station->gauges);
	lookout_stop(&station->lookout);
	cgroup_quota_free(&station->quota);
	hierarchy_free(&station->hierarchy);
	array_free(&station->rules);
	free(station);
}

static void take_readings(struct station *station, struct chunk *chunk)
{
	follow(station);
	if (station->lookout.blind && clock_monotonic() - station->mended >= MENDING_NS) {
		lookout_mend(&station->lookout);
		station->mended = clock_monotonic();
	}

	uint64_t now = clock_monotonic();
	struct ledger ledger = { .chunk = chunk,
				 .since = (int64_t)station->read + chunk->clock_offset,
				 .until = (int64_t)now + chunk->clock_offset,
				 .hierarchy = (uint32_t)station->hierarchy.mount.version,
				 .quota = station->lookout.quota,
				 .roll_call = now >= station->roll_call_due };

	/* The meters go first, since theirs are the counts that must fit the interval. */
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		post_read(&station->posts[kind], &ledger);
	if (station->gauges)
		gauges_read(station->gauges, &ledger);
	ledger_add_loss(&ledger, "unfollowed-cgroups", station->lookout.left_out);
	station->lookout.left_out = 0;
	cgroup_quota_review(ledger.quota, &ledger, now);
	hierarchy_prune(&station->hierarchy);
	chunk->until = ledger.until;
	station->read = now;
	if (ledger.roll_call)
		station->roll_call_due = now + ROLL_CALL_NS;
}

int station_set_rules(struct station *station, const monitor_rules *rules, struct chunk *chunk,
		      struct hc_error *error)
{
	bool had_rules = station->rules.count > 0;
	int result = 0;

	for (size_t kind = 0; kind < METER_KINDS; kind++)
		result |= post_prepare(&station->posts[kind], rules, error);
	if (had_rules || station->gauges)
		take_readings(station, chunk);
	else
		station->read = clock_monotonic();
	if (!rules_copy(&station->rules, rules))
		result = error_memory(error);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		result |= post_commit(&station->posts[kind], error);
	return result;
}

bool station_wait(struct station *station, int descriptor, uint64_t deadline)
{
	struct pollfd polled[METER_KINDS + 2] = { [METER_KINDS] = { descriptor, POLLIN, 0 },
						  { station->lookout.descriptor, POLLIN, 0 } };

	for (size_t kind = 0; kind < METER_KINDS; kind++)
		polled[kind] = (struct pollfd){ post_descriptor(&station->posts[kind]), POLLIN, 0 };
	for (uint64_t now; (now = clock_monotonic()) < deadline;) {
		int64_t left = (int64_t)MIN(deadline - now, (uint64_t)DAY);

		if (ppoll(polled, LENGTH(polled),
			  &(struct timespec){ left / SECOND, left % SECOND }, NULL) <= 0)
			continue;
		follow(station);
		for (size_t kind = 0; kind < METER_KINDS; kind++)
			if (polled[kind].revents)
				post_attend(&station->posts[kind]);
		if (polled[METER_KINDS].revents)
			return true;
		if (cgroup_quota_is_stormy(&station->quota))
			poll(&polled[METER_KINDS], 1, STORM_PAUSE_MS);
	}
	return false;
}

void station_hint(struct station *station, uint32_t hierarchy, uint64_t id)
{
	if (station->gauges && hierarchy == (uint32_t)station->hierarchy.mount.version)
		gauges_wake(station->gauges, hierarchy_find(&station->hierarchy, id));
}

void station_call_roll(struct station *station)
{
	station->roll_call_due = 0;
}

void station_read(struct station *station, struct chunk *chunk)
{
	bool roll_call = clock_monotonic() >= station->roll_call_due;

	take_readings(station, chunk);
	for (size_t kind = 0; kind < METER_KINDS; kind++)
		post_retry(&station->posts[kind], roll_call);
}

uint64_t station_time(const struct station *station)
{
	return station->read;
}
