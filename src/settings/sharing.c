#include "settings/sharing.h"

#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/own_files.h"
#include "base/units.h"
#include "settings/base_path.h"
#include "settings/trigger_rule.h"
#include "store/store.h"

int sharing_read_group(const char *value, void *group, struct hc_error *error)
{
	const struct group *named = getgrnam(value);
	uint64_t number;

	if (!named && !number_parse(value, NO_GROUP - 1, &number))
		return error_set(error, EINVAL, "there is no group '%s'; make it with groupadd",
				 value);
	*(gid_t *)group = named ? named->gr_gid : (gid_t)number;
	return 0;
}

/* `handle` may be an O_PATH one. A read-only disk keeps what it has until the next reload. */
static bool set_access(int handle, const struct stat *status, gid_t group, mode_t mode)
{
	struct stat after;
	char path[32];

	if ((status->st_mode & ALLPERMS) == mode && (group == NO_GROUP || status->st_gid == group))
		return true;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if ((group != NO_GROUP && chown(path, (uid_t)-1, group) < 0) || chmod(path, mode) < 0)
		return errno == EROFS;
	/* Without CAP_FSETID, the kernel leaves out S_ISGID and does not say so. */
	errno = EPERM;
	return fstat(handle, &after) == 0 && (after.st_mode & ALLPERMS) == mode;
}

static int explain(const char *path, gid_t group, struct hc_error *error)
{
	if (group == NO_GROUP)
		return error_system(error, "cannot make %s private", path);
	return error_set(
		error, errno, "cannot let group %u read %s: %m%s", group, path,
		errno == EPERM ? "; run as a member of it, or with CAP_CHOWN and CAP_FSETID" : "");
}

bool share_file(int directory, const char *name, gid_t group)
{
	AUTO_CLOSE int handle = openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) < 0)
		return errno == ENOENT;
	if (status.st_uid != geteuid() || status.st_nlink > 1 ||
	    !(S_ISREG(status.st_mode) || S_ISSOCK(status.st_mode)))
		return true;

	/* Connecting takes the right to write. */
	mode_t shared = SHARED_FILE_MODE | (S_ISSOCK(status.st_mode) ? S_IWGRP : 0);

	return set_access(handle, &status, group, group == NO_GROUP ? PRIVATE_FILE_MODE : shared);
}

int share_directory(int directory, const char *path, gid_t group, struct hc_error *error)
{
	struct stat status;

	if (fstat(directory, &status) < 0 ||
	    !set_access(directory, &status, group,
			group == NO_GROUP ? S_IRWXU : SHARED_DIRECTORY_MODE))
		return explain(path, group, error);

	/* As in catalog_read(), a file that is being sealed cannot escape two listings. */
	for (int pass = 0; pass < 2; pass++) {
		AUTO_CLOSEDIR DIR *listing = directory_open(directory, ".");

		if (!listing)
			return explain(path, group, error);
		for (const struct dirent *entry; (entry = readdir(listing));)
			if (!share_file(directory, entry->d_name, group))
				return explain(path, group, error);
	}
	return 0;
}

/* A base may serve other purposes, so it changes only if the group could not get through it. */
static bool let_through(int base, gid_t group)
{
	struct stat status;

	if (group == NO_GROUP || fstat(base, &status) < 0 || status.st_mode & S_IXOTH ||
	    (status.st_gid == group && status.st_mode & S_IXGRP))
		return true;
	return set_access(base, &status, group,
			  (status.st_mode & ACCESSPERMS & ~S_IWGRP) | S_IRGRP | S_IXGRP);
}

/* One that is a link or another user's is refused by whoever would write to it. */
static int share_entry(int base, const char *base_path, const char *name, gid_t group,
		       struct hc_error *error)
{
	char path[PATH_MAX + NAME_MAX + 1];

	if (strcmp(name, STORE_DIRECTORY) != 0 && !has_prefix(name, TRIGGER_PREFIX))
		return 0;
	snprintf(path, sizeof(path), "%s/%s", base_path, name);

	AUTO_CLOSE int directory = own_directory_open(base, name, path, NULL);

	return directory < 0 ? 0 : share_directory(directory, path, group, error);
}

int share_base(int base, const char *path, gid_t group, struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(base, ".");

	if (!listing || !let_through(base, group) || !share_file(base, SOCKET_NAME, group) ||
	    !share_file(base, TRIGGER_STATE_FILE, group))
		return explain(path, group, error);
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (share_entry(base, path, entry->d_name, group, error) < 0)
			return -1;
	return 0;
}

bool sharing_admits_peer(int socket, gid_t group)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (group == NO_GROUP || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
		return false;
	if (peer.gid == group)
		return true;

	AUTO_FREE gid_t *groups = calloc(NGROUPS_MAX, sizeof(gid_t));

	size = NGROUPS_MAX * sizeof(gid_t);
	if (!groups || getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
		return false;
	for (size_t index = 0; index < size / sizeof(gid_t); index++)
		if (groups[index] == group)
			return true;
	return false;
}
