#include "fleet/batch_builder.h"

uint32_t builder_take_label(struct builder *builder)
{
	uint32_t number =
		string_pool_intern(&builder->labels, builder->label.data, builder->label.size);

	builder->failed |= number == ROW_NONE || builder->label.failed;
	buffer_clear(&builder->label);
	return number == ROW_NONE ? 0 : number;
}

void builder_set_origin_at(struct builder *builder, int64_t time)
{
	const struct row_set *coverage = &builder->sums[FLEET_COVERAGE];
	uint64_t latest = 0;

	for (uint32_t row = 0; row < coverage->count; row++) {
		const struct sum *sum = row_set_at(coverage, row);

		if (sum->time == step_floor(time) / SECOND && sum->values[UNTIL] > latest) {
			latest = sum->values[UNTIL];
			builder->origin = sum->origin;
		}
	}
}

struct sum *builder_sum(struct builder *builder, enum fleet_table table, int64_t time,
			const uint32_t labels[SUM_LABELS])
{
	struct sum sum = { .origin = builder->origin,
			   .time = (uint32_t)(step_floor(time) / SECOND) };

	memcpy(sum.labels, labels, sizeof(sum.labels));

	uint32_t number = row_set_intern(&builder->sums[table], &sum);

	builder->failed |= number == ROW_NONE;
	return number == ROW_NONE ? &builder->spare : row_set_at(&builder->sums[table], number);
}
