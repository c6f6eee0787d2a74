#include "analysis/readings/tally_scan.h"

#include "analysis/readings/tally_tree.h"
#include "scan/intervals.h"

enum {
	MOST_SERIES = 1 << 22,
	MOST_MEASURES = 256,
	MOST_DOMAINS = 1024,
};

/* The newest series of one measure of one owner. */
struct latest_series {
	uint32_t owner;
	uint32_t measure;
	uint32_t domain;
	uint32_t sum; /* not part of the key */
};

struct counter {
	struct tally *tally;
	struct tally step; /* what `tally` is, with `visit` */
	const struct source *source;
	const struct selection *selection;
	int64_t step_ns;
	struct steps steps; /* of that length, from the start of the range */
	int64_t until;      /* of the whole range */
	bool finished;
	tally_visitor *visit; /* NULL for a single step */
	void *context;
	struct sums sums;
	ROW_SET(struct latest_series) latest_series;
	ARRAY(uint32_t) owner_of; /* for each cgroup of the chunk; ROW_NONE if it is not wanted */
	ARRAY(uint32_t) sum_of;   /* likewise for each series */
	/* What reaches beyond this step. A reading's `series` is a row of the sums. */
	ARRAY(struct chunk_reading) later_readings;
	ARRAY(struct loss) later_losses;
};

static uint64_t share_before(const struct chunk_reading *reading, int64_t time)
{
	if (time >= reading->until)
		return reading->value;
	if (time <= reading->since)
		return 0;
	return (uint64_t)((unsigned __int128)reading->value *
			  ((uint64_t)time - (uint64_t)reading->since) /
			  ((uint64_t)reading->until - (uint64_t)reading->since));
}

static bool is_level(const struct counter *counter, const struct sum *sum)
{
	return counter->sums.measures.items[sum->measure].flags & CHUNK_MEASURE_LEVEL;
}

/* These two return whether some of it is left for a later step. */
static bool add_reading(struct counter *counter, const struct chunk_reading *reading)
{
	const struct coverage *step = &counter->tally->coverage;
	struct sum *sum = &counter->sums.series.items[reading->series];

	if (reading->since >= step->until)
		return true;
	if (is_level(counter, sum)) {
		sum->value = reading->value;
		sum->flags = reading->flags;
		sum->peak = reading->until <= step->since
				    ? reading->value
				    : MAX(sum->peak, MAX(reading->value, reading->peak));
		return reading->until > step->until;
	}
	sum->missing = reading->flags & CHUNK_READING_MISSING;
	if (reading->since <= step->since)
		sum->flags = reading->flags & CHUNK_READING_MISSING;
	if (reading->until > step->since) {
		sum->value +=
			share_before(reading, step->until) - share_before(reading, step->since);
		sum->flags |= reading->flags;
	}
	return reading->until > step->until;
}

static bool add_loss(struct counter *counter, const struct loss *loss, bool *failed)
{
	struct coverage *step = &counter->tally->coverage;

	if (loss->until >= step->since && loss->since < step->until)
		*failed |= !coverage_put_loss(step, loss);
	return loss->until >= step->until && step->until < counter->until;
}

static int begin_step(struct counter *counter, int64_t since, struct hc_error *error)
{
	struct coverage *step = &counter->tally->coverage;
	size_t kept = 0;

	coverage_free(step);

	bool failed =
		!coverage_begin(step, counter->source, since,
				MIN(step_at_time(counter->steps, since).until, counter->until));

	array_for_each(sum, &counter->sums.series)
		if (is_level(counter, sum)) {
			sum->peak = sum->value;
		} else {
			sum->value = 0;
			sum->flags = sum->missing ? CHUNK_READING_MISSING : 0;
		}
	array_for_each(reading, &counter->later_readings)
		if (add_reading(counter, reading))
			counter->later_readings.items[kept++] = *reading;
	counter->later_readings.count = kept;
	kept = 0;
	array_for_each(loss, &counter->later_losses)
		if (add_loss(counter, loss, &failed))
			counter->later_losses.items[kept++] = *loss;
	counter->later_losses.count = kept;
	return failed ? error_memory(error) : 0;
}

/* The start of the first step from `time` on in which something was recorded. */
static int64_t skip_gap(const struct counter *counter, int64_t time)
{
	for (size_t index = 0; index < counter->source->span_count; index++) {
		const struct store_span *span = &counter->source->spans[index];

		if (span->until > time)
			return MAX(time,
				   step_at_time(counter->steps, MAX(span->since, time)).since);
	}
	return counter->until;
}

static bool make_tree(struct counter *counter)
{
	return tally_make_tree(counter->tally, &counter->sums) &&
	       tally_cut_tree(counter->tally, counter->selection->levels);
}

/* Finishes each step that is over by `time`. */
static int advance(struct counter *counter, int64_t time, struct hc_error *error)
{
	struct tally *tally = counter->tally;

	while (counter->visit && !counter->finished && tally->coverage.until <= time) {
		if (!make_tree(counter))
			return error_memory(error);
		if (tally->coverage.recorded_ns &&
		    counter->visit(tally, counter->context, error) < 0)
			return -1;

		int64_t next = skip_gap(counter, tally->coverage.until);

		counter->finished = next >= counter->until;
		if (!counter->finished && begin_step(counter, next, error) < 0)
			return -1;
	}
	return 0;
}

/* Leaves `number` as it is for an empty string. */
static bool keep(struct counter *counter, const struct chunk *chunk, chunk_string string,
		 uint32_t *number)
{
	if (string)
		*number = string_pool_intern(&counter->tally->strings, chunk_text(chunk, string),
					     string_pool_length(&chunk->strings, string));
	return *number != ROW_NONE;
}

static uint32_t add_owner(struct counter *counter, const struct chunk *chunk,
			  const struct chunk_series *series)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[series->cgroup];
	struct sum_owner key = { .id = cgroup->id,
				 .hierarchy = cgroup->hierarchy,
				 .pid = series->pid };

	if (!keep(counter, chunk, chunk->boot_id, &key.boot_id) ||
	    !keep(counter, chunk, cgroup->path, &key.path))
		return ROW_NONE;

	uint32_t row = row_set_intern(&counter->sums.owners.set, &key);
	struct sum_owner *owner = row == ROW_NONE ? NULL : &counter->sums.owners.items[row];

	return owner && keep(counter, chunk, chunk->host, &owner->host) &&
			       keep(counter, chunk, cgroup->container_id, &owner->container_id) &&
			       keep(counter, chunk, cgroup->container, &owner->container) &&
			       keep(counter, chunk, cgroup->pod, &owner->pod) &&
			       keep(counter, chunk, cgroup->unit, &owner->unit)
		       ? row
		       : ROW_NONE;
}

static uint32_t add_measure(struct counter *counter, const struct chunk *chunk, uint32_t row)
{
	const struct chunk_measure *measure = &chunk->measures.items[row];
	struct sum_measure key = { .unit = measure->unit, .flags = measure->flags };

	return keep(counter, chunk, measure->name, &key.name)
		       ? row_set_intern(&counter->sums.measures.set, &key)
		       : ROW_NONE;
}

/* A recorder that stops ends no series, so its successor's must, or a level would count twice. */
static bool succeed(struct counter *counter, uint32_t row)
{
	const struct sum *sum = &counter->sums.series.items[row];
	uint32_t latest = row_set_intern(
		&counter->latest_series.set,
		&(struct latest_series){ sum->owner, sum->measure, (uint32_t)sum->domain, row });

	if (latest == ROW_NONE)
		return false;

	struct sum *earlier = &counter->sums.series.items[counter->latest_series.items[latest].sum];

	if (earlier != sum) {
		earlier->until = MIN(earlier->until, sum->since);
		earlier->ended = true;
	}
	counter->latest_series.items[latest].sum = row;
	return true;
}

static uint32_t add_sum(struct counter *counter, const struct chunk *chunk,
			const struct chunk_series *series)
{
	uint32_t *known = &counter->owner_of.items[series->cgroup];
	struct sum key = { .since = series->since,
			   .owner = *known == ROW_NONE || series->pid
					    ? add_owner(counter, chunk, series)
					    : *known,
			   .measure = add_measure(counter, chunk, series->measure),
			   .domain = series->domain };

	if (key.owner == ROW_NONE || key.measure == ROW_NONE)
		return ROW_NONE;
	if (!series->pid)
		*known = key.owner;

	uint32_t count = counter->sums.series.count;
	uint32_t row = row_set_intern(&counter->sums.series.set, &key);

	if (row == ROW_NONE)
		return ROW_NONE;

	struct sum *sum = &counter->sums.series.items[row];

	if (!sum->ended) {
		sum->ended = series->until != 0;
		sum->until = series->until
				     ?: MIN(chunk->until, INT64_MAX - TALLY_HORIZON_NS) +
						TALLY_HORIZON_NS;
	}
	return row == count && !succeed(counter, row) ? ROW_NONE : row;
}

static int add_series(struct counter *counter, const struct chunk *chunk, struct hc_error *error)
{
	if (!array_fill(&counter->owner_of, chunk->cgroups.count, 0xff) ||
	    !array_reserve(&counter->sum_of, chunk->series.count))
		return error_memory(error);
	for (uint32_t row = 0; row < chunk->series.count; row++) {
		const struct chunk_series *series = &chunk->series.items[row];
		bool wanted = row && series->domain <= MOST_DOMAINS &&
			      tally_wants_series(counter->selection, chunk, series);

		counter->sum_of.items[row] = wanted ? add_sum(counter, chunk, series) : ROW_NONE;
		if (wanted && counter->sum_of.items[row] == ROW_NONE)
			return error_memory(error);
	}
	if (counter->sums.series.count > MOST_SERIES ||
	    counter->sums.measures.count > MOST_MEASURES)
		return error_set(error, E2BIG,
				 "the range holds more than %d series or %d measures; ask for a "
				 "shorter one, or for fewer cgroups or events",
				 MOST_SERIES, MOST_MEASURES);
	return 0;
}

bool tally_wants_series(const struct selection *selection, const struct chunk *chunk,
			const struct chunk_series *series)
{
	const struct chunk_measure *measure = &chunk->measures.items[series->measure];

	return series->since < selection->until &&
	       selection_wants_ids(selection, series->pid ?: -1, series->pid ?: -1) &&
	       selection_wants_event(selection, chunk_text(chunk, measure->name)) &&
	       selection_wants_cgroup(selection, chunk, series->cgroup);
}

static int add_losses(struct counter *counter, const struct chunk *chunk, struct hc_error *error)
{
	bool failed = false;

	array_for_each(row, &chunk->losses) {
		struct loss loss = loss_from_row(chunk, row);

		if ((loss_describe(loss.kind)->costs & USES_READINGS) &&
		    selection_wants_loss(counter->selection, chunk, row) &&
		    add_loss(counter, &loss, &failed) &&
		    !array_append(&counter->later_losses, loss))
			failed = true;
	}
	return failed || !coverage_add_marks(&counter->tally->coverage, chunk) ? error_memory(error)
									       : 0;
}

static int add_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct counter *counter = state;

	if (advance(counter, source_settled_at(chunk), error) < 0 ||
	    add_series(counter, chunk, error) < 0 || add_losses(counter, chunk, error) < 0)
		return -1;
	array_for_each(row, &chunk->readings) {
		struct chunk_reading reading = *row;

		reading.series = counter->sum_of.items[row->series];
		if (reading.series == ROW_NONE || reading.since >= counter->until)
			continue;
		if (advance(counter, reading.since, error) < 0)
			return -1;
		if (add_reading(counter, &reading) && counter->visit &&
		    !array_append(&counter->later_readings, reading))
			return error_memory(error);
	}
	return 0;
}

void tally_want_readings(struct want *want)
{
	want->tables = TABLES_READINGS;
	want_widen(want, TALLY_HORIZON_NS, SOURCE_LATENESS_NS);
}

static int want(struct scan_entry *entry, const struct source *source, struct hc_error *error)
{
	struct counter *counter = entry->state;
	struct sums *sums = &counter->sums;
	const struct coverage *range = entry->coverage;

	sums->measures.set = row_set_of(struct sum_measure);
	sums->owners.set = row_set_keyed(struct sum_owner, host);
	sums->series.set = row_set_keyed(struct sum, until);
	counter->latest_series.set = row_set_keyed(struct latest_series, sum);
	counter->tally = counter->tally ?: &counter->step;
	counter->tally->by_host = entry->selection.hosts_apart;
	counter->source = source;
	counter->selection = &entry->selection;
	counter->until = range->until;
	counter->steps = steps_from(counter->step_ns, range->since);
	if (counter->visit)
		entry->want.steps = counter->steps;
	tally_want_readings(&entry->want);
	/* Then the range is whatever the read turns out to cover. */
	if (source->streams) {
		counter->until = counter->tally->coverage.until = AFTER_ALL_TIME;
		return 0;
	}
	return intervals_check_count(range->recorded_ns, counter->step_ns, error)
		       ?: begin_step(counter, range->since, error);
}

static int finish(void *state, struct hc_error *error)
{
	struct counter *counter = state;

	if (counter->visit)
		return advance(counter, AFTER_ALL_TIME, error);
	if (counter->source->streams)
		coverage_move(&counter->tally->coverage, counter->source, BEFORE_ALL_TIME,
			      AFTER_ALL_TIME);
	return make_tree(counter) ? 0 : error_memory(error);
}

static void counter_free(void *state)
{
	struct counter *counter = state;

	tally_free(&counter->step);
	row_set_free(&counter->sums.measures.set);
	row_set_free(&counter->sums.owners.set);
	row_set_free(&counter->sums.series.set);
	row_set_free(&counter->latest_series.set);
	array_free(&counter->owner_of);
	array_free(&counter->sum_of);
	array_free(&counter->later_readings);
	array_free(&counter->later_losses);
}

/* It keeps its own coverage, which has only the losses that cost readings. */
static const struct analysis analysis = { sizeof(struct counter), want, add_chunk, .finish = finish,
					  .free = counter_free };

struct scan_entry *tally_scan(struct scan *scan, struct tally *tally,
			      const struct selection *selection)
{
	return scan_add(scan, &analysis, selection, NULL,
			&(struct counter){ tally, .step_ns = INT64_MAX });
}

bool tally_scan_update(struct scan_entry *entry)
{
	return make_tree(entry->state);
}

void tally_scan_steps(struct scan *scan, const struct selection *selection, int64_t step_ns,
		      tally_visitor *visit, void *context)
{
	scan_add(scan, &analysis, selection, NULL,
		 &(struct counter){ .step_ns = step_ns, .visit = visit, .context = context });
}
