#include "collect/all/collectors.h"

#include "collect/cgroups/cgroups_collector.h"
#include "collect/counters/counters.h"
#include "collect/resctrl/cache.h"
#include "collect/waits/wait_resolver.h"

/* The meters go first, since theirs are the counts that must fit the period. */
static const struct collector_type *const types[] = {
	&counters_collector,
	&resctrl_collector,
	&cgroups_collector,
	&waits_collector,
};

_Static_assert(LENGTH(types) <= MOST_COLLECTORS, "each needs a place");

void collectors_open(struct collectors *collectors, enum collector_thread thread)
{
	const struct collector_settings *settings = &collectors->settings;

	for (size_t index = 0; index < LENGTH(types); index++) {
		const struct collector_type *type = types[index];
		struct hc_error error;

		if (type->thread != thread || (type->is_wanted && !type->is_wanted(settings)))
			continue;

		void *self = type->open(settings, &error);

		collectors->items[collectors->count++] = (struct collector){ type, self };
		if (!self && settings->notify) {
			error_prefix(&error, "%s", type->failure);
			settings->notify(error.message, settings->context);
		}
	}
}

void collectors_close(struct collectors *collectors)
{
	array_for_each(each, collectors)
		if (each->self)
			each->type->close(each->self);
	collectors->count = 0;
}

void collectors_collect(struct collectors *collectors, struct readings_writer *period)
{
	array_for_each(each, collectors)
		if (each->self)
			each->type->collect(each->self, period);
		else
			readings_writer_add_loss(period, each->type->failure_loss, 1);
}

void collectors_poll(struct collectors *collectors)
{
	array_for_each(each, collectors)
		if (each->self && each->type->poll)
			each->type->poll(each->self);
}

bool collectors_are_waiting(const struct collectors *collectors)
{
	array_for_each(each, collectors)
		if (each->self && each->type->is_waiting && each->type->is_waiting(each->self))
			return true;
	return false;
}

int collector_descriptor(const struct collector *collector)
{
	return collector->self && collector->type->descriptor
		       ? collector->type->descriptor(collector->self)
		       : -1;
}

int collectors_prepare(struct collectors *collectors, const monitor_rules *rules,
		       struct hc_error *error)
{
	int result = 0;

	array_for_each(each, collectors)
		if (each->self && each->type->prepare)
			result |= each->type->prepare(each->self, rules, error);
	return result;
}

int collectors_reconfigure(struct collectors *collectors, struct hc_error *error)
{
	int result = 0;

	array_for_each(each, collectors)
		if (each->self && each->type->reconfigure)
			result |= each->type->reconfigure(each->self, error);
	return result;
}

void collectors_notice_cgroup(struct collectors *collectors, struct cgroup_node *cgroup,
			      enum cgroup_change change)
{
	array_for_each(each, collectors)
		if (each->self && each->type->notice_cgroup)
			each->type->notice_cgroup(each->self, cgroup, change);
}
