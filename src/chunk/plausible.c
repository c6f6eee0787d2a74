#include "chunk/plausible.h"

#include "chunk/schema.h"

/* What began before a recording can lie before 1970, if the clock was not yet set. */
#define EARLIEST_TIME (-LATEST_TIME / 4)
#define LONGEST_US (LATEST_TIME / 4 / MICROSECOND)

static bool is_time(int64_t time)
{
	return time >= EARLIEST_TIME && time <= LATEST_TIME;
}

static bool are_times(int64_t since, int64_t until)
{
	return is_time(since) && is_time(until);
}

static bool is_recorded(int64_t since, int64_t until)
{
	return since >= 0 && until >= 0 && are_times(since, until);
}

bool extent_is_plausible(const struct extent *extent)
{
	return is_recorded(extent->since, extent->until) &&
	       are_times(extent->earliest, extent->latest);
}

/* The greatest of a column's values, each less `least`, so that one below that is greater still. */
static uint64_t greatest(const struct row_set *rows, const struct column *column, int64_t least)
{
	uint64_t most = 0;

	for (uint32_t row = 0; row < rows->count; row++)
		most = MAX(most, column_get(column, row_set_at(rows, row)) - (uint64_t)least);
	return most;
}

static bool has_plausible_times(const struct row_set *rows, const struct column *column)
{
	if (column->unit == UNIT_TIME)
		return greatest(rows, column, EARLIEST_TIME) <= LATEST_TIME - EARLIEST_TIME;
	return column->unit != UNIT_MICROSECONDS || greatest(rows, column, 0) <= LONGEST_US;
}

static bool has_plausible_names(const struct chunk *chunk, const struct row_set *rows,
				const struct column *column)
{
	for (uint32_t row = 0; column->unit == UNIT_FRAME_NAME && row < rows->count; row++)
		if (string_pool_length(&chunk->strings,
				       (uint32_t)column_get(column, row_set_at(rows, row))) >
		    PLAUSIBLE_NAME)
			return false;
	return true;
}

/* Each row has the number of an earlier one at `link_offset`. Every sample may walk its chain. */
static int check_depth(const struct row_set *rows, size_t link_offset, int most, const char *links,
		       struct hc_error *error)
{
	if (rows->count <= (uint32_t)most)
		return 0;

	AUTO_FREE uint16_t *depths = calloc(rows->count, sizeof(*depths));

	if (!depths)
		return error_memory(error);
	for (uint32_t row = 1; row < rows->count; row++) {
		uint32_t link =
			*(const uint32_t *)((const char *)row_set_at(rows, row) + link_offset);

		if (depths[link] == most)
			return error_set(error, EFBIG, "a sample has more than %d %s", most, links);
		depths[row] = depths[link] + 1;
	}
	return 0;
}

int chunk_check_plausible(const struct chunk *chunk, struct hc_error *error)
{
	bool has_times = is_recorded(chunk->since, chunk->until) &&
			 chunk->clock_offset >= -LATEST_TIME && chunk->clock_offset <= LATEST_TIME;
	bool has_names = true;

	schema_for_each(table)
		table_for_each(column, table) {
			has_times &= has_plausible_times(table_rows(table, chunk), column);
			has_names &= has_plausible_names(chunk, table_rows(table, chunk), column);
		}
	if (!has_times)
		return error_set(error, EBADMSG, "a chunk has an absurd time");
	if (!has_names)
		return error_set(error, EFBIG,
				 "a function or file has a name of more than %d bytes",
				 PLAUSIBLE_NAME);
	if (check_depth(&chunk->stacks.set, offsetof(struct chunk_stack, caller), PLAUSIBLE_DEPTH,
			"frames", error) < 0)
		return -1;
	return check_depth(&chunk->values.set, offsetof(struct chunk_value, previous),
			   PLAUSIBLE_VALUES, "fields", error);
}
