#include "http/access.h"

#include <grp.h>
#include <pwd.h>

#include "base/own_files.h"
#include "base/units.h"
#include "host/cgroupfs.h"
#include "http/tcp_peer.h"
#include "store/store.h"

struct user {
	uid_t id;
	gid_t *groups; /* borrowed, with room for NGROUPS_MAX */
	int group_count;
};

/* One who is not in the database has no group. */
static void find_groups(struct user *user)
{
	AUTO_FREE char *strings = malloc(64 * KIB);
	struct passwd *found = NULL;
	struct passwd entry;
	int count = NGROUPS_MAX;

	if (strings && user->groups &&
	    getpwuid_r(user->id, &entry, strings, 64 * KIB, &found) == 0 && found &&
	    getgrouplist(entry.pw_name, entry.pw_gid, user->groups, &count) >= 0)
		user->group_count = count;
}

static bool is_member(const struct user *user, gid_t group)
{
	for (int i = 0; i < user->group_count; i++)
		if (user->groups[i] == group)
			return true;
	return false;
}

/* `wanted` is of R_OK and X_OK, which are the bits of a mode. */
static bool permits(const struct stat *status, const struct user *user, mode_t wanted)
{
	int shift = status->st_uid == user->id ? 6 : is_member(user, status->st_gid) ? 3 : 0;

	return (status->st_mode >> shift & wanted) == wanted;
}

/* Whether the directory and all those above it permit that. */
static bool all_permit(int start, const struct user *user, mode_t wanted)
{
	AUTO_CLOSE int directory = openat(start, ".", O_PATH | O_CLOEXEC);
	struct stat below = { 0 };
	struct stat status;

	while (fstat(directory, &status) == 0 && permits(&status, user, wanted)) {
		if (status.st_dev == below.st_dev && status.st_ino == below.st_ino)
			return true;

		AUTO_CLOSE int child = directory;

		directory = openat(child, "..", O_PATH | O_CLOEXEC);
		below = status;
	}
	return false;
}

/* The history as it is now, so that a reload or a chmod of the base counts at once. */
static bool may_read_as_member(uid_t id)
{
	AUTO_CLOSE int store = open("../" STORE_DIRECTORY, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_FREE gid_t *groups = malloc(NGROUPS_MAX * sizeof(gid_t));
	struct user user = { id, groups, 0 };
	struct stat status;

	if (fstat(store, &status) < 0 || status.st_uid != geteuid() ||
	    own_file_mode(store) != SHARED_FILE_MODE)
		return false;
	find_groups(&user);
	return is_member(&user, status.st_gid) && all_permit(store, &user, X_OK);
}

int http_access_check(int connection, struct hc_error *error)
{
	uid_t user;

	if (tcp_peer_user(connection, &user, error) < 0)
		return -1;
	if (user == 0 || user == geteuid() || may_read_as_member(user))
		return 0;
	return error_set(error, EACCES,
			 "user %u may not read the history, as members of [daemon] group may",
			 user);
}

bool http_access_is_public(const char *cgroup, const void *hierarchy)
{
	AUTO_CLOSE int directory = cgroup_open(hierarchy, cgroup, NULL);

	return all_permit(directory, &(struct user){ .id = (uid_t)-1 }, R_OK | X_OK);
}
