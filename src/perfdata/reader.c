/* Tells the forms of perf.data apart, and opens their files. */
#include <ctype.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "perfdata/read.h"
#include "perfdata/reader.h"

#define MAGIC_SIZE (sizeof(PERFDATA_MAGIC) - 1)
#define FOREIGN_MAGIC "2ELIFREP"

/* A directory has its header in this file, and more records in "data.0", "data.1" and so on. */
#define HEAD_FILE "data"

static bool begins_with(const void *start, size_t size, const char *magic)
{
	return size >= MAGIC_SIZE && memcmp(start, magic, MAGIC_SIZE) == 0;
}

bool perfdata_recognises(const void *start, size_t size)
{
	return begins_with(start, size, PERFDATA_MAGIC) || begins_with(start, size, FOREIGN_MAGIC);
}

static int open_part(int directory, const char *name)
{
	return openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool perfdata_recognises_directory(int directory)
{
	AUTO_CLOSE int file = open_part(directory, HEAD_FILE);
	char start[MAGIC_SIZE];
	ssize_t size = file < 0 ? -1 : pread(file, start, sizeof(start), 0);

	return size > 0 && perfdata_recognises(start, (size_t)size);
}

/* Takes over `file`, which is -1 if it could not be opened, until `data` is closed. */
static int keep_file(struct perfdata *data, int file, struct stat *status, struct hc_error *error)
{
	AUTO_CLOSE int kept = file;

	if (file < 0 || fstat(file, status) < 0)
		return error_system(error, "cannot open %s", data->name);
	if (data->files.count > READ_MAX_PARTS)
		return error_set(error, E2BIG, "%s has more than %d files of records", data->name,
				 READ_MAX_PARTS);
	if (!array_append(&data->files, file))
		return error_memory(error);
	take_descriptor(&kept);
	return 0;
}

/* The magic and the header's size, with which every form begins. */
static int read_opening(struct perfdata *data, int file, bool is_pipe, uint64_t *header_size,
			struct hc_error *error)
{
	char opening[PERFDATA_PIPE_HEADER_SIZE];
	size_t size = 0;

	for (ssize_t got = 1; got > 0 && size < sizeof(opening); size += (size_t)got) {
		got = is_pipe ? read(file, opening + size, sizeof(opening) - size)
			      : pread(file, opening + size, sizeof(opening) - size, (off_t)size);
		if (got < 0)
			return error_system(error, "cannot read %s", data->name);
	}
	if (begins_with(opening, size, FOREIGN_MAGIC))
		return error_set(error, ENOTSUP,
				 "%s has the other byte order; read it on a machine of its kind",
				 data->name);
	if (!begins_with(opening, size, PERFDATA_MAGIC))
		return error_set(error, EINVAL, "%s is %s", data->name,
				 size ? "not perf.data" : "empty");
	if (size < sizeof(opening))
		return error_set(error, EBADMSG, "%s is cut short within its header", data->name);
	memcpy(header_size, opening + MAGIC_SIZE, sizeof(*header_size));
	return 0;
}

static int read_head(struct perfdata *data, int file, struct hc_error *error)
{
	struct perfdata_section records = { PERFDATA_PIPE_HEADER_SIZE, READ_TO_END };
	struct stat status = { 0 };
	uint64_t header_size = 0;

	if (keep_file(data, file, &status, error) < 0)
		return -1;

	bool is_pipe = !S_ISREG(status.st_mode);

	if (read_opening(data, file, is_pipe, &header_size, error) < 0)
		return -1;
	if (header_size != PERFDATA_PIPE_HEADER_SIZE && is_pipe)
		return error_set(error, ESPIPE,
				 "%s is a pipe, and what comes through it is perf.data in its file "
				 "form; name the file, or record with `-o -`",
				 data->name);
	if (header_size != PERFDATA_PIPE_HEADER_SIZE &&
	    read_header(data, file, (uint64_t)status.st_size, &records, error) < 0)
		return -1;
	if (read_index(data, file, is_pipe, records, error) < 0)
		return -1;

	int64_t seconds = MIN(MAX(status.st_mtim.tv_sec, 0), (int64_t)READ_MAX_TIME / SECOND);

	data->summary.modified = is_pipe ? clock_wall() : seconds * SECOND + status.st_mtim.tv_nsec;
	return 0;
}

static bool is_part(const char *name)
{
	size_t length = strlen(HEAD_FILE ".");

	return strncmp(name, HEAD_FILE ".", length) == 0 && isdigit((unsigned char)name[length]) &&
	       !name[length + strspn(name + length, "0123456789")];
}

static int read_directory(struct perfdata *data, int directory, struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(directory, ".");

	if (!listing)
		return error_system(error, "cannot list %s", data->name);
	if (read_head(data, open_part(directory, HEAD_FILE), error) < 0)
		return -1;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct perfdata_section records = { 0, READ_TO_END };
		struct stat status = { 0 };

		if (!is_part(entry->d_name))
			continue;
		if (keep_file(data, open_part(directory, entry->d_name), &status, error) < 0)
			return -1;
		if (S_ISREG(status.st_mode) &&
		    read_index(data, *array_last(&data->files), false, records, error) < 0)
			return -1;
	}
	return 0;
}

static int compare_batches(const void *left, const void *right)
{
	const struct batch *a = left;
	const struct batch *b = right;

	return COMPARE(a->earliest, b->earliest) ?: COMPARE(a->number, b->number);
}

static int read_any_form(struct perfdata *data, int file, struct hc_error *error)
{
	struct stat status;

	if (fstat(file, &status) < 0)
		return error_system(error, "cannot read %s", data->name);
	if (S_ISDIR(status.st_mode))
		return read_directory(data, file, error);
	if (read_head(data, fcntl(file, F_DUPFD_CLOEXEC, 0), error) < 0)
		return -1;
	if (data->features[FEATURE_DIRECTORY].size)
		data->summary.damage = "is only the head of a directory of records";
	return 0;
}

struct perfdata *perfdata_open(int file, const char *name,
			       struct progress_listener *progress_listener, struct hc_error *error)
{
	struct perfdata *data = allocate(sizeof(*data), error);

	if (!data)
		return NULL;
	data->name = name;
	data->progress_listener = progress_listener;
	data->spool = -1;
	if (read_any_form(data, file, error) < 0 || read_finish_events(data, error) < 0) {
		perfdata_close(data);
		return NULL;
	}
	array_sort(&data->batches, compare_batches);
	return data;
}

void perfdata_close(struct perfdata *data)
{
	if (!data)
		return;
	array_for_each(file, &data->files)
		close(*file);
	array_for_each(event, &data->events)
		event_unref(*event);
	for (size_t i = 0; i < LENGTH(data->features); i++)
		buffer_free(&data->features[i]);
	array_free(&data->files);
	array_free(&data->events);
	array_free(&data->batches);
	map_free(&data->events_by_id);
	close_descriptor(&data->spool);
	free(data);
}

const struct perfdata_summary *perfdata_summary(const struct perfdata *data)
{
	return &data->summary;
}
