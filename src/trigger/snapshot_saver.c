#include "trigger/snapshot_saver.h"

#include <fnmatch.h>

#include "base/own_files.h"
#include "base/times.h"
#include "trigger/trigger_cycle.h"

#define NAME_PATTERN "[0-9]???????T??????Z" SNAPSHOT_SUFFIX

static const char *file_name(const struct snapshot_saver *saver)
{
	return strchr(saver->path.text, '/') + 1;
}

static void close_files(struct snapshot_saver *saver)
{
	close_descriptor(&saver->output.descriptor);
	close_descriptor(&saver->output.directory);
}

void snapshot_saver_free(struct snapshot_saver *saver)
{
	if (saver->child.pid)
		close_files(saver);
	child_release(&saver->child);
}

static int is_ours(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0 ||
	       fnmatch(NAME_PATTERN ".??????", entry->d_name, 0) == 0;
}

/* Removes what a writer left unfinished, and the oldest snapshots but never the one just saved. */
static void remove_old_files(const struct snapshot_saver *saver)
{
	struct dirent **entries = NULL;
	int count = scandirat(saver->output.directory, ".", &entries, is_ours, alphasort);
	struct stat status;
	uint64_t used = 0;

	if (fstatat(saver->output.directory, file_name(saver), &status, AT_SYMLINK_NOFOLLOW) == 0)
		trigger_quota_keeps(&used, (uint64_t)status.st_size, saver->quota);
	while (count-- > 0) {
		AUTO_FREE struct dirent *entry = entries[count];
		bool is_whole = fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;

		if (strcmp(entry->d_name, file_name(saver)) == 0 ||
		    fstatat(saver->output.directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) <
			    0)
			continue;
		if (!is_whole ||
		    !trigger_quota_keeps(&used, (uint64_t)status.st_size, saver->quota))
			unlinkat(saver->output.directory, entry->d_name, 0);
	}
	free(entries);
}

static int open_directory(struct snapshot_saver *saver, const struct site *site,
			  struct hc_error *error)
{
	struct snapshot_path name = saver->path;
	char path[PATH_MAX + sizeof(name)];

	*strchr(name.text, '/') = '\0';
	snprintf(path, sizeof(path), "%s/%s", site->base, name.text);
	saver->output.directory = own_directory_open(site->directory, name.text, path, error);
	if (saver->output.directory < 0 ||
	    share_directory(saver->output.directory, path, site->group, error) < 0)
		return -1;
	return log_open(&saver->output, saver->output.directory, true, error);
}

int snapshot_saver_start(struct snapshot_saver *saver, const struct site *site, const char *trigger,
			 const struct firing *firing, uint64_t quota, struct hc_error *error)
{
	*saver = (struct snapshot_saver){ .output = { -1, -1 },
					  .quota = quota,
					  .path = firing_snapshot_path(trigger, firing) };

	struct short_text since = time_format(firing->since);
	struct short_text until = time_format(firing->until);
	const char *const arguments[] = { site->executable, "snapshot",       "--base",  site->base,
					  "--since",        since.text,       "--until", until.text,
					  "--output",       file_name(saver), NULL };

	if (open_directory(saver, site, error) == 0 &&
	    child_start(&saver->child,
			&(struct child_options){ (char *const *)arguments, saver->output.directory,
						 saver->output.descriptor, saver->output.descriptor,
						 .file_bytes = quota },
			error) == 0)
		return 0;
	close_files(saver);
	return -1;
}

int snapshot_saver_advance(struct snapshot_saver *saver, const struct site *site,
			   struct hc_error *error)
{
	siginfo_t status;

	if (!child_has_exited(&saver->child, &status))
		return 0;

	/* A range without samples fails the command, but its counters are worth keeping. */
	bool is_saved = faccessat(saver->output.directory, file_name(saver), F_OK, 0) == 0;

	child_explain_exit(&status, &saver->output, error);
	if (strstr(error->message, strerror(EFBIG)))
		error_set(error, EFBIG,
			  "it is larger than the quota of %s; raise that, or shorten `before`",
			  size_format(saver->quota).text);
	child_reap(&saver->child, false);
	share_file(saver->output.directory, file_name(saver), site->group);
	remove_old_files(saver);
	close_files(saver);
	return is_saved ? 1 : -1;
}
