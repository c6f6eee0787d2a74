#include "analysis/tasks/task_list.h"

#include "base/clock.h"
#include "scan/keys.h"
#include "scan/loss_effect.h"

/* A start from /proc is up to a tick early, and each run of the recorder reads the clocks anew. */
#define START_TOLERANCE_NS (20 * MILLISECOND)

enum {
	MOST_LIVES = 1 << 23
};

/*
 * A life, and what it takes to recognise later rows about it. Those are compared on the monotonic
 * clock, as a step of the wall clock moves every time that is listed afterwards.
 */
struct trail {
	struct life life;
	uint32_t earlier;     /* the life that had its id before, or ROW_NONE */
	uint32_t leader;      /* the main thread of its process, or ROW_NONE */
	int64_t listed_start; /* monotonic, as the latest run of the recorder gives it */
	int64_t last_named;   /* monotonic */
	uint32_t last_name;
	uint64_t listed_in; /* the number of the last chunk that listed it */
	int64_t last_alive; /* once it has ended, the last time it is known to have lived */
	bool end_inferred;  /* no row has said that it ended */
	bool in_selected_cgroup;
};

struct holder {
	int32_t tid;
	uint32_t latest;
};

/* What became of a task row of the chunk at hand. */
struct listing {
	uint32_t trail;
	bool is_new;
};

struct joiner {
	struct task_list *lives;
	const struct selection *selection;
	ARRAY(struct trail) trails;
	ROW_SET(struct holder) holders; /* of each id, in this boot */
	ARRAY(struct listing) listings;
	ARRAY(struct life_name) names; /* of the chunk at hand; `life` is a row of its tasks */
	int64_t clock_offset;
	uint32_t boot;
	uint64_t chunk_number;
	int64_t watched_until;
	struct buffer scratch;
	bool failed;
};

static uint32_t add_text(struct joiner *joiner, const char *text)
{
	uint32_t number = text ? string_pool_add(&joiner->lives->strings, text) : 0;

	joiner->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static int64_t monotonic(const struct joiner *joiner, int64_t time)
{
	return time ? (int64_t)((uint64_t)time - (uint64_t)joiner->clock_offset) : 0;
}

static bool is_near(int64_t a, int64_t b)
{
	return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b) <= START_TOLERANCE_NS;
}

static bool is_same_task(const struct trail *trail, const struct chunk_task *task, int64_t start)
{
	bool rough = trail->life.rough_start || (task->flags & CHUNK_TASK_ROUGH_START);
	bool may_live = !trail->life.end || trail->end_inferred;

	if (task->start == 0)
		return !trail->life.end || trail->life.end == task->end;
	return start == trail->listed_start ||
	       (rough && may_live && is_near(start, trail->listed_start));
}

static void infer_end(struct joiner *joiner, struct trail *trail, int64_t gone_by)
{
	if (trail->life.end)
		return;
	trail->life.end = gone_by;
	trail->life.rough_end = trail->end_inferred = true;
	trail->last_alive = MIN(MAX(joiner->watched_until, trail->life.start), gone_by);
}

/* Ends the lives that the chunk at hand has not listed. */
static void end_unlisted(struct joiner *joiner, int64_t gone_by)
{
	array_for_each(holder, &joiner->holders) {
		struct trail *trail = &joiner->trails.items[holder->latest];

		if (trail->listed_in != joiner->chunk_number)
			infer_end(joiner, trail, gone_by);
	}
}

/* Finds the trail that a row adds to, or begins one. Those of an id are linked latest first. */
static bool find_trail(struct joiner *joiner, const struct chunk_task *task, struct listing *found)
{
	uint32_t holder =
		row_set_intern(&joiner->holders.set, &(struct holder){ task->tid, ROW_NONE });

	if (holder == ROW_NONE || joiner->trails.count == MOST_LIVES ||
	    !array_reserve(&joiner->trails, joiner->trails.count + 1))
		return false;

	int64_t start = monotonic(joiner, task->start);
	struct trail *trails = joiner->trails.items;
	uint32_t *link = &joiner->holders.items[holder].latest;

	for (; *link != ROW_NONE; link = &trails[*link].earlier) {
		*found = (struct listing){ .trail = *link };
		if (is_same_task(&trails[*link], task, start))
			return true;
		if (task->start == 0 || trails[*link].listed_start < start) {
			infer_end(joiner, &trails[*link], task->start);
			break;
		}
	}
	*found = (struct listing){ (uint32_t)joiner->trails.count++, true };
	trails[found->trail] = (struct trail){
		.life = { .tid = task->tid,
			  .start = task->start,
			  .rough_start = task->flags & CHUNK_TASK_ROUGH_START },
		.earlier = *link,
		.leader = ROW_NONE,
	};
	*link = found->trail;
	return true;
}

static void note_cgroup(struct joiner *joiner, struct trail *trail, const struct selected *selected,
			uint32_t row)
{
	const struct chunk *chunk = selected->chunk;
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	if (row == 0 && trail->life.cgroup)
		return;
	if (!selected->cgroups[row]) {
		/* One that leaves during the range was there for a part of it. */
		trail->in_selected_cgroup &= chunk->until > joiner->selection->since;
		return;
	}
	trail->in_selected_cgroup = true;
	buffer_clear(&joiner->scratch);
	trail->life.cgroup = add_text(joiner, chunk_text(chunk, cgroup->path));
	trail->life.container_id = add_text(joiner, chunk_text(chunk, cgroup->container_id));
	trail->life.container = add_text(joiner, container_name(chunk, row, &joiner->scratch));
	trail->life.pod = add_text(joiner, chunk_text(chunk, cgroup->pod));
	trail->life.unit = add_text(joiner, chunk_text(chunk, cgroup->unit));
}

static void note_task(struct joiner *joiner, struct trail *trail, const struct chunk_task *task)
{
	trail->life.pid = task->pid;
	trail->life.ppid = task->ppid;
	trail->listed_start = monotonic(joiner, task->start);
	trail->listed_in = joiner->chunk_number;
	if (task->end || trail->end_inferred) {
		trail->life.end = trail->last_alive = task->end;
		trail->life.rough_end = task->flags & CHUNK_TASK_ROUGH_END;
		trail->end_inferred = false;
	}
}

/* Of the lives that had its process's id, the last to begin no later than it. */
static void find_leader(struct joiner *joiner, struct trail *trail)
{
	const struct trail *trails = joiner->trails.items;
	uint32_t holder =
		row_set_find(&joiner->holders.set, &(struct holder){ .tid = trail->life.pid });

	if (holder == ROW_NONE)
		return;
	trail->leader = joiner->holders.items[holder].latest;
	while (trails[trail->leader].listed_start > trail->listed_start &&
	       trails[trail->leader].earlier != ROW_NONE)
		trail->leader = trails[trail->leader].earlier;
}

static int compare_names(const void *left, const void *right)
{
	const struct life_name *a = left;
	const struct life_name *b = right;

	if (a->life != b->life)
		return COMPARE(a->life, b->life);
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->exec, b->exec);
}

/* Each listing repeats the names before, and a new run of the recorder finds the last again. */
static bool note_name(struct joiner *joiner, struct life_name name)
{
	const struct listing *listing = &joiner->listings.items[name.life];
	struct trail *trail = &joiner->trails.items[listing->trail];
	int64_t time = monotonic(joiner, name.time);
	bool later = listing->is_new || time > trail->last_named;
	bool changes = name.exec || name.text != trail->last_name;

	if (trail->life.name_count && !(later && changes && name.time < joiner->selection->until))
		return true;
	trail->last_named = time;
	trail->last_name = name.text;
	trail->life.name_count++;
	name.life = listing->trail;
	return array_append(&joiner->lives->names, name);
}

static bool note_names(struct joiner *joiner, const struct chunk *chunk)
{
	joiner->names.count = 0;
	array_for_each(row, &chunk->names) {
		struct life_name name = { row->time, row->task,
					  add_text(joiner, chunk_text(chunk, row->name)),
					  row->exec };

		if (row->task && !array_append(&joiner->names, name))
			return false;
	}
	array_sort(&joiner->names, compare_names);
	array_for_each(name, &joiner->names)
		if (!note_name(joiner, *name))
			return false;
	return true;
}

static bool join_chunk(struct joiner *joiner, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	uint32_t boot = add_text(joiner, chunk_text(chunk, chunk->boot_id));

	joiner->chunk_number++;
	joiner->clock_offset = chunk->clock_offset;
	if (boot && boot != joiner->boot) {
		end_unlisted(joiner, chunk->since);
		row_set_clear(&joiner->holders.set);
		joiner->boot = boot;
	}
	if (!array_reserve(&joiner->listings, chunk->tasks.count))
		return false;
	for (uint32_t row = 1; row < chunk->tasks.count; row++) {
		const struct chunk_task *task = &chunk->tasks.items[row];
		struct listing *listing = &joiner->listings.items[row];

		if (!find_trail(joiner, task, listing))
			return false;
		note_task(joiner, &joiner->trails.items[listing->trail], task);
		note_cgroup(joiner, &joiner->trails.items[listing->trail], selected, task->cgroup);
	}
	for (uint32_t row = 1; row < chunk->tasks.count && joiner->selection->processes.count;
	     row++)
		find_leader(joiner, &joiner->trails.items[joiner->listings.items[row].trail]);
	if (!note_names(joiner, chunk))
		return false;
	if (chunk->flags & CHUNK_CHECKPOINT)
		end_unlisted(joiner, chunk->since);
	joiner->watched_until = MAX(joiner->watched_until, chunk->until);
	return !joiner->failed;
}

static int visit(const struct selected *selected, void *joiner, struct hc_error *error)
{
	if (join_chunk(joiner, selected))
		return 0;
	return error_set(error, ENOMEM,
			 "there are too many tasks to hold; ask for a shorter range");
}

static bool lived_in_range(const struct joiner *joiner, const struct trail *trail)
{
	int64_t last_alive = trail->life.end ? trail->last_alive : joiner->watched_until;

	return trail->life.start < joiner->selection->until &&
	       last_alive >= joiner->selection->since;
}

static bool had_name(const struct joiner *joiner, const struct life *life, enum selector selector)
{
	for (size_t i = 0; life && i < life->name_count; i++)
		if (selection_allows(joiner->selection, selector,
				     string_pool_get(&joiner->lives->strings, life->names[i].text)))
			return true;
	return selection_allows(joiner->selection, selector, NULL);
}

static bool is_selected(const struct joiner *joiner, const struct trail *trail)
{
	const struct life *life = &trail->life;
	const struct life *leader =
		trail->leader == ROW_NONE ? NULL : &joiner->trails.items[trail->leader].life;

	return had_name(joiner, life, SELECTOR_COMM) &&
	       had_name(joiner, leader, SELECTOR_PROCESS) && trail->in_selected_cgroup &&
	       lived_in_range(joiner, trail) &&
	       selection_wants_ids(joiner->selection, life->pid, life->tid);
}

static int compare_lives(const void *left, const void *right)
{
	const struct life *a = left;
	const struct life *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->tid, b->tid);
}

static bool gather(struct joiner *joiner)
{
	struct task_list *lives = joiner->lives;
	size_t first_name = 0;

	array_sort(&lives->names, compare_names);
	array_for_each(trail, &joiner->trails) {
		if (trail->life.name_count)
			trail->life.names = &lives->names.items[first_name];
		first_name += trail->life.name_count;
		if (trail->earlier != ROW_NONE && lived_in_range(joiner, trail) &&
		    lived_in_range(joiner, &joiner->trails.items[trail->earlier]))
			trail->life.reused = joiner->trails.items[trail->earlier].life.reused =
				true;
	}
	array_for_each(trail, &joiner->trails) {
		struct life life = trail->life;

		if (life.end && trail->last_alive >= joiner->selection->until)
			life.end = 0;
		if (is_selected(joiner, trail) && !array_append(&lives->rows, life))
			return false;
	}
	array_sort(&lives->rows, compare_lives);
	return true;
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	((struct joiner *)entry->state)->selection = &entry->selection;
	entry->want.from_checkpoint = true;
	entry->coverage->basis = (struct coverage_basis){ USES_TASKS, .needs_each = true };
	return 0;
}

static int finish(void *joiner, struct hc_error *error)
{
	return gather(joiner) ? 0 : error_memory(error);
}

static void joiner_free(void *state)
{
	struct joiner *joiner = state;

	array_free(&joiner->trails);
	row_set_free(&joiner->holders.set);
	array_free(&joiner->listings);
	array_free(&joiner->names);
	buffer_free(&joiner->scratch);
}

void task_list_scan(struct scan *scan, struct task_list *lives, const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct joiner), want, visit,
						  .finish = finish, .free = joiner_free };
	struct joiner joiner = { lives, .holders.set = row_set_make(sizeof(struct holder),
								    sizeof(int32_t)) };

	scan_add(scan, &analysis, selection, &lives->coverage, &joiner);
}

void task_list_free(struct task_list *lives)
{
	coverage_free(&lives->coverage);
	array_free(&lives->rows);
	array_free(&lives->names);
	string_pool_free(&lives->strings);
}
