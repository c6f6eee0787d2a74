#include "base/own.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
	MOST_LINKS = 40 /* on one path, as in the kernel */
};

int own_file_create(int directory, const char *name, int flags)
{
	struct stat parent;

	/* O_EXCL never follows a link, and never opens a file that someone else also holds. */
	unlinkat(directory, name, 0);

	int file = openat(directory, name, flags | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);

	/* In this order, so that whoever is sharing the directory just now finds the file. */
	if (file >= 0 && directory != AT_FDCWD && fstat(directory, &parent) == 0 &&
	    (parent.st_mode & ALLPERMS) == SHARED_DIRECTORY_MODE)
		fchmod(file, SHARED_FILE_MODE);
	return file;
}

int own_fifo_create(int directory, const char *name, struct hc_error *error)
{
	int fifo = -1;

	unlinkat(directory, name, 0);
	if (mkfifoat(directory, name, PRIVATE_FILE_MODE) == 0)
		fifo = openat(directory, name, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW);
	return fifo < 0 ? error_system(error, "cannot make the FIFO %s", name) : fifo;
}

bool own_file_is_plain(int file)
{
	struct stat status;

	return fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
	       status.st_nlink == 1;
}

int own_file_read(int directory, const char *name, size_t limit, struct buffer *contents,
		  struct hc_error *error)
{
	AUTO_CLOSE int file =
		openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);

	if (file < 0)
		return error_system(error, "cannot open %s", name);
	return file_read_rest(file, name, limit, contents, error);
}

int own_directory_open(int parent, const char *name, const char *path, struct hc_error *error)
{
	struct stat status;

	if (mkdirat(parent, name, S_IRWXU) < 0 && errno != EEXIST)
		return error_system(error, "cannot make %s", path);

	AUTO_CLOSE int directory =
		openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (directory < 0 && errno == ENOTDIR)
		return error_set(error, ENOTDIR, "%s must be a directory, and not a link to one",
				 path);
	if (directory < 0 || fstat(directory, &status) < 0)
		return error_system(error, "cannot open %s", path);
	if (status.st_uid != geteuid())
		return error_set(error, EPERM,
				 "%s belongs to user %u; move it away, or chown it to user %u",
				 path, status.st_uid, geteuid());
	if (status.st_mode & (S_IWGRP | S_IWOTH) &&
	    fchmod(directory, status.st_mode & ALLPERMS & ~(S_IWGRP | S_IWOTH)) < 0 &&
	    errno != EROFS)
		return error_system(error, "cannot keep others from writing to %s", path);
	return take_descriptor(&directory);
}

static bool is_stranger(uid_t user)
{
	const char *sudoer = secure_getenv("SUDO_UID");

	return user != 0 && user != geteuid() && !(sudoer && user == strtoul(sudoer, NULL, 10));
}

/* Replaces a link's name with what it says. Returns where that begins in `path`, or -1. */
static int follow(char path[PATH_MAX])
{
	char target[PATH_MAX] = "";

	if (readlink(path, target, sizeof(target) - 1) < 0)
		return -1;

	int start = target[0] == '/' ? 0 : (int)(basename(path) - path);

	errno = ENAMETOOLONG;
	return snprintf(path + start, PATH_MAX - start, "%s", target) < PATH_MAX - start ? start
											 : -1;
}

/* What comes before `start` has been checked. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_LINKS */
static int check_path(const char *path, int start, int *links, struct stat *last,
		      struct hc_error *error)
{
	char part[PATH_MAX];

	*last = (struct stat){ 0 };
	for (const char *end = path + start; *end;) {
		end += strspn(end, "/");
		end += strcspn(end, "/");
		snprintf(part, sizeof(part), "%.*s", (int)(end - path), path);
		if (lstat(part, last) < 0) {
			*last = (struct stat){ 0 };
			break;
		}
		if ((S_ISLNK(last->st_mode) || S_ISFIFO(last->st_mode)) &&
		    is_stranger(last->st_uid))
			return error_set(
				error, EPERM,
				"%s is a %s that belongs to user %u; give a path without it", part,
				S_ISLNK(last->st_mode) ? "link" : "FIFO", last->st_uid);
		if (!S_ISLNK(last->st_mode))
			continue;
		/* A link of our own may lead through a stranger's. */
		errno = ELOOP;
		if (++*links > MOST_LINKS || (start = follow(part)) < 0)
			return error_system(error, "cannot follow the links of %s", path);
		if (check_path(part, start, links, &(struct stat){ 0 }, error) < 0)
			return -1;
	}
	return 0;
}

int own_path_check(const char *path, struct stat *last, struct hc_error *error)
{
	return check_path(path, 0, &(int){ 0 }, last, error);
}
