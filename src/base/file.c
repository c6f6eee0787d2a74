#include "base/file.h"

#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "base/units.h"

enum {
	READ_SIZE = 4096
};

struct path_text path_format(const char *format, ...)
{
	struct path_text path;
	va_list values;

	va_start(values, format);
	vsnprintf(path.text, sizeof(path.text), format, values);
	va_end(values);
	return path;
}

int file_read(int directory, const char *path, size_t limit, struct buffer *contents,
	      struct hc_error *error)
{
	AUTO_CLOSE int file = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	if (file < 0)
		return error_system(error, "cannot open %s", path);
	return file_read_rest(file, path, limit, contents, error);
}

int file_read_rest(int descriptor, const char *name, size_t limit, struct buffer *contents,
		   struct hc_error *error)
{
	buffer_clear(contents);
	while (contents->size <= limit) {
		size_t wanted = MAX(READ_SIZE, contents->size / 2);
		char *room = buffer_reserve(contents, wanted);

		if (!room)
			return error_memory(error);

		ssize_t size = TEMP_FAILURE_RETRY(read(descriptor, room, wanted));

		if (size < 0)
			return error_system(error, "cannot read %s", name);
		if (size == 0) {
			*room = '\0';
			return 0;
		}
		contents->size += (size_t)size;
	}
	return error_set(error, EFBIG, "%s is larger than the limit of %zu bytes", name, limit);
}

int file_write(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(
			write(descriptor, (const char *)bytes + done, size - done));

		if (written < 0)
			return -1;
		done += (size_t)written;
	}
	return 0;
}

int file_reopen(int descriptor, int flags)
{
	return open(descriptor_path(descriptor).text, flags | O_CLOEXEC);
}

int file_open_resolving(int directory, const char *path, int flags, uint64_t resolve)
{
	struct open_how how = { .flags = (uint64_t)(flags | O_CLOEXEC), .resolve = resolve };

	return (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
}

bool file_has_lost_name(int descriptor, int directory, const char *name)
{
	struct stat named;
	struct stat opened;

	if (fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return fstat(descriptor, &opened) == 0 &&
	       (named.st_dev != opened.st_dev || named.st_ino != opened.st_ino);
}

DIR *directory_open(int parent, const char *path)
{
	int descriptor = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);

	if (!directory)
		close_descriptor(&descriptor);
	return directory;
}

const struct dirent *directory_next_child(DIR *listing)
{
	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			return entry;
	return NULL;
}

bool disk_is_full(int directory, const char *path)
{
	AUTO_CLOSE int file = openat(directory, path, O_PATH | O_CLOEXEC);
	struct statvfs disk;

	return fstatvfs(file, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < MIB;
}

void allow_many_descriptors(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}
