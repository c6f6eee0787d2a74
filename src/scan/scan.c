#include "scan/scan.h"

#include "scan/loss_effect.h"
#include "store/block.h"

/* Whether it asks for nothing that a store's sum leaves out, time apart. */
static bool sums_serve(const struct want *want)
{
	static const char *const kept[] = { "cgroup",  "container", "pod",   "unit",
					    "process", "comm",      "pid",   "host",
					    "event",   "binary",    "symbol" };
	const struct keys *keys = want->keys;
	size_t served = 0;

	/* Steps of readings begin where the range does, and so cut through sums. */
	if (!keys)
		return want->tables == TABLES_READINGS && !want->steps.length_ns;
	for (size_t key = 0; key < keys->count; key++) {
		served += keys->items[key]->level == KEY_OF_TIME;
		for (size_t index = 0; index < LENGTH(kept); index++)
			served += strcmp(keys->items[key]->name, kept[index]) == 0;
	}
	return served == keys->count && want->leaves && !want->selection->tids.count &&
	       !want->selection->symbols.count &&
	       !selection_wants_event(want->selection, OFF_CPU_EVENT);
}

/* A short range is quick without sums, and its samples also tell how whole their stacks are. */
static enum resolution coarsest_resolution(const struct want *want, const struct source *source)
{
	enum resolution resolution = RESOLUTION_HOURS;

	if (!source->span_count || !sums_serve(want))
		return RESOLUTION_SAMPLES;

	int64_t since = MAX(want->selection->since, source->spans->since);
	int64_t until = MIN(want->selection->until, source->spans[source->span_count - 1].until);

	if (until <= (__int128)since + HOUR)
		return RESOLUTION_SAMPLES;

	struct steps even = steps_make_even(want->steps, since, until);

	while (even.length_ns && (even.length_ns % resolution_step_ns(resolution) ||
				  even.phase_ns % resolution_step_ns(resolution)))
		resolution--;
	return resolution;
}

static int begin(struct scan *scan, struct scan_entry *entry, struct hc_error *error)
{
	const struct selection *selection = &entry->selection;
	const struct source *source = selection->of_before ? scan->source->before : scan->source;

	entry->want = (struct want){ selection, selection->since, selection->until,
				     .is_passive = !entry->analysis->add };
	if (!coverage_begin(entry->coverage, source, selection->since, selection->until))
		return error_memory(error);
	if (entry->analysis->want && entry->analysis->want(entry, source, error) < 0)
		return -1;
	/* The first stretch has the gaps of the whole range. */
	if (scan->follows)
		entry->coverage->losses.count = 0;
	entry->want.coarsest = coarsest_resolution(&entry->want, source);
	array_for_each(other, &scan->entries)
		if (!(*other)->want.is_passive && !entry->want.is_passive) {
			(*other)->takes_more_sums |= (*other)->want.coarsest > entry->want.coarsest;
			entry->takes_more_sums |= entry->want.coarsest > (*other)->want.coarsest;
		}
	return 0;
}

struct scan_entry *scan_add(struct scan *scan, const struct analysis *analysis,
			    const struct selection *selection, struct coverage *coverage,
			    const void *state)
{
	if (scan->failure.code)
		return NULL;

	struct scan_entry *entry = malloc(sizeof(*entry) + analysis->size);

	if (!entry || !array_append(&scan->entries, entry)) {
		free(entry);
		error_memory(&scan->failure);
		return NULL;
	}
	*entry = (struct scan_entry){ analysis, memcpy(entry + 1, state, analysis->size),
				      .selection = *selection,
				      .coverage = coverage ?: &entry->own_coverage };
	return begin(scan, entry, &scan->failure) < 0 ? NULL : entry;
}

/* The store tells that only sums remain if they fall short for any analysis. */
static bool is_for_others(const struct scan_entry *entry, const struct chunk *chunk,
			  const struct loss *loss)
{
	return entry->takes_more_sums && chunk->sum_step_ns &&
	       chunk->sum_step_ns <= resolution_step_ns(entry->want.coarsest) &&
	       chunk->since >= entry->selection.since && chunk->until <= entry->selection.until &&
	       loss_find(loss->kind) == LOSS_ONLY_SUMS;
}

static bool gather_losses(struct scan_entry *entry, const struct chunk *chunk)
{
	const struct selection *selection = &entry->selection;

	array_for_each(row, &chunk->losses) {
		if (!row->count || row->until < selection->since ||
		    row->since >= selection->until || !selection_wants_loss(selection, chunk, row))
			continue;

		struct loss loss = loss_from_row(chunk, row);

		if (!is_for_others(entry, chunk, &loss) &&
		    !coverage_put_loss(entry->coverage, &loss))
			return false;
	}
	return true;
}

int scan_deliver(struct scan_entry *entry, const struct chunk *chunk, struct hc_error *error)
{
	struct selected selected = { .chunk = chunk };
	bool has_rows = !entry->want.is_passive && entry->want.tables != TABLES_READINGS;

	if ((has_rows && !selected_apply(&selected, &entry->selection, &entry->flags)) ||
	    !gather_losses(entry, chunk) || !coverage_add_marks(entry->coverage, chunk) ||
	    !loss_weigh_samples(entry->coverage, &selected))
		return error_memory(error);
	return entry->analysis->add ? entry->analysis->add(&selected, entry->state, error) : 0;
}

/* Gives a chunk to the analyses that can merge, to the others, or to both. */
static int feed(struct scan *scan, const struct chunk *chunk, bool mergeable, bool others,
		struct hc_error *error)
{
	struct extent extent = block_extent(chunk);

	array_for_each(each, &scan->entries) {
		struct scan_entry *entry = *each;
		/* Other sources have ways of their own to tell what a range needs. */
		bool is_wanted = !scan->source->is_store || entry->want.is_passive ||
				 want_touches(&entry->want, &extent);

		/* A snapshot has the rows that straddle its start on both sides of it. */
		is_wanted &= entry->selection.of_before == ((chunk->flags & CHUNK_BEFORE) != 0);
		if (is_wanted && (entry->analysis->merge ? mergeable : others) &&
		    scan_deliver(entry, chunk, error) < 0)
			return -1;
	}
	return 0;
}

int scan_feed(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct scan *scan = context;

	if (feed(scan, chunk, true, !scan->follows, error) < 0)
		return -1;
	array_for_each(entry, &scan->entries)
		if (scan->follows && !(*entry)->analysis->merge)
			return spool_add(&scan->unmerged, &(struct selected){ .chunk = chunk },
					 error);
	return 0;
}

static int feed_unmerged(const struct selected *kept, void *context, struct hc_error *error)
{
	struct scan *scan = context;

	return scan->follows ? spool_add(&scan->unmerged, kept, error)
			     : feed(scan, kept->chunk, false, true, error);
}

void scan_cancel(struct scan *scan)
{
	/* The state of an earlier one may hold the result of a later. */
	while (scan->entries.count) {
		struct scan_entry *entry = scan->entries.items[--scan->entries.count];

		if (entry->analysis->free)
			entry->analysis->free(entry->state);
		coverage_free(&entry->own_coverage);
		array_free(&entry->flags);
		free(entry);
	}
	array_free(&scan->entries);
	spool_free(&scan->unmerged);
}

static void scan_free(struct scan **scan)
{
	scan_cancel(*scan);
}

static int check(const struct scan *scan, struct hc_error *error)
{
	return scan->failure.code
		       ? error_set(error, scan->failure.code, "%s", scan->failure.message)
		       : 0;
}

int scan_merge(struct scan *scan, struct scan *later, struct hc_error *error)
{
	CLEANUP(scan_free) struct scan *merged = later;

	if (check(scan, error) < 0 || check(merged, error) < 0)
		return -1;
	for (size_t i = 0; i < scan->entries.count; i++) {
		struct scan_entry *entry = scan->entries.items[i];
		struct scan_entry *other = merged->entries.items[i];

		if (!entry->analysis->merge)
			continue;
		if (!coverage_merge(entry->coverage, other->coverage))
			return error_memory(error);
		if (entry->analysis->merge(entry->state, other->state, error) < 0)
			return -1;
	}
	return spool_visit_all(&merged->unmerged, feed_unmerged, scan, error);
}

int scan_finish(struct scan *scan, struct hc_error *error)
{
	CLEANUP(scan_free) struct scan *finished = scan;

	if (check(finished, error) < 0)
		return -1;
	for (size_t i = scan->entries.count; i-- > 0;) {
		struct scan_entry *entry = scan->entries.items[i];

		if (scan->source->streams)
			coverage_move(entry->coverage, scan->source, entry->selection.since,
				      entry->selection.until);
		coverage_sort(entry->coverage);
		if (entry->analysis->finish && entry->analysis->finish(entry->state, error) < 0)
			return -1;
	}
	return 0;
}

/* One request for the wants of the entries from `first` up to `end`. */
static int read_for(struct scan *scan, size_t first, size_t end, chunk_visitor *visit,
		    void *context, struct hc_error *error)
{
	AUTO_FREE struct want *wants = calloc(end - first + 1, sizeof(*wants));
	struct request request = { wants, .since = AFTER_ALL_TIME, .fields = scan->fields,
				   .progress = scan->progress };

	if (!wants)
		return error_memory(error);
	for (size_t i = first; i < end; i++) {
		const struct want *want = &scan->entries.items[i]->want;

		if (want->is_passive)
			continue;
		wants[request.count++] = *want;
		request.since = MIN(request.since, want->since);
		request.until = MAX(request.until, want->until);
		request.tables |= want->tables;
	}
	return request.count ? source_read(scan->source, &request, visit, context, error) : 0;
}

static int deliver(const struct chunk *chunk, void *entry, struct hc_error *error)
{
	return scan_deliver(entry, chunk, error);
}

/* A fleet's server adds up what one analysis does not tell apart, so each has a read of its own. */
static int read_source(struct scan *scan, struct hc_error *error)
{
	if (!scan->source->step_ns)
		return read_for(scan, 0, scan->entries.count, scan_feed, scan, error);
	for (size_t i = 0; i < scan->entries.count; i++)
		if (read_for(scan, i, i + 1, deliver, scan->entries.items[i], error) < 0)
			return -1;
	return 0;
}

int scan_run(struct scan *scan, struct hc_error *error)
{
	CLEANUP(scan_free) struct scan *running = scan;
	int result = check(running, error) ?: read_source(scan, error);

	if (scan->progress.end)
		scan->progress.end(scan->progress.context);
	return result ?: scan_finish(scan, error);
}

int scan_want_samples(struct scan_entry *entry, const struct source *source UNUSED,
		      struct hc_error *error UNUSED)
{
	entry->want.tables = TABLES_SAMPLES;
	return 0;
}
