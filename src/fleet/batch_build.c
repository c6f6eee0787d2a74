#include "fleet/batch_build.h"

#include <xxhash.h>

#include "fleet/batch_builder.h"
#include "fleet/batch_readings.h"
#include "fleet/batch_samples.h"
#include "scan/waits/off_cpu.h"

/* How many of a sum's values are columns, after its labels. */
static const size_t value_counts[FLEET_TABLE_COUNT] = {
	[FLEET_SAMPLES] = 2,
	[FLEET_COVERAGE] = 3,
};

/* A clock that was set back passes the same steps again, and so is another origin. */
static void set_origin(struct builder *builder, const struct chunk *chunk)
{
	const char *boot = chunk_text(chunk, chunk->boot_id);

	wire_put_text(&builder->label, chunk_text(chunk, chunk->host));
	buffer_put_u32(&builder->label, (uint32_t)XXH3_64bits_withSeed(
						boot, strlen(boot), (uint64_t)chunk->clock_offset));
	builder->origin = builder_take_label(builder);
}

static void cover(struct builder *builder, const char *kind, int64_t time, struct chunk_loss part)
{
	wire_put_text(&builder->label, kind);

	uint32_t labels[SUM_LABELS] = { builder_take_label(builder) };
	uint64_t *values = builder_sum(builder, FLEET_COVERAGE, time, labels)->values;

	values[SINCE] = MIN(values[SINCE] ?: UINT64_MAX, (uint64_t)part.since);
	values[UNTIL] = MAX(values[UNTIL], (uint64_t)part.until);
	values[LOST] += part.count;
}

static void add_coverage(struct builder *builder, const struct chunk *chunk)
{
	const struct batch_request *request = builder->request;
	int64_t until = MIN(chunk->until, request->until);

	for (int64_t since = MAX(chunk->since, request->since), end;
	     chunk->boot_id && since < until; since = end) {
		end = MIN(step_floor(since) + FLEET_STEP_NS, until);
		cover(builder, RECORDED_KIND, since,
		      (struct chunk_loss){ .since = since, .until = end });
	}
	array_for_each(loss, &chunk->losses)
		if (builder_wants(builder, loss->until))
			cover(builder, chunk_text(chunk, loss->kind), loss->until, *loss);
}

static int add_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct builder *builder = *(struct builder **)state;

	/* What stands in for a damaged block has no head, and goes under that of the one before. */
	if (chunk->boot_id || !builder->origin)
		set_origin(builder, chunk);
	if (!(chunk->flags & CHUNK_OFF_CPU))
		add_coverage(builder, chunk);
	builder_add_samples(builder, chunk);
	return builder->failed ? error_memory(error) : 0;
}

static int compare_labels(const struct string_pool *labels, uint32_t a, uint32_t b)
{
	size_t a_length = string_pool_length(labels, a);
	size_t b_length = string_pool_length(labels, b);

	if (a == b)
		return 0;
	return memcmp(string_pool_get(labels, a), string_pool_get(labels, b),
		      MIN(a_length, b_length))
		       ?: COMPARE(a_length, b_length);
}

/* By content alone, so that a row's serial does not depend on the batch. */
static int compare_sums(const void *left, const void *right, void *labels)
{
	const struct sum *a = left;
	const struct sum *b = right;
	int order = compare_labels(labels, a->origin, b->origin) ?: COMPARE(a->time, b->time);

	for (size_t i = 0; !order && i < SUM_LABELS; i++)
		order = compare_labels(labels, a->labels[i], b->labels[i]);
	return order;
}

static void put_label(const struct builder *builder, uint32_t label, struct buffer *rows)
{
	buffer_put(rows, string_pool_get(&builder->labels, label),
		   string_pool_length(&builder->labels, label));
}

static void put_sums(struct builder *builder, enum fleet_table table)
{
	struct buffer *rows = &builder->batch->rows[table];
	struct sum *sums = builder->sums[table].rows;
	uint32_t count = builder->sums[table].count;

	if (count)
		qsort_r(sums, count, sizeof(*sums), compare_sums, &builder->labels);
	for (uint32_t row = 0, first = 0; row < count; row++) {
		const struct sum *sum = &sums[row];

		if (sum->origin != sums[first].origin || sum->time != sums[first].time)
			first = row;
		put_label(builder, sum->origin, rows);
		buffer_put_u32(rows, sum->time);
		buffer_put_u32(rows, row - first);
		for (size_t i = 0; i < SUM_LABELS; i++)
			put_label(builder, sum->labels[i], rows);
		buffer_put(rows, sum->values, value_counts[table] * sizeof(*sum->values));
	}
	builder->batch->row_count += count;
	builder->failed |= rows->failed;
}

static void builder_free(struct builder *builder)
{
	string_pool_free(&builder->labels);
	buffer_free(&builder->label);
	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++)
		row_set_free(&builder->sums[i]);
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	entry->want.tables = TABLES_SAMPLES;
	entry->want.steps.length_ns = FLEET_STEP_NS;
	return 0;
}

static int add_chunks(struct builder *builder, struct hc_error *error)
{
	static const struct analysis analysis = { sizeof(struct builder *), want,
						  .add = add_chunk };
	struct selection all = { .since = builder->request->since,
				 .until = builder->request->until };
	struct scan scan = { .source = builder->request->source };

	off_cpu_scan(&scan, scan_add(&scan, &analysis, &all, NULL, (void *)&builder),
		     OFF_CPU_WITH_STACKS, (struct steps){ 0 });
	builder_scan_readings(&scan, builder);
	return scan_run(&scan, error);
}

int batch_build(struct batch *batch, const struct batch_request *request, struct hc_error *error)
{
	CLEANUP(builder_free) struct builder builder = { .request = request, .batch = batch };
	int64_t expired_ns = request->since - request->expired_since;

	for (size_t i = 0; i < FLEET_TABLE_COUNT; i++)
		builder.sums[i] = row_set_make(sizeof(struct sum), offsetof(struct sum, values));
	if (add_chunks(&builder, error) < 0)
		return -1;
	builder_set_origin_at(&builder, request->since);
	if (request->expired_since && builder.origin)
		cover(&builder, loss_name(LOSS_UNSHIPPED_SECONDS), request->since,
		      (struct chunk_loss){ .since = request->expired_since,
					   .until = request->since,
					   .count = (uint64_t)howmany(expired_ns, SECOND) });
	for (enum fleet_table table = 0; table < FLEET_TABLE_COUNT; table++)
		put_sums(&builder, table);
	return builder.failed ? error_memory(error) : 0;
}
