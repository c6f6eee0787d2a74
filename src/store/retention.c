#include "store/retention.h"

#include "base/units.h"

#define LARGEST_RESERVE (4 * MIB)

/* Once the store is full, max-size divided by these is the most that sums keep. */
enum {
	SUMS_SHARE = 2,
	HOURS_SHARE = 8,
};

enum {
	RESERVE_SHARE = 16
};

uint64_t retention_charge(uint64_t size)
{
	return roundup(size, DISK_BLOCK);
}

uint64_t retention_reserve(const struct store_limits *limits)
{
	return retention_charge(MIN(limits->max_size / RESERVE_SHARE, LARGEST_RESERVE));
}

static uint64_t charge_of(const struct store_files *files, const struct segment *segment)
{
	return retention_charge(MAX(segment->size, segment->sealed ? 0 : files->open_room));
}

static uint64_t size_of_resolution(const struct store_files *files, enum resolution resolution)
{
	uint64_t size = 0;

	array_for_each(segment, &files->segments)
		size += segment->resolution == resolution ? charge_of(files, segment) : 0;
	return size;
}

uint64_t retention_used(const struct store_files *files)
{
	uint64_t size = 0;

	array_for_each(segment, &files->segments)
		size += charge_of(files, segment);
	return size;
}

void removal_add(struct removal *total, const struct removal *more)
{
	total->files += more->files;
	total->size += more->size;
	total->samples_ns += more->samples_ns;
	if (more->files)
		extent_add(&total->extent, &more->extent);
}

static int remove_segment(struct store_files *files, size_t index, struct hc_error *error)
{
	const struct segment *segment = &files->segments.items[index];
	struct segment_name name = segment_name(segment);
	int64_t length_ns = segment->extent.until - segment->extent.since;

	if (unlinkat(files->directory, name.text, 0) < 0 && errno != ENOENT)
		return error_system(error, "cannot remove %s/%s", files->path, name.text);
	removal_add(&files->removed,
		    &(struct removal){ 1, charge_of(files, segment),
				       segment->resolution == RESOLUTION_SAMPLES ? length_ns : 0,
				       segment->extent });
	array_remove(&files->segments, index, 1);
	return 0;
}

/* Once the clock has been set back the oldest need not come first, so all are looked at. */
int retention_remove_expired(struct store_files *files, int64_t now, struct hc_error *error)
{
	for (size_t index = 0; index < files->segments.count;) {
		const struct segment *segment = &files->segments.items[index];
		/* An hour's sums must go before any part of it, or they would stand in for all. */
		int64_t dated = segment->resolution == RESOLUTION_HOURS ? segment->extent.since
									: segment->extent.until;

		if (!segment->sealed || dated >= now - files->limits.max_age_ns)
			index++;
		else if (remove_segment(files, index, error) < 0)
			return -1;
	}
	return 0;
}

/* The index of the first sealed file of a resolution; past the end if there is none. */
static size_t oldest(const catalog *segments, enum resolution resolution)
{
	size_t index = 0;

	while (index < segments->count &&
	       (segments->items[index].resolution != resolution || !segments->items[index].sealed))
		index++;
	return index;
}

/*
 * A reader takes an hour either from its sums or from its parts, so the parts go together. So do
 * any earlier ones, which a kill in the midst of this has left.
 */
static int remove_minutes(struct store_files *files, struct hc_error *error)
{
	catalog *segments = &files->segments;
	size_t first = oldest(segments, RESOLUTION_MINUTES);
	uint64_t last = 0;

	for (size_t index = 0; index <= first; index++)
		last = MAX(last, segments->items[index].last);
	for (size_t index = 0; index < segments->count && segments->items[index].sequence <= last;)
		if (segments->items[index].resolution == RESOLUTION_HOURS)
			index++;
		else if (remove_segment(files, index, error) < 0)
			return -1;
	return 0;
}

static bool has_one_before(const catalog *segments, enum resolution resolution, uint64_t sequence)
{
	size_t index = oldest(segments, resolution);

	return index < segments->count && segments->items[index].last < sequence;
}

/* For a store of `limit` bytes. Returns 1, or 0 if nothing lies before the sequence `spared`. */
static int remove_next(struct store_files *files, uint64_t limit, uint64_t spared,
		       struct hc_error *error)
{
	const catalog *segments = &files->segments;
	uint64_t hours = size_of_resolution(files, RESOLUTION_HOURS);
	uint64_t sums = size_of_resolution(files, RESOLUTION_MINUTES) + hours;
	bool has_samples = has_one_before(segments, RESOLUTION_SAMPLES, spared);
	bool has_minutes = has_one_before(segments, RESOLUTION_MINUTES, spared);
	bool has_hours = has_one_before(segments, RESOLUTION_HOURS, spared);

	if (has_samples && (sums <= limit / SUMS_SHARE || (!has_minutes && !has_hours)))
		return remove_segment(files, oldest(segments, RESOLUTION_SAMPLES), error) ?: 1;
	if (has_minutes && (hours <= limit / HOURS_SHARE || !has_hours))
		return remove_minutes(files, error) ?: 1;
	if (has_hours)
		return remove_segment(files, oldest(segments, RESOLUTION_HOURS), error) ?: 1;
	return 0;
}

int retention_make_room(struct store_files *files, uint64_t size, struct hc_error *error)
{
	uint64_t limit = files->limits.max_size - retention_reserve(&files->limits) - files->lent;
	int result = 1;

	while (result > 0 && retention_charge(size) + retention_used(files) > limit)
		result = remove_next(files, limit, UINT64_MAX, error);
	return MIN(result, 0);
}

bool retention_remove_oldest(struct store_files *files)
{
	uint64_t newest = 0;

	array_for_each(segment, &files->segments)
		if (segment->resolution == RESOLUTION_SAMPLES && segment->size)
			newest = segment->sequence;
	return remove_next(files, retention_used(files), newest ?: UINT64_MAX, NULL) > 0;
}

/* Fills in how long `room` bytes last, and returns how many of them that takes. */
static double fill(const struct resolution_usage *usage, double room, int64_t max_age_ns,
		   int64_t *reach_ns)
{
	*reach_ns = 0;
	if (!usage->size || usage->covered_ns <= 0)
		return 0;

	double lasts_ns = (double)usage->covered_ns * room / (double)usage->size;

	*reach_ns = lasts_ns < (double)max_age_ns ? (int64_t)lasts_ns : max_age_ns;
	return room * (double)*reach_ns / lasts_ns;
}

void retention_project(const struct resolution_usage usage[RESOLUTION_COUNT],
		       const struct store_limits *limits, int64_t reach_ns[RESOLUTION_COUNT])
{
	double size = (double)(limits->max_size - retention_reserve(limits));
	double sums = fill(&usage[RESOLUTION_HOURS], size / HOURS_SHARE, limits->max_age_ns,
			   &reach_ns[RESOLUTION_HOURS]);

	sums += fill(&usage[RESOLUTION_MINUTES], size / SUMS_SHARE - sums, limits->max_age_ns,
		     &reach_ns[RESOLUTION_MINUTES]);
	fill(&usage[RESOLUTION_SAMPLES], size - sums, limits->max_age_ns,
	     &reach_ns[RESOLUTION_SAMPLES]);
}
