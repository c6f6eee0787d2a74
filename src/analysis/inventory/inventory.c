#include "analysis/inventory/inventory.h"

#include "analysis/readings/tally_scan.h"
#include "base/clock.h"
#include "host/cgroup_pattern.h"
#include "scan/keys.h"

struct collector {
	struct inventory *inventory;
	int64_t since;
	int64_t until;
	bool only_cgroups;
};

static void keep(struct inventory *inventory, struct string_pool *names, const char *text)
{
	inventory->failed |= string_pool_count(names) <= INVENTORY_LIMIT &&
			     string_pool_add(names, text) == ROW_NONE;
}

void inventory_note(struct inventory *inventory, enum selector selector, const char *value)
{
	if (!value)
		return;
	inventory->matched[selector] = inventory->matched[selector] ||
				       selection_allows(inventory->selection, selector, value);
	keep(inventory, &inventory->values[selector], value);
}

/* False for a cgroup outside the scope, which is there only as a waker or as the holder of a CPU.
 */
static bool is_recorded(const struct chunk *chunk, uint32_t cgroup)
{
	return cgroup_pattern_matches(chunk_text(chunk, chunk->scope),
				      chunk_cgroup_path(chunk, cgroup));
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
	array_for_each(name, &chunk->names) {
		const struct chunk_task *task = &chunk->tasks.items[name->task];

		if (!lived(collector, chunk, name->task))
			continue;
		inventory_note(collector->inventory, SELECTOR_COMM, chunk_text(chunk, name->name));
		if (task->tid == task->pid)
			inventory_note(collector->inventory, SELECTOR_PROCESS,
				       chunk_text(chunk, name->name));
	}
}

static void note_threads(struct inventory *inventory, const struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->threads.count; row++) {
		const struct chunk_thread *thread = &chunk->threads.items[row];

		if (!is_recorded(chunk, thread->cgroup))
			continue;
		note_ids(inventory, thread->pid, thread->tid);
		inventory_note(inventory, SELECTOR_COMM, thread_name(chunk, row, NULL));
		inventory_note(inventory, SELECTOR_PROCESS, process_name(chunk, row, NULL));
	}
}

static void note_symbols(struct inventory *inventory, const struct chunk *chunk)
{
	AUTO_BUFFER struct buffer scratch = { 0 };

	for (uint32_t row = 1; row < chunk->frames.count; row++) {
		buffer_clear(&scratch);

		const char *name = frame_name(chunk, row, &scratch);

		/* Addresses would crowd out the names that are worth suggesting. */
		if (frame_has_name(chunk, row) ||
		    selection_allows(inventory->selection, SELECTOR_SYMBOL, name))
			inventory_note(inventory, SELECTOR_SYMBOL, name);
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

static bool misses(const struct inventory *inventory, enum selector first, enum selector last)
{
	const struct selection *selection = inventory->selection;

	for (enum selector selector = first; selector <= last; selector++) {
		size_t given = selector == SELECTOR_PID ? selection->pids.count
			       : selector == SELECTOR_TID
				       ? selection->tids.count
				       : selection_patterns(selection, selector)->count;

		if (given && !inventory->matched[selector])
			return true;
	}
	return false;
}

static bool misses_a_cgroup(const struct inventory *inventory)
{
	return misses(inventory, SELECTOR_CGROUP, SELECTOR_UNIT);
}

/* Names are wanted in place of a selector that matches nothing, or of a range that has none. */
static bool needs_names(const struct inventory *inventory)
{
	return !inventory->in_range || misses(inventory, 0, SELECTOR_COUNT - 1);
}

static void note_chunk(const struct collector *collector, const struct chunk *chunk)
{
	struct inventory *inventory = collector->inventory;
	/* An earlier chunk tells only of its tasks, and of the readings that still hold. */
	bool is_recent = chunk->until >= collector->since - TALLY_HORIZON_NS;
	bool counts = !collector->only_cgroups &&
		      (inventory->of_readings ? is_recent : chunk->until >= collector->since);

	if (counts)
		keep(inventory, &inventory->scopes, chunk_text(chunk, chunk->scope));
	if (!needs_names(inventory))
		return;
	if (!collector->only_cgroups) {
		note_tasks(collector, chunk);
		note_events(inventory, chunk);
	}
	if (counts) {
		inventory_note(inventory, SELECTOR_HOST, chunk_text(chunk, chunk->host));
		note_threads(inventory, chunk);
		if (inventory->selection->symbols.count)
			note_symbols(inventory, chunk);
	}
	/* A cgroup that has no threads is known only from its readings. */
	if (counts || (is_recent && misses_a_cgroup(inventory)))
		for (uint32_t row = 0; row < chunk->cgroups.count; row++)
			if (is_recorded(chunk, row))
				note_cgroup(inventory, chunk, row);
}

static int add(const struct selected *selected, void *state, struct hc_error *error)
{
	const struct collector *collector = state;
	struct inventory *inventory = collector->inventory;
	const struct chunk *chunk = selected->chunk;

	if (chunk->since > collector->until)
		return 0;
	inventory->read_from = inventory->read_from ?: chunk->since;
	note_chunk(collector, chunk);
	return inventory->failed ? error_memory(error) : 0;
}

static int want_nothing(struct scan_entry *entry, const struct source *source UNUSED,
			struct hc_error *error UNUSED)
{
	entry->want.is_passive = true;
	return 0;
}

static bool is_in_range(const struct source *source, const struct selection *selection)
{
	for (size_t i = 0; i < source->span_count; i++)
		if (source->spans[i].since < selection->until &&
		    source->spans[i].until > selection->since)
			return true;
	return source->streams;
}

void inventory_scan(struct scan *scan, struct inventory *inventory)
{
	static const struct analysis analysis = { sizeof(struct collector), want_nothing,
						  .add = add };
	const struct selection *selection = inventory->selection;

	inventory->in_range = is_in_range(scan->source, selection);
	/* Only a store and a fleet leave out of a read what the inventory needs. */
	inventory->is_taken =
		inventory->in_range && !scan->source->is_store && !scan->source->step_ns;
	coverage_free(&inventory->coverage);
	scan_add(scan, &analysis, selection, &inventory->coverage,
		 &(struct collector){ inventory, selection->since, .until = selection->until });
}

static int want_rest(struct scan_entry *entry, const struct source *source,
		     struct hc_error *error UNUSED)
{
	const struct collector *collector = entry->state;

	entry->want.read_from = collector->inventory->read_from;
	if (collector->inventory->of_readings || collector->only_cgroups) {
		tally_want_readings(&entry->want);
		return 0;
	}
	entry->want.from_checkpoint = true;
	if (source->is_store && misses_a_cgroup(collector->inventory))
		want_widen(&entry->want, TALLY_HORIZON_NS, 0);
	return 0;
}

static int read_rest(struct collector collector, struct source *source, struct hc_error *error)
{
	static const struct analysis analysis = { sizeof(struct collector), want_rest, .add = add };
	struct scan scan = { .source = source };
	struct selection range = { .since = collector.since, .until = collector.until };

	scan_add(&scan, &analysis, &range, NULL, &collector);
	return scan_run(&scan, error);
}

int inventory_complete(struct inventory *inventory, struct source *source, struct hc_error *error)
{
	struct collector collector = { inventory, inventory->selection->since,
				       .until = inventory->selection->until };

	if (inventory->is_taken || source->span_count == 0)
		return 0;
	inventory->is_taken = true;
	inventory->in_range = is_in_range(source, inventory->selection);
	if (!inventory->in_range) {
		collector.until = source->spans[source->span_count - 1].until;
		collector.since = MAX(collector.until, MINUTE) - MINUTE;
		inventory->read_from = 0;
	}
	for (uint32_t host = 1; host < string_pool_count(&source->hosts); host++)
		inventory_note(inventory, SELECTOR_HOST, string_pool_get(&source->hosts, host));
	if (!needs_names(inventory))
		return 0;
	if (read_rest(collector, source, error) < 0)
		return -1;
	/* A fleet's samples tell of no cgroup without threads, and its readings come apart. */
	collector.only_cgroups = true;
	return source->step_ns && !inventory->of_readings && misses_a_cgroup(inventory)
		       ? read_rest(collector, source, error)
		       : 0;
}

void inventory_free(struct inventory *inventory)
{
	coverage_free(&inventory->coverage);
	string_pool_free(&inventory->scopes);
	for (enum selector selector = 0; selector < SELECTOR_COUNT; selector++)
		string_pool_free(&inventory->values[selector]);
}
