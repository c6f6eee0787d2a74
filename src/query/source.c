#include "query/source.h"

#include <fcntl.h>
#include <sys/stat.h>

static const struct {
	bool (*recognises)(const void *start, size_t size);
	struct source *(*open)(const char *path, struct hc_error *error);
} file_kinds[] = {
	{ store_recognises, store_source_open },
};

struct source *source_open(const char *path, struct hc_error *error)
{
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	char start[64];

	if (file < 0 || fstat(file, &status) < 0) {
		error_system(error, "cannot open %s", path);
		return NULL;
	}
	if (S_ISDIR(status.st_mode))
		return store_source_open(path, error);

	ssize_t size = pread(file, start, sizeof(start), 0);

	if (size < 0) {
		error_system(error, "cannot read %s", path);
		return NULL;
	}
	for (size_t i = 0; i < LENGTH(file_kinds); i++)
		if (file_kinds[i].recognises(start, (size_t)size))
			return file_kinds[i].open(path, error);
	error_set(error, EINVAL,
		  "%s is not a recording that hindcast reads; give a store or one of its segments",
		  path);
	return NULL;
}

void source_close(struct source **source)
{
	if (*source)
		(*source)->operations->close(*source);
	*source = NULL;
}
