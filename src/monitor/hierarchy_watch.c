#include "monitor/hierarchy_watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/file.h"
#include "monitor/cgroup_quota.h"

#define EVENTS_FILE "cgroup.events"

static void add_watch(struct hierarchy_watch *watch, struct cgroup_node *cgroup, int directory)
{
	struct path_text path = descriptor_path(directory);

	cgroup->watch = inotify_add_watch(watch->descriptor, path.text,
					  IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ONLYDIR);
	if (cgroup->watch < 0 || !map_put(&watch->by_watch, (uint64_t)cgroup->watch, cgroup)) {
		cgroup->watch = 0;
		watch->is_stale = true;
	}
	/* The kernel reports changes only to files that someone has looked up. */
	faccessat(directory, EVENTS_FILE, F_OK, 0);
}

static void drop(struct hierarchy_watch *watch, struct cgroup_node *top)
{
	/* A watch holds its directory in memory, and outlives its removal. */
	cgroup_node_for_each(cgroup, top)
		if (cgroup->watch) {
			inotify_rm_watch(watch->descriptor, cgroup->watch);
			map_remove(&watch->by_watch, (uint64_t)cgroup->watch);
			cgroup->watch = 0;
		}
	hierarchy_remove(watch->hierarchy, top);
}

static bool join(char path[PATH_MAX], const struct cgroup_node *parent, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", parent->depth ? parent->path : "", name) <
	       PATH_MAX;
}

/* One that is refused is found again by hierarchy_watch_rescan(), if it lasts. */
static bool is_refused(struct hierarchy_watch *watch, bool is_allowed)
{
	watch->is_stale |= !is_allowed;
	return !is_allowed;
}

/* NULL if it is known already, or cannot be added. */
static struct cgroup_node *add(struct hierarchy_watch *watch, struct cgroup_node *parent,
			       uint64_t id, const char *path)
{
	struct cgroup_node *cgroup = hierarchy_find(watch->hierarchy, id);

	if (cgroup) {
		/* Version 1 can rename a cgroup. It is added anew once the old name has gone. */
		watch->is_stale |= cgroup->removed;
		return NULL;
	}

	uint64_t top = cgroup_quota_top(watch->quota, parent, path);

	if (is_refused(watch, cgroup_quota_allows_new(watch->quota, top)))
		return NULL;
	if (watch->hierarchy->by_id.count < HIERARCHY_MOST_CGROUPS)
		cgroup = hierarchy_add(watch->hierarchy, parent, id, path);
	if (cgroup) {
		cgroup->top = top;
		cgroup_quota_add(watch->quota, top, watch->started);
		watch->added(cgroup, watch->context);
	} else {
		watch->left_out++;
		watch->is_stale = true;
	}
	return cgroup;
}

/* The watch comes before the listing, so that a new child is in one or the other. */
static void list_children(struct hierarchy_watch *watch, struct cgroup_node *cgroup)
{
	int directory = hierarchy_open(watch->hierarchy, cgroup);
	AUTO_CLOSEDIR DIR *listing = directory < 0 ? NULL : fdopendir(directory);
	char path[PATH_MAX];

	if (!listing) {
		if (errno == ENOENT && cgroup->parent)
			drop(watch, cgroup);
		else
			watch->is_stale |= error_is_shortage(errno);
		close_descriptor(&directory);
		return;
	}
	if (!cgroup->watch)
		add_watch(watch, cgroup, directory);
	for (const struct dirent *entry; (entry = directory_next_child(listing));)
		if (join(path, cgroup, entry->d_name))
			add(watch, cgroup, entry->d_ino, path);
}

static void explore(struct hierarchy_watch *watch, struct cgroup_node *top)
{
	cgroup_node_for_each(cgroup, top)
		if (!cgroup->removed)
			list_children(watch, cgroup);
}

/* An event may be stale, so it only says where to look. */
static void look_at(struct hierarchy_watch *watch, struct cgroup_node *parent,
		    const struct inotify_event *event)
{
	char path[PATH_MAX];

	if (!join(path, parent, event->name))
		return;

	struct cgroup_node *known = hierarchy_locate(watch->hierarchy, path);

	/* Under churn most are of cgroups that we do not follow, and those cost no system call. */
	if (strcmp(known->path, path) != 0 &&
	    (event->mask & IN_DELETE ||
	     is_refused(watch,
			cgroup_quota_take_look(watch->quota,
					       cgroup_quota_top(watch->quota, parent, path)))))
		return;
	errno = 0;

	uint64_t id = cgroup_id_of(&watch->hierarchy->mount, path);

	if (!id && error_is_shortage(errno)) {
		watch->is_stale = true;
		return;
	}
	if (known->id != id && strcmp(known->path, path) == 0)
		drop(watch, known);
	if (id && (known = add(watch, parent, id, path)))
		explore(watch, known);
}

static void take_event(struct hierarchy_watch *watch, const struct inotify_event *event)
{
	struct cgroup_node *cgroup = map_get(&watch->by_watch, (uint64_t)event->wd);

	if (event->mask & IN_Q_OVERFLOW)
		watch->is_stale = true;
	if (!cgroup || !event->len)
		return;
	if (event->mask & IN_ISDIR)
		look_at(watch, cgroup, event);
	else if (strcmp(event->name, EVENTS_FILE) == 0)
		watch->emptied(cgroup, watch->context);
}

void hierarchy_watch_follow(struct hierarchy_watch *watch)
{
	_Alignas(struct inotify_event) char events[16384];

	/* A flood of events must not keep the readings from being taken. */
	for (int round = 0; round < 64; round++) {
		ssize_t size = read(watch->descriptor, events, sizeof(events));

		if (size <= 0)
			return;
		for (const char *next = events; next < events + size;) {
			const struct inotify_event *event = (const void *)next;

			take_event(watch, event);
			next += sizeof(*event) + event->len;
		}
	}
}

void hierarchy_watch_rescan(struct hierarchy_watch *watch)
{
	watch->is_stale = false;
	watch->left_out = 0;
	explore(watch, watch->hierarchy->root);
}

int hierarchy_watch_start(struct hierarchy_watch *watch, struct hc_error *error)
{
	const struct cgroup_hierarchy *mount = &watch->hierarchy->mount;
	AUTO_CLOSE int top = cgroup_open(mount, mount->top, error);
	struct stat status;

	if (top < 0)
		return -1;
	if (fstat(top, &status) < 0)
		return error_system(error, "cannot look at %s", mount->mount);
	if (!add(watch, NULL, status.st_ino, mount->top))
		return error_memory(error);
	/* Without it no watch can be added, and so the watch stays stale. */
	watch->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	hierarchy_watch_rescan(watch);
	watch->started = true;
	return 0;
}

void hierarchy_watch_stop(struct hierarchy_watch *watch)
{
	close_descriptor(&watch->descriptor);
	map_free(&watch->by_watch);
}
