#include "trigger/snapshot_saver.h"

#include <fnmatch.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/own_files.h"
#include "base/times.h"
#include "process/spawn.h"

#define PATIENCE_NS (10 * MINUTE)
#define BLOCK_SIZE (4 * KIB)
#define ERROR_MARK "hindcast: "
#define NAME_PATTERN "[0-9]???????T??????Z" SNAPSHOT_SUFFIX

static const char *file_name(const struct snapshot_saver *saver)
{
	return strchr(saver->path.text, '/') + 1;
}

void snapshot_saver_free(struct snapshot_saver *saver)
{
	if (saver->pid) {
		close_descriptor(&saver->lifeline);
		close_descriptor(&saver->output.descriptor);
		close_descriptor(&saver->directory);
	}
	saver->pid = 0;
}

static int is_ours(const struct dirent *entry)
{
	return fnmatch(NAME_PATTERN, entry->d_name, 0) == 0 ||
	       fnmatch(NAME_PATTERN ".??????", entry->d_name, 0) == 0;
}

/* Removes what a writer left unfinished, and the oldest snapshots but never the one just saved. */
static void tidy(const struct snapshot_saver *saver)
{
	struct dirent **entries = NULL;
	int count = scandirat(saver->directory, ".", &entries, is_ours, alphasort);
	struct stat status;
	uint64_t used = 0;

	if (fstatat(saver->directory, file_name(saver), &status, AT_SYMLINK_NOFOLLOW) == 0)
		used = roundup((uint64_t)status.st_size, BLOCK_SIZE);
	while (count-- > 0) {
		AUTO_FREE struct dirent *entry = entries[count];
		bool is_whole = fnmatch(NAME_PATTERN, entry->d_name, 0) == 0;

		if (strcmp(entry->d_name, file_name(saver)) == 0 ||
		    fstatat(saver->directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		if (is_whole)
			used += roundup((uint64_t)status.st_size, BLOCK_SIZE);
		if (!is_whole || used > saver->quota)
			unlinkat(saver->directory, entry->d_name, 0);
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
	saver->directory = own_directory_open(site->directory, name.text, path, error);
	if (saver->directory < 0 || share_directory(saver->directory, path, site->group, error) < 0)
		return -1;
	return log_open(&saver->output, saver->directory, true, error);
}

int snapshot_saver_start(struct snapshot_saver *saver, const struct site *site, const char *trigger,
			 const struct firing *firing, uint64_t quota, struct hc_error *error)
{
	*saver = (struct snapshot_saver){ .pid = -1,
					  .lifeline = -1,
					  .directory = -1,
					  .output.descriptor = -1,
					  .quota = quota,
					  .deadline = clock_monotonic() + PATIENCE_NS,
					  .path = firing_snapshot_path(trigger, firing) };

	struct short_text since = time_format(firing->since);
	struct short_text until = time_format(firing->until);
	const char *const arguments[] = { site->executable, "snapshot",       "--base",  site->base,
					  "--since",        since.text,       "--until", until.text,
					  "--output",       file_name(saver), NULL };

	if (open_directory(saver, site, error) == 0)
		saver->pid =
			spawn_bounded((char *const *)arguments, saver->directory,
				      saver->output.descriptor, quota, &saver->lifeline, error);
	if (saver->pid > 0)
		return 0;
	snapshot_saver_free(saver);
	return -1;
}

static int explain_failure(const struct snapshot_saver *saver, int status, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *line = log_find_last(&saver->output, 0, ERROR_MARK, &text);

	if (line && strstr(line, strerror(EFBIG)))
		return error_set(
			error, EFBIG,
			"it is larger than the quota of %s; raise that, or shorten `before`",
			size_format(saver->quota).text);
	if (WIFSIGNALED(status))
		return error_set(error, EINTR, "its writer was killed by signal %d",
				 WTERMSIG(status));
	return error_set(error, EIO, "%s",
			 line ? strstr(line, ERROR_MARK) + strlen(ERROR_MARK)
			      : "its writer failed");
}

int snapshot_saver_advance(struct snapshot_saver *saver, const struct site *site, uint64_t now,
			   struct hc_error *error)
{
	int status = 0;

	if (now >= saver->deadline)
		kill(saver->pid, SIGKILL);
	if (waitpid(saver->pid, &status, WNOHANG) == 0)
		return 0;

	/* A range without samples is a failure to the command, but its counters are worth keeping.
	 */
	int result = faccessat(saver->directory, file_name(saver), F_OK, 0) == 0
			     ? 1
			     : explain_failure(saver, status, error);

	share_file(saver->directory, file_name(saver), site->group);
	tidy(saver);
	snapshot_saver_free(saver);
	return result;
}
