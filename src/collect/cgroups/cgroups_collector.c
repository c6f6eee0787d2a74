#include "collect/cgroups/cgroups_collector.h"

#include "collect/cgroups/gauges.h"
#include "host/procfs.h"

struct cgroups {
	struct gauges *gauges;
	struct removals *removals; /* or NULL */
};

static bool is_wanted(const struct collector_settings *settings)
{
	return settings->scope;
}

static void take_removal(const struct removal *removal, void *gauges)
{
	gauges_take_removal(gauges, removal);
}

static void *open_cgroups(const struct collector_settings *settings, struct hc_error *error)
{
	AUTO_FREE struct cgroups *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	self->gauges = gauges_new(settings->hierarchy, settings->scope, PROCFS_ROOT, "/sys", error);
	if (!self->gauges)
		return NULL;
	self->removals = removals_start(take_removal, self->gauges);
	return TAKE(self);
}

static void collect(void *self, struct readings_writer *period)
{
	gauges_read(((struct cgroups *)self)->gauges, period);
}

static void close_cgroups(void *state)
{
	struct cgroups *self = state;

	removals_stop(self->removals);
	gauges_free(self->gauges);
	free(self);
}

static void poll_removals(void *state)
{
	struct cgroups *self = state;

	if (self->removals)
		removals_collect(self->removals);
}

static void notice_cgroup(void *self, struct cgroup_node *cgroup, enum cgroup_change change)
{
	struct gauges *gauges = ((struct cgroups *)self)->gauges;

	if (change == CGROUP_RAN)
		gauges_mark_active(gauges, cgroup);
	else if (change == CGROUP_POPULATED)
		gauges_read_now(gauges, cgroup);
	else
		gauges_add(gauges, cgroup, change == CGROUP_MADE);
}

const struct collector_type cgroups_collector = {
	.thread = ON_READINGS_THREAD,
	.failure = "cannot read the cgroup files",
	.failure_loss = LOSS_NO_READINGS,
	.open = open_cgroups,
	.collect = collect,
	.close = close_cgroups,
	.is_wanted = is_wanted,
	.poll = poll_removals,
	.notice_cgroup = notice_cgroup,
};
