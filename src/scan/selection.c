#include "scan/selection.h"

#include <fnmatch.h>
#include <stddef.h>

#include "host/cgroup_pattern.h"

enum {
	/* Any shorter, and a name like "db" would match strangers' ids. */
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
		if (matches(patterns->items[i], text))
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

bool selection_wants_comm(const struct selection *selection, const char *comm)
{
	return comm ? selection_allows(selection, SELECTOR_COMM, comm)
		    : selection->comms.count == 0;
}

bool selection_wants_ids(const struct selection *selection, int32_t pid, int32_t tid)
{
	return ids_allow(&selection->pids, pid) && ids_allow(&selection->tids, tid);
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
	return is_within(top, chunk_text(chunk, chunk->cgroups.items[row].path)) &&
	       selection_wants_cgroup(selection, chunk, row);
}

static bool wants_thread_within(const struct selection *selection, const struct chunk *chunk,
				const char *top)
{
	array_for_each(thread, &chunk->threads)
		if (selection_wants_ids(selection, thread->pid, thread->tid) &&
		    selection_wants_comm(selection, chunk_text(chunk, thread->comm)) &&
		    wants_cgroup_within(selection, chunk, thread->cgroup, top))
			return true;
	array_for_each(name, &chunk->names) {
		const struct chunk_task *task = &chunk->tasks.items[name->task];

		if (selection_wants_ids(selection, task->pid, task->tid) &&
		    selection_wants_comm(selection, chunk_text(chunk, name->name)) &&
		    wants_cgroup_within(selection, chunk, task->cgroup, top))
			return true;
	}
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
	const char *top = chunk_text(chunk, chunk->cgroups.items[loss->cgroup].path);

	if (!*top)
		return true;
	/* The root is a service by itself: no other cgroup belongs to it. */
	if (strcmp(top, "/") == 0 && !selection_wants_cgroup(selection, chunk, loss->cgroup))
		return false;
	if (asks_within(selection, top))
		return true;
	if (selection->comms.count || selection->pids.count || selection->tids.count)
		return wants_thread_within(selection, chunk, top);
	for (uint32_t row = 1; row < chunk->cgroups.count; row++)
		if (wants_cgroup_within(selection, chunk, row, top))
			return true;
	return false;
}
