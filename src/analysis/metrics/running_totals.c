#include "analysis/metrics/running_totals.h"

#include <stdio.h>

#include "analysis/readings/tally_scan.h"
#include "analysis/waits/cgroup_waits.h"
#include "base/text.h"

#define STALL_NS MINUTE
#define EARLY_NS MINUTE /* for which a wait is kept for a cgroup that has no readings */
#define KEEP_REMOVED_NS (5 * MINUTE) /* in which a removed cgroup's last counts can be scraped */

enum {
	MOST_LOSS_KINDS = 64
};

/* What one stretch adds. The table is made anew each time, which is what frees dead names. */
struct step {
	struct selection range;
	struct tally tally;
	struct cgroup_waits waits;
	struct running_totals next;
	struct buffer scratch;
	bool failed;
};

static struct meter_table table_make(void)
{
	struct row_set set = row_set_keyed(struct meter_series, container);

	return (struct meter_table){ .series.set = set, .early_waits.set = set };
}

struct running_totals running_totals_make(int64_t now)
{
	return (struct running_totals){ .until = now - SOURCE_LATENESS_NS, .table = table_make() };
}

void running_totals_free(struct running_totals *meter)
{
	row_set_free(&meter->table.series.set);
	row_set_free(&meter->table.early_waits.set);
	string_pool_free(&meter->table.strings);
	array_free(&meter->losses);
}

static const char *visible(struct step *step, const char *text)
{
	buffer_clear(&step->scratch);
	text_put_visible(&step->scratch, text);
	step->failed |= step->scratch.failed;
	return buffer_text(&step->scratch);
}

static uint32_t add_text(struct step *step, const char *text)
{
	text = visible(step, text);

	uint32_t number = string_pool_add(&step->next.table.strings, text);

	step->failed |= number == ROW_NONE;
	return number == ROW_NONE ? 0 : number;
}

static struct meter_series *find_series(struct meter_table *table, const struct meter_series *key)
{
	uint32_t row = row_set_find(&table->series.set, key);

	return row == ROW_NONE ? NULL : &table->series.items[row];
}

/* Returns false if the series is new and there is no room. */
static bool add_series(struct step *step, const struct meter_series *series)
{
	struct meter_table *table = &step->next.table;
	struct meter_series *known = find_series(table, series);

	if (known) {
		known->value += series->value;
		known->scaled |= series->scaled;
	} else if (table->series.count < METER_MOST_SERIES) {
		step->failed |= row_set_intern(&table->series.set, series) == ROW_NONE;
	} else {
		return false;
	}
	return true;
}

/* The sum of the caches is left to the scraper, which would otherwise count it twice. */
static bool is_sum_of_domains(const struct tally *tally, size_t column)
{
	return !tally->columns.items[column].domain && column + 1 < tally->columns.count &&
	       tally->columns.items[column + 1].domain;
}

static bool share_a_container(const struct tally_node *a, const struct tally_node *b)
{
	return (*a->container || *a->container_id) && strcmp(a->container, b->container) == 0 &&
	       strcmp(a->container_id, b->container_id) == 0;
}

/* Only a container's top cgroup bears its names, or a sum by them would count the rest twice. */
static struct meter_series describe(struct step *step, const struct tally_node *node)
{
	struct meter_series owner = { .path = add_text(step, node->path),
				      .pid = node->pid,
				      .last_seen = step->range.until };
	char short_id[13];

	if (node->parent != ROW_NONE &&
	    share_a_container(node, &step->tally.nodes.items[node->parent]))
		return owner;
	snprintf(short_id, sizeof(short_id), "%.12s", node->container_id);
	owner.container = add_text(step, *node->container ? node->container : short_id);
	owner.pod = add_text(step, node->pod);
	return owner;
}

static void add_node(struct step *step, size_t index)
{
	const struct tally *tally = &step->tally;
	const struct tally_node *node = &tally->nodes.items[index];
	const struct meter_series owner = describe(step, node);

	for (size_t i = 0; i < tally->columns.count; i++) {
		const struct tally_column *column = &tally->columns.items[i];
		const struct tally_value *value = tally_at(tally, index, i);
		struct meter_series series = owner;

		if (!value->has_total || is_sum_of_domains(tally, i))
			continue;
		series.measure = add_text(step, column->name);
		series.domain = column->domain;
		series.unit = column->unit;
		series.is_level = column->flags & CHUNK_MEASURE_LEVEL;
		series.scaled = value->scaled;
		series.value = value->total;
		step->next.table.left_out += !add_series(step, &series);
	}
	if (step->waits.watched_ns && !node->pid) {
		struct meter_series series = owner;

		series.measure = add_text(step, METER_CPU_WAIT);
		series.unit = CHUNK_UNIT_NANOSECONDS;
		step->next.table.left_out += !add_series(step, &series);
	}
}

/* From the top down, so that what finds no room is still in the totals of its ancestors. */
static void add_nodes(struct step *step)
{
	size_t left = step->tally.nodes.count;

	for (uint32_t depth = 0; left; depth++)
		for (size_t index = 0; index < step->tally.nodes.count; index++)
			if (step->tally.nodes.items[index].depth == depth) {
				add_node(step, index);
				left--;
			}
}

/* A cgroup's threads may wait before it is first read, and so before it has a series. */
static void add_own_wait(struct step *step, const char *path, size_t length, uint64_t ns,
			 int64_t first_seen)
{
	struct meter_table *table = &step->next.table;
	struct meter_series key = { .measure = string_pool_add(&table->strings, METER_CPU_WAIT),
				    .path = string_pool_intern(&table->strings, path, length),
				    .last_seen = first_seen };
	struct meter_series *series = find_series(table, &key);

	step->failed |= key.measure == ROW_NONE || key.path == ROW_NONE;
	if (!series && step->range.until - first_seen < EARLY_NS &&
	    table->early_waits.count < METER_MOST_SERIES) {
		uint32_t row = row_set_intern(&table->early_waits.set, &key);

		step->failed |= row == ROW_NONE;
		series = row == ROW_NONE ? NULL : &table->early_waits.items[row];
	}
	if (series)
		series->value += ns;
}

static void add_wait(struct step *step, const char *cgroup, uint64_t ns)
{
	const char *path = visible(step, *cgroup ? cgroup : "/");
	size_t whole = strlen(path);

	for (size_t length = 1; length <= whole; length++)
		if (length == 1 || length == whole || path[length] == '/')
			add_own_wait(step, path, length, ns, step->range.until);
}

static void carry_totals(struct step *step, const struct meter_table *old)
{
	array_for_each(earlier, &old->series) {
		struct meter_series series = *earlier;
		uint32_t *texts[] = { &series.measure, &series.path, &series.container,
				      &series.pod };

		if (series.is_level)
			continue;
		for (size_t i = 0; i < LENGTH(texts); i++)
			*texts[i] = add_text(step, string_pool_get(&old->strings, *texts[i]));
		series.scaled = false;
		if (find_series(&step->next.table, &series) ||
		    step->range.until - series.last_seen < KEEP_REMOVED_NS)
			add_series(step, &series);
	}
	array_for_each(wait, &old->early_waits) {
		const char *path = string_pool_get(&old->strings, wait->path);

		add_own_wait(step, path, strlen(path), wait->value, wait->last_seen);
	}
}

static void add_loss(struct step *step, const char *kind, uint64_t count)
{
	struct meter_loss loss = { .count = count };

	snprintf(loss.kind, sizeof(loss.kind), "%s",
		 step->next.losses.count < MOST_LOSS_KINDS ? kind : loss_name(LOSS_UNKNOWN));
	array_for_each(known, &step->next.losses)
		if (strcmp(known->kind, loss.kind) == 0) {
			known->count += count;
			return;
		}
	step->failed |= !array_append(&step->next.losses, loss);
}

static bool is_in_range(const struct step *step, int64_t time)
{
	return time >= step->range.since && time < step->range.until;
}

/* A loss belongs to the stretch in which it ends. A coverage has those of its neighbours too. */
static int count_chunk(const struct selected *selected, void *state, UNUSED struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct step *step = *(struct step **)state;
	uint64_t truncated = 0;

	array_for_each(loss, &chunk->losses)
		if (is_in_range(step, loss->until))
			add_loss(step, chunk_text(chunk, loss->kind), loss->count);
	array_for_each(sample, &chunk->samples)
		if (is_in_range(step, sample->time)) {
			step->next.samples++;
			truncated += (sample->flags & CHUNK_SAMPLE_TRUNCATED) != 0;
		}
	if (truncated)
		add_loss(step, loss_name(LOSS_TRUNCATED_STACKS), truncated);
	return 0;
}

static int take_step(struct step *step, const struct running_totals *meter, struct source *source,
		     struct hc_error *error)
{
	static const struct analysis counting = { sizeof(struct step *), scan_want_samples,
						  .add = count_chunk };
	struct scan scan = { .source = source };

	array_for_each(loss, &meter->losses)
		add_loss(step, loss->kind, loss->count);
	tally_scan(&scan, &step->tally, &step->range);
	cgroup_waits_scan(&scan, &step->waits, &step->range);
	scan_add(&scan, &counting, &step->range, NULL, (void *)&step);
	if (scan_run(&scan, error) < 0)
		return -1;
	add_nodes(step);
	carry_totals(step, &meter->table);
	array_for_each(wait, &step->waits.rows)
		add_wait(step, string_pool_get(&step->waits.paths, wait->path),
			 (uint64_t)wait->cpu_wait_ns);
	step->next.samples += meter->samples;
	step->next.recorded_ns = meter->recorded_ns + step->tally.coverage.recorded_ns;
	return step->failed ? error_memory(error) : 0;
}

static void step_free(struct step *step)
{
	tally_free(&step->tally);
	cgroup_waits_free(&step->waits);
	running_totals_free(&step->next);
	buffer_free(&step->scratch);
}

int running_totals_advance(struct running_totals *meter, struct source *source, int64_t now,
			   struct hc_error *error)
{
	int64_t newest = source_newest(source);
	int64_t until = MIN(now - SOURCE_LATENESS_NS, source_settled(source));

	/* The clock was set back. Waiting for it to return might take days. */
	if (now < meter->until)
		meter->until = now - SOURCE_LATENESS_NS;
	meter->stalled = now - newest > STALL_NS;
	if (until <= meter->until)
		return 0;

	CLEANUP(step_free)
	struct step step = {
		.range = { .since = meter->until, .until = until },
		/* A share by time could fall before the cgroup was made, and have no series. */
		.waits.by_period_end = true,
		.next = { .until = until, .stalled = meter->stalled, .table = table_make() },
	};

	if (take_step(&step, meter, source, error) < 0)
		return -1;

	struct running_totals old = *meter;

	*meter = step.next;
	step.next = old;
	return 0;
}
