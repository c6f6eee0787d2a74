/*
 * Names are looked at once for each row of a chunk that a selected sample uses, and a stack is
 * walked once for each context in a chunk. What is left for a sample is a few array lookups.
 */
#include "analysis/profile/profile.h"

#include "analysis/profile/profile_merge.h"
#include "analysis/profile/profile_values.h"
#include "scan/intervals.h"
#include "scan/loss_effect.h"
#include "scan/waits/off_cpu.h"

enum {
	MOST_ROWS = 1 << 24,
	RECENT_BITS = 14,
};

/* Rows, and where the latest were found, which spares most samples the full lookup. */
struct tally {
	struct row_set *rows;
	uint32_t recent[1 << RECENT_BITS];
};

/* What is known of a thread of the chunk: its `who`, and the context of its last sample. */
struct thread_cache {
	struct profile_context key;
	uint32_t context;
};

struct builder {
	struct profile *profile;
	struct tally tally;
	bool by_cpu;
	bool by_frame;
	bool has_open_sums; /* a sample stands for others, up to the end of the range */
	bool has_folded;
	uint32_t rows_at_fold; /* how many the last fold left */
	profile_visitor *each;
	void *each_context;
	struct intervals intervals;
	struct coverage interval;                   /* only its basis is used */
	uint32_t recent_contexts[1 << RECENT_BITS]; /* checked before use */
	struct steps steps;
	struct time_step step; /* of the last sample */
	uint64_t walks;
	struct interner names;
	struct buffer stack;

	/* The chunk at hand. In these arrays, ROW_NONE stands for "not looked at". */
	const struct chunk *chunk;
	ARRAY(uint32_t) events;
	ARRAY(struct thread_cache) threads;
	ARRAY(uint32_t) places; /* by frame */
	struct profile_values values;
	/* Its samples by context and by its own stack numbers, when stacks matter. */
	ROW_SET(struct profile_row) pending;
	struct tally pending_tally;
};

/* The number in `set` of the values that the keys of one level have for a row of the chunk. */
static uint32_t label(struct builder *builder, struct row_set *set, enum key_level level,
		      uint32_t row)
{
	const struct keys *keys = &builder->profile->keys;
	int64_t values[MOST_KEYS] = { 0 };

	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i]->level == level)
			values[i] =
				intern_key(&builder->names, keys->items[i], builder->chunk, row);
	return intern_row(&builder->names, set, values);
}

static inline uint32_t place_of(struct builder *builder, uint32_t stack)
{
	uint32_t frame = builder->by_frame ? builder->chunk->stacks.items[stack].frame : 0;
	uint32_t *place = &builder->places.items[frame];

	if (*place == ROW_NONE)
		*place = label(builder, &builder->profile->places, KEY_OF_FRAME, frame);
	return *place;
}

static uint32_t add_event(struct builder *builder, const struct chunk_event *event)
{
	struct profile *profile = builder->profile;
	struct profile_event added = { intern_text(&builder->names,
						   chunk_text(builder->chunk, event->name)),
				       event->flags, .base_period = event->base_period };
	uint32_t number = intern_row(&builder->names, &profile->events.set, &added);

	if (!builder->names.failed &&
	    event->base_period < profile->events.items[number].base_period)
		profile->events.items[number].base_period = event->base_period;
	return number;
}

static inline int64_t step_of(struct builder *builder, int64_t time)
{
	if (builder->steps.length_ns && (time < builder->step.since || time >= builder->step.until))
		builder->step = step_at_time(builder->steps, time);
	return builder->step.since;
}

/* Fields can differ between the samples of a thread, so this is worth a cache of its own. */
static inline uint32_t find_context(struct builder *builder, const struct profile_context *key)
{
	struct profile *profile = builder->profile;
	uint64_t mixed = ((uint64_t)key->who << 40) + ((uint64_t)key->event << 32) +
			 ((uint64_t)key->cpu << 20) + key->fields;
	uint32_t *recent = &builder->recent_contexts[hash_bits(mixed, RECENT_BITS)];

	if (*recent >= profile->contexts.count ||
	    memcmp(&profile->contexts.items[*recent], key, sizeof(*key)) != 0)
		*recent = intern_row(&builder->names, &profile->contexts.set, key);
	return *recent;
}

static inline uint32_t context_of(struct builder *builder, const struct chunk_sample *sample,
				  uint32_t fields)
{
	struct profile *profile = builder->profile;
	struct thread_cache *cache = &builder->threads.items[sample->thread];
	uint32_t *event = &builder->events.items[sample->event];
	int32_t cpu = builder->by_cpu ? sample->cpu : 0;
	int64_t time = step_of(builder, sample->time);

	if (*event == ROW_NONE)
		*event = add_event(builder, &builder->chunk->events.items[sample->event]);
	if (cache->key.event == *event && cache->key.cpu == cpu && cache->key.time == time &&
	    cache->key.fields == fields)
		return cache->context;
	if (cache->key.who == ROW_NONE)
		cache->key.who = label(builder, &profile->whos, KEY_OF_THREAD, sample->thread);
	cache->key = (struct profile_context){ time, *event, cache->key.who, cpu, fields };
	cache->context = find_context(builder, &cache->key);
	return cache->context;
}

/* Then `recent` is wrong more often than right, and each wrong guess is a wait for memory. */
static inline bool tally_is_large(const struct tally *tally)
{
	return tally->rows->count > 2 * LENGTH(tally->recent);
}

/* Borrowed until the next call. NULL when there is no room. */
static inline struct profile_row *tally_row(struct tally *tally, uint32_t context, uint32_t site)
{
	uint32_t *recent = &tally->recent[hash_bits((uint64_t)context << 32 | site, RECENT_BITS)];
	struct profile_row *rows = tally->rows->rows;

	if (!tally_is_large(tally) && *recent < tally->rows->count &&
	    rows[*recent].context == context && rows[*recent].site == site)
		return &rows[*recent];
	*recent = row_set_intern(tally->rows,
				 &(struct profile_row){ .context = context, .site = site });
	return *recent < MOST_ROWS ? row_set_at(tally->rows, *recent) : NULL;
}

/* A sample whose row is known by its key, and has yet to be found. */
struct entry {
	uint32_t context;
	uint32_t site;
	const struct chunk_sample *sample;
};

static inline void add_entry(struct builder *builder, const struct chunk_sample *sample,
			     struct profile_row *row, struct loss *truncated)
{
	const struct values_cache *values = profile_values_of(&builder->values, sample->values);
	struct profile_event *event =
		&builder->profile->events.items[builder->events.items[sample->event]];
	struct weight weight = { 1 + (uint64_t)sample->repeats, sample->period };

	weight_add(&row->self, weight);
	if (values->has_sum) {
		sum_add(&row->sum, values->sum);
		event->has_sum = true;
	}
	if (sample->flags & CHUNK_SAMPLE_TRUNCATED) {
		if (truncated->count == 0)
			truncated->since = sample->time;
		truncated->count += weight.samples;
		truncated->until = sample->time;
		weight_add(&event->truncated, weight);
	}
}

static void prefetch_leaves(const struct builder *builder, uint32_t first, uint32_t end)
{
	const struct chunk *chunk = builder->chunk;

	for (uint32_t i = first; i < end; i++) {
		uint32_t frame = chunk->stacks.items[chunk->samples.items[i].stack].frame;

		__builtin_prefetch(&builder->places.items[frame]);
		__builtin_prefetch(&chunk->frames.items[frame]);
	}
}

/* Samples go in batches, so that in large tables their waits for memory overlap. */
static bool add_batch(struct builder *builder, const struct selected *selected, uint32_t first,
		      struct loss *truncated)
{
	bool leaves = builder->profile->mode == PROFILE_LEAVES;
	struct tally *tally = leaves ? &builder->tally : &builder->pending_tally;
	uint32_t end = MIN(first + ROW_SET_BATCH, selected->end_sample);
	struct entry entries[ROW_SET_BATCH];
	size_t count = 0;

	if (leaves && builder->chunk->frames.count > LENGTH(tally->recent))
		prefetch_leaves(builder, first, end);
	for (uint32_t i = first; i < end; i++) {
		const struct chunk_sample *sample = &selected->chunk->samples.items[i];

		if (!selected_wants(selected, sample))
			continue;
		entries[count].sample = sample;
		entries[count].site = leaves ? place_of(builder, sample->stack) : sample->stack;
		entries[count++].context =
			context_of(builder, sample,
				   profile_values_of(&builder->values, sample->values)->fields);
	}
	if (tally_is_large(tally))
		row_set_prefetch(tally->rows, entries, sizeof(*entries), count);
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		struct profile_row *row = tally_row(tally, entry->context, entry->site);

		if (!row || builder->names.failed)
			return false;
		add_entry(builder, entry->sample, row, truncated);
	}
	return true;
}

static bool add_samples(struct builder *builder, const struct selected *selected)
{
	struct loss truncated = { .count = 0 };

	for (uint32_t i = selected->first_sample; i < selected->end_sample; i += ROW_SET_BATCH)
		if (!add_batch(builder, selected, i, &truncated))
			return false;
	if (builder->has_open_sums)
		truncated.until = builder->profile->coverage.recorded_until;
	return truncated.count == 0 ||
	       coverage_add_loss(&builder->profile->coverage, LOSS_TRUNCATED_STACKS,
				 truncated.count, truncated.since, truncated.until);
}

static bool add_to_callers(struct builder *builder, const struct profile_row *pending)
{
	uint64_t walk = ++builder->walks;
	uint32_t stack = pending->site;

	do {
		struct profile_row *row =
			tally_row(&builder->tally, pending->context, place_of(builder, stack));

		if (!row)
			return false;
		if (stack == pending->site)
			weight_add(&row->self, pending->self);
		/* A function that recurses is met again on the same walk. */
		if (row->last_walk != walk)
			weight_add(&row->children, pending->self);
		row->last_walk = walk;
		stack = builder->chunk->stacks.items[stack].caller;
	} while (stack);
	return true;
}

static bool add_whole_stack(struct builder *builder, const struct profile_row *pending)
{
	struct buffer *places = &builder->stack;

	buffer_clear(places);
	for (uint32_t stack = pending->site; stack;
	     stack = builder->chunk->stacks.items[stack].caller)
		buffer_put_varint(places, place_of(builder, stack));

	uint32_t site = string_pool_intern(&builder->profile->stacks, places->data, places->size);
	struct profile_row *row =
		tally_row(&builder->tally, pending->context, interner_check(&builder->names, site));

	if (row)
		weight_add(&row->self, pending->self);
	return row && !places->failed;
}

static bool add_chunk(struct builder *builder, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	bool children = builder->profile->mode == PROFILE_CHILDREN;

	builder->chunk = chunk;
	row_set_clear(&builder->pending.set);
	if (!array_fill(&builder->events, chunk->events.count, 0xff) ||
	    !array_fill(&builder->threads, chunk->threads.count, 0xff) ||
	    !profile_values_begin_chunk(&builder->values, chunk) ||
	    !array_fill(&builder->places, chunk->frames.count, 0xff) ||
	    !add_samples(builder, selected))
		return false;
	array_for_each(pending, &builder->pending)
		if (!(children ? add_to_callers : add_whole_stack)(builder, pending))
			return false;
	return !builder->names.failed && quality_add(&builder->profile->quality, selected);
}

/* The place that folded stacks end in. The chunk at hand is forgotten. */
static uint32_t rare_place(struct builder *builder)
{
	struct chunk *chunk = chunk_new();
	uint32_t frame =
		chunk ? chunk_add(chunk, frames, .symbol = chunk_add_string(chunk, PROFILE_RARE))
		      : 0;

	builder->chunk = chunk;
	builder->names.failed |= !frame;

	uint32_t place = frame ? label(builder, &builder->profile->places, KEY_OF_FRAME, frame) : 0;

	builder->chunk = NULL;
	chunk_free(chunk);
	return place;
}

/* Each context keeps a row, so with very many a fold cannot reach its aim. */
static bool keep_within_limit(struct builder *builder)
{
	struct profile *profile = builder->profile;

	if (!profile->most_rows ||
	    profile->rows.count <= MAX(profile->most_rows, builder->rows_at_fold * 3 / 2))
		return true;
	builder->has_folded = true;
	builder->names.failed |= !profile_fold(profile, rare_place(builder));
	builder->rows_at_fold = profile->rows.count;
	return !builder->names.failed;
}

static int visit_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct builder *builder = context;

	if (!add_chunk(builder, selected) || !keep_within_limit(builder) ||
	    !loss_weigh_samples(&builder->interval, selected))
		return error_set(
			error, ENOMEM,
			"the answer is too large to hold; ask for a shorter range or fewer keys");
	if (builder->values.sums_text)
		return error_set(error, EINVAL,
				 "the field %s is text, which cannot be summed; group by it with "
				 "--by field:%s",
				 builder->profile->summed, builder->profile->summed);
	return 0;
}

static void builder_free(void *state)
{
	struct builder *builder = state;

	intervals_free(&builder->intervals);
	buffer_free(&builder->names.scratch);
	buffer_free(&builder->stack);
	array_free(&builder->events);
	array_free(&builder->threads);
	array_free(&builder->places);
	array_free(&builder->values.caches);
	row_set_free(&builder->pending.set);
}

static void make_tables(struct profile *profile)
{
	size_t values_size = MAX(profile->keys.count, 1) * sizeof(int64_t);

	profile->events.set = row_set_make(sizeof(struct profile_event), sizeof(uint32_t));
	profile->rows.set = row_set_keyed(struct profile_row, self);
	profile->contexts.set = row_set_of(struct profile_context);
	profile->whos = profile->places = profile->fields = row_set_make(values_size, values_size);
}

static void add_totals(struct profile *profile)
{
	array_for_each(row, &profile->rows) {
		struct profile_event *event =
			&profile->events.items[profile_context_of(profile, row)->event];

		weight_add(&event->total, row->self);
		sum_add(&event->sum, row->sum);
	}
	quality_sort(&profile->quality);
}

static int want(struct scan_entry *entry, const struct source *source,
		struct hc_error *error UNUSED)
{
	struct builder *builder = entry->state;
	struct profile *profile = builder->profile;

	make_tables(profile);
	builder->tally.rows = &profile->rows.set;
	builder->pending.set = profile->rows.set;
	builder->pending_tally.rows = &builder->pending.set;
	builder->by_cpu = keys_have(&profile->keys, KEY_OF_CPU);
	builder->by_frame = keys_have(&profile->keys, KEY_OF_FRAME);
	builder->has_open_sums = source->step_ns && !builder->each;
	builder->names.strings = &profile->strings;
	builder->values = (struct profile_values){ profile, .names = &builder->names };
	entry->want.tables = TABLES_SAMPLES;
	entry->want.keys = &profile->keys;
	entry->want.leaves = profile->mode == PROFILE_LEAVES;
	entry->want.steps = builder->steps = keys_steps(&profile->keys, entry->selection.since);
	(builder->each ? &builder->interval : entry->coverage)->basis.uses =
		loss_uses_of(&profile->keys, entry->want.leaves, &entry->selection);
	return 0;
}

static int merge(void *state, void *later_state, struct hc_error *error)
{
	struct builder *builder = state;
	const struct builder *later = later_state;

	builder->has_folded |= later->has_folded;
	return profile_merge(builder->profile, later->profile) && keep_within_limit(builder)
		       ? 0
		       : error_memory(error);
}

static int finish(void *state, struct hc_error *error)
{
	struct builder *builder = state;
	struct coverage *coverage = &builder->profile->coverage;

	add_totals(builder->profile);
	if (builder->has_folded &&
	    !coverage_add_loss(coverage, LOSS_RARE_STACKS,
			       profile_count_folded(builder->profile, rare_place(builder)),
			       coverage->since, coverage->until))
		builder->names.failed = true;
	return builder->names.failed ? error_memory(error) : 0;
}

void profile_scan(struct scan *scan, struct profile *profile, const struct selection *selection)
{
	static const struct analysis analysis = {
		sizeof(struct builder), want, visit_chunk, merge, finish, builder_free
	};
	struct scan_entry *entry = scan_add(scan, &analysis, selection, &profile->coverage,
					    &(struct builder){ .profile = profile });

	off_cpu_scan(scan, entry, OFF_CPU_WITH_STACKS, (struct steps){ 0 });
}

/* The scan goes on with the profile's coverage, so that is put aside for the visit. */
static int finish_interval(struct coverage *part, void *context, struct hc_error *error)
{
	struct builder *builder = context;
	struct profile *profile = builder->profile;
	struct profile empty = { profile->keys, profile->mode, profile->summed,
				 .coverage = profile->coverage };

	add_totals(profile);
	profile->coverage = *part;
	profile->coverage.basis = builder->interval.basis;
	builder->interval.basis = (struct coverage_basis){ .uses = builder->interval.basis.uses };

	int result = builder->each(profile, builder->each_context, error);

	profile->coverage = (struct coverage){ 0 };
	profile_free(profile);
	*profile = empty;
	make_tables(profile);
	return result;
}

static int want_intervals(struct scan_entry *entry, const struct source *source,
			  struct hc_error *error)
{
	struct builder *builder = entry->state;
	int64_t length_ns = builder->intervals.length_ns;

	builder->intervals = (struct intervals){
		length_ns,
		visit_chunk,
		finish_interval,
		builder,
		&entry->selection,
		entry->coverage,
		.has_off_cpu =
			source->is_store && selection_wants_event(&entry->selection, OFF_CPU_EVENT),
	};
	want(entry, source, error);
	/* A source that sums has to keep the intervals apart, unless asked for other steps. */
	if (!builder->steps.length_ns)
		entry->want.steps = steps_from(length_ns, entry->coverage->since);
	entry->want.leaves = false;
	return source->streams
		       ? 0
		       : intervals_check_count(entry->coverage->recorded_ns, length_ns, error);
}

static int split(const struct selected *selected, void *state, struct hc_error *error)
{
	return intervals_add(&((struct builder *)state)->intervals, selected, error);
}

static int finish_intervals(void *state, struct hc_error *error)
{
	return intervals_finish(&((struct builder *)state)->intervals, error);
}

void profile_scan_intervals(struct scan *scan, struct profile *profile,
			    const struct selection *selection, int64_t interval_ns,
			    profile_visitor *visit, void *context)
{
	static const struct analysis analysis = { sizeof(struct builder), want_intervals, split,
						  .finish = finish_intervals,
						  .free = builder_free };
	struct scan_entry *entry =
		scan_add(scan, &analysis, selection, &profile->coverage,
			 &(struct builder){ .profile = profile,
					    .each = visit,
					    .each_context = context,
					    .intervals.length_ns = interval_ns });

	if (entry)
		off_cpu_scan(scan, entry, OFF_CPU_WITH_STACKS,
			     steps_from(interval_ns, profile->coverage.since));
}
