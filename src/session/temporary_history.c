#include "session/temporary_history.h"

#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/own_files.h"

#define START_TIMEOUT_NS MINUTE

enum {
	CHECK_INTERVAL_MS = 50
};

static int make_base(struct site *site, struct hc_error *error)
{
	const char *parent = getenv("TMPDIR");
	char pattern[PATH_MAX];

	if (!parent || parent[0] != '/')
		parent = "/tmp";
	snprintf(pattern, sizeof(pattern), "%s/hindcast-XXXXXX", parent);
	if (!mkdtemp(pattern))
		return error_set(error, errno, "cannot make a directory in %s: %m; set TMPDIR",
				 parent);
	memcpy(site->base, pattern, sizeof(pattern));
	site->directory = own_directory_open(AT_FDCWD, pattern, pattern, error);
	return MIN(site->directory, 0);
}

static int await_start(struct temporary_history *temporary, struct hc_error *error)
{
	const struct session *session = site_history(&temporary->site);
	uint64_t deadline = clock_monotonic() + START_TIMEOUT_NS;

	while (temporary_history_check(temporary, error) == 0) {
		if (session->supervision.state == SESSION_RUNNING)
			return 0;
		if (clock_monotonic() >= deadline)
			return error_set(error, ETIMEDOUT,
					 "the recorder did not start; see `hindcast doctor`");
		poll(&(struct pollfd){ session->child.channel, POLLIN, 0 }, 1, CHECK_INTERVAL_MS);
	}
	return -1;
}

int temporary_history_start(struct temporary_history *temporary, const char *cgroup,
			    const char *event, struct hc_error *error)
{
	struct site *site = &temporary->site;
	struct plan plan = { .name = HISTORY_SESSION, .is_history = true };

	plan.words_size = 1 + (size_t)snprintf(plan.words, sizeof(plan.words),
					       "max-size=128M%ccgroup=%s%cevent=%s", '\0',
					       cgroup ?: history_defaults.cgroup, '\0',
					       event ?: history_defaults.event);
	if (plan.words_size > sizeof(plan.words))
		return error_set(error, E2BIG, "the cgroup or the event is too long; shorten it");
	if (site_open(site, error) < 0 || make_base(site, error) < 0)
		return -1;
	site->log.descriptor = -1;
	return site_follow(site, &plan, error) ?: await_start(temporary, error);
}

int temporary_history_check(struct temporary_history *temporary, struct hc_error *error)
{
	const struct session *session = site_history(&temporary->site);

	if (temporary->has_ended)
		return 0;
	if (session->child.pid)
		site_advance(&temporary->site, clock_monotonic());
	if (session->child.pid)
		return 0;
	temporary->has_ended = true;
	if (session->reason.code == 0 || session->reason.code == EINTR)
		return error_set(error, ECHILD, "the recorder was stopped from outside");
	return error_set(error, ECHILD, "%s", session->reason.message);
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			struct FTW *position UNUSED)
{
	return remove(path);
}

void temporary_history_stop(struct temporary_history *temporary)
{
	struct site *site = &temporary->site;
	const struct session *session = site_history(site);
	pid_t pid = session ? session->child.pid : 0;

	site_free(site);
	if (pid)
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	if (site->base[0]) {
		close_descriptor(&site->directory);
		nftw(site->base, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	}
	*temporary = (struct temporary_history){ 0 };
}
