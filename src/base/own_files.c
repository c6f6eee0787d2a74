#include "base/own_files.h"

mode_t own_file_mode(int directory)
{
	struct stat status;

	return fstat(directory, &status) == 0 &&
			       (status.st_mode & ALLPERMS) == SHARED_DIRECTORY_MODE
		       ? SHARED_FILE_MODE
		       : PRIVATE_FILE_MODE;
}

int own_file_create_private(int directory, const char *name, int flags)
{
	/* O_EXCL never follows a link, and never opens a file that someone else also holds. */
	unlinkat(directory, name, 0);
	return openat(directory, name, flags | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);
}

int own_file_create(int directory, const char *name, int flags)
{
	int file = own_file_create_private(directory, name, flags);

	/* In this order, so that whoever is sharing the directory just now finds the file. */
	if (file >= 0 && own_file_mode(directory) == SHARED_FILE_MODE)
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
