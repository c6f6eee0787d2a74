#include "store/catalog.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "chunk/plausible.h"

enum {
	SEGMENT_LIMIT = 1 << 20
};

static const char *const endings[RESOLUTION_COUNT] = { ".segment", ".minutes", ".hours" };

struct segment_name segment_name(const struct segment *segment)
{
	const struct extent *extent = &segment->extent;
	struct segment_name name;
	char last[24] = "";

	if (segment->resolution == RESOLUTION_HOURS)
		snprintf(last, sizeof(last), "_%" PRIu64, segment->last);
	if (!segment->sealed)
		snprintf(name.text, sizeof(name.text), "%010" PRIu64 ".open", segment->sequence);
	else
		snprintf(name.text, sizeof(name.text),
			 "%010" PRIu64 "_%" PRId64 "_%" PRId64 "_%" PRIu64 "_%" PRIu64 "%s%s",
			 segment->sequence, extent->since, extent->until,
			 (uint64_t)extent->since - (uint64_t)extent->earliest,
			 (uint64_t)extent->latest - (uint64_t)extent->until, last,
			 endings[segment->resolution]);
	return name;
}

static bool parse_name(const char *name, struct segment *segment)
{
	uint64_t numbers[6] = { 0 };
	char *end = NULL;
	size_t count = 0;

	do
		numbers[count++] = strtoull(end ? end + 1 : name, &end, 10);
	while (*end == '_' && count < LENGTH(numbers));
	*segment = (struct segment){
		.sequence = numbers[0],
		.last = MAX(numbers[0], numbers[5]),
		.sealed = count > 1,
		.extent = { (int64_t)numbers[1], (int64_t)numbers[2],
			    (int64_t)(numbers[1] - numbers[3]),
			    (int64_t)(numbers[2] + numbers[4]) },
	};
	for (enum resolution resolution = 0; resolution < RESOLUTION_COUNT; resolution++)
		if (strcmp(end, endings[resolution]) == 0)
			segment->resolution = resolution;
	return strcmp(name, segment_name(segment).text) == 0 &&
	       extent_is_plausible(&segment->extent);
}

static int add_listing(catalog *segments, int directory, const char *path, struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(directory, ".");
	const struct dirent *entry;
	struct segment segment;

	if (!listing)
		return error_system(error, "cannot list %s", path);
	for (size_t count = 0; errno = 0, entry = readdir(listing);) {
		if ((entry->d_type != DT_REG && entry->d_type != DT_UNKNOWN) ||
		    !parse_name(entry->d_name, &segment))
			continue;
		if (++count > SEGMENT_LIMIT)
			return error_set(error, EFBIG,
					 "%s holds more than %d segments; remove the oldest", path,
					 SEGMENT_LIMIT);
		if (!array_append(segments, segment))
			return error_memory(error);
	}
	return errno ? error_system(error, "cannot list %s", path) : 0;
}

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = left;
	const struct segment *b = right;

	return COMPARE(a->sequence, b->sequence) ?: COMPARE(b->resolution, a->resolution) ?: COMPARE(b->sealed, a->sealed);
}

void catalog_sort(catalog *segments)
{
	array_sort(segments, compare_segments);
}

int catalog_read(catalog *segments, int directory, const char *path, struct hc_error *error)
{
	size_t kept = 0;

	/*
	 * A listing may miss both names of a file that is renamed meanwhile. A segment changes its
	 * name only once, so it cannot escape two listings.
	 */
	segments->count = 0;
	for (int pass = 0; pass < 2; pass++)
		if (add_listing(segments, directory, path, error) < 0)
			return -1;
	catalog_sort(segments);
	array_for_each(segment, segments)
		if (kept == 0 || segment->sequence != segments->items[kept - 1].sequence ||
		    segment->resolution != segments->items[kept - 1].resolution)
			segments->items[kept++] = *segment;
	segments->count = kept;
	return 0;
}

int segment_open(const struct segment *segment, int directory)
{
	return openat(directory, segment_name(segment).text,
		      O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

uint64_t segment_measure(const struct segment *segment, int directory)
{
	struct stat status;

	if (fstatat(directory, segment_name(segment).text, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return 0;
	return (uint64_t)status.st_size;
}
