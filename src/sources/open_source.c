#include "sources/open_source.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "perfdata/reader.h"
#include "sources/perfdata_source.h"
#include "sources/store_source.h"

static struct source *open_file(int file, const char *path,
				struct progress_listener *progress_listener, struct hc_error *error)
{
	char start[64];
	ssize_t size = pread(file, start, sizeof(start), 0);

	if (size < 0)
		error_system(error, "cannot read %s", path);
	else if (store_recognises(start, (size_t)size))
		return store_source_open(path, error);
	else if (perfdata_recognises(start, (size_t)size))
		return perfdata_source_open(file, path, progress_listener, error);
	else
		error_set(error, EINVAL,
			  "%s is not a recording that hindcast reads; give perf.data, a snapshot "
			  "or a store",
			  path);
	return NULL;
}

static struct source *open_standard_input(struct progress_listener *progress_listener,
					  struct hc_error *error)
{
	if (!isatty(STDIN_FILENO))
		return perfdata_source_open(STDIN_FILENO, "standard input", progress_listener,
					    error);
	error_set(error, EINVAL, "standard input is a terminal; pipe `perf record -o -` into it");
	return NULL;
}

struct source *source_open(const char *path, struct progress_listener *progress_listener,
			   struct hc_error *error)
{
	if (strcmp(path, "-") == 0)
		return open_standard_input(progress_listener, error);

	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0) {
		error_system(error, "cannot open %s", path);
		return NULL;
	}
	if (S_ISFIFO(status.st_mode) ||
	    (S_ISDIR(status.st_mode) && perfdata_recognises_directory(file)))
		return perfdata_source_open(file, path, progress_listener, error);
	return S_ISDIR(status.st_mode) ? store_source_open(path, error)
				       : open_file(file, path, progress_listener, error);
}
