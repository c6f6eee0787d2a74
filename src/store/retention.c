#include "store/retention.h"

#define DISK_BLOCK 4096

/* Once the store is full, max-size divided by these is the most that sums keep. */
enum {
	SUMS_SHARE = 2,
	HOURS_SHARE = 8,
};

uint64_t retention_charge(uint64_t size)
{
	return roundup(size, DISK_BLOCK);
}

static int remove_segment(struct holdings *holdings, size_t index, struct hc_error *error)
{
	struct segment_name name = segment_name(&holdings->segments.items[index]);

	if (unlinkat(holdings->directory, name.text, 0) < 0 && errno != ENOENT)
		return error_system(error, "cannot remove %s/%s", holdings->path, name.text);
	array_remove(&holdings->segments, index, 1);
	return 0;
}

/* Once the clock has been set back the oldest need not come first, so all are looked at. */
int retention_remove_expired(struct holdings *holdings, int64_t now, struct hc_error *error)
{
	for (size_t index = 0; index < holdings->segments.count;) {
		const struct segment *segment = &holdings->segments.items[index];
		/* An hour's sums must go before any of its parts, or they would stand in for all.
		 */
		int64_t dated = segment->grain == GRAIN_HOURS ? segment->extent.since
							      : segment->extent.until;

		if (!segment->sealed || dated >= now - holdings->limits.max_age_ns)
			index++;
		else if (remove_segment(holdings, index, error) < 0)
			return -1;
	}
	return 0;
}

/* The index of the first sealed file of a grain; past the end if there is none. */
static size_t oldest(const catalog *segments, enum grain grain)
{
	size_t index = 0;

	while (index < segments->count &&
	       (segments->items[index].grain != grain || !segments->items[index].sealed))
		index++;
	return index;
}

/*
 * A reader takes an hour either from its sums or from its parts, so the parts go together. So do
 * any earlier ones, which a kill in the midst of this has left.
 */
static int remove_minutes(struct holdings *holdings, struct hc_error *error)
{
	catalog *segments = &holdings->segments;
	size_t first = oldest(segments, GRAIN_MINUTES);
	uint64_t last = 0;

	for (size_t index = 0; index <= first; index++)
		last = MAX(last, segments->items[index].last);
	for (size_t index = 0; index < segments->count && segments->items[index].sequence <= last;)
		if (segments->items[index].grain == GRAIN_HOURS)
			index++;
		else if (remove_segment(holdings, index, error) < 0)
			return -1;
	return 0;
}

int retention_make_room(struct holdings *holdings, uint64_t size, struct hc_error *error)
{
	const catalog *segments = &holdings->segments;
	uint64_t limit = holdings->limits.max_size;

	for (int result = 0; result == 0;) {
		uint64_t sizes[GRAIN_COUNT] = { 0 };

		array_for_each(segment, segments)
			sizes[segment->grain] += retention_charge(segment->size);

		uint64_t sums = sizes[GRAIN_MINUTES] + sizes[GRAIN_HOURS];

		if (retention_charge(size) + sizes[GRAIN_SAMPLES] + sums <= limit)
			return 0;
		if (sums <= limit / SUMS_SHARE && oldest(segments, GRAIN_SAMPLES) < segments->count)
			result = remove_segment(holdings, oldest(segments, GRAIN_SAMPLES), error);
		else if (sizes[GRAIN_MINUTES] && sizes[GRAIN_HOURS] <= limit / HOURS_SHARE)
			result = remove_minutes(holdings, error);
		else if (sizes[GRAIN_HOURS])
			result = remove_segment(holdings, oldest(segments, GRAIN_HOURS), error);
		else
			return 0;
	}
	return -1;
}

/* Fills in how long `room` bytes last, and returns how many of them that takes. */
static double fill(const struct usage *usage, double room, int64_t max_age_ns, int64_t *reach_ns)
{
	*reach_ns = 0;
	if (!usage->size || usage->covered_ns <= 0)
		return 0;

	double lasts_ns = (double)usage->covered_ns * room / (double)usage->size;

	*reach_ns = lasts_ns < (double)max_age_ns ? (int64_t)lasts_ns : max_age_ns;
	return room * (double)*reach_ns / lasts_ns;
}

void retention_project(const struct usage usage[GRAIN_COUNT], const struct store_limits *limits,
		       int64_t reach_ns[GRAIN_COUNT])
{
	double size = (double)limits->max_size;
	double sums = fill(&usage[GRAIN_HOURS], size / HOURS_SHARE, limits->max_age_ns,
			   &reach_ns[GRAIN_HOURS]);

	sums += fill(&usage[GRAIN_MINUTES], size / SUMS_SHARE - sums, limits->max_age_ns,
		     &reach_ns[GRAIN_MINUTES]);
	fill(&usage[GRAIN_SAMPLES], size - sums, limits->max_age_ns, &reach_ns[GRAIN_SAMPLES]);
}
