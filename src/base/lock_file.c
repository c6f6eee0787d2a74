#include "base/lock_file.h"

#include <stdio.h>

#include "base/own_files.h"

#define REPLACEMENT LOCK_FILE ".new"

enum {
	ATTEMPTS = 16,
	PAUSE_US = 20000,
};

enum outcome {
	LOCKED,
	READ_LOCKED, /* by another */
	CHANGED,     /* meanwhile, so try again */
	FAILED,      /* with errno set */
};

static bool is_named(int directory, const char *name, int file)
{
	struct stat named;
	struct stat opened;

	return fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstat(file, &opened) == 0 && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino;
}

/* A new file is private, so that no reader can come between its making and its locking. */
static enum outcome try_lock(int directory, const char *name, int command, int *file, pid_t *holder)
{
	struct flock lock = { .l_type = F_WRLCK };

	*file = openat(directory, name, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
		       PRIVATE_FILE_MODE);
	if (*file < 0)
		return FAILED;
	if (fcntl(*file, command, &lock) == 0)
		return is_named(directory, name, *file) ? LOCKED : CHANGED;

	/* Only a write lock stands in the way of a read lock. */
	lock.l_type = F_RDLCK;
	if ((errno != EAGAIN && errno != EACCES) || fcntl(*file, F_OFD_GETLK, &lock) < 0)
		return FAILED;
	if (lock.l_type == F_UNLCK)
		return READ_LOCKED;
	if (holder)
		*holder = lock.l_pid;
	errno = EBUSY;
	return FAILED;
}

/* The lock on the replacement keeps two from replacing the same file. */
static enum outcome replace(int directory, int command, int *file, pid_t *holder)
{
	AUTO_CLOSE int old = take_descriptor(file);
	struct flock guard = { .l_type = F_RDLCK };

	/* If the reader lets go, nobody may lock the old file while it still has the name. */
	if (fcntl(old, F_OFD_SETLK, &guard) < 0)
		return CHANGED;

	enum outcome outcome = try_lock(directory, REPLACEMENT, command, file, holder);

	if (outcome == LOCKED && is_named(directory, LOCK_FILE, old))
		return renameat(directory, REPLACEMENT, directory, LOCK_FILE) < 0 ? FAILED : LOCKED;
	if (outcome == LOCKED || outcome == READ_LOCKED)
		unlinkat(directory, REPLACEMENT, 0);
	return outcome == FAILED ? FAILED : CHANGED;
}

int lock_file_take(int directory, int command, mode_t mode, pid_t *holder)
{
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		AUTO_CLOSE int file = -1;
		enum outcome outcome = try_lock(directory, LOCK_FILE, command, &file, holder);

		if (outcome == READ_LOCKED)
			outcome = replace(directory, command, &file, holder);
		if (outcome == FAILED)
			return -1;
		if (outcome != LOCKED)
			continue;
		if (own_file_is_plain(file))
			fchmod(file, mode);
		return take_descriptor(&file);
	}
	errno = EAGAIN;
	return -1;
}

/* F_OFD_SETLKW would go on waiting for a reader who came next. */
int lock_file_await(int directory)
{
	for (;;) {
		int lock = lock_file_take(directory, F_OFD_SETLK, own_file_mode(directory), NULL);

		if (lock >= 0 || errno != EBUSY)
			return lock;
		usleep(PAUSE_US);
	}
}

void lock_file_release(int directory, int *lock)
{
	if (*lock >= 0 && is_named(directory, LOCK_FILE, *lock))
		unlinkat(directory, LOCK_FILE, 0);
	close_descriptor(lock);
}
