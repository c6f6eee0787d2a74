#include "export/snapshot.h"

#include "analysis/tasks/task_list.h"
#include "export/readings_copy.h"
#include "export/waits_copy.h"
#include "scan/loss_effect.h"
#include "store/segment_writer.h"

struct copier {
	struct snapshot *snapshot;
	const struct selection *selection;
	struct segment_writer *writer;
	struct task_list lives;
	struct chunk
		*held; /* written when the next comes, so that the last can take what is left */
	bool holding;
	struct chunk *opening;
	struct chunk *open_waits; /* NULL if waits are not wanted */
};

static chunk_string copy_text(struct copier *copier, uint32_t string)
{
	return chunk_add_string(copier->held, string_pool_get(&copier->lives.strings, string));
}

static void add_life(struct copier *copier, const struct life *life)
{
	struct chunk *chunk = copier->held;
	uint32_t cgroup = chunk_add(chunk, cgroups, .path = copy_text(copier, life->cgroup),
				    .container_id = copy_text(copier, life->container_id),
				    .container = copy_text(copier, life->container),
				    .pod = copy_text(copier, life->pod),
				    .unit = copy_text(copier, life->unit));
	uint32_t task =
		chunk_add(chunk, tasks, .start = life->start, .pid = life->pid, .tid = life->tid,
			  .end = life->end, .ppid = life->ppid, .cgroup = cgroup,
			  .flags = (life->rough_start ? CHUNK_TASK_ROUGH_START : 0) |
				   (life->rough_end && life->end ? CHUNK_TASK_ROUGH_END : 0));

	for (size_t i = 0; i < life->name_count; i++)
		chunk_add(chunk, names, .time = life->names[i].time, .task = task,
			  .name = copy_text(copier, life->names[i].text),
			  .exec = life->names[i].exec);
}

/* Each thread is listed once, whole, in the chunk that it began in. */
static int write_held(struct copier *copier, int64_t until, struct hc_error *error)
{
	const struct task_list *lives = &copier->lives;
	struct snapshot *snapshot = copier->snapshot;

	while (snapshot->threads < lives->rows.count &&
	       lives->rows.items[snapshot->threads].start <= until)
		add_life(copier, &lives->rows.items[snapshot->threads++]);
	snapshot->samples += copier->held->samples.count;
	return segment_writer_add(copier->held, copier->writer, error);
}

static uint32_t copy_cgroup(struct chunk *to, const struct chunk *from, uint32_t row)
{
	const struct chunk_cgroup *cgroup = &from->cgroups.items[row];

	if (!row)
		return 0;
	return chunk_add(to, cgroups, .id = cgroup->id, .hierarchy = cgroup->hierarchy,
			 .path = chunk_add_string(to, chunk_text(from, cgroup->path)),
			 .container_id =
				 chunk_add_string(to, chunk_text(from, cgroup->container_id)),
			 .container = chunk_add_string(to, chunk_text(from, cgroup->container)),
			 .pod = chunk_add_string(to, chunk_text(from, cgroup->pod)),
			 .unit = chunk_add_string(to, chunk_text(from, cgroup->unit)));
}

/* Whether sums fall short depends on the question, so each reader works that out. */
static void copy_losses(struct copier *copier, const struct chunk *chunk)
{
	array_for_each(loss, &chunk->losses)
		if (loss->until >= copier->selection->since &&
		    loss->since < copier->selection->until &&
		    selection_wants_loss(copier->selection, chunk, loss) &&
		    !(chunk->sum_step_ns &&
		      loss_find(chunk_text(chunk, loss->kind)) == LOSS_ONLY_SUMS))
			chunk_add(copier->held, losses, .since = loss->since, .until = loss->until,
				  .count = loss->count,
				  .kind = chunk_add_string(copier->held,
							   chunk_text(chunk, loss->kind)),
				  .cgroup = copy_cgroup(copier->held, chunk, loss->cgroup));
}

static void copy_marks(struct copier *copier, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	struct chunk *held = copier->held;

	array_for_each(mark, &chunk->marks) {
		if (mark->time < copier->selection->since ||
		    mark->time >= copier->selection->until || !selected->cgroups[mark->cgroup])
			continue;
		chunk_add(held, marks, .time = mark->time,
			  .trigger = chunk_add_string(held, chunk_text(chunk, mark->trigger)),
			  .cgroup = copy_cgroup(held, chunk, mark->cgroup),
			  .reason = chunk_add_string(held, chunk_text(chunk, mark->reason)),
			  .snapshot = chunk_add_string(held, chunk_text(chunk, mark->snapshot)));
	}
}

static int gather_waits(struct copier *copier, struct source *source, struct hc_error *error)
{
	if (source->streams || !selection_wants_event(copier->selection, OFF_CPU_EVENT))
		return 0;
	copier->open_waits = waits_gather_opening(source, copier->selection, error);
	return copier->open_waits ? 0 : -1;
}

static void copy_waits(struct copier *copier, const struct selected *selected)
{
	if (!copier->open_waits)
		return;
	if (!copier->holding)
		waits_copy_opening(copier->held, copier->open_waits);
	waits_copy(copier->held, selected, copier->selection);
}

static int64_t clip(const struct selection *selection, int64_t time)
{
	return MIN(MAX(time, selection->since), selection->until);
}

static int copy_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct copier *copier = context;
	const struct chunk *chunk = selected->chunk;
	struct chunk *held = copier->held;

	if (copier->holding && write_held(copier, held->until, error) < 0)
		return -1;
	chunk_clear(held);
	chunk_merge_samples(held, chunk, selected_has_sample, selected);
	if (!copier->holding)
		readings_copy_opening(held, copier->opening, copier->selection);
	readings_copy(held, chunk, copier->selection);
	copy_waits(copier, selected);
	copy_losses(copier, chunk);
	copy_marks(copier, selected);
	held->since = clip(copier->selection, chunk->since);
	held->until = clip(copier->selection, chunk->until);
	held->flags =
		(copier->holding ? 0 : CHUNK_CENSUS) | chunk_flags_of_sums(chunk->sum_step_ns);
	copier->holding = true;
	return 0;
}

static int copy(struct copier *copier, struct source *source, struct hc_error *error)
{
	if (task_list_build(&copier->lives, source, copier->selection, error) < 0 ||
	    !(copier->opening = readings_gather_opening(source, copier->selection, error)) ||
	    gather_waits(copier, source, error) < 0 ||
	    scan(source, copier->selection, 0, &copier->snapshot->coverage, copy_chunk, copier,
		 error) < 0 ||
	    (copier->holding && write_held(copier, AFTER_ALL_TIME, error) < 0))
		return -1;
	copier->snapshot->coverage.basis.uses = USES_ALL;
	return segment_writer_finish(copier->writer, error);
}

int snapshot_write(struct snapshot *snapshot, struct source *source,
		   const struct selection *selection, int file, const char *name,
		   struct hc_error *error)
{
	struct selection whole_sums = *selection;

	source_widen(source, &whole_sums.since, &whole_sums.until);

	struct copier copier = { .snapshot = snapshot,
				 .selection = &whole_sums,
				 .writer = segment_writer_new(file, name, UINT64_MAX, error),
				 .held = chunk_new() };
	int result =
		copier.writer && copier.held ? copy(&copier, source, error) : error_memory(error);

	segment_writer_free(copier.writer);
	task_list_free(&copier.lives);
	chunk_free(copier.held);
	chunk_free(copier.opening);
	chunk_free(copier.open_waits);
	return result;
}

void snapshot_free(struct snapshot *snapshot)
{
	coverage_free(&snapshot->coverage);
}
