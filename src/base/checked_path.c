#include "base/checked_path.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
	MOST_LINKS = 40 /* on one path, as in the kernel */
};

struct walk {
	struct checked_path *end;
	unsigned flags;
	char path[PATH_MAX]; /* with each link so far replaced by what it says */
	size_t start;        /* of the current name in it */
	size_t stop;
	size_t given; /* no more than this much of its end is as it was given */
	int links;
};

static bool is_other_user(uid_t user)
{
	const char *sudoer = secure_getenv("SUDO_UID");

	return user != 0 && user != geteuid() && !(sudoer && user == strtoul(sudoer, NULL, 10));
}

static bool is_at_end(const struct walk *walk)
{
	return !walk->path[walk->stop];
}

static bool enter_root(struct walk *walk)
{
	close_descriptor(&walk->end->directory);
	walk->end->directory = open(*walk->path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
	walk->stop = 0;
	return walk->end->directory >= 0;
}

/* A slash at the end stands for a further ".". */
static bool take_name(struct walk *walk)
{
	walk->start = walk->stop + strspn(walk->path + walk->stop, "/");

	size_t length = strcspn(walk->path + walk->start, "/");

	walk->stop = walk->start + length;
	snprintf(walk->end->name, sizeof(walk->end->name), "%.*s", (int)(length ?: 1),
		 length ? walk->path + walk->start : ".");
	errno = ENAMETOOLONG;
	return length <= NAME_MAX;
}

/* It takes O_DIRECTORY to set off an automount. */
static int open_name(const struct checked_path *end, bool is_last)
{
	int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	int file = openat(end->directory, end->name, flags | (is_last ? 0 : O_DIRECTORY));

	return file < 0 && errno == ENOTDIR ? openat(end->directory, end->name, flags) : file;
}

static bool open_step(struct walk *walk)
{
	struct checked_path *end = walk->end;
	const char *rest = walk->path + walk->stop;

	end->status = (struct stat){ 0 };
	end->file = open_name(end, is_at_end(walk));
	if (end->file < 0 && errno == ENOENT && walk->flags & CHECKED_PATH_MAKE &&
	    strlen(rest) < walk->given) {
		if (mkdirat(end->directory, end->name, rest[strspn(rest, "/")] ? 0755 : 0750) < 0 &&
		    errno != EEXIST)
			return false;
		end->file = open_name(end, is_at_end(walk));
	}
	if (end->file < 0)
		return errno == ENOENT && is_at_end(walk);
	return fstat(end->file, &end->status) == 0;
}

/* Such a link stands for an open file or a process's root, which its text need not name. */
static bool follow_in_procfs(struct walk *walk)
{
	struct checked_path *end = walk->end;

	close_descriptor(&end->file);
	end->file = openat(end->directory, end->name, O_PATH | O_CLOEXEC);
	end->is_descriptor = is_at_end(walk);
	return end->file >= 0 && fstat(end->file, &end->status) == 0;
}

/* Leaves `file` closed if the walk is to go on with the link's text. */
static bool follow(struct walk *walk)
{
	const char *rest = walk->path + walk->stop;
	char target[PATH_MAX] = "";
	char path[PATH_MAX];
	struct statfs filesystem;

	walk->end->is_link |= is_at_end(walk);
	errno = ELOOP;
	if (++walk->links > MOST_LINKS || fstatfs(walk->end->file, &filesystem) < 0)
		return false;
	if (filesystem.f_type == PROC_SUPER_MAGIC)
		return follow_in_procfs(walk);
	if (readlinkat(walk->end->file, "", target, sizeof(target) - 1) < 0)
		return false;
	close_descriptor(&walk->end->file);
	errno = ENAMETOOLONG;
	if (snprintf(path, sizeof(path), "%.*s%s%s", *target == '/' ? 0 : (int)walk->start,
		     walk->path, target, rest) >= (int)sizeof(path))
		return false;
	walk->given = MIN(walk->given, strlen(rest));
	walk->stop = walk->start;
	memcpy(walk->path, path, sizeof(path));
	return *target != '/' || enter_root(walk);
}

static int refuse(const struct walk *walk, struct hc_error *error)
{
	const struct stat *status = &walk->end->status;

	error_set(error, EPERM, "%.*s is a %s that belongs to user %u; give a path without it",
		  (int)walk->stop, walk->path, S_ISLNK(status->st_mode) ? "link" : "FIFO",
		  status->st_uid);
	errno = EPERM;
	return -1;
}

int checked_path_open(struct checked_path *end, const char *path, unsigned flags, const char *verb,
		      struct hc_error *error)
{
	struct walk walk = { .end = end, .flags = flags, .given = SIZE_MAX };
	bool fits = snprintf(walk.path, sizeof(walk.path), "%s", path) < (int)sizeof(walk.path);

	*end = CHECKED_PATH_CLOSED;
	errno = fits ? ENOENT : ENAMETOOLONG;
	for (bool goes_on = fits && *path && enter_root(&walk);
	     goes_on && take_name(&walk) && open_step(&walk);) {
		mode_t mode = end->status.st_mode;

		if (is_at_end(&walk) && flags & CHECKED_PATH_NO_FOLLOW)
			return 0;
		if ((S_ISLNK(mode) || S_ISFIFO(mode)) && is_other_user(end->status.st_uid))
			return refuse(&walk, error);
		if (S_ISLNK(mode) && (!(goes_on = follow(&walk)) || end->file < 0))
			continue;
		if (is_at_end(&walk))
			return 0;
		close_descriptor(&end->directory);
		end->directory = take_descriptor(&end->file);
	}
	return error_system(error, "cannot %s %s", verb, path);
}

void checked_path_close(struct checked_path *end)
{
	close_descriptor(&end->directory);
	close_descriptor(&end->file);
}

int checked_open(const char *path, int flags, struct hc_error *error)
{
	AUTO_CHECKED_PATH struct checked_path end;

	if (checked_path_open(&end, path, flags & O_NOFOLLOW ? CHECKED_PATH_NO_FOLLOW : 0, "open",
			      error) < 0)
		return -1;

	int file = end.is_descriptor
			   ? file_reopen(end.file, flags)
			   : openat(end.directory, end.name, flags | O_NOFOLLOW | O_CLOEXEC);

	return file < 0 ? error_system(error, "cannot open %s", path) : file;
}
