#include "store/plausible.h"

/* What began before a recording can lie before 1970, if the clock was not yet set. */
#define EARLIEST_TIME (-LATEST_TIME / 4)
#define LONGEST_US (LATEST_TIME / 4 / MICROSECOND)

/* Whether `condition` holds for each `row` of a table. */
#define EVERY(table, condition)                \
	({                                     \
		bool holds_ = true;            \
		array_for_each(row, table)     \
			holds_ &= (condition); \
		holds_;                        \
	})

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

static bool are_lengths(uint64_t one_us, uint64_t other_us)
{
	return MAX(one_us, other_us) <= LONGEST_US;
}

bool extent_is_plausible(const struct extent *extent)
{
	return is_recorded(extent->since, extent->until) &&
	       are_times(extent->earliest, extent->latest);
}

static bool has_plausible_times(const struct chunk *chunk)
{
	return is_recorded(chunk->since, chunk->until) && chunk->clock_offset >= -LATEST_TIME &&
	       chunk->clock_offset <= LATEST_TIME && EVERY(&chunk->samples, is_time(row->time)) &&
	       EVERY(&chunk->tasks, are_times(row->start, row->end)) &&
	       EVERY(&chunk->names, is_time(row->time)) &&
	       EVERY(&chunk->losses, are_times(row->since, row->until)) &&
	       EVERY(&chunk->series, are_times(row->since, row->until)) &&
	       EVERY(&chunk->readings, are_times(row->since, row->until)) &&
	       EVERY(&chunk->marks, is_time(row->time));
}

static bool has_plausible_waits(const struct chunk *chunk)
{
	return EVERY(&chunk->wait_periods,
		     are_times(row->since, row->until) && row->threshold_us <= LONGEST_US) &&
	       EVERY(&chunk->thread_times,
		     are_lengths(row->on_cpu_us, row->cpu_wait_us) &&
			     are_lengths(row->throttled_us, row->brief_us) &&
			     are_lengths(row->longest_age_us, row->longest_us)) &&
	       EVERY(&chunk->rivals, row->us <= LONGEST_US) &&
	       EVERY(&chunk->wait_sums,
		     row->us <= LONGEST_US && are_lengths(row->longest_age_us, row->longest_us)) &&
	       EVERY(&chunk->wait_spans, is_time(row->start) && row->length_us <= LONGEST_US);
}

/* Each row has the number of an earlier one at `link_offset`. Every sample may walk its chain. */
static bool is_shallow(const struct row_set *rows, size_t link_offset)
{
	if (rows->count <= PLAUSIBLE_DEPTH)
		return true;

	AUTO_FREE uint16_t *depths = calloc(rows->count, sizeof(*depths));

	for (uint32_t row = 1; depths && row < rows->count; row++) {
		uint32_t link =
			*(const uint32_t *)((const char *)row_set_at(rows, row) + link_offset);

		if (depths[link] == PLAUSIBLE_DEPTH)
			return false;
		depths[row] = depths[link] + 1;
	}
	return depths != NULL;
}

bool chunk_is_plausible(const struct chunk *chunk)
{
	return has_plausible_times(chunk) && has_plausible_waits(chunk) &&
	       is_shallow(&chunk->stacks.set, offsetof(struct chunk_stack, caller)) &&
	       is_shallow(&chunk->values.set, offsetof(struct chunk_value, previous));
}
