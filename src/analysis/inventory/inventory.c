#include "analysis/inventory/inventory.h"

#include "analysis/readings/tally.h"
#include "base/clock.h"
#include "host/cgroup_pattern.h"
#include "scan/keys.h"

struct collector {
	struct inventory *inventory;
	int64_t since;
	int64_t until;
};

static void keep(struct inventory *inventory, struct string_pool *names, const char *text)
{
	inventory->failed |= string_pool_count(names) <= INVENTORY_LIMIT &&
			     string_pool_intern(names, text, strlen(text)) == ROW_NONE;
}

void inventory_note(struct inventory *inventory, enum selector selector, const char *value)
{
	inventory->matched[selector] = inventory->matched[selector] ||
				       selection_allows(inventory->selection, selector, value);
	keep(inventory, &inventory->values[selector], value);
}

/* False for a cgroup outside the scope, which is there only as a waker or as the holder of a CPU.
 */
static bool is_recorded(const struct chunk *chunk, uint32_t cgroup)
{
	return cgroup_pattern_matches(chunk_text(chunk, chunk->scope),
				      chunk_text(chunk, chunk->cgroups.items[cgroup].path));
}

static void note_cgroup(struct inventory *inventory, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];
	AUTO_BUFFER struct buffer scratch = { 0 };

	inventory_note(inventory, SELECTOR_CGROUP, chunk_text(chunk, cgroup->path));
	inventory_note(inventory, SELECTOR_POD, chunk_text(chunk, cgroup->pod));
	inventory_note(inventory, SELECTOR_UNIT, chunk_text(chunk, cgroup->unit));
	keep(inventory, &inventory->values[SELECTOR_CONTAINER],
	     container_name(chunk, row, &scratch) ?: "");
	inventory->matched[SELECTOR_CONTAINER] |=
		selection_wants_container(inventory->selection, chunk, row);
}

static void note_ids(struct inventory *inventory, int32_t pid, int32_t tid)
{
	const struct selection *selection = inventory->selection;

	inventory->matched[SELECTOR_PID] |= ids_allow(&selection->pids, pid);
	inventory->matched[SELECTOR_TID] |= ids_allow(&selection->tids, tid);
	inventory->pid_is_thread |= ids_allow(&selection->pids, tid);
}

static bool lived(const struct collector *collector, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_task *task = &chunk->tasks.items[row];

	return task->start < collector->until && (!task->end || task->end >= collector->since) &&
	       is_recorded(chunk, task->cgroup);
}

static void note_tasks(const struct collector *collector, const struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->tasks.count; row++)
		if (lived(collector, chunk, row)) {
			note_ids(collector->inventory, chunk->tasks.items[row].pid,
				 chunk->tasks.items[row].tid);
			note_cgroup(collector->inventory, chunk, chunk->tasks.items[row].cgroup);
		}
	array_for_each(name, &chunk->names)
		if (lived(collector, chunk, name->task))
			inventory_note(collector->inventory, SELECTOR_COMM,
				       chunk_text(chunk, name->name));
}

static void note_threads(struct inventory *inventory, const struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->threads.count; row++) {
		const struct chunk_thread *thread = &chunk->threads.items[row];
		const char *name = thread_name(chunk, row, NULL);

		if (!is_recorded(chunk, thread->cgroup))
			continue;
		note_ids(inventory, thread->pid, thread->tid);
		if (name)
			inventory_note(inventory, SELECTOR_COMM, name);
	}
}

static void note_events(struct inventory *inventory, const struct chunk *chunk)
{
	if (inventory->of_readings) {
		array_for_each(measure, &chunk->measures)
			inventory_note(inventory, SELECTOR_EVENT, chunk_text(chunk, measure->name));
		array_for_each(series, &chunk->series)
			note_ids(inventory, series->pid ?: -1, -1);
		return;
	}
	array_for_each(event, &chunk->events)
		inventory_note(inventory, SELECTOR_EVENT, chunk_text(chunk, event->name));
	if (chunk->wait_periods.count > 1)
		inventory_note(inventory, SELECTOR_EVENT, OFF_CPU_EVENT);
}

static int visit_cgroups(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct inventory *inventory = ((struct collector *)context)->inventory;

	for (uint32_t row = 0; row < chunk->cgroups.count; row++)
		if (is_recorded(chunk, row))
			note_cgroup(inventory, chunk, row);
	return inventory->failed ? error_memory(error) : 0;
}

static int visit(const struct chunk *chunk, void *context, struct hc_error *error)
{
	const struct collector *collector = context;
	struct inventory *inventory = collector->inventory;

	note_tasks(collector, chunk);
	note_events(inventory, chunk);
	/* An earlier chunk is read only for its tasks, or for the readings that still hold. */
	if (chunk->until >= collector->since || inventory->of_readings) {
		keep(inventory, &inventory->scopes, chunk_text(chunk, chunk->scope));
		inventory_note(inventory, SELECTOR_HOST, chunk_text(chunk, chunk->host));
		note_threads(inventory, chunk);
		return visit_cgroups(chunk, context, error);
	}
	return inventory->failed ? error_memory(error) : 0;
}

static int take_readings(struct collector *collector, struct source *source, chunk_visitor *visitor,
			 struct hc_error *error)
{
	struct selection all = { .since = collector->since, .until = collector->until };

	SOURCE_FOCUS(source, (struct source_focus){ .selection = &all });
	return tally_read_around(source, all.since, all.until, visitor, collector, error);
}

static bool misses_a_cgroup(const struct inventory *inventory)
{
	static const enum selector kinds[] = { SELECTOR_CGROUP, SELECTOR_CONTAINER, SELECTOR_POD,
					       SELECTOR_UNIT };

	for (size_t i = 0; i < LENGTH(kinds); i++)
		if (selection_patterns(inventory->selection, kinds[i])->count &&
		    !inventory->matched[kinds[i]])
			return true;
	return false;
}

int inventory_take(struct inventory *inventory, struct source *source, struct hc_error *error)
{
	struct collector collector = { inventory, inventory->selection->since,
				       inventory->selection->until };

	if (inventory->is_taken || source->span_count == 0)
		return 0;
	inventory->is_taken = true;
	for (size_t i = 0; i < source->span_count; i++)
		inventory->in_range |= source->spans[i].since < collector.until &&
				       source->spans[i].until > collector.since;
	if (!inventory->in_range) {
		collector.until = source->spans[source->span_count - 1].until;
		collector.since = MAX(collector.until, MINUTE) - MINUTE;
	}
	for (uint32_t host = 1; host < string_pool_count(&source->hosts); host++)
		inventory_note(inventory, SELECTOR_HOST, string_pool_get(&source->hosts, host));
	if (inventory->of_readings)
		return take_readings(&collector, source, visit, error);
	if (source->operations->read(source, collector.since, collector.until, SOURCE_FROM_CENSUS,
				     visit, &collector, error) < 0)
		return -1;
	/* One that has no threads is known only from its readings. */
	return misses_a_cgroup(inventory) ? take_readings(&collector, source, visit_cgroups, error)
					  : 0;
}

struct watched_source {
	struct source source;
	struct collector collector;
	chunk_visitor *visit;
	void *context;
};

static int note_and_pass_on(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct watched_source *self = context;

	return visit(chunk, &self->collector, error) < 0 ? -1
							 : self->visit(chunk, self->context, error);
}

static int read_watched(struct source *source, int64_t since, int64_t until, unsigned flags,
			chunk_visitor *next, void *context, struct hc_error *error)
{
	struct watched_source *self = (struct watched_source *)source;

	self->visit = next;
	self->context = context;
	return source->inner->operations->read(source->inner, since, until, flags, note_and_pass_on,
					       self, error);
}

static void close_watched(struct source *source)
{
	free(source);
}

int inventory_watch(struct inventory *inventory, struct source **source, struct hc_error *error)
{
	static const struct source_operations operations = { read_watched, close_watched };
	struct watched_source *self = calloc(1, sizeof(*self));

	if (!self)
		return error_memory(error);
	self->collector = (struct collector){ inventory, BEFORE_ALL_TIME, AFTER_ALL_TIME };
	inventory->is_taken = inventory->in_range = true;
	source_wrap(source, &self->source, &operations);
	return 0;
}

void inventory_free(struct inventory *inventory)
{
	string_pool_free(&inventory->scopes);
	for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++)
		string_pool_free(&inventory->values[selector]);
}
