#include "host/procfs.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"

enum {
	SMALL_FILE_LIMIT = 1 << 18,
	MAPS_LIMIT = 1 << 26,
	FLAG_WORKQUEUE_WORKER = 0x20,
	/* The fields of `stat`, counted from the state, which follows the name. */
	STAT_PPID = 1,
	STAT_FLAGS = 6,
	STAT_START = 19,
};

static int read_task_file(const char *root, pid_t tid, const char *name, size_t limit,
			  struct buffer *text, struct hc_error *error)
{
	struct path_text path = path_format("%s/%d/%s", root, tid, name);

	return file_read(AT_FDCWD, path.text, limit, text, error);
}

/* /proc adds a worker's latest job to its name. That changes all the time, and with no record. */
static void drop_workqueue_suffix(char *name)
{
	if (has_prefix(name, "kworker/") && name[8] != 'R')
		name[strcspn(name, "+-")] = '\0';
}

/* A name may hold anything, even ") R 1 (", but the kernel's own ")" is always the last. */
static bool parse_stat(char *text, int64_t suspended_ns, struct procfs_task *task)
{
	char *name = strchr(text, '(');
	char *rest = strrchr(text, ')');
	const char *fields[STAT_START + 1];

	if (!name || !rest || rest < name || rest[1] != ' ')
		return false;
	*rest = '\0';
	rest += 2;
	for (size_t index = 0; index < LENGTH(fields); index++)
		if (!(fields[index] = strsep(&rest, " ")))
			return false;
	if (strtoul(fields[STAT_FLAGS], NULL, 10) & FLAG_WORKQUEUE_WORKER)
		drop_workqueue_suffix(name + 1);

	int64_t start =
		(int64_t)(strtoull(fields[STAT_START], NULL, 10) * PROCFS_TICK) - suspended_ns;

	snprintf(task->name, sizeof(task->name), "%s", name + 1);
	task->exited = fields[0][0] == 'Z' || fields[0][0] == 'X';
	task->ppid = (pid_t)strtol(fields[STAT_PPID], NULL, 10);
	task->start = (uint64_t)MAX(start, 0);
	return true;
}

/* The next entry whose name is an id, or 0. */
static pid_t next_id(DIR *directory)
{
	for (const struct dirent *entry; (entry = readdir(directory));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			return id;
	}
	return 0;
}

int procfs_walk_threads(const char *root, pid_t pid, procfs_task_visitor *visit, void *context,
			struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	int64_t suspended_ns = clock_offset(CLOCK_BOOTTIME);
	struct path_text path = path_format("%s/%d/task", root, pid);
	AUTO_CLOSEDIR DIR *threads = directory_open(AT_FDCWD, path.text);

	if (!threads)
		return error_is_shortage(errno) ? error_system(error, "cannot list %s", path.text)
						: 0;
	for (pid_t tid; (tid = next_id(threads));) {
		struct procfs_task task = { .pid = pid, .tid = tid, .seen = clock_monotonic() };
		struct hc_error failure = { 0 };

		if (file_read(dirfd(threads), path_format("%d/stat", tid).text, SMALL_FILE_LIMIT,
			      &text, &failure) == 0 &&
		    parse_stat(text.data, suspended_ns, &task) && visit(&task, context, error) < 0)
			return -1;
		if (error_is_shortage(failure.code))
			return error_set(error, failure.code, "%s", failure.message);
	}
	return 0;
}

int procfs_walk_tasks(const char *root, procfs_task_visitor *visit, void *context,
		      struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *processes = directory_open(AT_FDCWD, root);

	if (!processes)
		return error_system(error, "cannot list the tasks in %s", root);
	for (pid_t pid; (pid = next_id(processes));)
		if (procfs_walk_threads(root, pid, visit, context, error) < 0)
			return -1;
	return 0;
}

int procfs_read_maps(const char *root, pid_t tid, struct buffer *text, struct hc_error *error)
{
	return read_task_file(root, tid, "maps", MAPS_LIMIT, text, error);
}

/* The number at `text`, which moves past it and the separator after it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t number = strtoull(*text, text, base);

	*text += **text != '\0';
	return number;
}

bool procfs_next_any_mapping(char **text, struct hc_mmap *mapping)
{
	for (char *line; (line = strsep(text, "\n"));) {
		uint64_t start = take_number(&line, 16);
		uint64_t end = take_number(&line, 16);
		const char *permissions = strsep(&line, " ");

		if (!line || strlen(permissions) != 4)
			continue;
		*mapping = (struct hc_mmap){ .start = start,
					     .size = end - start,
					     .executable = permissions[2] == 'x' };
		mapping->offset = take_number(&line, 16);

		unsigned major_number = (unsigned)take_number(&line, 16);

		mapping->device = makedev(major_number, (unsigned)take_number(&line, 16));
		mapping->inode = take_number(&line, 10);
		line += strspn(line, " ");
		mapping->path = *line ? line : "//anon";
		return true;
	}
	return false;
}

int procfs_read_cgroups(const char *root, pid_t tid, struct procfs_cgroups *cgroups,
			struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	cgroups->perf_event[0] = cgroups->unified[0] = '\0';
	if (read_task_file(root, tid, "cgroup", SMALL_FILE_LIMIT, &text, error) < 0)
		return -1;
	for (char *rest = text.data, *path; (path = strsep(&rest, "\n"));) {
		/* Only the first two colons separate; the path may have more. */
		const char *hierarchy = strsep(&path, ":");
		const char *controllers = strsep(&path, ":");

		if (path && strcmp(hierarchy, "0") == 0)
			snprintf(cgroups->unified, sizeof(cgroups->unified), "%s", path);
		else if (path && comma_list_has(controllers, "perf_event"))
			snprintf(cgroups->perf_event, sizeof(cgroups->perf_event), "%s", path);
	}
	return 0;
}

/* The last number on the line that `label` begins, or -1. A task's name has newlines escaped. */
static long last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? strtol(tab, NULL, 10) : -1;
}

int procfs_read_ids(const char *root, pid_t tid, struct procfs_ids *ids, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	if (read_task_file(root, tid, "status", SMALL_FILE_LIMIT, &text, error) < 0)
		return -1;
	ids->inner_pid = (pid_t)last_number(text.data, "\nNStgid:");
	ids->user = (uid_t)last_number(text.data, "\nUid:");
	return ids->inner_pid > 0 ? 0 : error_set(error, ESRCH, "task %d has no NStgid", tid);
}

bool procfs_has_host_pids(void)
{
	const ino_t first_namespace = 0xEFFFFFFC; /* the kernel fixes this */
	struct stat own;

	return stat(PROCFS_ROOT "/self/ns/pid", &own) < 0 || own.st_ino == first_namespace;
}

long procfs_kernel_setting(const char *name, long otherwise)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct path_text path = path_format(PROCFS_ROOT "/sys/kernel/%s", name);

	return file_read(AT_FDCWD, path.text, 64, &text, NULL) < 0 ? otherwise
								   : strtol(text.data, NULL, 10);
}

bool comma_list_has(const char *list, const char *item)
{
	for (size_t length;; list += length + 1) {
		length = strcspn(list, ",");
		if (length == strlen(item) && memcmp(list, item, length) == 0)
			return true;
		if (!list[length])
			return false;
	}
}
