#include "export/snapshot.h"

#include "analysis/tasks/task_list.h"
#include "chunk/merge.h"
#include "chunk/overlay.h"
#include "export/readings_copy.h"
#include "export/waits_copy.h"
#include "scan/loss_effect.h"
#include "store/segment_writer.h"

/* Each of these needs more than its range and its owner to tell whether a row is wanted. */
#define COPIED_APART                                                                  \
	(TABLE_BIT(TABLE_SAMPLES) | TABLE_BIT(TABLE_TASKS) | TABLE_BIT(TABLE_NAMES) | \
	 TABLE_BIT(TABLE_LOSSES) | TABLE_BIT(TABLE_SERIES) | TABLE_BIT(TABLE_READINGS))
#define WAIT_TABLES                                                      \
	(TABLE_BIT(TABLE_WAIT_PERIODS) | TABLE_BIT(TABLE_THREAD_TIMES) | \
	 TABLE_BIT(TABLE_CONTENDERS) | TABLE_BIT(TABLE_WAIT_SUMS) | TABLE_BIT(TABLE_WAIT_SPANS))

struct thread_id {
	int32_t pid;
	int32_t tid;
};

struct copier {
	struct snapshot *snapshot;
	int file;
	const char *name;
	bool has_waits;
	struct copier *range; /* if it copies the period before, the one whose file it begins */
	const struct selection *selection;
	struct chunk *held; /* the one being made */
	/* A thread is listed whole where it begins, so these wait until the end is known. */
	struct spool copies;

	struct task_list lives;
	ROW_SET(struct thread_id) sampled; /* with --symbol, the only lives that are listed */
	struct chunk *opening;
	struct chunk *open_waits;
	struct segment_writer *writer;
	size_t lives_written;
	size_t written;
};

static chunk_string copy_text(struct overlay *overlay, const struct task_list *lives,
			      uint32_t string)
{
	return overlay_add_string(overlay, string_pool_get(&lives->strings, string));
}

static void add_life(struct overlay *overlay, const struct task_list *lives,
		     const struct life *life)
{
	struct chunk *chunk = &overlay->chunk;

	if (!overlay_own(overlay, &chunk->cgroups.set) ||
	    !overlay_own(overlay, &chunk->tasks.set) || !overlay_own(overlay, &chunk->names.set))
		return;

	uint32_t cgroup = chunk_add(chunk, cgroups, .path = copy_text(overlay, lives, life->cgroup),
				    .container_id = copy_text(overlay, lives, life->container_id),
				    .container = copy_text(overlay, lives, life->container),
				    .pod = copy_text(overlay, lives, life->pod),
				    .unit = copy_text(overlay, lives, life->unit));
	uint32_t task =
		chunk_add(chunk, tasks, .start = life->start, .pid = life->pid, .tid = life->tid,
			  .end = life->end, .ppid = life->ppid, .cgroup = cgroup,
			  .flags = (life->rough_start ? CHUNK_TASK_ROUGH_START : 0) |
				   (life->rough_end && life->end ? CHUNK_TASK_ROUGH_END : 0));

	for (size_t i = 0; i < life->name_count; i++)
		chunk_add(chunk, names, .time = life->names[i].time, .task = task,
			  .name = copy_text(overlay, lives, life->names[i].text),
			  .exec = life->names[i].exec);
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

static int64_t clip(const struct selection *selection, int64_t time)
{
	return MIN(MAX(time, selection->since), selection->until);
}

/* Call it while the chunk being made has nothing but samples. */
static void note_sampled(struct copier *copier)
{
	struct chunk *held = copier->held;

	array_for_each(thread, &held->threads) {
		struct thread_id id = { thread->pid, thread->tid };

		held->failed |= row_set_intern(&copier->sampled.set, &id) == ROW_NONE;
	}
}

static bool wants_life(struct copier *copier, const struct life *life)
{
	struct thread_id id = { life->pid, life->tid };

	return !copier->selection->symbols.count ||
	       row_set_find(&copier->sampled.set, &id) != ROW_NONE;
}

static int copy_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	struct copier *copier = state;
	const struct chunk *chunk = selected->chunk;
	struct chunk *held = copier->held;
	struct selected copied = *selected;
	uint64_t skipped = COPIED_APART | (copier->has_waits ? 0 : WAIT_TABLES);

	chunk_clear(held);
	/* `why` is all that reads the period before, and it needs no samples or holders. */
	if (copier->range) {
		copied.end_sample = 0;
		skipped |= TABLE_BIT(TABLE_CONTENDERS);
	}
	chunk_merge_samples(held, chunk, selected_has_sample, &copied);
	if (copier->selection->symbols.count)
		note_sampled(copier);
	readings_copy(held, chunk, copier->selection);
	chunk_merge_rows(held, chunk, &chunk->losses.set, wants_loss, copier->selection);
	chunk_merge_selected(held, chunk,
			     &(struct row_filter){ copier->selection->since,
						   copier->selection->until, selected->threads,
						   selected->cgroups },
			     skipped);
	held->since = clip(copier->selection, chunk->since);
	held->until = clip(copier->selection, chunk->until);
	held->flags = chunk_flags_of_sums(chunk->sum_step_ns) | (copier->range ? CHUNK_BEFORE : 0);
	return held->failed
		       ? error_memory(error)
		       : spool_add(&copier->copies, &(struct selected){ .chunk = held }, error);
}

/* The first chunk also has what stood when the range began. */
static void begin_first(struct copier *copier, const struct selected *copy)
{
	struct chunk *held = copier->held;

	chunk_clear(held);
	chunk_merge_samples(held, copy->chunk, selected_has_sample, copy); /* only its head */
	readings_copy_opening(held, copier->opening, copier->selection);
	if (copier->has_waits)
		waits_copy_opening(held, copier->open_waits);
	chunk_merge(held, copy->chunk);
	held->since = copy->chunk->since;
	held->until = copy->chunk->until;
	held->flags = copy->chunk->flags | CHUNK_CHECKPOINT;
}

/* Each thread is listed once, in the chunk that it began in. The last takes what is left. */
static int write_copy(const struct selected *copy, void *context, struct hc_error *error)
{
	struct copier *copier = context;
	const struct task_list *lives = &copier->lives;
	struct copier *range = copier->range ?: copier;

	if (copier->written++ == 0)
		begin_first(copier, copy);

	AUTO_OVERLAY struct overlay overlay = { .chunk = copier->written == 1 ? *copier->held
									      : *copy->chunk };
	int64_t until = copier->written == copier->copies.chunks.count ? AFTER_ALL_TIME
								       : copy->chunk->until;

	while (copier->lives_written < lives->rows.count &&
	       lives->rows.items[copier->lives_written].start <= until) {
		const struct life *life = &lives->rows.items[copier->lives_written++];

		if (!wants_life(copier, life))
			continue;
		add_life(&overlay, lives, life);
		range->snapshot->threads += !copier->range;
	}
	range->snapshot->samples += overlay.chunk.samples.count;
	return overlay.chunk.failed ? error_memory(error)
				    : segment_writer_add(&overlay.chunk, range->writer, error);
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error)
{
	struct copier *copier = entry->state;

	entry->want.tables =
		TABLES_SAMPLES | TABLES_READINGS | (copier->has_waits ? TABLES_WAITS : 0);
	entry->coverage->basis.uses = USES_ALL;
	copier->selection = &entry->selection;
	copier->sampled.set = row_set_make(sizeof(struct thread_id), sizeof(struct thread_id));
	copier->held = chunk_new();
	copier->opening = chunk_new();
	if (!copier->range &&
	    !(copier->writer = segment_writer_new(copier->file, copier->name, UINT64_MAX, error)))
		return -1;
	return copier->held && copier->opening ? 0 : error_memory(error);
}

static int finish(void *state, struct hc_error *error)
{
	struct copier *copier = state;

	if (spool_visit_all(&copier->copies, write_copy, copier, error) < 0)
		return -1;
	return copier->range ? 0 : segment_writer_finish(copier->writer, error);
}

static void copier_release(void *state)
{
	struct copier *copier = state;

	segment_writer_free(copier->writer);
	spool_free(&copier->copies);
	task_list_free(&copier->lives);
	row_set_free(&copier->sampled.set);
	chunk_free(copier->held);
	chunk_free(copier->opening);
	chunk_free(copier->open_waits);
}

static struct scan_entry *scan_period(struct scan *scan, const struct copier *state,
				      const struct selection *selection, struct coverage *coverage)
{
	static const struct analysis analysis = { sizeof(struct copier), want, copy_chunk,
						  .finish = finish, .free = copier_release };
	struct scan_entry *entry = scan_add(scan, &analysis, selection, coverage, state);

	if (!entry)
		return NULL;

	struct copier *copier = entry->state;

	task_list_scan(scan, &copier->lives, selection);
	readings_scan_opening(scan, copier->opening, selection);
	if (copier->has_waits)
		waits_scan_opening(scan, &copier->open_waits, selection);
	return entry;
}

void snapshot_scan(struct scan *scan, struct snapshot *snapshot, const struct selection *selection,
		   int file, const char *name)
{
	struct selection period = *selection;
	/* Some of a thread's waits would pass for all of them. */
	bool has_waits =
		selection_wants_event(selection, OFF_CPU_EVENT) && !selection->symbols.count;

	source_widen(scan->source, &period.since, &period.until);

	struct scan_entry *entry =
		scan_period(scan, &(struct copier){ snapshot, file, name, .has_waits = has_waits },
			    &period, &snapshot->coverage);

	if (entry && has_waits && scan->source->is_store &&
	    source_select_before(scan->source, entry->coverage->since, entry->coverage->until,
				 &period))
		scan_period(scan, &(struct copier){ .has_waits = true, .range = entry->state },
			    &period, NULL);
}

void snapshot_free(struct snapshot *snapshot)
{
	coverage_free(&snapshot->coverage);
}
