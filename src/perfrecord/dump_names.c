#include "perfrecord/dump_names.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"

#define HUNDREDTH (10 * MILLISECOND)

enum {
	STAMP_LENGTH = 16
};

struct dump {
	int64_t written;
	char name[NAME_MAX + 1];
};

typedef ARRAY(struct dump) dump_list;

static void put_name(struct buffer *name, const char *path, int64_t time)
{
	time_t seconds = time / SECOND;
	struct tm local;
	char stamp[STAMP_LENGTH];

	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
	buffer_clear(name);
	buffer_printf(name, "%s.%s%02d", path, stamp, (int)(time % SECOND / HUNDREDTH));
}

int dump_rename(int directory, const char *path, int64_t now, int64_t *latest, struct buffer *name,
		struct hc_error *error)
{
	struct stat status;

	/* Far ahead of now, it tells only that the clock was set back. */
	*latest = *latest > now + MINUTE ? now : MAX(now, *latest + HUNDREDTH);
	for (put_name(name, path, *latest);
	     fstatat(directory, basename(buffer_text(name)), &status, AT_SYMLINK_NOFOLLOW) == 0;)
		put_name(name, path, *latest += HUNDREDTH);
	if (renameat(directory, basename(path), directory, basename(buffer_text(name))) < 0)
		return error_system(error, "cannot rename %s to %s", path, buffer_text(name));
	return 0;
}

/* Not by name alone: local time repeats an hour each autumn. */
static int compare_age(const void *left, const void *right)
{
	const struct dump *first = left;
	const struct dump *second = right;

	return COMPARE(first->written, second->written) ?: strcmp(first->name, second->name);
}

static bool is_dump_of(const char *name, const char *base)
{
	size_t length = strlen(base);

	if (strncmp(name, base, length) != 0 || name[length] != '.')
		return false;
	name += length + 1;
	return strspn(name, "0123456789") == STAMP_LENGTH && !name[STAMP_LENGTH];
}

static int list_others(int directory, const char *path, const char *newest, dump_list *dumps,
		       struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(directory, ".");

	if (!listing)
		return error_system(error, "cannot list the dumps of %s", path);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stat status;
		struct dump dump;

		if (!is_dump_of(entry->d_name, basename(path)) ||
		    strcmp(entry->d_name, basename(newest)) == 0 ||
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		dump.written = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
		snprintf(dump.name, sizeof(dump.name), "%s", entry->d_name);
		if (!array_append(dumps, dump))
			return error_memory(error);
	}
	return 0;
}

int dump_prune(int directory, const char *path, const char *newest, uint64_t keep,
	       struct hc_error *error)
{
	AUTO_ARRAY dump_list dumps = { 0 };

	if (list_others(directory, path, newest, &dumps, error) < 0)
		return -1;
	array_sort(&dumps, compare_age);
	for (size_t index = 0; index < dumps.count && dumps.count - index >= keep; index++) {
		const char *name = dumps.items[index].name;

		if (unlinkat(directory, name, 0) < 0 && errno != ENOENT)
			return error_system(error, "cannot remove %s%s", path, strrchr(name, '.'));
	}
	return 0;
}
