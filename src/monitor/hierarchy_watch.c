#include "monitor/hierarchy_watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "base/file.h"
#include "monitor/cgroup_quota.h"

#define EVENTS_FILE "cgroup.events"

static void watch(struct lookout *lookout, struct cgroup_node *cgroup, int directory)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", directory);
	cgroup->watch = inotify_add_watch(lookout->descriptor, path,
					  IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ONLYDIR);
	if (cgroup->watch < 0 || !map_put(&lookout->by_watch, (uint64_t)cgroup->watch, cgroup)) {
		cgroup->watch = 0;
		lookout->blind = true;
	}
	/* The kernel reports changes only to files that someone has looked up. */
	faccessat(directory, EVENTS_FILE, F_OK, 0);
}

static void drop(struct lookout *lookout, struct cgroup_node *top)
{
	/* A watch holds its directory in memory, and outlives its removal. */
	cgroup_node_for_each(cgroup, top)
		if (cgroup->watch) {
			inotify_rm_watch(lookout->descriptor, cgroup->watch);
			map_remove(&lookout->by_watch, (uint64_t)cgroup->watch);
			cgroup->watch = 0;
		}
	hierarchy_remove(lookout->hierarchy, top);
}

static bool join(char path[PATH_MAX], const struct cgroup_node *parent, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", parent->depth ? parent->path : "", name) <
	       PATH_MAX;
}

/* One that is refused is found again by lookout_mend(), if it lasts. */
static bool is_refused(struct lookout *lookout, bool is_allowed)
{
	lookout->blind |= !is_allowed;
	return !is_allowed;
}

/* NULL if it is known already, or cannot be added. */
static struct cgroup_node *add(struct lookout *lookout, struct cgroup_node *parent, uint64_t id,
			       const char *path)
{
	struct cgroup_node *cgroup = hierarchy_find(lookout->hierarchy, id);

	if (cgroup) {
		/* Version 1 can rename a cgroup. It is added anew once the old name has gone. */
		lookout->blind |= cgroup->removed;
		return NULL;
	}

	uint64_t top = cgroup_quota_top(lookout->quota, parent, path);

	if (is_refused(lookout, cgroup_quota_allows_new(lookout->quota, top)))
		return NULL;
	if (lookout->hierarchy->by_id.count < LOOKOUT_MOST_CGROUPS)
		cgroup = hierarchy_add(lookout->hierarchy, parent, id, path);
	if (cgroup) {
		cgroup->top = top;
		cgroup_quota_add(lookout->quota, top, lookout->started);
		lookout->added(cgroup, lookout->context);
	} else {
		lookout->left_out++;
		lookout->blind = true;
	}
	return cgroup;
}

/* The watch comes before the listing, so that a new child is in one or the other. */
static void list_children(struct lookout *lookout, struct cgroup_node *cgroup)
{
	int directory = hierarchy_open(lookout->hierarchy, cgroup);
	AUTO_CLOSEDIR DIR *listing = directory < 0 ? NULL : fdopendir(directory);
	char path[PATH_MAX];

	if (!listing) {
		if (errno == ENOENT && cgroup->parent)
			drop(lookout, cgroup);
		else
			lookout->blind |= error_is_shortage(errno);
		close_descriptor(&directory);
		return;
	}
	if (!cgroup->watch)
		watch(lookout, cgroup, directory);
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0 && join(path, cgroup, entry->d_name))
			add(lookout, cgroup, entry->d_ino, path);
}

static void explore(struct lookout *lookout, struct cgroup_node *top)
{
	cgroup_node_for_each(cgroup, top)
		if (!cgroup->removed)
			list_children(lookout, cgroup);
}

/* An event may be stale, so it only says where to look. */
static void look_at(struct lookout *lookout, struct cgroup_node *parent,
		    const struct inotify_event *event)
{
	char path[PATH_MAX];

	if (!join(path, parent, event->name))
		return;

	struct cgroup_node *known = hierarchy_locate(lookout->hierarchy, path);

	/* In a storm most are of cgroups that we do not follow, and those cost no system call. */
	if (strcmp(known->path, path) != 0 &&
	    (event->mask & IN_DELETE ||
	     is_refused(lookout,
			cgroup_quota_take_look(lookout->quota,
					       cgroup_quota_top(lookout->quota, parent, path)))))
		return;
	errno = 0;

	uint64_t id = cgroup_id_of(&lookout->hierarchy->mount, path);

	if (!id && error_is_shortage(errno)) {
		lookout->blind = true;
		return;
	}
	if (known->id != id && strcmp(known->path, path) == 0)
		drop(lookout, known);
	if (id && (known = add(lookout, parent, id, path)))
		explore(lookout, known);
}

static void take_event(struct lookout *lookout, const struct inotify_event *event)
{
	struct cgroup_node *cgroup = map_get(&lookout->by_watch, (uint64_t)event->wd);

	if (event->mask & IN_Q_OVERFLOW)
		lookout->blind = true;
	if (!cgroup || !event->len)
		return;
	if (event->mask & IN_ISDIR)
		look_at(lookout, cgroup, event);
	else if (strcmp(event->name, EVENTS_FILE) == 0)
		lookout->emptied(cgroup, lookout->context);
}

void lookout_follow(struct lookout *lookout)
{
	_Alignas(struct inotify_event) char events[16384];

	/* A storm must not keep the readings from being taken. */
	for (int round = 0; round < 64; round++) {
		ssize_t size = read(lookout->descriptor, events, sizeof(events));

		if (size <= 0)
			return;
		for (const char *next = events; next < events + size;) {
			const struct inotify_event *event = (const void *)next;

			take_event(lookout, event);
			next += sizeof(*event) + event->len;
		}
	}
}

void lookout_mend(struct lookout *lookout)
{
	lookout->blind = false;
	lookout->left_out = 0;
	explore(lookout, lookout->hierarchy->root);
}

int lookout_start(struct lookout *lookout, struct hc_error *error)
{
	const struct cgroup_hierarchy *mount = &lookout->hierarchy->mount;
	AUTO_CLOSE int top = cgroup_open(mount, mount->top, error);
	struct stat status;

	if (top < 0)
		return -1;
	if (fstat(top, &status) < 0)
		return error_system(error, "cannot look at %s", mount->mount);
	if (!add(lookout, NULL, status.st_ino, mount->top))
		return error_memory(error);
	/* Without it no watch can be added, and so the lookout stays blind. */
	lookout->descriptor = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	lookout_mend(lookout);
	lookout->started = true;
	return 0;
}

void lookout_stop(struct lookout *lookout)
{
	close_descriptor(&lookout->descriptor);
	map_free(&lookout->by_watch);
}
