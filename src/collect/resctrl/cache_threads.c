#include "collect/resctrl/cache_threads.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "host/procfs.h"

#define LIST_LIMIT (64 * MIB)
#define AUTO_MAP CLEANUP(map_free)

static struct cache_state *state_of(const struct monitor *monitor)
{
	return monitor->state;
}

void cache_threads_forget(struct cache_threads *threads)
{
	map_free(&threads->controls);
	map_free(&threads->ours);
	map_free(&threads->foreign);
	threads->has_scan = false;
	threads->refusal.code = 0;
}

static int count_group(struct cache_threads *threads, struct resctrl_group *place,
		       resctrl_numbers *tids, struct hc_error *error)
{
	struct cache_group *known = cache_groups_at(threads->groups, place);
	struct map *map = !known           ? &threads->foreign
			  : place->name[0] ? &threads->ours
					   : &threads->controls;

	if (resctrl_list_threads(&threads->groups->resctrl, place, tids, error) < 0)
		return error->code == ENOENT ? 0 : -1;
	array_for_each(tid, tids)
		if (!map_put(map, *tid, known ?: (void *)place))
			return error_memory(error);
	return 0;
}

/* The listing is taken afresh, since the other tools make their groups without the lock. */
static int take_scan(struct cache_threads *threads, struct hc_error *error)
{
	resctrl_numbers tids = { 0 };

	cache_threads_forget(threads);

	int result = cache_groups_begin(threads->groups, error);

	for (size_t i = 1; result == 0 && i < threads->groups->listing.count; i++)
		result = count_group(threads, &threads->groups->listing.items[i], &tids, error);
	array_free(&tids);
	threads->has_scan = result == 0;
	return result;
}

static struct cache_group *control_of(const struct cache_threads *threads, uint64_t tid)
{
	return map_get(&threads->controls, tid) ?: threads->groups->controls.items[0];
}

static int list_cgroup(const struct meter *meter, const struct cgroup_node *cgroup,
		       struct monitor *owner, struct map *owners, struct hc_error *error)
{
	const struct cgroup_hierarchy *mount = &meter->hierarchy->mount;
	AUTO_CLOSE int directory = hierarchy_open(meter->hierarchy, cgroup);
	AUTO_BUFFER struct buffer text = { 0 };

	if (directory < 0)
		return errno == ENOENT
			       ? 0
			       : error_system(error, "cannot open the cgroup %s", cgroup->path);
	if (file_read(directory, mount->version == 2 ? "cgroup.threads" : "tasks", LIST_LIMIT,
		      &text, error) < 0)
		return error->code == ENOENT || error->code == ENODEV ? 0 : -1;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		uint64_t tid = strtoull(line, NULL, 10);

		if (tid && !map_put(owners, tid, owner))
			return error_memory(error);
	}
	return 0;
}

static int list_process(pid_t pid, struct monitor *owner, struct map *owners,
			struct hc_error *error)
{
	char path[64];

	snprintf(path, sizeof(path), PROCFS_ROOT "/%d/task", pid);

	AUTO_CLOSEDIR DIR *listing = directory_open(AT_FDCWD, path);

	if (!listing)
		return error_is_shortage(errno) ? error_system(error, "cannot list %s", path) : 0;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		uint64_t tid = strtoull(entry->d_name, NULL, 10);

		if (tid && !map_put(owners, tid, owner))
			return error_memory(error);
	}
	return 0;
}

/* Adds the threads of a monitor's process, or of the cgroups that are charged to it. */
static int list_monitor(const struct meter *meter, struct monitor *monitor, struct map *owners,
			struct hc_error *error)
{
	const struct cgroup_node *top = monitor->cgroup;
	bool ours = true;

	if (monitor->pid)
		return list_process(monitor->pid, monitor, owners, error);
	for (const struct cgroup_node *cgroup = top; cgroup;
	     cgroup = cgroup_node_next(top, cgroup, ours)) {
		ours = !cgroup->removed && (cgroup == top || !monitor_find(meter, cgroup, 0));
		if (ours && list_cgroup(meter, cgroup, monitor, owners, error) < 0)
			return -1;
	}
	return 0;
}

/* Who is to be charged for each thread. The root's are left out, and so cost nothing. */
static int list_owners(const struct meter *meter, struct map *owners, struct hc_error *error)
{
	/* A process's own monitor comes last, to prevail over its cgroup's. */
	const struct map *indexes[] = { &meter->tree.by_cgroup, &meter->tree.by_pid };

	for (size_t i = 0; i < LENGTH(indexes); i++)
		map_for_each(entry, indexes[i])
			if (entry->value != meter->tree.root &&
			    list_monitor(meter, entry->value, owners, error) < 0)
				return -1;
	return 0;
}

static struct cache_group *get_group(struct cache_threads *threads, struct cache_group *control,
				     const struct monitor *monitor)
{
	uint64_t number = state_of(monitor)->number;

	return threads->refusal.code
		       ? cache_groups_find(threads->groups, control, number)
		       : cache_groups_make(threads->groups, control, number, &threads->refusal);
}

int cache_threads_prepare(struct cache_threads *threads, struct monitor *monitor,
			  struct hc_error *error)
{
	AUTO_MAP struct map tids = { 0 };

	if ((!threads->has_scan && take_scan(threads, error) < 0) ||
	    list_monitor(threads->meter, monitor, &tids, error) < 0)
		return -1;
	if (!tids.count)
		get_group(threads, threads->groups->controls.items[0], monitor);
	map_for_each(entry, &tids)
		if (!map_get(&threads->foreign, entry->key))
			get_group(threads, control_of(threads, entry->key), monitor);
	if (!threads->refusal.code)
		return 0;
	*error = threads->refusal;
	cache_groups_remove(threads->groups, state_of(monitor)->number);
	return -1;
}

/* The group of the monitor, or while that can have none, of its nearest ancestor; or NULL. */
static struct cache_group *choose_group(struct cache_threads *threads, struct cache_group *control,
					struct monitor *owner)
{
	const struct meter *meter = threads->meter;
	struct cache_group *group = NULL;

	for (; owner != meter->tree.root; owner = monitor_parent(meter, owner))
		if ((group = get_group(threads, control, owner)))
			break;
	return group;
}

static void leave_out(struct cache_threads *threads, struct monitor *owner,
		      const struct hc_error *cause)
{
	state_of(owner)->unplaced++;
	threads->trouble = *cause;
	error_prefix(&threads->trouble, "threads of %s are charged to an ancestor",
		     owner->cgroup->path);
}

static void leave_alone(struct cache_threads *threads, struct monitor *owner,
			const struct resctrl_group *holder)
{
	state_of(owner)->foreign++;
	if (!threads->trouble.code)
		error_set(&threads->trouble, EEXIST,
			  "threads of %s are left out, since another program has them in %s/%s",
			  owner->cgroup->path, threads->groups->resctrl.path,
			  resctrl_path_of(holder, "").text);
}

static void place_thread(struct cache_threads *threads, pid_t tid, struct monitor *owner)
{
	const struct resctrl_group *holder = map_get(&threads->foreign, (uint64_t)tid);
	const struct cache_group *present = map_get(&threads->ours, (uint64_t)tid);
	struct cache_group *control = control_of(threads, (uint64_t)tid);
	bool is_root = owner == threads->meter->tree.root;
	struct hc_error failure;

	if (holder && !is_root)
		leave_alone(threads, owner, holder);
	if (holder || (present && present->number == state_of(owner)->number))
		return;

	const struct cache_group *group = choose_group(threads, control, owner);
	bool is_its_own = group && group->number == state_of(owner)->number;

	if (!is_its_own && !is_root)
		leave_out(threads, owner, &threads->refusal);
	if (!group && present)
		group = cache_groups_find(threads->groups, control, CACHE_ANCHOR);
	if (group && group != present &&
	    resctrl_move_thread(&threads->groups->resctrl, &group->place, tid, &failure) < 0 &&
	    failure.code != ESRCH && is_its_own)
		leave_out(threads, owner, &failure);
}

/* One that was not listed has left, or was forked a moment later. Another look tells which. */
static int place_strays(struct cache_threads *threads, const struct map *listed,
			struct hc_error *error)
{
	const struct meter *meter = threads->meter;
	AUTO_MAP struct map owners = { 0 };
	bool looked = false;

	map_for_each(entry, &threads->ours) {
		const struct cache_group *group = entry->value;

		if (group->number == CACHE_ANCHOR || map_get(listed, entry->key))
			continue;
		if (!looked && list_owners(meter, &owners, error) < 0)
			return -1;
		looked = true;
		place_thread(threads, (pid_t)entry->key,
			     map_get(&owners, entry->key) ?: meter->tree.root);
	}
	return 0;
}

static void mark_all(const struct meter *meter, bool placed)
{
	const struct map *indexes[] = { &meter->tree.by_cgroup, &meter->tree.by_pid };

	for (size_t i = 0; i < LENGTH(indexes); i++)
		map_for_each(entry, indexes[i]) {
			struct cache_state *state = state_of(entry->value);

			state->placed = placed || entry->value == meter->tree.root;
			state->foreign = state->unplaced = 0;
		}
}

static int place_all(struct cache_threads *threads, struct hc_error *error)
{
	AUTO_MAP struct map owners = { 0 };

	/* In this order: a thread younger than the scan could have been born in another's group.
	 */
	if (list_owners(threads->meter, &owners, error) < 0 || take_scan(threads, error) < 0)
		return -1;
	map_for_each(entry, &owners)
		place_thread(threads, (pid_t)entry->key, entry->value);
	return place_strays(threads, &owners, error);
}

void cache_threads_place(struct cache_threads *threads)
{
	const struct resctrl *resctrl = &threads->groups->resctrl;
	struct hc_error failure;

	threads->trouble.code = 0;
	mark_all(threads->meter, true);
	if (resctrl_lock(resctrl, true, &failure) < 0 || place_all(threads, &failure) < 0) {
		threads->trouble = failure;
		mark_all(threads->meter, false);
	}
	resctrl_unlock(resctrl);
}
