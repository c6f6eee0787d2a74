#include "perfrecord/record_target.h"

#include <pwd.h>
#include <sys/stat.h>

#include "base/file.h"
#include "host/procfs.h"

struct search {
	struct record_target *target;
	pid_t tid; /* or 0 for any */
	bool by_user;
	uid_t user;
};

static bool belongs_to(pid_t pid, uid_t user)
{
	struct stat status;
	struct path_text path = path_format(PROCFS_ROOT "/%d", pid);

	return stat(path.text, &status) == 0 && status.st_uid == user;
}

static bool add_once(id_list *ids, pid_t id)
{
	array_for_each(known, ids)
		if (*known == id)
			return true;
	return array_append(ids, id);
}

static int add_task(const struct procfs_task *task, void *context, struct hc_error *error)
{
	const struct search *search = context;

	if (task->exited || (search->tid && task->tid != search->tid) ||
	    (search->by_user && !belongs_to(task->pid, search->user)))
		return 0;
	if (!add_once(&search->target->threads, task->tid) ||
	    !add_once(&search->target->processes, task->pid))
		return error_memory(error);
	return 0;
}

static int add_listed(struct record_target *target, const char *list, bool are_threads,
		      struct hc_error *error)
{
	for (char *end; list && *list; list = end + (*end == ',')) {
		pid_t id = (pid_t)strtol(list, &end, 10);
		struct search search = { target, .tid = are_threads ? id : 0 };

		if (getpgid(id) < 0)
			return error_set(error, ESRCH, "there is no %s %d",
					 are_threads ? "thread" : "process", id);
		if ((are_threads
			     ? procfs_walk_tasks(PROCFS_ROOT, add_task, &search, error)
			     : procfs_walk_threads(PROCFS_ROOT, id, add_task, &search, error)) < 0)
			return -1;
	}
	return 0;
}

static int add_user(struct record_target *target, const char *name, struct hc_error *error)
{
	const struct passwd *entry = getpwnam(name);
	struct search search = { target, .by_user = true };
	char *end;

	search.user = (uid_t)strtoul(name, &end, 10);
	if (entry)
		search.user = entry->pw_uid;
	else if (*end)
		return error_set(error, EINVAL, "there is no user %s", name);
	return procfs_walk_tasks(PROCFS_ROOT, add_task, &search, error);
}

static int add_chosen_tasks(struct record_target *target, const struct record_scope *scope,
			    pid_t command, struct hc_error *error)
{
	if (add_listed(target, scope->processes, false, error) < 0)
		return -1;
	if (scope->processes || scope->threads)
		return add_listed(target, scope->threads, true, error);
	if (scope->user)
		return add_user(target, scope->user, error);
	return add_task(&(struct procfs_task){ .pid = command, .tid = command },
			&(struct search){ .target = target }, error);
}

int record_target_find(struct record_target *target, const struct record_options *options,
		       pid_t command, struct hc_error *error)
{
	const struct record_scope *scope = &options->scope;

	if (record_watches_cpus(options))
		return scope->cpus ? cpu_list_parse(scope->cpus, &target->cpus, error) : 0;
	if (add_chosen_tasks(target, scope, command, error) < 0)
		return -1;
	return target->threads.count ? 0 : error_set(error, ESRCH, "no living task is selected");
}

void record_target_free(struct record_target *target)
{
	array_free(&target->cpus);
	array_free(&target->threads);
	array_free(&target->processes);
}

struct hc_target record_target_followed(const struct record_target *target)
{
	return (struct hc_target){ .size = sizeof(struct hc_target),
				   .threads = target->threads.items,
				   .thread_count = target->threads.count };
}

struct hc_target record_target_sampled(const struct record_target *target)
{
	struct hc_target sampled = record_target_followed(target);

	sampled.cpus = target->cpus.items;
	sampled.cpu_count = target->cpus.count;
	return sampled;
}
