#include "readings/meter_slot.h"

#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>

#include "collect/counters/counters.h"
#include "collect/resctrl/cache.h"

static struct meter *open_counters(const struct meter_slot *slot, const monitor_rules *rules,
				   struct hc_error *error)
{
	struct counters_options options = { .events = slot->settings.data,
					    .notify = slot->options->notify,
					    .context = slot->options->context };

	array_for_each(rule, rules)
		options.by_task |= rule->pid != 0;
	return counters_open(&options, slot->hierarchy, error);
}

static struct meter *open_cache(const struct meter_slot *slot, const monitor_rules *rules UNUSED,
				struct hc_error *error)
{
	return cache_meter_open(slot->options, error);
}

static const struct kind {
	const char *name;
	enum loss_kind refused_loss;
	enum loss_kind failed_loss;
	struct meter *(*open)(const struct meter_slot *slot, const monitor_rules *rules,
			      struct hc_error *error);
} kinds[METER_KINDS] = {
	[METER_COUNTERS] = { "counters", LOSS_UNCOUNTED_CGROUPS, LOSS_NO_COUNTERS, open_counters },
	[METER_CACHE] = { "a cache monitor", LOSS_NO_CACHE_ID, LOSS_NO_CACHE_MONITORING,
			  open_cache },
};

/* Empty if no rule uses the meter. A meter is opened anew when these change. */
static void put_settings(const struct meter_slot *slot, const monitor_rules *rules,
			 struct buffer *text)
{
	if (slot->kind == METER_COUNTERS)
		rules_put_events(rules, text);
	else
		array_for_each(rule, rules)
			if (rule->cache && !text->size)
				buffer_printf(text, "on");
}

int meter_slot_prepare(struct meter_slot *slot, const monitor_rules *rules, struct hc_error *error)
{
	struct buffer settings = { 0 };

	put_settings(slot, rules, &settings);

	bool same = strcmp(buffer_text(&settings), buffer_text(&slot->settings)) == 0;

	buffer_free(&slot->settings);
	slot->settings = settings;
	if (same && slot->meter)
		return 0;
	if (slot->meter)
		slot->meter->retiring = true;
	if (settings.size)
		slot->next = kinds[slot->kind].open(slot, rules, error);
	slot->failed = settings.size && !slot->next;
	slot->is_absent = slot->failed && slot->kind == METER_CACHE && error->code == ENOENT;
	return slot->failed ? -1 : 0;
}

void meter_slot_offer(struct meter_slot *slot, struct cgroup_node *cgroup)
{
	if (!slot->meter || cgroup->removed)
		return;

	unsigned wanted = rules_count_users(slot->rules, slot->kind, cgroup);
	struct monitor *monitor = monitor_find(slot->meter, cgroup, 0);

	while (monitor && monitor->users > wanted)
		monitor_stop(monitor);
	while ((monitor ? monitor->users : 0) < wanted)
		if (!(monitor = monitor_start(slot->meter, cgroup, 0, &slot->refusal))) {
			slot->refused++;
			return;
		}
}

static int refuse_gone(pid_t pid, struct hc_error *error)
{
	return error_set(error, ESRCH, "there is no process %d; give the id of a running one", pid);
}

/* A shortage of ids is a refusal, which is tried again, and no failure. */
static int offer_task(struct meter_slot *slot, struct meter_slot_task *task, struct hc_error *error)
{
	struct cgroup_node *cgroup = hierarchy_locate_process(slot->hierarchy, task->pid);

	if (!cgroup)
		return refuse_gone(task->pid, error);
	task->is_monitored = monitor_start(slot->meter, cgroup, task->pid, error);
	if (task->is_monitored)
		return 0;
	slot->refusal = *error;
	slot->refused++;
	return error->code == ENOSPC || error->code == EBUSY || error->code == EAGAIN ? 0 : -1;
}

static void offer_all(struct meter_slot *slot)
{
	struct hc_error counted;

	slot->refused = 0;
	cgroup_node_for_each(cgroup, slot->hierarchy->root)
		meter_slot_offer(slot, cgroup);
	array_for_each(task, &slot->tasks)
		if (!task->is_monitored)
			offer_task(slot, task, &counted);
}

static int add_task(struct meter_slot *slot, pid_t pid, struct hc_error *error)
{
	AUTO_CLOSE int handle = pidfd_open(pid, 0);

	if (handle < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
		return error_system(error, "cannot watch the process %d", pid);
	if (handle < 0)
		return refuse_gone(pid, error);
	if (!array_append(&slot->tasks, (struct meter_slot_task){ .pid = pid, .handle = handle }))
		return error_memory(error);
	take_descriptor(&handle);
	return offer_task(slot, array_last(&slot->tasks), error);
}

/* An id may be reused, so a task's monitor ends with its process. */
static void release_tasks(struct meter_slot *slot, bool all)
{
	for (size_t index = slot->tasks.count; index-- > 0;) {
		const struct meter_slot_task *task = &slot->tasks.items[index];

		if (!all && poll(&(struct pollfd){ task->handle, POLLIN, 0 }, 1, 0) == 0)
			continue;

		struct monitor *monitor = monitor_find(slot->meter, NULL, task->pid);

		if (monitor && task->is_monitored)
			monitor_stop(monitor);
		close(task->handle);
		array_remove(&slot->tasks, index, 1);
	}
}

int meter_slot_commit(struct meter_slot *slot, struct hc_error *error)
{
	release_tasks(slot, true);
	if (!slot->meter || slot->meter->retiring) {
		meter_close(slot->meter);
		slot->meter = TAKE(slot->next);
		slot->refused = slot->reported = 0;
		if (slot->meter && meter_attach(slot->meter, slot->hierarchy, error) < 0) {
			meter_close(TAKE(slot->meter));
			slot->failed = true;
			return -1;
		}
	}
	if (!slot->meter)
		return 0;
	offer_all(slot);
	array_for_each(rule, slot->rules)
		if (rule->pid && rule_uses_meter(rule, slot->kind) &&
		    add_task(slot, rule->pid, error) < 0)
			return -1;
	return 0;
}

int meter_slot_descriptor(const struct meter_slot *slot)
{
	return slot->meter && slot->meter->operations->descriptor
		       ? slot->meter->operations->descriptor(slot->meter)
		       : -1;
}

void meter_slot_attend(struct meter_slot *slot)
{
	slot->meter->operations->attend(slot->meter);
}

/* The count is of cgroups, so a second in which no more are refused adds only its time. */
static void report_refusals(struct meter_slot *slot, struct readings_writer *writer)
{
	char message[sizeof(slot->refusal.message) + 128];

	chunk_add(
		writer->chunk, losses, .since = writer->since, .until = writer->until,
		.count = slot->refused - MIN(slot->refused, slot->reported),
		.kind = chunk_add_string(writer->chunk, loss_name(kinds[slot->kind].refused_loss)));
	if (!slot->reported && slot->options->notify) {
		snprintf(message, sizeof(message),
			 "cgroups that cannot have %s are charged to their ancestors: %s",
			 kinds[slot->kind].name, slot->refusal.message);
		slot->options->notify(message, slot->options->context);
	}
}

void meter_slot_read(struct meter_slot *slot, struct readings_writer *writer)
{
	readings_writer_add_loss(writer, kinds[slot->kind].failed_loss,
				 slot->failed && !slot->is_absent);
	if (!slot->meter)
		return;
	release_tasks(slot, false);
	meter_read(slot->meter, writer);
	if (slot->refused)
		report_refusals(slot, writer);
	slot->reported = slot->refused;
	if (slot->refused && !slot->meter->retiring)
		offer_all(slot);
}

/* A look for resctrl is cheap. A try at the counters loads BPF, and so waits for a roll call. */
void meter_slot_retry(struct meter_slot *slot, bool roll_call)
{
	struct hc_error counted;

	if (slot->failed && (roll_call || slot->kind == METER_CACHE) &&
	    meter_slot_prepare(slot, slot->rules, &counted) == 0)
		meter_slot_commit(slot, &counted);
}

void meter_slot_close(struct meter_slot *slot)
{
	release_tasks(slot, true);
	meter_close(slot->meter);
	array_free(&slot->tasks);
	buffer_free(&slot->settings);
}
