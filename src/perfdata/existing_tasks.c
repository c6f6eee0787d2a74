#include "perfdata/existing_tasks.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"
#include "host/cgroupfs.h"
#include "host/procfs.h"

struct existing_tasks {
	struct buffer *records;
	struct stamp stamp;
	enum existing_tasks_depth depth;
	struct buffer maps;
	pid_t mapped; /* the process whose mappings were listed last */
};

/*
 * By _text, or where there is none by _stext. Both come early in a list that takes the kernel tens
 * of milliseconds to write in full.
 */
static struct hc_mmap find_kernel_text(void)
{
	FILE *symbols = fopen(PROCFS_ROOT "/kallsyms", "re");
	struct hc_mmap found = { 0 };

	if (!symbols)
		return found;
	for (char line[640]; fgets(line, sizeof(line), symbols);) {
		uint64_t address = strtoull(line, NULL, 16);

		if (strstr(line, " _text\n")) {
			found = (struct hc_mmap){ .start = address,
						  .path = "[kernel.kallsyms]_text" };
			break;
		}
		if (found.path && address != found.start)
			break;
		if (strstr(line, " _stext\n"))
			found = (struct hc_mmap){ .start = address,
						  .path = "[kernel.kallsyms]_stext" };
	}
	fclose(symbols);
	return found;
}

/* A line of /proc/modules is "NAME SIZE USES USERS STATE ADDRESS". Returns the next above text. */
static uint64_t put_modules(struct buffer *records, const struct stamp *stamp, uint64_t text)
{
	AUTO_BUFFER struct buffer list = { 0 };
	uint64_t next = UINT64_MAX;

	if (file_read(AT_FDCWD, PROCFS_ROOT "/modules", MIB, &list, NULL) < 0)
		return next; /* a kernel without modules */
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
		const char *address = strstr(line, " 0x");
		char name[80];

		if (!address)
			continue;
		snprintf(name, sizeof(name), "[%s]", strsep(&line, " "));

		struct hc_mmap module = { .start = strtoull(address + 1, NULL, 16),
					  .size = strtoull(line, NULL, 10),
					  .path = name };

		synthesise_kernel_mmap(records, stamp, &module);
		if (module.start > text)
			next = MIN(next, module.start);
	}
	return next;
}

void synthesise_kernel(struct buffer *records, const struct stamp *stamp)
{
	AUTO_BUFFER struct buffer modules = { 0 };
	struct hc_mmap kernel = find_kernel_text();

	if (!kernel.start)
		return;
	kernel.offset = kernel.start;
	kernel.size = put_modules(&modules, stamp, kernel.start) - kernel.start;
	synthesise_kernel_mmap(records, stamp, &kernel);
	buffer_put(records, modules.data, modules.size);
}

/* Through the first thread that shows any, since a leader that has exited shows none. */
static void put_mappings(struct existing_tasks *existing, const struct procfs_task *task)
{
	struct hc_mmap mmap;

	if (existing->mapped == task->pid ||
	    procfs_read_maps(PROCFS_ROOT, task->tid, &existing->maps, NULL) < 0 ||
	    !existing->maps.size)
		return;
	existing->mapped = task->pid;
	for (char *text = existing->maps.data; procfs_next_any_mapping(&text, &mmap);)
		if (mmap.executable)
			synthesise_mmap(existing->records, &existing->stamp, &mmap);
		else if (existing->depth == EXISTING_TASKS_DATA)
			synthesise_data_mmap(existing->records, &existing->stamp, &mmap);
}

static int put_task(const struct procfs_task *task, void *context, struct hc_error *error)
{
	struct existing_tasks *existing = context;
	pid_t parent = task->pid == task->tid ? task->ppid : task->pid;

	existing->stamp.pid = task->pid;
	existing->stamp.tid = task->tid;
	synthesise_fork(existing->records, &existing->stamp, (struct hc_parent){ parent, parent });
	synthesise_comm(existing->records, &existing->stamp, task->name, false);
	if (existing->depth != EXISTING_TASKS_NAMES)
		put_mappings(existing, task);
	return existing->records->failed ? error_memory(error) : 0;
}

int synthesise_threads(struct buffer *records, const struct stamp *stamp,
		       enum existing_tasks_depth depth, const pid_t *processes, size_t count,
		       struct hc_error *error)
{
	struct existing_tasks existing = { .records = records, .stamp = *stamp, .depth = depth };
	int result = count ? 0 : procfs_walk_tasks(PROCFS_ROOT, put_task, &existing, error);

	for (size_t index = 0; index < count && result == 0; index++)
		result = procfs_walk_threads(PROCFS_ROOT, processes[index], put_task, &existing,
					     error);
	buffer_free(&existing.maps);
	return result;
}

static int put_cgroup(uint64_t id, const char *path, UNUSED const char *threads, void *context,
		      struct hc_error *error)
{
	struct existing_tasks *existing = context;

	synthesise_cgroup(existing->records, &existing->stamp, id, path);
	return existing->records->failed ? error_memory(error) : 0;
}

int synthesise_cgroups(struct buffer *records, const struct stamp *stamp, struct hc_error *error)
{
	struct existing_tasks existing = { .records = records, .stamp = *stamp };
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0)
		return -1;
	if (!layout.sampled.version)
		return put_cgroup(CGROUP_ROOT_ID, "/", "", &existing, error);
	return cgroup_walk(&layout.sampled, put_cgroup, &existing, error);
}
