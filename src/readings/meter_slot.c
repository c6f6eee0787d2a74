#include "readings/meter_slot.h"

#include <poll.h>
#include <stdio.h>
#include <sys/pidfd.h>

#include "collect/counters/counters.h"
#include "collect/resctrl/cache.h"

static struct meter *open_counters(const struct post *post, const monitor_rules *rules,
				   struct hc_error *error)
{
	struct counters_options options = { .events = post->settings.data,
					    .notify = post->options->notify,
					    .context = post->options->context };

	array_for_each(rule, rules)
		options.by_task |= rule->pid != 0;
	return counters_open(&options, post->hierarchy, error);
}

static struct meter *open_cache(const struct post *post, const monitor_rules *rules UNUSED,
				struct hc_error *error)
{
	return cache_meter_open(post->options, error);
}

static const struct kind {
	const char *name;
	const char *refused_loss;
	const char *failed_loss;
	struct meter *(*open)(const struct post *post, const monitor_rules *rules,
			      struct hc_error *error);
} kinds[METER_KINDS] = {
	[METER_COUNTERS] = { "counters", "uncounted-cgroups", "no-counters", open_counters },
	[METER_CACHE] = { "a cache monitor", "no-cache-id", "no-cache-monitoring", open_cache },
};

/* Empty if no rule uses the meter. A meter is opened anew when these change. */
static void put_settings(const struct post *post, const monitor_rules *rules, struct buffer *text)
{
	if (post->kind == METER_COUNTERS)
		rules_put_events(rules, text);
	else
		array_for_each(rule, rules)
			if (rule->cache && !text->size)
				buffer_printf(text, "on");
}

int post_prepare(struct post *post, const monitor_rules *rules, struct hc_error *error)
{
	struct buffer settings = { 0 };

	put_settings(post, rules, &settings);

	bool same = strcmp(buffer_text(&settings), buffer_text(&post->settings)) == 0;

	buffer_free(&post->settings);
	post->settings = settings;
	if (same && post->meter)
		return 0;
	if (post->meter)
		post->meter->retiring = true;
	if (settings.size)
		post->next = kinds[post->kind].open(post, rules, error);
	post->failed = settings.size && !post->next;
	post->is_absent = post->failed && post->kind == METER_CACHE && error->code == ENOENT;
	return post->failed ? -1 : 0;
}

void post_offer(struct post *post, struct cgroup_node *cgroup)
{
	if (!post->meter || cgroup->removed)
		return;

	unsigned wanted = rules_count_users(post->rules, post->kind, cgroup);
	struct monitor *monitor = monitor_find(post->meter, cgroup, 0);

	while (monitor && monitor->users > wanted)
		monitor_stop(monitor);
	while ((monitor ? monitor->users : 0) < wanted)
		if (!(monitor = monitor_start(post->meter, cgroup, 0, &post->refusal))) {
			post->refused++;
			return;
		}
}

static int refuse_gone(pid_t pid, struct hc_error *error)
{
	return error_set(error, ESRCH, "there is no process %d; give the id of a running one", pid);
}

/* A shortage of ids is a refusal, which is tried again, and no failure. */
static int offer_task(struct post *post, struct post_task *task, struct hc_error *error)
{
	struct cgroup_node *cgroup = hierarchy_locate_process(post->hierarchy, task->pid);

	if (!cgroup)
		return refuse_gone(task->pid, error);
	task->is_monitored = monitor_start(post->meter, cgroup, task->pid, error);
	if (task->is_monitored)
		return 0;
	post->refusal = *error;
	post->refused++;
	return error->code == ENOSPC || error->code == EBUSY || error->code == EAGAIN ? 0 : -1;
}

static void offer_all(struct post *post)
{
	struct hc_error counted;

	post->refused = 0;
	cgroup_node_for_each(cgroup, post->hierarchy->root)
		post_offer(post, cgroup);
	array_for_each(task, &post->tasks)
		if (!task->is_monitored)
			offer_task(post, task, &counted);
}

static int add_task(struct post *post, pid_t pid, struct hc_error *error)
{
	AUTO_CLOSE int handle = pidfd_open(pid, 0);

	if (handle < 0 && errno != ESRCH && errno != EINVAL && errno != ENOENT)
		return error_system(error, "cannot watch the process %d", pid);
	if (handle < 0)
		return refuse_gone(pid, error);
	if (!array_append(&post->tasks, (struct post_task){ .pid = pid, .handle = handle }))
		return error_memory(error);
	take_descriptor(&handle);
	return offer_task(post, array_last(&post->tasks), error);
}

/* An id may be reused, so a task's monitor ends with its process. */
static void release_tasks(struct post *post, bool all)
{
	for (size_t index = post->tasks.count; index-- > 0;) {
		const struct post_task *task = &post->tasks.items[index];

		if (!all && poll(&(struct pollfd){ task->handle, POLLIN, 0 }, 1, 0) == 0)
			continue;

		struct monitor *monitor = monitor_find(post->meter, NULL, task->pid);

		if (monitor && task->is_monitored)
			monitor_stop(monitor);
		close(task->handle);
		array_remove(&post->tasks, index, 1);
	}
}

int post_commit(struct post *post, struct hc_error *error)
{
	release_tasks(post, true);
	if (!post->meter || post->meter->retiring) {
		meter_close(post->meter);
		post->meter = TAKE(post->next);
		post->refused = post->reported = 0;
		if (post->meter && meter_attach(post->meter, post->hierarchy, error) < 0) {
			meter_close(TAKE(post->meter));
			post->failed = true;
			return -1;
		}
	}
	if (!post->meter)
		return 0;
	offer_all(post);
	array_for_each(rule, post->rules)
		if (rule->pid && rule_uses_meter(rule, post->kind) &&
		    add_task(post, rule->pid, error) < 0)
			return -1;
	return 0;
}

int post_descriptor(const struct post *post)
{
	return post->meter && post->meter->operations->descriptor
		       ? post->meter->operations->descriptor(post->meter)
		       : -1;
}

void post_attend(struct post *post)
{
	post->meter->operations->attend(post->meter);
}

/* The count is of cgroups, so a second in which no more are refused adds only its time. */
static void report_refusals(struct post *post, struct ledger *ledger)
{
	char message[sizeof(post->refusal.message) + 128];

	chunk_add(ledger->chunk, losses, .since = ledger->since, .until = ledger->until,
		  .count = post->refused - MIN(post->refused, post->reported),
		  .kind = chunk_add_string(ledger->chunk, kinds[post->kind].refused_loss));
	if (!post->reported && post->options->notify) {
		snprintf(message, sizeof(message),
			 "cgroups that cannot have %s are charged to their ancestors: %s",
			 kinds[post->kind].name, post->refusal.message);
		post->options->notify(message, post->options->context);
	}
}

void post_read(struct post *post, struct ledger *ledger)
{
	ledger_add_loss(ledger, kinds[post->kind].failed_loss, post->failed && !post->is_absent);
	if (!post->meter)
		return;
	release_tasks(post, false);
	meter_read(post->meter, ledger);
	if (post->refused)
		report_refusals(post, ledger);
	post->reported = post->refused;
	if (post->refused && !post->meter->retiring)
		offer_all(post);
}

/* A look for resctrl is cheap. A try at the counters loads BPF, and so waits for a roll call. */
void post_retry(struct post *post, bool roll_call)
{
	struct hc_error counted;

	if (post->failed && (roll_call || post->kind == METER_CACHE) &&
	    post_prepare(post, post->rules, &counted) == 0)
		post_commit(post, &counted);
}

void post_close(struct post *post)
{
	release_tasks(post, true);
	meter_close(post->meter);
	array_free(&post->tasks);
	buffer_free(&post->settings);
}
