#include "session/session.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "base/own_files.h"
#include "host/procfs.h"
#include "process/spawn.h"

#define FIRST_BACKOFF_NS (500 * MILLISECOND)
#define LONGEST_BACKOFF_NS MINUTE
#define STEADY_NS MINUTE /* a run this long wipes out earlier failures */
#define STOP_PATIENCE_NS (10 * SECOND)

#define ERROR_MARK "hindcast: "
#define LIMIT_MARK ERROR_MARK "stopping: "

/* How long to wait before the next start, after that many failures in a row. */
static int64_t backoff_after(unsigned failures)
{
	return MIN(FIRST_BACKOFF_NS << MIN(failures - 1, 16), LONGEST_BACKOFF_NS);
}

static void enter(struct session *session, enum session_state state, uint64_t deadline)
{
	session->state = state;
	session->deadline = deadline;
}

static void release(struct session *session)
{
	session->pid = 0;
	session->dump_mark = -1;
	channel_close(&session->channel);
	disk_report_close(&session->disk_report);
	close_descriptor(&session->lifeline);
	close_descriptor(&session->output.descriptor);
	close_descriptor(&session->directory);
}

/* `reason` has been set. */
static void fail(struct session *session, uint64_t now)
{
	int64_t backoff_ns = backoff_after(++session->failures);

	release(session);
	session->since = now;
	enter(session, SESSION_FAILED, now + (uint64_t)backoff_ns);
	log_printf(&session->site->log, "session %s will be tried again in %s", session->plan.name,
		   duration_format(backoff_ns).text);
}

/* The daemon makes it, since it alone knows the group. */
static int prepare_store(const struct site *site, struct hc_error *error)
{
	char path[STORE_PATH_SIZE];

	if (store_locate(site->base, path, error) < 0)
		return -1;

	AUTO_CLOSE int store = own_directory_open(site->directory, STORE_DIRECTORY, path, error);

	return store < 0 ? -1 : share_directory(store, path, site->group, error);
}

/* `status` reads how far a service has come from its directory. */
static int share_if_service(const struct session *session, struct hc_error *error)
{
	if (!session->plan.service)
		return 0;
	return share_directory(session->directory, session->plan.name, session->site->group, error);
}

static int prepare_directory(struct session *session, struct hc_error *error)
{
	const struct site *site = session->site;
	char path[PATH_MAX + sizeof("/session-") + SESSION_NAME_SIZE];

	snprintf(path, sizeof(path), "%s/session-%s", site->base, session->plan.name);
	session->directory = own_directory_open(site->directory, basename(path), path, error);
	if (session->directory < 0 || share_if_service(session, error) < 0 ||
	    (session->plan.is_history && prepare_store(site, error) < 0))
		return -1;
	if (log_open(&session->output, session->directory, true, error) < 0 ||
	    channel_open(&session->channel, session->directory, error) < 0)
		return error_prefix(error, "%s", path);
	if (session->plan.is_history &&
	    (disk_report_open(&session->disk_report, session->directory, error) < 0 ||
	     monitor_settings_write(session->directory, &site->monitors, error) < 0))
		return error_prefix(error, "%s", path);
	return 0;
}

static pid_t launch(struct session *session, struct hc_error *error)
{
	const struct site *site = session->site;
	const struct plan *plan = &session->plan;
	const char *const ours[] = { site->executable,
				     plan->service ? plan->service->command : "history",
				     "--base",
				     site->base,
				     plan->is_history && site->resctrl[0] ? "--resctrl" : NULL,
				     site->resctrl,
				     NULL };
	const char *const record[] = { site->executable, "record",
				       ("--control=" CHANNEL_SPECIFICATION), NULL };
	int count;
	AUTO_FREE char **arguments =
		plan_arguments(plan, plan_is_record(plan) ? record : ours, &count);

	if (!arguments)
		return error_memory(error);
	if (prepare_directory(session, error) < 0)
		return -1;
	return spawn(arguments, session->directory, session->output.descriptor, &session->lifeline,
		     error);
}

static void start(struct session *session)
{
	const struct log *log = &session->site->log;

	session->since = clock_monotonic();
	session->pid = launch(session, &session->reason);
	if (session->pid < 0) {
		log_printf(log, "session %s cannot start: %s", session->plan.name,
			   session->reason.message);
		fail(session, session->since);
		return;
	}
	channel_send(&session->channel, "ping", NEVER);
	enter(session, SESSION_STARTING, NEVER);
	log_printf(log, "session %s started, pid %d: %s", session->plan.name, session->pid,
		   session->plan.run);
}

static void begin_to_stop(struct session *session, const char *why)
{
	uint64_t deadline = clock_monotonic() + STOP_PATIENCE_NS;

	if (!session_is_up(session))
		return;
	log_printf(&session->site->log, "session %s stopping, pid %d: %s", session->plan.name,
		   session->pid, why);
	channel_send(&session->channel, "stop", deadline);
	session->next_signal = SIGTERM;
	enter(session, SESSION_STOPPING, deadline);
}

static void insist(struct session *session, uint64_t now)
{
	log_printf(&session->site->log, "session %s has not stopped; sending SIG%s to pid %d",
		   session->plan.name, sigabbrev_np(session->next_signal), session->pid);
	kill(session->pid, session->next_signal);
	session->deadline = now + STOP_PATIENCE_NS;
	session->next_signal = SIGKILL;
}

/*
 * Sets `reason`, whose code is 0 unless the session itself failed. `record` passes on its command's
 * exit status, so a failure of its own is told by its last line being an error, if there was room
 * to write one.
 */
static void explain_exit(struct session *session, const siginfo_t *death)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const char *last_line = log_find_last(&session->output, 0, "", &text) ?: "";
	const char *limit;

	if (death->si_code != CLD_EXITED)
		error_set(&session->reason, EINTR, "killed by signal %d (SIG%s)", death->si_status,
			  sigabbrev_np(death->si_status) ?: "RT");
	else if (death->si_status != 0 && strncmp(last_line, ERROR_MARK, strlen(ERROR_MARK)) == 0)
		error_set(&session->reason, EIO, "%s", last_line + strlen(ERROR_MARK));
	else if (death->si_status != 0 && disk_is_full(session->directory, "."))
		error_set(&session->reason, ENOSPC, "exited with status %d, and the disk is full",
			  death->si_status);
	else if ((limit = log_find_last(&session->output, 0, LIMIT_MARK, &text)))
		error_set(&session->reason, 0, "%s",
			  strstr(limit, LIMIT_MARK) + strlen(LIMIT_MARK));
	else
		error_set(&session->reason, 0, "exited with status %d", death->si_status);
}

static int note_leader(const struct procfs_task *task, void *has_exited,
		       UNUSED struct hc_error *error)
{
	if (task->tid == task->pid)
		*(bool *)has_exited = task->exited;
	return 0;
}

/* No signal ends a thread whose request a FUSE server has read and does not answer. */
static bool only_stuck_threads_remain(const struct session *session)
{
	bool has_exited = false;

	procfs_walk_threads(PROCFS_ROOT, session->pid, note_leader, &has_exited, NULL);
	return has_exited;
}

/* `reason` has been set. */
static void bury(struct session *session, uint64_t now)
{
	bool was_asked = session->state == SESSION_STOPPING;

	log_printf(&session->site->log, "session %s exited, pid %d: %s", session->plan.name,
		   session->pid, session->reason.message);

	/* Until it is reaped its id is not reused, so this reaches only what it left behind. */
	kill(-session->pid, SIGKILL);
	waitpid(session->pid, NULL, WNOHANG);
	if (was_asked || now - session->since >= STEADY_NS)
		session->failures = 0;
	if (!was_asked && (session->reason.code || !plan_is_record(&session->plan))) {
		fail(session, now);
		return;
	}
	release(session);
	session->since = now;
	enter(session, SESSION_ENDED, NEVER);
	if (was_asked && session->wanted) {
		session->reason = (struct hc_error){ 0 };
		start(session);
	}
}

void session_advance(struct session *session, uint64_t now)
{
	siginfo_t death = { 0 };

	if (session->pid) {
		channel_receive(&session->channel, now);
		disk_report_receive(&session->disk_report);
		if (session->state == SESSION_STARTING && session->channel.received > 0)
			enter(session, SESSION_RUNNING, NEVER);
		if (log_trim(&session->output))
			session->dump_mark = MIN(session->dump_mark, 0);
		waitid(P_PID, (id_t)session->pid, &death, WEXITED | WNOHANG | WNOWAIT);
	}
	if (death.si_pid) {
		explain_exit(session, &death);
		bury(session, now);
	} else if (now < session->deadline) {
		return;
	} else if (session->state != SESSION_STOPPING) {
		session->restarts++;
		start(session);
	} else if (only_stuck_threads_remain(session)) {
		error_set(&session->reason, 0, "left a thread that waits for a hung filesystem");
		bury(session, now);
	} else {
		insist(session, now);
	}
}

struct session *session_new(const struct site *site, const struct plan *plan)
{
	struct session *session = malloc(sizeof(*session));

	if (!session)
		return NULL;
	*session = (struct session){
		.site = site,
		.plan = *plan,
		.wanted = true,
		.lifeline = -1,
		.directory = -1,
		.output.descriptor = -1,
		.channel = CHANNEL_CLOSED,
		.disk_report = DISK_REPORT_CLOSED,
		.dump_mark = -1,
	};
	start(session);
	return session;
}

void session_free(struct session *session)
{
	release(session);
	free(session);
}

static void renew_monitors(struct session *session)
{
	struct hc_error error;

	if (monitor_settings_write(session->directory, &session->site->monitors, &error) < 0)
		log_printf(&session->site->log, "error: the monitors stay as they were: %s",
			   error.message);
	else
		channel_send(&session->channel, MONITORS_COMMAND,
			     clock_monotonic() + STOP_PATIENCE_NS);
}

void session_follow(struct session *session, const struct plan *plan)
{
	bool changed = !session->wanted || plan->is_history != session->plan.is_history ||
		       plan->service != session->plan.service ||
		       strcmp(plan->run, session->plan.run) != 0;
	struct hc_error failure;

	session->plan = *plan;
	session->wanted = true;
	if (changed && session->pid) {
		begin_to_stop(session, "its config changed");
	} else if (changed || session->state == SESSION_FAILED) {
		session->failures = 0;
		start(session);
	} else if (plan->is_history && session_is_up(session)) {
		renew_monitors(session);
	} else if (session->pid && share_if_service(session, &failure) < 0) {
		log_printf(&session->site->log, "error: %s", failure.message);
	}
}

bool session_has_lost_files(const struct session *session)
{
	char path[sizeof("session-/control") + SESSION_NAME_SIZE];

	snprintf(path, sizeof(path), "session-%s/control", session->plan.name);
	return session_is_up(session) &&
	       file_has_lost_name(session->channel.commands, session->site->directory, path);
}

void session_restore(struct session *session)
{
	if (session_has_lost_files(session))
		begin_to_stop(session, "its files were removed");
	else if (session->state == SESSION_FAILED)
		session->deadline = 0;
}

void session_dismiss(struct session *session, const char *why)
{
	session->wanted = false;
	if (session->pid)
		begin_to_stop(session, why);
	else
		enter(session, SESSION_ENDED, NEVER);
}
