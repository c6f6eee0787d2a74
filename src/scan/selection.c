#include "scan/selection.h"

#include <fnmatch.h>
#include <stddef.h>

#include "host/cgroup_pattern.h"
#include "scan/keys.h"

enum {
	/* Any shorter, and a name like "db" would match the ids of others. */
	SHORTEST_ID_PREFIX = 4
};

typedef bool matcher(const char *pattern, const char *text);

static bool name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || (*name && fnmatch(pattern, name, FNM_NOESCAPE) == 0);
}

static bool id_matches(const char *prefix, const char *id)
{
	size_t length = strlen(prefix);

	return (length >= SHORTEST_ID_PREFIX || length == strlen(id)) &&
	       strncmp(prefix, id, length) == 0;
}

static bool pod_matches(const char *pattern, const char *pod)
{
	const char *slash = strchr(pod, '/');

	return name_matches(pattern, pod) || (slash && name_matches(pattern, slash + 1));
}

static bool allows(const struct patterns *patterns, matcher *matches, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (text && matches(patterns->items[i], text))
			return true;
	return patterns->count == 0;
}

bool ids_allow(const struct ids *ids, int32_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->items[i] == id)
			return true;
	return ids->count == 0;
}

static bool is_within(const char *subtree, const char *path)
{
	if (!subtree || strcmp(subtree, "/") == 0)
		return true;

	size_t length = strlen(subtree);

	return strncmp(path, subtree, length) == 0 &&
	       (!path[length] || (length && path[length] == '/'));
}

static const struct {
	size_t offset;
	matcher *matches;
} members[] = {
	[SELECTOR_HOST] = { offsetof(struct selection, hosts), name_matches },
	[SELECTOR_CGROUP] = { offsetof(struct selection, cgroups), cgroup_pattern_matches },
	[SELECTOR_CONTAINER] = { offsetof(struct selection, containers), name_matches },
	[SELECTOR_POD] = { offsetof(struct selection, pods), pod_matches },
	[SELECTOR_UNIT] = { offsetof(struct selection, units), name_matches },
	[SELECTOR_COMM] = { offsetof(struct selection, comms), name_matches },
	[SELECTOR_PROCESS] = { offsetof(struct selection, processes), name_matches },
	[SELECTOR_SYMBOL] = { offsetof(struct selection, symbols), name_matches },
	[SELECTOR_EVENT] = { offsetof(struct selection, events), name_matches },
};

struct patterns *selection_patterns(const struct selection *selection, enum selector selector)
{
	return (struct patterns *)((const char *)selection + members[selector].offset);
}

bool selection_allows(const struct selection *selection, enum selector selector, const char *name)
{
	return allows(selection_patterns(selection, selector), members[selector].matches, name);
}

bool selection_wants_event(const struct selection *selection, const char *name)
{
	if (selection->off_cpu_on_request && selection->events.count == 0)
		return strcmp(name, OFF_CPU_EVENT) != 0;
	return selection_allows(selection, SELECTOR_EVENT, name);
}

bool selection_wants_host(const struct selection *selection, const char *host)
{
	return selection_allows(selection, SELECTOR_HOST, host);
}

bool selection_wants_ids(const struct selection *selection, int32_t pid, int32_t tid)
{
	return ids_allow(&selection->pids, pid) && ids_allow(&selection->tids, tid);
}

bool selection_wants_thread(const struct selection *selection, const struct chunk *chunk,
			    uint32_t row)
{
	const struct chunk_thread *thread = &chunk->threads.items[row];

	/* The zeros of row 0 mean "unknown", not the idle task. */
	return selection_wants_ids(selection, row ? thread->pid : -1, row ? thread->tid : -1) &&
	       selection_allows(selection, SELECTOR_COMM, thread_name(chunk, row, NULL)) &&
	       (!selection->processes.count ||
		selection_allows(selection, SELECTOR_PROCESS, process_name(chunk, row, NULL))) &&
	       (!selection->process ||
		strcmp(selection->process, chunk_text(chunk, thread->process)) == 0);
}

bool selection_wants_task(const struct selection *selection, const struct chunk *chunk,
			  const struct chunk_name *name)
{
	const struct chunk_task *task = &chunk->tasks.items[name->task];
	const char *text = chunk_text(chunk, name->name);

	return selection_wants_ids(selection, task->pid, task->tid) &&
	       selection_allows(selection, SELECTOR_COMM, text) &&
	       selection_allows(selection, SELECTOR_PROCESS, task->tid == task->pid ? text : NULL);
}

bool selection_wants_container(const struct selection *selection, const struct chunk *chunk,
			       uint32_t row)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	return selection_allows(selection, SELECTOR_CONTAINER,
				chunk_text(chunk, cgroup->container)) ||
	       allows(&selection->containers, id_matches, chunk_text(chunk, cgroup->container_id));
}

bool selection_wants_cgroup(const struct selection *selection, const struct chunk *chunk,
			    uint32_t row)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	return selection_wants_host(selection, chunk_text(chunk, chunk->host)) &&
	       is_within(selection->subtree, chunk_text(chunk, cgroup->path)) &&
	       selection_allows(selection, SELECTOR_CGROUP, chunk_text(chunk, cgroup->path)) &&
	       selection_allows(selection, SELECTOR_POD, chunk_text(chunk, cgroup->pod)) &&
	       selection_allows(selection, SELECTOR_UNIT, chunk_text(chunk, cgroup->unit)) &&
	       selection_wants_container(selection, chunk, row);
}

static bool wants_cgroup_within(const struct selection *selection, const struct chunk *chunk,
				uint32_t row, const char *top)
{
	return is_within(top, chunk_cgroup_path(chunk, row)) &&
	       selection_wants_cgroup(selection, chunk, row);
}

static bool wants_thread_within(const struct selection *selection, const struct chunk *chunk,
				const char *top)
{
	for (uint32_t row = 1; row < chunk->threads.count; row++)
		if (selection_wants_thread(selection, chunk, row) &&
		    wants_cgroup_within(selection, chunk, chunk->threads.items[row].cgroup, top))
			return true;
	array_for_each(name, &chunk->names)
		if (selection_wants_task(selection, chunk, name) &&
		    wants_cgroup_within(selection, chunk, chunk->tasks.items[name->task].cgroup,
					top))
			return true;
	return false;
}

/* The cgroup that was asked for may have lost so much that the chunk does not list it. */
static bool asks_within(const struct selection *selection, const char *top)
{
	for (size_t i = 0; i < selection->cgroups.count; i++) {
		const char *pattern = selection->cgroups.items[i];

		if (is_within(top + (*pattern != '/' && top[1]), pattern))
			return true;
	}
	return selection->subtree && is_within(top, selection->subtree);
}

bool selection_wants_loss(const struct selection *selection, const struct chunk *chunk,
			  const struct chunk_loss *loss)
{
	const char *top = chunk_cgroup_path(chunk, loss->cgroup);

	if (!*top)
		return true;
	/* The root is a service by itself: no other cgroup belongs to it. */
	if (strcmp(top, "/") == 0 && !selection_wants_cgroup(selection, chunk, loss->cgroup))
		return false;
	if (asks_within(selection, top))
		return true;
	if (selection_picks_threads(selection))
		return wants_thread_within(selection, chunk, top);
	for (uint32_t row = 1; row < chunk->cgroups.count; row++)
		if (wants_cgroup_within(selection, chunk, row, top))
			return true;
	return false;
}
