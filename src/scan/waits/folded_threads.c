#include "scan/waits/folded_threads.h"

#include "scan/keys.h"

enum {
	MOST_OUTLINES = 1 << 16
};

/* An id of -1, or a name of ROW_NONE, is one that a folded row lacks. */
struct thread_outline {
	uint32_t cgroup;
	int32_t pid;
	int32_t tid;
	uint32_t comm;
	uint32_t and_below;
};

static bool add_outline(struct folded_threads *folded, struct thread_outline outline)
{
	return row_set_intern(&folded->outlines.set, &outline) != ROW_NONE;
}

static bool add_cgroup(struct folded_threads *folded, const char *path)
{
	for (size_t length = strlen(path); length;) {
		uint32_t above = string_pool_intern(&folded->names, path, length);

		if (above == ROW_NONE ||
		    !add_outline(folded, (struct thread_outline){ above, -1, -1, ROW_NONE, true }))
			return false;

		const char *slash = memrchr(path, '/', length);

		length = slash && length > 1 ? MAX((size_t)(slash - path), 1) : 0;
	}
	return true;
}

static bool add_thread(struct folded_threads *folded, const char *path, int32_t pid, int32_t tid,
		       const char *name)
{
	if (folded->outlines.count >= MOST_OUTLINES)
		return folded->is_full = true;

	uint32_t cgroup = string_pool_add(&folded->names, path);
	uint32_t comm = string_pool_add(&folded->names, name);

	return cgroup != ROW_NONE && comm != ROW_NONE && add_cgroup(folded, path) &&
	       add_outline(folded, (struct thread_outline){ cgroup, pid, tid, ROW_NONE, false }) &&
	       add_outline(folded, (struct thread_outline){ cgroup, pid, -1, comm, false }) &&
	       add_outline(folded, (struct thread_outline){ cgroup, pid, -1, ROW_NONE, false }) &&
	       add_outline(folded, (struct thread_outline){ cgroup, -1, -1, comm, false }) &&
	       add_outline(folded, (struct thread_outline){ cgroup, -1, -1, ROW_NONE, false });
}

bool folded_threads_learn(struct folded_threads *folded, const struct selected *selected,
			  const struct selection *selection)
{
	const struct chunk *chunk = selected->chunk;
	bool done = true;

	if (!folded->outlines.set.row_size)
		folded->outlines.set = row_set_of(struct thread_outline);
	if (!selection_picks_threads(selection)) {
		for (uint32_t row = 1; row < chunk->cgroups.count; row++)
			if (selected->cgroups[row] && folded->outlines.count < MOST_OUTLINES)
				done &= add_cgroup(folded, chunk_cgroup_path(chunk, row));
		return done;
	}
	for (uint32_t row = 1; row < chunk->threads.count; row++) {
		const struct chunk_thread *thread = &chunk->threads.items[row];

		if (selected->threads[row])
			done &= add_thread(folded, chunk_cgroup_path(chunk, thread->cgroup),
					   thread->pid, thread->tid,
					   chunk_text(chunk, thread->comm));
	}
	array_for_each(name, &chunk->names) {
		const struct chunk_task *task = &chunk->tasks.items[name->task];
		const char *comm = chunk_text(chunk, name->name);

		if (selected->cgroups[task->cgroup] && task->start < selection->until &&
		    (!task->end || task->end > selection->since) &&
		    selection_wants_task(selection, chunk, name))
			done &= add_thread(folded, chunk_cgroup_path(chunk, task->cgroup),
					   task->pid, task->tid, comm);
	}
	return done;
}

bool folded_threads_may_hide(struct folded_threads *folded, const struct chunk *chunk,
			     uint32_t thread)
{
	const struct chunk_thread *row = &chunk->threads.items[thread];
	const char *comm = thread_name(chunk, thread, NULL);
	const char *path = chunk_cgroup_path(chunk, row->cgroup);

	if (!thread || (row->tid > 0 && comm))
		return false;
	if (folded->is_full)
		return true;

	struct thread_outline outline = {
		string_pool_lookup(&folded->names, path),
		row->pid,
		row->tid,
		comm ? string_pool_lookup(&folded->names, comm) : ROW_NONE,
		(row->flags & CHUNK_THREAD_AND_BELOW) != 0,
	};

	return (!comm || outline.comm != ROW_NONE) &&
	       row_set_find(&folded->outlines.set, &outline) != ROW_NONE;
}

void folded_threads_free(struct folded_threads *folded)
{
	row_set_free(&folded->outlines.set);
	string_pool_free(&folded->names);
}
