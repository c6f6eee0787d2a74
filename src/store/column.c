#include "store/column.h"

enum {
	KEY_SLOTS = 1024,
	STEPS_SAMPLED = 255,
};

/* What the encoder and the decoder both know of the values so far. Its arithmetic wraps. */
struct predictor {
	enum coding coding;
	uint64_t highest;
	/* Under the two delta codings, a value is `base` plus a level times `unit`. */
	uint64_t base;
	uint64_t unit;
	uint64_t step; /* the usual rise from one level to the next of the same key */
	uint64_t levels[KEY_SLOTS];
};

static char *row_at(const struct column_rows *rows, uint32_t index)
{
	return rows->first + index * rows->table->row_size;
}

static bool has_levels(const struct predictor *predictor)
{
	return predictor->coding == CODING_DELTA || predictor->coding == CODING_KEYED;
}

static uint64_t *last_level_of(struct predictor *predictor, const struct column_rows *rows,
			       uint32_t index)
{
	bool is_keyed = predictor->coding == CODING_KEYED;
	uint64_t key = is_keyed ? column_get(rows->table->columns, row_at(rows, index)) : 0;

	return &predictor->levels[key % KEY_SLOTS];
}

static uint64_t level_of(const struct predictor *predictor, uint64_t value)
{
	return (uint64_t)((int64_t)(value - predictor->base) / (int64_t)predictor->unit);
}

/* 0, -1, 1, -2 and so on become 0, 1, 2, 3. */
static uint64_t fold_sign(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static uint64_t unfold_sign(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

static uint64_t common_unit(const struct column *column, const struct column_rows *rows,
			    uint64_t base)
{
	uint64_t unit = 0;

	for (uint32_t index = 0; index < rows->count && unit != 1; index++) {
		uint64_t distance = column_get(column, row_at(rows, index)) - base;

		for (distance = MIN(distance, -distance); distance;) {
			uint64_t remainder = unit % distance;

			unit = distance;
			distance = remainder;
		}
	}
	return unit ?: 1;
}

static int compare_steps(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The median, which for sample times is the sampling period however often a CPU falls idle. */
static uint64_t usual_step(struct predictor predictor, const struct column *column,
			   const struct column_rows *rows)
{
	int64_t steps[STEPS_SAMPLED];
	uint32_t stride = rows->count / STEPS_SAMPLED + 1;
	size_t count = 0;

	for (uint32_t index = 0; index < rows->count; index++) {
		uint64_t level = level_of(&predictor, column_get(column, row_at(rows, index)));
		uint64_t *last = last_level_of(&predictor, rows, index);

		if (index % stride == 0)
			steps[count++] = (int64_t)(level - *last);
		*last = level;
	}
	qsort(steps, count, sizeof(*steps), compare_steps);
	return count ? (uint64_t)steps[count / 2] : 0;
}

static uint64_t encode_value(struct predictor *predictor, const struct column_rows *rows,
			     uint32_t index, uint64_t value)
{
	if (has_levels(predictor)) {
		uint64_t *last = last_level_of(predictor, rows, index);
		uint64_t predicted = *last + predictor->step;

		*last = level_of(predictor, value);
		return fold_sign(*last - predicted);
	}
	if (predictor->coding == CODING_FRESH) {
		uint64_t highest = predictor->highest;

		predictor->highest = MAX(highest, value);
		return value > highest ? (value - highest) * 2 - 1 : value * 2;
	}
	if (predictor->coding == CODING_CHAIN)
		return value + 1 == rows->table->first_row + index ? 0 : value + 1;
	return value;
}

bool column_is_zero(const struct column *column, const struct column_rows *rows)
{
	for (uint32_t index = 0; index < rows->count; index++)
		if (column_get(column, row_at(rows, index)))
			return false;
	return true;
}

void column_encode(const struct column *column, const struct column_rows *rows,
		   struct buffer *output)
{
	struct predictor predictor = { .coding = column->coding };

	buffer_put_varint(output, predictor.coding);
	if (has_levels(&predictor)) {
		predictor.base = column_get(column, rows->first);
		predictor.unit = common_unit(column, rows, predictor.base);
		predictor.step = usual_step(predictor, column, rows);
		buffer_put_varint(output, predictor.base);
		buffer_put_varint(output, predictor.unit);
		buffer_put_varint(output, fold_sign(predictor.step));
	}
	for (uint32_t index = 0; index < rows->count; index++)
		buffer_put_varint(output, encode_value(&predictor, rows, index,
						       column_get(column, row_at(rows, index))));
}

/* Inlined for each coding, and on copies that no store to a row can be taken to change. */
static inline __attribute__((always_inline)) bool
decode_values(enum coding coding, struct column column, struct column_rows rows,
	      struct reader input, struct predictor *predictor)
{
	const struct table_schema table = *rows.table;
	const struct column key = table.columns[0];
	const uint64_t base = predictor->base;
	const uint64_t unit = predictor->unit;
	const uint64_t step = predictor->step;
	uint64_t *levels = predictor->levels;
	uint64_t last = 0; /* the level, or the highest value */
	uint64_t bits_used = 0;

	for (uint32_t index = 0; index < rows.count; index++) {
		char *row = rows.first + index * table.row_size;
		uint64_t value = reader_varint(&input);

		if (coding == CODING_KEYED)
			value = base + unit * (levels[column_get(&key, row) % KEY_SLOTS] +=
					       step + unfold_sign(value));
		else if (coding == CODING_DELTA)
			value = base + unit * (last += step + unfold_sign(value));
		else if (coding == CODING_FRESH)
			value = value % 2 ? (last += value / 2 + 1) : value / 2;
		else if (coding == CODING_CHAIN)
			value = (value ?: table.first_row + index) - 1;
		bits_used |= value;
		column_set(&column, row, value);
	}
	return !input.failed && input.left == 0 &&
	       bits_used <= UINT64_MAX >> (64 - 8 * column.width);
}

bool column_decode(const struct column *column, const struct column_rows *rows, struct reader input)
{
	uint64_t coding = reader_varint(&input);
	struct predictor predictor = { .coding = (enum coding)coding };

	if (has_levels(&predictor)) {
		predictor.base = reader_varint(&input);
		predictor.unit = reader_varint(&input);
		predictor.step = unfold_sign(reader_varint(&input));
	}
	if (input.left < rows->count)
		return false;
	switch (coding) {
	case CODING_PLAIN:
		return decode_values(CODING_PLAIN, *column, *rows, input, &predictor);
	case CODING_DELTA:
		return decode_values(CODING_DELTA, *column, *rows, input, &predictor);
	case CODING_KEYED:
		return decode_values(CODING_KEYED, *column, *rows, input, &predictor);
	case CODING_FRESH:
		return decode_values(CODING_FRESH, *column, *rows, input, &predictor);
	case CODING_CHAIN:
		return decode_values(CODING_CHAIN, *column, *rows, input, &predictor);
	default:
		return false;
	}
}
