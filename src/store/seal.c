#include "store/seal.h"

#include <stdio.h>
#include <string.h>

#include "base/staged_file.h"
#include "store/segment_reader.h"
#include "store/segment_writer.h"

static int measure_extent(struct segment_reader reader, struct extent *extent,
			  struct hc_error *error)
{
	struct block block;
	int found;

	*extent = (struct extent){ 0 };
	while ((found = segment_reader_next(&reader, &block, error)) > 0)
		if (block.header.kind == BLOCK_CHUNK)
			extent_add(extent, &block.header.extent);
	/* It would be removed as empty. */
	if (found == 0 && reader.met_bad_page && !extent_is_known(extent))
		return error_set(error, EIO, "cannot read %s: %s", reader.name, strerror(EIO));
	return found;
}

/* Puts a compact copy, already on disk, in the file's place. */
static bool compact(struct segment_reader *reader, int directory, uint64_t room)
{
	AUTO_STAGED_FILE struct staged_file copy = staged_file_create(directory, SEAL_TEMPORARY);
	struct segment_writer *writer =
		segment_writer_new(copy.descriptor, SEAL_TEMPORARY, room, NULL);
	struct chunk *chunk = chunk_new();
	bool done = copy.descriptor >= 0 && writer && chunk &&
		    segment_reader_visit(reader, chunk, segment_writer_add, writer, NULL) == 0 &&
		    !reader->met_bad_page && segment_writer_finish(writer, NULL) == 0 &&
		    staged_file_commit(&copy, reader->name, SYNC_DATA) == 0;

	chunk_free(chunk);
	segment_writer_free(writer);
	return done;
}

int segment_seal(struct segment *segment, int directory, uint64_t room, struct hc_error *error)
{
	struct segment_name name = segment_name(segment);
	struct segment sealed = { .sequence = segment->sequence,
				  .last = segment->sequence,
				  .sealed = true };
	AUTO_CLOSE int file = segment_open(segment, directory);
	struct segment_reader reader;

	if (file < 0 && errno != ENOENT)
		return error_system(error, "cannot open %s", name.text);
	if (file >= 0 &&
	    (segment_reader_start(&reader, file, name.text, &sealed.extent, error) < 0 ||
	     measure_extent(reader, &sealed.extent, error) < 0))
		return -1;
	if (file < 0 || !extent_is_known(&sealed.extent)) {
		unlinkat(directory, name.text, 0);
		*segment = sealed;
		return 0;
	}
	/* A failed sync is no reason to stop recording: whatever it lost will read as damage. */
	if (room == 0 || !compact(&reader, directory, room))
		fdatasync(file);
	if (renameat(directory, name.text, directory, segment_name(&sealed).text) < 0)
		return error_system(error, "cannot seal %s", name.text);
	fsync(directory);
	sealed.size = segment_measure(&sealed, directory);
	*segment = sealed;
	return 0;
}
