#include "store/rollup.h"

#include "base/staged_file.h"
#include "store/seal.h"
#include "store/segment_reader.h"
#include "store/segment_writer.h"
#include "store/summary.h"

/* An hour ends early at this fraction of max-size, since retention removes its parts together. */
enum {
	HOUR_SHARE = 16
};

static bool add_file(struct summary *summary, const struct segment *segment, int directory,
		     struct chunk *chunk)
{
	AUTO_CLOSE int file = segment_open(segment, directory);
	struct segment_reader reader;

	return file >= 0 && segment_reader_start(&reader, file, "", &segment->extent, NULL) == 0 &&
	       segment_reader_visit(&reader, chunk, summary_add, summary, NULL) == 0;
}

/* Its sources are the files of the next finer resolution that it covers. */
static bool write_sums(const struct store_files *files, const struct segment *sums, uint64_t room)
{
	int directory = files->directory;
	AUTO_STAGED_FILE struct staged_file file = staged_file_create(directory, SEAL_TEMPORARY);
	struct segment_writer *writer =
		segment_writer_new(file.descriptor, SEAL_TEMPORARY, room, NULL);
	struct summary *summary =
		summary_new(resolution_step_ns(sums->resolution), segment_writer_add, writer);
	struct chunk *chunk = chunk_new();
	bool whole = file.descriptor >= 0 && writer && summary && chunk;
	uint64_t next = sums->sequence;

	array_for_each(source, &files->segments)
		if (whole && source->resolution + 1 == sums->resolution &&
		    source->sequence == next && next++ <= sums->last)
			whole = add_file(summary, source, directory, chunk);
	whole = whole && next > sums->last && summary_flush(summary, NULL) == 0 &&
		segment_writer_finish(writer, NULL) == 0 &&
		staged_file_commit(&file, segment_name(sums).text, SYNC_DATA) == 0;
	chunk_free(chunk);
	summary_free(summary);
	segment_writer_free(writer);
	return whole;
}

/* `sums` comes with the size of its sources, which it hardly ever exceeds. */
static int add_sums(struct rollup *rollup, struct store_files *files, struct segment sums,
		    struct hc_error *error)
{
	uint64_t room = retention_charge(sums.size + sums.size / 8);

	rollup->done[sums.resolution] = sums.last;
	room = MIN(room, files->limits.max_size / 4);
	if (retention_make_room(files, room, error) < 0)
		return -1;
	if (!array_reserve(&files->segments, files->segments.count + 1))
		return error_memory(error);
	if (write_sums(files, &sums, room)) {
		sums.size = segment_measure(&sums, files->directory);
		files->segments.items[files->segments.count++] = sums;
		catalog_sort(&files->segments);
	}
	return 0;
}

static bool find_due_minutes(const struct rollup *rollup, const struct store_files *files,
			     struct segment *sums)
{
	array_for_each(segment, &files->segments)
		if (segment->sealed && segment->sequence > rollup->done[RESOLUTION_MINUTES]) {
			*sums = *segment;
			sums->resolution = RESOLUTION_MINUTES;
			return true;
		}
	return false;
}

static bool hour_takes(const struct segment *hour, const struct segment *next, uint64_t max_size)
{
	return next->sequence == hour->last + 1 &&
	       extent_adjoins(hour->extent.until, next->extent.since) &&
	       next->extent.since / HOUR == hour->extent.since / HOUR &&
	       hour->size < max_size / HOUR_SHARE;
}

/* An hour is due once there are minutes after it. */
static bool find_due_hour(const struct rollup *rollup, const struct store_files *files,
			  struct segment *hour)
{
	hour->resolution = RESOLUTION_SAMPLES;
	array_for_each(segment, &files->segments) {
		if (segment->resolution != RESOLUTION_MINUTES ||
		    segment->sequence <= rollup->done[RESOLUTION_HOURS])
			continue;
		if (hour->resolution != RESOLUTION_HOURS) {
			*hour = *segment;
			hour->resolution = RESOLUTION_HOURS;
			hour->size = 0;
		} else if (!hour_takes(hour, segment, files->limits.max_size)) {
			return true;
		}
		hour->last = segment->last;
		hour->size += retention_charge(segment->size);
		extent_add(&hour->extent, &segment->extent);
	}
	return false;
}

int rollup_catch_up(struct rollup *rollup, struct store_files *files, struct hc_error *error)
{
	struct segment due;

	array_for_each(segment, &files->segments)
		for (enum resolution resolution = RESOLUTION_MINUTES;
		     resolution <= segment->resolution; resolution++)
			rollup->done[resolution] = MAX(rollup->done[resolution], segment->last);
	while (find_due_minutes(rollup, files, &due) || find_due_hour(rollup, files, &due))
		if (add_sums(rollup, files, due, error) < 0)
			return -1;
	return 0;
}
