#include "store/writer.h"

#include <malloc.h>
#include <sys/statvfs.h>

#include "base/lock_file.h"
#include "base/own_files.h"
#include "store/age_clock.h"
#include "store/outage.h"
#include "store/reserve.h"
#include "store/rollup.h"
#include "store/seal.h"
#include "store/segment_reader.h"
#include "store/syncer.h"

#define LONGEST_SEGMENT (5 * MINUTE)
#define CHECKPOINT_GRACE (5 * SECOND)

struct store_writer {
	struct store_files files;
	struct age_clock ages;
	struct rollup rollup;
	struct syncer syncer;
	int lock; /* -1 until the disk has let its file be made */
	bool is_recovered;
	uint64_t next_sequence;
	int file; /* of the open segment; -1 if there is none, or it must take no more */
	int64_t checkpoint_time; /* of that segment's last; 0 if it has none */
	struct reserve reserve;
	struct disk_state disk;
	struct removal untold; /* of what was freed */
};

static uint64_t length_of(const struct segment *segment)
{
	return (uint64_t)segment->extent.until - (uint64_t)segment->extent.since;
}

static uint64_t wanted_length(const struct store_writer *writer)
{
	return (uint64_t)MIN(LONGEST_SEGMENT, writer->files.limits.max_age_ns / 8);
}

static int seal(struct store_writer *writer, size_t index, uint64_t room, struct hc_error *error)
{
	struct segment *segment = &writer->files.segments.items[index];

	if (segment_seal(segment, writer->files.directory, room, error) < 0)
		return error_prefix(error, "%s", writer->files.path);
	if (segment->size)
		return 0;
	/* A hole in the numbers would end an hour's sums, and a full disk makes one each second. */
	writer->next_sequence -= segment->sequence + 1 == writer->next_sequence;
	array_remove(&writer->files.segments, index, 1);
	return 0;
}

/* Gives back the room that it has not used. */
static void close_segment(struct store_writer *writer)
{
	if (writer->file >= 0 && writer->files.open_room &&
	    ftruncate(writer->file, (off_t)array_last(&writer->files.segments)->size) == 0)
		writer->files.open_room = 0;
	close_descriptor(&writer->file);
}

static int seal_last(struct store_writer *writer, struct hc_error *error)
{
	close_segment(writer);
	if (!writer->files.segments.count || array_last(&writer->files.segments)->sealed)
		return 0;

	/* For a moment the segment is on disk twice. A huge one is not worth what that evicts. */
	uint64_t size = array_last(&writer->files.segments)->size;
	uint64_t room = size <= writer->files.limits.max_size / 4 ? retention_charge(size) : 0;

	if (retention_make_room(&writer->files, room, error) < 0)
		return -1;
	if (seal(writer, writer->files.segments.count - 1, room, error) < 0 ||
	    rollup_catch_up(&writer->rollup, &writer->files, error) < 0)
		return -1;
	/* Sealing holds minutes of history in memory, and appending only seconds. */
	malloc_trim(0);
	return 0;
}

static bool is_unwritable(int code)
{
	return code == EROFS || error_is_full_disk(code);
}

/* A disk that takes no new file must not keep out the writer that will make room, or wait. */
static int lock_store(struct store_writer *writer, struct hc_error *error)
{
	const struct store_files *files = &writer->files;

	/* Another writer may have come since, and the files may have gone with the lock. */
	if (writer->lock >= 0 && file_has_lost_name(writer->lock, files->directory, LOCK_FILE)) {
		close_descriptor(&writer->lock);
		close_descriptor(&writer->file);
		writer->is_recovered = false;
	}
	if (writer->lock < 0)
		writer->lock = lock_file_take(files->directory, F_OFD_SETLK,
					      own_file_mode(files->directory), NULL);
	if (writer->lock >= 0 || is_unwritable(errno) || errno == EPERM)
		return 0;
	if (errno == EBUSY)
		return error_set(error, EBUSY,
				 "another recorder is writing to %s; stop it, or use another base",
				 files->path);
	return error_system(error, "cannot lock %s/" LOCK_FILE, files->path);
}

/* With a limit that it could never reach, history would fill the disk and then stand still. */
static void fit_filesystem(struct store_files *files)
{
	struct statvfs disk;

	if (fstatvfs(files->directory, &disk) < 0 || disk.f_blocks == 0)
		return;

	uint64_t usable = (disk.f_blocks - (disk.f_bfree - disk.f_bavail)) * disk.f_frsize;

	files->limits.max_size = MIN(files->limits.max_size, MAX(usable / 8 * 7, STORE_MIN_SIZE));
}

/* Retention would remove a newer hindcast's files, and this one's queries could not read them. */
static int refuse_newer_format(const struct store_files *files, struct hc_error *error)
{
	if (files->segments.count == 0)
		return 0;

	const struct segment *newest = array_last(&files->segments);
	AUTO_CLOSE int file = segment_open(newest, files->directory);
	struct segment_reader reader;
	struct hc_error cause = { 0 };

	segment_reader_start(&reader, file, segment_name(newest).text, &newest->extent, &cause);
	return cause.code == ENOTSUP
		       ? error_set(error, ENOTSUP, "%s/%s", files->path, cause.message)
		       : 0;
}

static int remove_expired(struct store_writer *writer, int64_t now, struct hc_error *error)
{
	int64_t booted = clock_offset(CLOCK_REALTIME) - clock_offset(CLOCK_BOOTTIME);
	int64_t lead_ns = age_clock_lead(&writer->ages, booted, clock_read(CLOCK_BOOTTIME),
					 writer->files.limits.max_age_ns);

	/* `now` may have been read before the clock was set back. */
	if (writer->ages.has_jumped)
		now = MIN(now, clock_wall()) - lead_ns;
	return retention_remove_expired(&writer->files, now, error);
}

/* A writer that was killed while on its reserve has left the rest of that to its last segment. */
static void reclaim_room(struct store_writer *writer)
{
	const catalog *segments = &writer->files.segments;
	int directory = writer->files.directory;

	if (!segments->count || array_last(segments)->sealed || !disk_is_full(directory, "."))
		return;

	AUTO_CLOSE int file = openat(directory, segment_name(array_last(segments)).text,
				     O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (own_file_is_plain(file) && ftruncate(file, lseek(file, 0, SEEK_END)) == 0)
		reserve_fill(&writer->reserve, &writer->files);
}

static int recover(struct store_writer *writer, struct hc_error *error)
{
	catalog *segments = &writer->files.segments;

	if (catalog_read(segments, writer->files.directory, writer->files.path, error) < 0 ||
	    refuse_newer_format(&writer->files, error) < 0)
		return -1;
	unlinkat(writer->files.directory, SEAL_TEMPORARY, 0);
	reclaim_room(writer);
	writer->next_sequence = MAX(writer->next_sequence, 1);
	array_for_each(segment, segments) {
		segment->size = segment_measure(segment, writer->files.directory);
		writer->next_sequence = MAX(writer->next_sequence, segment->last + 1);
	}
	/* A kill leaves only the last one open. Any other was renamed to have its name rebuilt. */
	for (size_t index = MAX(segments->count, 1) - 1; index-- > 0;)
		if (!segments->items[index].sealed && seal(writer, index, 0, error) < 0)
			return -1;
	if (seal_last(writer, error) < 0 || remove_expired(writer, clock_wall(), error) < 0 ||
	    retention_make_room(&writer->files, 0, error) < 0)
		return -1;
	writer->is_recovered = true;
	return 0;
}

static int recover_if_writable(struct store_writer *writer, struct hc_error *error)
{
	struct hc_error failure;

	if (recover(writer, &failure) == 0 || is_unwritable(failure.code))
		return 0;
	return error_set(error, failure.code, "%s", failure.message);
}

static void writer_free(struct store_writer *writer)
{
	syncer_stop(&writer->syncer);
	close_descriptor(&writer->file);
	reserve_release(&writer->reserve, writer->files.directory);
	lock_file_release(writer->files.directory, &writer->lock);
	close_descriptor(&writer->files.directory);
	array_free(&writer->files.segments);
	free(writer->files.path);
	free(writer);
}

struct store_writer *store_writer_open(const char *directory, const char *path,
				       const struct store_limits *limits, struct hc_error *error)
{
	if (limits->max_size < STORE_MIN_SIZE || limits->max_age_ns < STORE_MIN_AGE) {
		error_set(error, EINVAL, "max-size must be at least %s, and max-age at least %s",
			  size_format(STORE_MIN_SIZE).text, duration_format(STORE_MIN_AGE).text);
		return NULL;
	}

	AUTO_FREE char *copy = strdup(path);
	struct store_writer *writer = copy ? malloc(sizeof(*writer)) : NULL;

	if (!writer) {
		error_memory(error);
		return NULL;
	}
	*writer = (struct store_writer){ .files = { .path = TAKE(copy), .limits = *limits },
					 .lock = -1,
					 .file = -1,
					 .reserve = RESERVE_NONE };
	writer->files.directory = own_directory_open(AT_FDCWD, directory, path, error);
	if (writer->files.directory >= 0 && lock_store(writer, error) == 0) {
		fit_filesystem(&writer->files);
		reserve_adopt(&writer->reserve, &writer->files);
		if (recover_if_writable(writer, error) == 0 &&
		    syncer_start(&writer->syncer, error) == 0) {
			reserve_fill(&writer->reserve, &writer->files);
			return writer;
		}
	}
	writer_free(writer);
	return NULL;
}

void store_writer_lend(struct store_writer *writer, uint64_t size)
{
	writer->files.lent = MIN(size, writer->files.limits.max_size / 4);
}

uint64_t store_writer_max_size(const struct store_writer *writer)
{
	return writer->files.limits.max_size;
}

static bool was_removed(int file)
{
	struct stat status;

	return fstat(file, &status) == 0 && status.st_nlink == 0;
}

/* Then the room that it has left would go to whatever fills the disk, so it is used up first. */
static bool is_on_reserve(const struct store_writer *writer)
{
	return writer->disk.is_full && writer->files.open_room;
}

/* A segment has no gap, so that its name can say what it covers. Limits wait for no checkpoint. */
static bool open_segment_takes(const struct store_writer *writer, const struct block_header *header,
			       size_t size)
{
	if (writer->file < 0 || (header->flags & CHUNK_CHECKPOINT && !is_on_reserve(writer)) ||
	    was_removed(writer->file))
		return false;

	const struct segment *segment = array_last(&writer->files.segments);
	uint64_t length = is_on_reserve(writer) ? (uint64_t)writer->files.limits.max_age_ns / 8
						: wanted_length(writer);

	return extent_adjoins(segment->extent.until, header->extent.since) &&
	       segment->size + size <= writer->files.limits.max_size / 4 &&
	       length_of(segment) < length + CHECKPOINT_GRACE;
}

static int create_segment(struct store_writer *writer, const char *name, size_t size)
{
	struct store_files *files = &writer->files;

	if (writer->disk.is_full)
		reserve_fill(&writer->reserve, files);
	if (!writer->disk.is_full || writer->reserve.size < size) {
		files->open_room = 0;
		return own_file_create(files->directory, name, O_WRONLY | O_APPEND);
	}
	files->open_room = writer->reserve.size;
	return reserve_use(&writer->reserve, files->directory, name);
}

static int begin_segment(struct store_writer *writer, size_t size, struct hc_error *error)
{
	struct segment segment = { .sequence = writer->next_sequence,
				   .last = writer->next_sequence };
	struct segment_name name = segment_name(&segment);

	if (!array_append(&writer->files.segments, segment))
		return error_memory(error);
	writer->checkpoint_time = 0;
	writer->file = create_segment(writer, name.text, size);
	if (writer->file < 0) {
		writer->files.segments.count--;
		return error_system(error, "cannot make %s/%s", writer->files.path, name.text);
	}
	writer->next_sequence++;
	return 0;
}

/* The file's header goes out with its first block. */
static int write_block(struct store_writer *writer, const struct block_header *header,
		       const void *body, struct hc_error *error)
{
	struct segment *segment = array_last(&writer->files.segments);
	struct segment_header file_header = segment_header_make(0);
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (segment->size == 0)
		buffer_put(&bytes, &file_header, sizeof(file_header));
	buffer_put(&bytes, header, sizeof(*header));
	buffer_put(&bytes, body, header->packed_size);
	if (bytes.failed)
		return error_memory(error);
	if (file_write(writer->file, bytes.data, bytes.size) < 0) {
		error_system(error, "cannot write %s/%s", writer->files.path,
			     segment_name(segment).text);
		/* Half a block is harmless only as the last thing in a segment. */
		if (segment->size == 0 || ftruncate(writer->file, (off_t)segment->size) < 0) {
			segment->size = segment_measure(segment, writer->files.directory);
			close_descriptor(&writer->file);
		}
		return -1;
	}
	if (header->flags & CHUNK_CHECKPOINT)
		writer->checkpoint_time = header->extent.since;
	reserve_note_written(&writer->reserve, bytes.size);
	segment->size += bytes.size;
	extent_add(&segment->extent, &header->extent);
	syncer_offer(&writer->syncer, writer->file, segment->sequence, writer->files.directory);
	return 0;
}

static size_t room_for(const struct block_header *header)
{
	return sizeof(struct segment_header) + sizeof(*header) + header->packed_size;
}

int store_writer_pack(const struct store_writer *writer, struct chunk *chunk, struct buffer *block,
		      struct block_header *header, struct hc_error *error)
{
	if (chunk->failed)
		return error_memory(error);
	if (block_pack(chunk, BLOCK_QUICK, block, header, error) < 0)
		return -1;
	if (room_for(header) > writer->files.limits.max_size / 2)
		return error_set(error, EFBIG, "a block of %s is too large for %s; raise max-size",
				 size_format(room_for(header)).text, writer->files.path);
	return 0;
}

static int try_append(struct store_writer *writer, const struct block_header *header,
		      const void *body, int64_t now, struct hc_error *error)
{
	if (lock_store(writer, error) < 0 || (!writer->is_recovered && recover(writer, error) < 0))
		return -1;
	if (!open_segment_takes(writer, header, room_for(header)) && seal_last(writer, error) < 0)
		return -1;
	if (remove_expired(writer, now, error) < 0 ||
	    retention_make_room(&writer->files, room_for(header), error) < 0)
		return -1;
	if (writer->file < 0 && begin_segment(writer, room_for(header), error) < 0)
		return -1;
	return write_block(writer, header, body, error);
}

/* Whether another try may work. The reserve goes first, and then the oldest history. */
static bool find_room(struct store_writer *writer, size_t size, int64_t now, bool is_first_try)
{
	writer->disk.is_full = true;
	reserve_fill(&writer->reserve, &writer->files);
	if (!is_first_try || writer->reserve.size < size) {
		struct removal freed =
			reserve_trade_history(&writer->reserve, &writer->files, size, now);

		removal_add(&writer->disk.freed, &freed);
		removal_add(&writer->untold, &freed);
		if (!freed.files)
			return false;
	}
	if (writer->reserve.size >= size)
		close_segment(writer);
	return true;
}

int store_writer_append_block(struct store_writer *writer, const struct block_header *header,
			      const void *body, int64_t now, struct hc_error *error)
{
	struct hc_error failure;

	for (bool is_first_try = true; try_append(writer, header, body, now, &failure) < 0;
	     is_first_try = false)
		if (!error_is_full_disk(failure.code) ||
		    !find_room(writer, room_for(header), now, is_first_try))
			return error_set(error, failure.code, "%s", failure.message);
	writer->disk.is_full &= !reserve_fill(&writer->reserve, &writer->files);
	return 0;
}

struct disk_state store_writer_disk(const struct store_writer *writer)
{
	return writer->disk;
}

struct removal store_writer_take_freed(struct store_writer *writer)
{
	struct removal freed = writer->untold;

	writer->untold = (struct removal){ 0 };
	return freed;
}

struct store_span store_writer_earlier_outage(const struct store_writer *writer)
{
	const catalog *segments = &writer->files.segments;

	return outage_read(writer->files.directory,
			   segments->count ? array_last(segments)->extent.until : 0);
}

void store_writer_mark_outage(struct store_writer *writer, int64_t until)
{
	outage_write(writer->files.directory, until);
}

bool store_writer_wants_checkpoint(const struct store_writer *writer)
{
	if (writer->file < 0)
		return true;

	const struct segment *segment = array_last(&writer->files.segments);

	return !writer->checkpoint_time ||
	       segment->extent.until - writer->checkpoint_time >= (int64_t)wanted_length(writer) ||
	       (segment->size >= writer->files.limits.max_size / 16 && !is_on_reserve(writer));
}

int store_writer_close(struct store_writer *writer, struct hc_error *error)
{
	if (!writer)
		return 0;

	int result = 0;

	if (lock_store(writer, NULL) == 0) {
		bool is_full = writer->disk.is_full || disk_is_full(writer->files.directory, ".");

		if (writer->is_recovered)
			close_segment(writer);
		/* The reserve stays, since the next writer could not make another. */
		if (is_full) {
			reserve_fill(&writer->reserve, &writer->files);
			close_descriptor(&writer->reserve.file);
		}
		if (writer->is_recovered)
			result = seal_last(writer, error);
	}
	writer_free(writer);
	return result;
}
