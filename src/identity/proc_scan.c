#include "identity/proc_scan.h"

#include <string.h>

struct walk {
	struct survey *survey;
	uint64_t key_bits;
};

static int note_task(const struct procfs_task *task, void *context, struct hc_error *error)
{
	struct survey *survey = context;

	return array_append(&survey->tasks, *task) ? 0 : error_memory(error);
}

static int note_cgroup(uint64_t id, const char *path, const char *threads, void *context,
		       struct hc_error *error)
{
	const struct walk *walk = context;
	struct survey *survey = walk->survey;
	struct survey_cgroup cgroup = { id | walk->key_bits, clock_monotonic(), strdup(path) };
	struct survey_member member = { .cgroup = survey->cgroups.count };

	if (!cgroup.path || !array_append(&survey->cgroups, cgroup)) {
		free(cgroup.path);
		return error_memory(error);
	}
	for (char *end; member.tid = (pid_t)strtol(threads, &end, 10), end != threads;
	     threads = end)
		if (member.tid > 0 && !array_append(&survey->members, member))
			return error_memory(error);
	return 0;
}

static int walk_cgroups(struct survey *survey, const struct cgroup_layout *layout,
			struct hc_error *error)
{
	struct walk sampled = { survey, 0 };
	struct walk unified = { survey, CGROUP_KEY_UNIFIED };

	if (!layout->sampled.version)
		return note_cgroup(CGROUP_ROOT_ID, "/", "", &sampled, error);
	if (cgroup_walk(&layout->sampled, note_cgroup, &sampled, error) < 0)
		return -1;
	return cgroup_layout_is_split(layout)
		       ? cgroup_walk(&layout->unified, note_cgroup, &unified, error)
		       : 0;
}

int survey_take(struct survey *survey, const char *proc, const struct cgroup_layout *layout,
		struct hc_error *error)
{
	survey->began = clock_monotonic();
	if (procfs_walk_tasks(proc, note_task, survey, error) < 0 ||
	    walk_cgroups(survey, layout, error) < 0)
		return -1;
	survey->ended = clock_monotonic();
	return 0;
}

static void place_members(const struct survey *survey, struct hc_tasks *tasks)
{
	array_for_each(member, &survey->members) {
		const struct survey_cgroup *cgroup = &survey->cgroups.items[member->cgroup];
		struct hc_task *task = tasks_lookup(tasks, member->tid, cgroup->seen);

		if (!task)
			continue;
		task->last_seen = MAX(task->last_seen, cgroup->seen);
		tasks_place(tasks, task,
			    cgroup->key & CGROUP_KEY_UNIFIED ? &task->unified_place : &task->place,
			    cgroup->key, cgroup->seen);
	}
}

static void end_the_missing(const struct survey *survey, struct hc_tasks *tasks)
{
	tasks_for_each(task, tasks)
		if (task->tid && task->end == HC_TASK_ALIVE && task->last_seen < survey->began)
			tasks_end(tasks, task, survey->ended, true);
}

int survey_apply(const struct survey *survey, struct hc_tasks *tasks, struct hc_cgroups *cgroups,
		 struct hc_error *error)
{
	array_for_each(cgroup, &survey->cgroups)
		if (cgroups_observe(cgroups, cgroup->key, cgroup->path, cgroup->seen, error) < 0)
			return -1;
	cgroups_finish_walk(cgroups, survey->began, survey->ended);
	array_for_each(task, &survey->tasks)
		if (tasks_observe(tasks, task, error) < 0)
			return -1;
	place_members(survey, tasks);
	end_the_missing(survey, tasks);
	return 0;
}

void survey_free(struct survey *survey)
{
	array_for_each(cgroup, &survey->cgroups)
		free(cgroup->path);
	array_free(&survey->tasks);
	array_free(&survey->cgroups);
	array_free(&survey->members);
}
