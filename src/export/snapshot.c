#include "export/snapshot.h"

#include "analysis/tasks/task_list.h"
#include "chunk/merge.h"
#include "export/readings_copy.h"
#include "export/waits_copy.h"
#include "scan/loss_effect.h"
#include "store/segment_writer.h"

/* Each of these needs more than its range and its owner to tell whether a row is wanted. */
#define COPIED_APART                                                                  \
	(TABLE_BIT(TABLE_SAMPLES) | TABLE_BIT(TABLE_TASKS) | TABLE_BIT(TABLE_NAMES) | \
	 TABLE_BIT(TABLE_LOSSES) | TABLE_BIT(TABLE_SERIES) | TABLE_BIT(TABLE_READINGS))
#define WAIT_TABLES                                                                                \
	(TABLE_BIT(TABLE_WAIT_PERIODS) | TABLE_BIT(TABLE_THREAD_TIMES) | TABLE_BIT(TABLE_RIVALS) | \
	 TABLE_BIT(TABLE_WAIT_SUMS) | TABLE_BIT(TABLE_WAIT_SPANS))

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

/* Whether sums fall short depends on the question, so each reader works that out. */
static bool wants_loss(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selection *selection = context;
	const struct chunk_loss *loss = &chunk->losses.items[row];

	return loss->until >= selection->since && loss->since < selection->until &&
	       selection_wants_loss(selection, chunk, loss) &&
	       !(chunk->sum_step_ns && loss_find(chunk_text(chunk, loss->kind)) == LOSS_ONLY_SUMS);
}

static int gather_waits(struct copier *copier, struct source *source, struct hc_error *error)
{
	if (source->streams || !selection_wants_event(copier->selection, OFF_CPU_EVENT))
		return 0;
	copier->open_waits = waits_gather_opening(source, copier->selection, error);
	return copier->open_waits ? 0 : -1;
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
	if (!copier->holding && copier->open_waits)
		waits_copy_opening(held, copier->open_waits);
	chunk_merge_rows(held, chunk, &chunk->losses.set, wants_loss, copier->selection);
	chunk_merge_selected(held, chunk,
			     &(struct row_filter){ copier->selection->since,
						   copier->selection->until, selected->threads,
						   selected->cgroups },
			     COPIED_APART | (copier->open_waits ? 0 : WAIT_TABLES));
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
