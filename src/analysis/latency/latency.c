#include "analysis/latency/latency.h"

#include "scan/interner.h"

enum {
	FINE_BITS = 7, /* an octave has 128 buckets, each less than 0.8% wide */
	MOST_ROWS = 1 << 20,
	MOST_BUCKETS = 1 << 24,
};

/* The row of the buckets of `all`, which sorts last. */
#define ALL_ROWS UINT32_MAX

struct builder {
	struct latency *latency;
	struct pairs outliers;
	struct steps steps;
	struct interner names;
};

static uint32_t bucket_of(int64_t length_ns)
{
	unsigned shift =
		(unsigned)MAX(63 - __builtin_clzll((uint64_t)length_ns | 1) - FINE_BITS, 0);

	return (shift << FINE_BITS) + (uint32_t)(length_ns >> shift);
}

static int64_t middle_of(uint32_t bucket)
{
	unsigned shift = MAX(bucket >> FINE_BITS, 1) - 1;

	return ((int64_t)(bucket - (shift << FINE_BITS)) << shift) + (INT64_C(1) << shift) / 2;
}

static int64_t value_of(struct builder *builder, const struct pair *pair, size_t index)
{
	const struct keys *keys = &builder->latency->keys;
	const struct key *key = keys->items[index];
	const struct chunk *chunk = pair->from.chunk;
	const struct chunk_sample *sample = pair->from.sample;

	switch (key->level) {
	case KEY_OF_THREAD:
		return intern_key(&builder->names, key, chunk, pair->thread);
	case KEY_OF_FRAME:
		return intern_key(&builder->names, key, chunk,
				  chunk->stacks.items[sample->stack].frame);
	case KEY_OF_EVENT:
		return intern_text(&builder->names, chunk_event_name(chunk, sample->event));
	case KEY_OF_CPU:
		return pair->to.sample->cpu;
	case KEY_OF_TIME:
		return step_at_time(builder->steps, sample->time).since;
	case KEY_OF_FIELD:
		break;
	}

	/* The beginning's, or failing that the end's, like a system call's "ret". */
	const char *name = keys_field(keys, index);
	int64_t value = intern_field(&builder->names, chunk, sample->values, name);

	return value != NO_VALUE ? value
				 : intern_field(&builder->names, pair->to.chunk,
						pair->to.sample->values, name);
}

static bool count(struct latency *latency, struct latency_row *row, uint32_t number,
		  int64_t length_ns)
{
	uint32_t bucket = row_set_intern(
		&latency->buckets.set, &(struct latency_bucket){ number, bucket_of(length_ns), 0 });

	if (bucket >= MOST_BUCKETS)
		return false;
	latency->buckets.items[bucket].count++;
	row->min_ns = row->count++ ? MIN(row->min_ns, length_ns) : length_ns;
	row->max_ns = MAX(row->max_ns, length_ns);
	row->total_ns += (uint64_t)length_ns;
	return true;
}

static int add_pair(const struct pair *pair, void *context, struct hc_error *error)
{
	struct builder *builder = context;
	struct latency *latency = builder->latency;
	struct latency_row fresh = { 0 };

	for (size_t i = 0; i < latency->keys.count; i++)
		fresh.values[i] = value_of(builder, pair, i);

	uint32_t number = row_set_intern(&latency->rows.set, &fresh);

	if (builder->names.failed || number >= MOST_ROWS ||
	    !count(latency, &latency->rows.items[number], number, pair->length_ns) ||
	    !count(latency, &latency->all, ALL_ROWS, pair->length_ns))
		return error_set(
			error, ENOMEM,
			"the answer is too large to hold; ask for a shorter range or fewer keys");
	if (latency->slower_than_ns && pair->length_ns > latency->slower_than_ns)
		return builder->outliers.visit(pair, builder->outliers.context, error);
	return 0;
}

static int pass_on_pause(void *context, struct hc_error *error)
{
	const struct pairs *outliers = &((struct builder *)context)->outliers;

	return outliers->pause ? outliers->pause(outliers->context, error) : 0;
}

static int compare_buckets(const void *left, const void *right)
{
	const struct latency_bucket *a = left;
	const struct latency_bucket *b = right;

	return COMPARE(a->row, b->row) ?: COMPARE(a->index, b->index);
}

/* The least length that this share of the pairs do not exceed. */
static int64_t percentile(const struct latency *latency, const struct latency_row *row,
			  unsigned percent)
{
	const struct latency_bucket *bucket = &latency->buckets.items[row->first_bucket];
	uint64_t rank = (row->count * percent + 99) / 100;

	if (rank == row->count)
		return row->max_ns;
	for (; rank > bucket->count; bucket++)
		rank -= bucket->count;
	return MIN(MAX(middle_of(bucket->index), row->min_ns), row->max_ns);
}

static void settle_rows(struct latency *latency)
{
	const struct latency_bucket *buckets = latency->buckets.items;

	array_sort(&latency->buckets, compare_buckets);
	for (uint32_t first = 0, next = 0; first < latency->buckets.count; first = next) {
		uint32_t number = buckets[first].row;
		struct latency_row *row =
			number == ALL_ROWS ? &latency->all : &latency->rows.items[number];

		while (next < latency->buckets.count && buckets[next].row == number)
			next++;
		row->first_bucket = first;
		row->bucket_count = next - first;
		row->p50_ns = percentile(latency, row, 50);
		row->p99_ns = percentile(latency, row, 99);
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct latency_row *a = left;
	const struct latency_row *b = right;
	const struct keys *keys = context;

	for (size_t i = 0; i < keys->count; i++)
		if (keys->items[i]->level == KEY_OF_TIME && a->values[i] != b->values[i])
			return COMPARE(a->values[i], b->values[i]);
	return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(a->first_bucket, b->first_bucket);
}

static int finish(void *state, struct hc_error *error UNUSED)
{
	struct latency *latency = ((struct builder *)state)->latency;

	settle_rows(latency);
	if (latency->rows.count)
		qsort_r(latency->rows.items, latency->rows.count, sizeof(struct latency_row),
			compare_rows, &latency->keys);
	return 0;
}

static void builder_free(void *state)
{
	buffer_free(&((struct builder *)state)->names.scratch);
}

void latency_scan(struct scan *scan, struct latency *latency, const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct builder), .finish = finish,
						  .free = builder_free };
	struct builder builder = { latency, latency->pairs,
				   .steps = keys_steps(&latency->keys, selection->since),
				   .names.strings = &latency->strings };
	struct scan_entry *entry = scan_add(scan, &analysis, selection, NULL, &builder);

	if (!entry)
		return;
	latency->rows.set = row_set_make(sizeof(struct latency_row),
					 MAX(latency->keys.count, 1) * sizeof(int64_t));
	latency->buckets.set = row_set_keyed(struct latency_bucket, count);
	latency->pairs = (struct pairs){ latency->pairs.pairing, add_pair, pass_on_pause,
					 .context = entry->state };
	pairs_scan(scan, &latency->pairs, selection, &latency->coverage);
}

void latency_free(struct latency *latency)
{
	coverage_free(&latency->coverage);
	row_set_free(&latency->rows.set);
	row_set_free(&latency->buckets.set);
	string_pool_free(&latency->strings);
}

void latency_histogram(const struct latency *latency, const struct latency_row *row,
		       uint64_t counts[LATENCY_OCTAVES])
{
	memset(counts, 0, LATENCY_OCTAVES * sizeof(*counts));
	for (uint32_t i = 0; i < row->bucket_count; i++) {
		const struct latency_bucket *bucket =
			&latency->buckets.items[row->first_bucket + i];

		counts[63 - __builtin_clzll((uint64_t)middle_of(bucket->index) | 1)] +=
			bucket->count;
	}
}
