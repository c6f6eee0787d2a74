#include "daemon/claim.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/own.h"

static int make_with_parents(const char *base)
{
	char parent[PATH_MAX];

	for (const char *slash = base; (slash = strchr(slash + 1, '/')) && slash[1];) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(slash - base), base);
		if (mkdir(parent, 0755) < 0 && errno != EEXIST)
			return -1;
	}
	return mkdir(base, 0750) < 0 && errno != EEXIST ? -1 : 0;
}

static int refuse(const char *action, const char *base, struct hc_error *error)
{
	int code = errno;

	return error_set(error, code, "cannot %s the base %s: %s%s", action, base, strerror(code),
			 code == EACCES ? "; run as root, or choose another with --base" : "");
}

/* A link may have taken a free name on the way between the first look and the opening. */
static int check_again(int directory, const char *base, struct hc_error *error)
{
	struct stat named;
	struct stat opened;

	if (own_path_check(base, &named, error) < 0)
		return -1;
	if (fstat(directory, &opened) < 0 || (S_ISLNK(named.st_mode) && stat(base, &named) < 0))
		return refuse("open", base, error);
	if (named.st_dev != opened.st_dev || named.st_ino != opened.st_ino)
		return error_set(error, EAGAIN, "the base %s was replaced as it was opened", base);
	return 0;
}

int claim_directory(const char *base, bool as_perf, struct hc_error *error)
{
	/* Sessions have no environment, so they would take the links of sudo's user for a
	 * stranger's. */
	unsetenv("SUDO_UID");
	if (own_path_check(base, &(struct stat){ 0 }, error) < 0)
		return error_prefix(error, "cannot use the base");
	if (!as_perf && access(base, F_OK) < 0 && make_with_parents(base) < 0)
		return refuse("make", base, error);

	AUTO_CLOSE int directory = open(base, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (directory >= 0)
		return check_again(directory, base, error) < 0 ? -1 : take_descriptor(&directory);
	/* Scripts match these two as perf spells them. */
	if (as_perf && errno == ENOENT)
		return error_set(error, ENOENT, "base '%s' does not exists", base);
	if (as_perf && errno == ENOTDIR)
		return error_set(error, ENOTDIR, "base '%s' is not directory", base);
	return refuse("open", base, error);
}

int claim_lock(int directory, const char *base, bool as_perf, struct hc_error *error)
{
	AUTO_CLOSE int file =
		openat(directory, "lock", O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0640);
	struct flock lock = { .l_type = F_WRLCK };

	if (file < 0 && errno == ELOOP)
		return error_set(error, ELOOP, "%s/lock is a link; remove it", base);
	if (file < 0)
		return refuse("lock", base, error);
	while (fcntl(file, F_SETLK, &lock) < 0) {
		if ((errno != EAGAIN && errno != EACCES) || fcntl(file, F_GETLK, &lock) < 0)
			return refuse("lock", base, error);
		if (lock.l_type != F_UNLCK)
			return error_set(error, EBUSY, "another %sdaemon (pid %d) owns %s%s",
					 as_perf ? "perf " : "", lock.l_pid, base,
					 as_perf ? "" : "; `hindcast daemon stop` ends it");
		lock.l_type = F_WRLCK;
	}
	/* The pid is a courtesy. A full disk must not keep out the daemon that will make room. */
	if (own_file_is_plain(file) && ftruncate(file, 0) == 0)
		dprintf(file, "%d", getpid());
	return take_descriptor(&file);
}
