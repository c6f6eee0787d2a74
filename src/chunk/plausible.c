#include "chunk/plausible.h"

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
			     are_lengths(row->unexplained_us, row->busy_cpu_wait_us) &&
			     are_lengths(row->longest_age_us, row->longest_us)) &&
	       EVERY(&chunk->rivals, row->us <= LONGEST_US) &&
	       EVERY(&chunk->wait_sums,
		     are_lengths(row->us, row->earlier_us) &&
			     are_lengths(row->longest_age_us, row->longest_us)) &&
	       EVERY(&chunk->wait_spans,
		     is_time(row->start) && are_lengths(row->length_us, row->summed_us));
}

static bool is_name(const struct chunk *chunk, chunk_string string)
{
	return string_pool_length(&chunk->strings, string) <= PLAUSIBLE_NAME;
}

static bool has_plausible_names(const struct chunk *chunk)
{
	return EVERY(&chunk->frames, is_name(chunk, row->symbol) && is_name(chunk, row->file)) &&
	       EVERY(&chunk->binaries, is_name(chunk, row->path));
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
	if (!has_plausible_times(chunk) || !has_plausible_waits(chunk))
		return error_set(error, EBADMSG, "a chunk has an absurd time");
	if (!has_plausible_names(chunk))
		return error_set(error, EFBIG,
				 "a function or file has a name of more than %d bytes",
				 PLAUSIBLE_NAME);
	if (check_depth(&chunk->stacks.set, offsetof(struct chunk_stack, caller), PLAUSIBLE_DEPTH,
			"frames", error) < 0)
		return -1;
	return check_depth(&chunk->values.set, offsetof(struct chunk_value, previous),
			   PLAUSIBLE_VALUES, "fields", error);
}
