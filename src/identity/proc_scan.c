#include "identity/proc_scan.h"

#include <string.h>

struct walk {
	struct proc_scan *scan;
	uint64_t key_bits;
};

static int note_task(const struct procfs_task *task, void *context, struct hc_error *error)
{
	struct proc_scan *scan = context;

	return array_append(&scan->tasks, *task) ? 0 : error_memory(error);
}

static int note_cgroup(uint64_t id, const char *path, const char *threads, void *context,
		       struct hc_error *error)
{
	const struct walk *walk = context;
	struct proc_scan *scan = walk->scan;
	struct proc_scan_cgroup cgroup = { id | walk->key_bits, clock_monotonic(), strdup(path) };
	struct proc_scan_member member = { .cgroup = scan->cgroups.count };

	if (!cgroup.path || !array_append(&scan->cgroups, cgroup)) {
		free(cgroup.path);
		return error_memory(error);
	}
	for (char *end; member.tid = (pid_t)strtol(threads, &end, 10), end != threads;
	     threads = end)
		if (member.tid > 0 && !array_append(&scan->members, member))
			return error_memory(error);
	return 0;
}

static int walk_cgroups(struct proc_scan *scan, const struct cgroup_layout *layout,
			struct hc_error *error)
{
	struct walk sampled = { scan, 0 };
	struct walk unified = { scan, CGROUP_KEY_UNIFIED };

	if (!layout->sampled.version)
		return note_cgroup(CGROUP_ROOT_ID, "/", "", &sampled, error);
	if (cgroup_walk(&layout->sampled, note_cgroup, &sampled, error) < 0)
		return -1;
	return cgroup_layout_is_split(layout)
		       ? cgroup_walk(&layout->unified, note_cgroup, &unified, error)
		       : 0;
}

int proc_scan_take(struct proc_scan *scan, const char *proc, const struct cgroup_layout *layout,
		   struct hc_error *error)
{
	scan->began = clock_monotonic();
	if (procfs_walk_tasks(proc, note_task, scan, error) < 0 ||
	    walk_cgroups(scan, layout, error) < 0)
		return -1;
	scan->ended = clock_monotonic();
	return 0;
}

static void place_members(const struct proc_scan *scan, struct hc_tasks *tasks)
{
	array_for_each(member, &scan->members) {
		const struct proc_scan_cgroup *cgroup = &scan->cgroups.items[member->cgroup];
		struct hc_task *task = tasks_lookup(tasks, member->tid, cgroup->seen);

		if (!task)
			continue;
		task->last_seen = MAX(task->last_seen, cgroup->seen);
		tasks_place(tasks, task,
			    cgroup->key & CGROUP_KEY_UNIFIED ? &task->unified_place : &task->place,
			    cgroup->key, cgroup->seen);
	}
}

static void end_the_missing(const struct proc_scan *scan, struct hc_tasks *tasks)
{
	tasks_for_each(task, tasks)
		if (task->tid && task->end == HC_TASK_ALIVE && task->last_seen < scan->began)
			tasks_end(tasks, task, scan->ended, true);
}

int proc_scan_apply(const struct proc_scan *scan, struct hc_tasks *tasks,
		    struct hc_cgroups *cgroups, struct hc_error *error)
{
	array_for_each(cgroup, &scan->cgroups)
		if (cgroups_observe(cgroups, cgroup->key, cgroup->path, cgroup->seen, error) < 0)
			return -1;
	cgroups_finish_walk(cgroups, scan->began, scan->ended);
	array_for_each(task, &scan->tasks)
		if (tasks_observe(tasks, task, error) < 0)
			return -1;
	place_members(scan, tasks);
	end_the_missing(scan, tasks);
	return 0;
}

void proc_scan_free(struct proc_scan *scan)
{
	array_for_each(cgroup, &scan->cgroups)
		free(cgroup->path);
	array_free(&scan->tasks);
	array_free(&scan->cgroups);
	array_free(&scan->members);
}
