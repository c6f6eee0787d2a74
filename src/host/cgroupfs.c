#include "host/cgroupfs.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "host/mountinfo.h"
#include "host/procfs.h"

enum {
	LIST_LIMIT = 1 << 26
};

/* Of several mounts of one hierarchy, keeps the one that shows most of it. */
static void consider_mount(struct cgroup_hierarchy *hierarchy, int version,
			   const struct mount_entry *mount)
{
	if (hierarchy->version && strlen(mount->top) >= strlen(hierarchy->top))
		return;
	hierarchy->version = version;
	hierarchy->has_local_events = comma_list_has(mount->options, "memory_localevents");
	snprintf(hierarchy->top, sizeof(hierarchy->top), "%s", mount->top);
	snprintf(hierarchy->mount, sizeof(hierarchy->mount), "%s", mount->point);
}

/* In a cgroup namespace, the top of a mount is given from that namespace's root. */
static void place_top(struct cgroup_hierarchy *hierarchy)
{
	bool is_above = has_prefix(hierarchy->top, "/..");
	struct stat status;

	hierarchy->is_namespaced = false;
	if (!hierarchy->version || (hierarchy->top[1] && !is_above) ||
	    stat(hierarchy->mount, &status) < 0)
		return;
	hierarchy->top[1] = '\0';
	hierarchy->is_namespaced = status.st_ino != CGROUP_ROOT_ID;
}

/* `unified` may be NULL. */
static int find_mounts(const char *proc, const char *controller, struct cgroup_hierarchy *legacy,
		       struct cgroup_hierarchy *unified, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct mount_entry mount;

	if (mountinfo_read(proc, &text, error) < 0)
		return -1;
	for (char *rest = text.data; mountinfo_next(&rest, &mount);) {
		if (unified && strcmp(mount.type, "cgroup2") == 0)
			consider_mount(unified, 2, &mount);
		else if (strcmp(mount.type, "cgroup") == 0 &&
			 comma_list_has(mount.options, controller))
			consider_mount(legacy, 1, &mount);
	}
	place_top(legacy);
	if (unified)
		place_top(unified);
	return 0;
}

int cgroup_controller_find(const char *proc, const char *controller,
			   struct cgroup_hierarchy *hierarchy, struct hc_error *error)
{
	hierarchy->version = 0;
	return find_mounts(proc, controller, hierarchy, NULL, error);
}

int cgroup_layout_read(const char *proc, struct cgroup_layout *layout, struct hc_error *error)
{
	struct procfs_cgroups own;

	*layout = (struct cgroup_layout){ 0 };
	if (find_mounts(proc, "perf_event", &layout->sampled, &layout->unified, error) < 0)
		return -1;
	/* perf_event is on version 2 unless version 1 has it, even in a mount unseen by us. */
	procfs_read_cgroups(proc, getpid(), &own, NULL);
	if (!layout->sampled.version && !own.perf_event[0])
		layout->sampled = layout->unified;
	return 0;
}

/* The part of `path` below the mount's top, or NULL if the mount does not show it. */
static const char *below_top(const struct cgroup_hierarchy *hierarchy, const char *path)
{
	const char *top = hierarchy->top + strspn(hierarchy->top, "/");
	size_t length = strlen(top);

	path += strspn(path, "/");
	if (strncmp(path, top, length) != 0 || (length && path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

int cgroup_open(const struct cgroup_hierarchy *hierarchy, const char *path, struct hc_error *error)
{
	const char *below = below_top(hierarchy, path);
	char directory[2 * PATH_MAX];

	if (!hierarchy->version)
		return error_set(
			error, ENOENT,
			"cannot open the cgroup %s: no hierarchy with perf_event is mounted; see "
			"`hindcast doctor`",
			path);
	if (!below)
		return error_set(error, ENOENT,
				 "cannot open the cgroup %s: only %s is visible from here", path,
				 hierarchy->top);
	snprintf(directory, sizeof(directory), "%s/%s", hierarchy->mount, below);

	int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (descriptor < 0 && errno == ENOENT)
		return error_set(error, ENOENT, "there is no cgroup %s; give its path below %s",
				 path, hierarchy->mount);
	return descriptor < 0 ? error_system(error, "cannot open the cgroup %s", path) : descriptor;
}

bool cgroup_is_delegated(const struct cgroup_hierarchy *hierarchy, const char *path)
{
	AUTO_CLOSE int directory = cgroup_open(hierarchy, path, NULL);
	struct stat status;

	return directory >= 0 && fstat(directory, &status) == 0 &&
	       (status.st_uid != 0 || (status.st_mode & S_IWOTH) ||
		(status.st_gid != 0 && (status.st_mode & S_IWGRP)));
}

uint64_t cgroup_id_of(const struct cgroup_hierarchy *hierarchy, const char *path)
{
	AUTO_CLOSE int directory = cgroup_open(hierarchy, path, NULL);
	struct stat status;

	return directory >= 0 && fstat(directory, &status) == 0 ? status.st_ino : 0;
}

struct walk {
	const struct cgroup_hierarchy *hierarchy;
	cgroup_visitor *visit;
	void *context;
	struct buffer threads;
	char path[PATH_MAX];
};

/*
 * Not fts or nftw, which would stat every control file and so have the kernel make an inode for it.
 * The depth is bounded by the path, whose first `length` bytes name the parent.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static int walk_from(struct walk *walk, int parent, const char *name, size_t length,
		     struct hc_error *error)
{
	const char *list = walk->hierarchy->version == 2 ? "cgroup.threads" : "tasks";
	AUTO_CLOSEDIR DIR *directory = directory_open(parent, name);
	struct stat status;

	if (!directory && error_is_shortage(errno))
		return error_system(error, "cannot list the cgroup %s", walk->path);
	if (!directory || fstat(dirfd(directory), &status) < 0)
		return 0; /* removed meanwhile */
	if (file_read(dirfd(directory), list, LIST_LIMIT, &walk->threads, NULL) < 0)
		buffer_clear(&walk->threads);
	if (walk->visit(status.st_ino, walk->path, buffer_text(&walk->threads), walk->context,
			error) < 0)
		return -1;
	for (const struct dirent *entry; (entry = directory_next_child(directory));) {
		const char *child = entry->d_name;
		size_t end = length +
			     (size_t)snprintf(walk->path + length, PATH_MAX - length, "/%s", child);

		if (end < PATH_MAX && walk_from(walk, dirfd(directory), child, end, error) < 0)
			return -1;
	}
	return 0;
}

int cgroup_walk(const struct cgroup_hierarchy *hierarchy, cgroup_visitor *visit, void *context,
		struct hc_error *error)
{
	struct walk walk = { .hierarchy = hierarchy, .visit = visit, .context = context };
	size_t length = strcmp(hierarchy->top, "/") == 0 ? 0 : strlen(hierarchy->top);

	memcpy(walk.path, hierarchy->top, sizeof(walk.path));

	int result = walk_from(&walk, AT_FDCWD, hierarchy->mount, length, error);

	buffer_free(&walk.threads);
	return result;
}
