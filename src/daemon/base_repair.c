#include "daemon/base_repair.h"

#include "base/file.h"
#include "base/lock_file.h"
#include "daemon/base_lock.h"
#include "daemon/daemon_marker.h"

/* `rm -r` fails if a directory that it is emptying gains a file. */
#define REMOVAL_TIME_NS (400 * MILLISECOND)
#define REPAIR_TIMEOUT_NS (2 * SECOND)

/* The first thing that is missing, or NULL. */
static const char *find_damage(const struct base_repair *repair,
			       const struct supervisor *supervisor, const struct server *server)
{
	const struct site *site = &supervisor->site;
	char base[PATH_MAX + sizeof("/.")];

	/* The base may be a link. */
	snprintf(base, sizeof(base), "%s/.", site->base);
	if (file_has_lost_name(site->directory, AT_FDCWD, base))
		return "the base";
	if (file_has_lost_name(repair->lock, site->directory, LOCK_FILE))
		return "the base's lock";
	if (file_has_lost_name(server->file, site->directory, SOCKET_NAME))
		return "the control socket";
	if (site->log.directory >= 0 &&
	    file_has_lost_name(site->log.descriptor, site->directory, LOG_FILE))
		return "the log";
	array_for_each(session, &supervisor->site.sessions)
		if (session_has_lost_files(*session))
			return "a session's directory";
	return NULL;
}

/* Another daemon's, perhaps. Ours must not go on starting sessions beside it. */
static bool has_foreign_lock(const struct base_repair *repair, const struct site *site)
{
	char path[PATH_MAX + sizeof("/" LOCK_FILE)];

	snprintf(path, sizeof(path), "%s/" LOCK_FILE, site->base);
	return access(path, F_OK) == 0 && file_has_lost_name(repair->lock, AT_FDCWD, path);
}

/* Standard output and error are the log too. */
static int reopen_log(struct site *site, int directory, struct hc_error *error)
{
	struct log fresh;

	if (site->log.directory < 0)
		return 0;
	if (log_open(&fresh, directory, false, error) < 0)
		return -1;
	close(site->log.descriptor);
	site->log.descriptor = fresh.descriptor;
	dup2(fresh.descriptor, STDOUT_FILENO);
	dup2(fresh.descriptor, STDERR_FILENO);
	return 0;
}

/* The descriptor of the base keeps its number, since others have borrowed it. */
static int reclaim(struct base_repair *repair, struct site *site, struct hc_error *error)
{
	AUTO_CLOSE int directory = base_lock_directory(site->base, repair->as_perf, error);

	if (directory < 0 || reopen_log(site, directory, error) < 0)
		return -1;
	if (file_has_lost_name(repair->lock, directory, LOCK_FILE)) {
		int lock = base_lock_take(directory, site->base, repair->as_perf, error);

		if (lock < 0)
			return -1;
		close(repair->lock);
		repair->lock = lock;
	}
	return dup3(directory, site->directory, O_CLOEXEC) < 0
		       ? error_system(error, "cannot open %s", site->base)
		       : 0;
}

static int restore(struct base_repair *repair, struct supervisor *supervisor, struct server *server,
		   struct hc_error *error)
{
	struct site *site = &supervisor->site;

	if (reclaim(repair, site, error) < 0 ||
	    (file_has_lost_name(server->file, site->directory, SOCKET_NAME) &&
	     server_listen(server, site->directory, error) < 0) ||
	    share_base(site->directory, site->base, site->group, error) < 0)
		return -1;
	supervisor->triggers.unwritten |= supervisor->triggers.list.count > 0;
	return 0;
}

int base_repair_advance(struct base_repair *repair, struct supervisor *supervisor,
			struct server *server, uint64_t now, struct hc_error *error)
{
	const struct site *site = &supervisor->site;
	const char *damage = find_damage(repair, supervisor, server);
	struct hc_error cause;

	if (repair->marker < 0)
		repair->marker = daemon_marker_announce(site->base);
	repair->damaged_since = damage ? repair->damaged_since ?: now : 0;
	if (!damage ||
	    (now - repair->damaged_since < REMOVAL_TIME_NS && !has_foreign_lock(repair, site)))
		return 0;
	if (restore(repair, supervisor, server, &cause) < 0) {
		if (cause.code != EBUSY && now - repair->damaged_since < REPAIR_TIMEOUT_NS)
			return 0;
		return error_set(error, cause.code, "%s was removed or replaced, and %s", damage,
				 cause.code == EBUSY ? "another daemon has started there since"
						     : cause.message);
	}
	log_printf(&site->log, "warning: %s was removed or replaced; %s is set up again, pid %d",
		   damage, site->base, getpid());
	repair->damaged_since = 0;
	array_for_each(session, &supervisor->site.sessions)
		session_restore(*session);
	return 0;
}
