#include "daemon/base_lock.h"

#include <stdio.h>
#include <string.h>

#include "base/checked_path.h"
#include "base/lock_file.h"
#include "base/own_files.h"

static int refuse(const char *action, const char *base, struct hc_error *error)
{
	int code = errno;

	return error_set(error, code, "cannot %s the base %s: %s%s", action, base, strerror(code),
			 code == EACCES ? "; run as root, or choose another with --base" : "");
}

int base_lock_directory(const char *base, bool as_perf, struct hc_error *error)
{
	AUTO_CHECKED_PATH struct checked_path end = CHECKED_PATH_CLOSED;

	/* Sessions have no environment, so they would not trust the links of sudo's user. */
	unsetenv("SUDO_UID");
	if (checked_path_open(&end, base, as_perf ? 0 : CHECKED_PATH_MAKE, "reach", error) == 0) {
		int directory = openat(end.file, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (directory >= 0)
			return directory;
		errno = end.file < 0 ? ENOENT : errno;
	} else if (errno == EPERM) {
		return error_prefix(error, "cannot use the base");
	} else if (!as_perf) {
		return refuse("make", base, error);
	}
	/* Scripts match these two as perf spells them. */
	if (as_perf && errno == ENOENT)
		return error_set(error, ENOENT, "base '%s' does not exists", base);
	if (as_perf && errno == ENOTDIR)
		return error_set(error, ENOTDIR, "base '%s' is not directory", base);
	return refuse("open", base, error);
}

int base_lock_take(int directory, const char *base, bool as_perf, struct hc_error *error)
{
	pid_t holder = 0;
	int file = lock_file_take(directory, F_SETLK, SHARED_FILE_MODE, &holder);

	if (file < 0 && errno == ELOOP)
		return error_set(error, ELOOP, "%s/" LOCK_FILE " is a link; remove it", base);
	if (file < 0 && errno == EBUSY)
		return error_set(error, EBUSY, "another %sdaemon (pid %d) owns %s%s",
				 as_perf ? "perf " : "", holder, base,
				 as_perf ? "" : "; `hindcast daemon stop` ends it");
	if (file < 0)
		return refuse("lock", base, error);
	/* The pid is optional. A full disk must not keep out the daemon that will make room. */
	if (own_file_is_plain(file) && ftruncate(file, 0) == 0)
		dprintf(file, "%d", getpid());
	return file;
}
