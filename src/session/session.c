#include "session/session.h"

#include <stdio.h>
#include <string.h>

#include "base/own_files.h"
#include "process/control.h"

#define PING_TIMEOUT_NS (2 * SECOND)
#define DUMP_TIMEOUT_NS (2 * MINUTE)
#define DOWN "it is down; see `hindcast status`"

/* More than a channel holds, yet no child can keep the daemon reading. */
#define MESSAGES_A_TURN 1024

static void release(struct session *session)
{
	awaited_calls_fail(&session->calls, NEVER, DOWN);
	child_release(&session->child);
	close_descriptor(&session->storage_fifo);
	close_descriptor(&session->control);
	close_descriptor(&session->output.descriptor);
	close_descriptor(&session->directory);
	session->storage = (struct storage_state){ 0 };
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
	    (session->control = own_fifo_create(session->directory, CONTROL_FIFO, error)) < 0)
		return error_prefix(error, "%s", path);

	AUTO_CLOSE int acks = own_fifo_create(session->directory, CONTROL_ACK_FIFO, error);

	if (acks < 0)
		return error_prefix(error, "%s", path);
	if (session->plan.is_history &&
	    ((session->storage_fifo = own_fifo_create(session->directory, STORAGE_FIFO, error)) <
		     0 ||
	     monitor_settings_write(session->directory, &site->monitors, error) < 0))
		return error_prefix(error, "%s", path);
	return 0;
}

static int launch(struct session *session, struct hc_error *error)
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
	const char *const record[] = { site->executable, "record", ("--control=" CONTROL_OF_CHILD),
				       NULL };
	int count;
	AUTO_FREE char **arguments =
		plan_arguments(plan, plan_is_record(plan) ? record : ours, &count);

	if (!arguments)
		return error_memory(error);
	if (prepare_directory(session, error) < 0)
		return -1;
	return child_start(
		&session->child,
		&(struct child_options){ arguments, session->directory, session->output.descriptor,
					 session->output.descriptor, .has_channel = true },
		error);
}

bool session_send(struct session *session, struct message *request)
{
	request->id = session->requests = MAX(session->requests + 1, 1);
	return session->child.pid && message_send(session->child.channel, request);
}

bool session_call(struct session *session, enum message_kind kind, uint64_t now,
		  session_calls *calls)
{
	struct session_call *call = calloc(1, sizeof(*call));
	struct message request = { .kind = kind };
	bool is_dump = kind == MESSAGE_DUMP;

	if (!call || !array_append(calls, call)) {
		free(call);
		return false;
	}
	memcpy(call->session, session->plan.name, sizeof(call->session));
	LIST_INSERT_HEAD(&session->calls, call, link);
	if (is_dump && session->plan.is_history)
		session_call_end(call, MESSAGE_DECLINED,
				 "history needs no dump; ask `hindcast report`");
	else if (is_dump && session->supervision.state == SESSION_ENDED)
		session_call_end(call, MESSAGE_DECLINED, "it has ended");
	else if (!session_is_up(session))
		session_call_end(call, MESSAGE_FAILED, DOWN);
	else if (!session_send(session, &request))
		session_call_end(call, MESSAGE_FAILED, "it does not read its commands");
	call->id = request.id;
	call->deadline = now + (is_dump ? DUMP_TIMEOUT_NS : PING_TIMEOUT_NS);
	return true;
}

static bool start(struct session *session)
{
	const struct log *log = &session->site->log;

	if (launch(session, &session->reason) < 0) {
		log_printf(log, "session %s cannot start: %s", session->plan.name,
			   session->reason.message);
		release(session);
		return false;
	}
	session_send(session, &(struct message){ .kind = MESSAGE_PING });
	log_printf(log, "session %s started, pid %d: %s", session->plan.name, session->child.pid,
		   session->plan.run);
	return true;
}

/* Gives the event to the state machine, and does as it says. `why` is for a request to stop. */
static void handle(struct session *session, enum supervision_event event, uint64_t now,
		   const char *why)
{
	struct supervision *supervision = &session->supervision;
	enum supervision_action action = supervision_step(supervision, event, now);
	const struct log *log = &session->site->log;
	const char *name = session->plan.name;
	pid_t pid = session->child.pid;

	/* It went down because it was asked to. */
	if (action == DO_START && (event == ON_EXIT || event == ON_FAILURE))
		session->reason = (struct hc_error){ 0 };
	if (action == DO_START && !start(session))
		action = supervision_step(supervision, event = ON_FAILURE, now);
	if (action == DO_ASK_TO_STOP) {
		log_printf(log, "session %s stopping, pid %d: %s", name, pid, why);
		session_send(session, &(struct message){ .kind = MESSAGE_STOP });
	} else if (action == DO_TERMINATE || action == DO_KILL) {
		int signal = action == DO_KILL ? SIGKILL : SIGTERM;

		log_printf(log, "session %s has not stopped; sending SIG%s to pid %d", name,
			   sigabbrev_np(signal), pid);
		kill(pid, signal);
	} else if (event == ON_FAILURE && supervision->state == SESSION_FAILED) {
		log_printf(log, "session %s will be tried again in %s", name,
			   duration_format((int64_t)(supervision->deadline - now)).text);
	}
}

static void receive(struct session *session, int *channel, uint64_t now)
{
	struct message message;

	for (int i = 0; i < MESSAGES_A_TURN && message_receive(channel, &message); i++)
		if (message.kind == MESSAGE_STORAGE) {
			session->storage = storage_state_decode(&message);
		} else if (message.id) {
			awaited_calls_answer(&session->calls, &message);
			supervision_step(&session->supervision, ON_ANSWER, now);
		}
}

/* Sets `reason` if it has. What it sent before is taken in first. */
static bool has_ended(struct session *session, uint64_t now)
{
	siginfo_t status;
	bool has_exited = child_has_exited(&session->child, &status);

	receive(session, &session->child.channel, now);
	receive(session, &session->storage_fifo, now);
	log_trim(&session->output);
	if (has_exited)
		child_explain_exit(&status, &session->output, &session->reason);
	else if (now >= session->supervision.deadline && child_is_stuck(&session->child))
		error_set(&session->reason, 0, "left a thread that waits for a hung filesystem");
	else
		return false;
	return true;
}

static void advance(struct session *session, uint64_t now)
{
	enum supervision_event event = ON_TIME;

	if (session->child.pid && has_ended(session, now)) {
		log_printf(&session->site->log, "session %s exited, pid %d: %s", session->plan.name,
			   session->child.pid, session->reason.message);
		child_reap(&session->child, false);
		release(session);
		/* Only a recording can have finished its work. */
		event = session->reason.code || !plan_is_record(&session->plan) ? ON_FAILURE
										: ON_EXIT;
	}
	awaited_calls_fail(&session->calls, now, "it has not answered in time");
	handle(session, event, now, NULL);
}

uint64_t site_advance(struct site *site, uint64_t now)
{
	uint64_t next = NEVER;

	for (size_t i = site->sessions.count; i-- > 0;) {
		struct session *session = site->sessions.items[i];

		advance(session, now);
		next = MIN(next, session->supervision.deadline);
		if (!session->supervision.wanted && !session->child.pid) {
			free(session);
			array_remove(&site->sessions, i, 1);
		}
	}
	return next;
}

static struct session *add_session(struct site *site)
{
	AUTO_FREE struct session *session = malloc(sizeof(*session));

	if (!session || !array_append(&site->sessions, session))
		return NULL;
	*session = (struct session){ site, .directory = -1, .control = -1, .output.descriptor = -1,
				     .storage_fifo = -1 };
	return TAKE(session);
}

/* What a reload changes without a restart. */
static void refresh(struct session *session)
{
	const struct site *site = session->site;
	struct hc_error error;

	if (share_if_service(session, &error) < 0)
		log_printf(&site->log, "error: %s", error.message);
	if (!session->plan.is_history)
		return;
	if (monitor_settings_write(session->directory, &site->monitors, &error) < 0)
		log_printf(&site->log, "error: the monitors stay as they were: %s", error.message);
	else
		session_send(session, &(struct message){ .kind = MESSAGE_MONITORS });
}

int site_follow(struct site *site, const struct plan *plan, struct hc_error *error)
{
	struct session *session = site_find(site, plan->name) ?: add_session(site);

	if (!session)
		return error_memory(error);

	bool is_same = plan->is_history == session->plan.is_history &&
		       plan->service == session->plan.service &&
		       strcmp(plan->run, session->plan.run) == 0;

	session->plan = *plan;
	if (is_same && session_is_up(session))
		refresh(session);
	handle(session, is_same ? ON_SAME_PLAN : ON_NEW_PLAN, clock_monotonic(),
	       "its config changed");
	return 0;
}

bool session_has_lost_files(const struct session *session)
{
	struct path_text path = path_format("session-%s/" CONTROL_FIFO, session->plan.name);

	return session_is_up(session) &&
	       file_has_lost_name(session->control, session->site->directory, path.text);
}

void session_restore(struct session *session)
{
	handle(session, session_has_lost_files(session) ? ON_FILES_LOST : ON_BASE_REPAIRED,
	       clock_monotonic(), "its files were removed");
}

void session_remove(struct session *session, const char *why)
{
	handle(session, ON_REMOVAL, clock_monotonic(), why);
}

struct session *site_find(const struct site *site, const char *name)
{
	array_for_each(session, &site->sessions)
		if (strcmp((*session)->plan.name, name) == 0)
			return *session;
	return NULL;
}

struct session *site_history(const struct site *site)
{
	struct session *session = site_find(site, HISTORY_SESSION);

	return session && session->plan.is_history ? session : NULL;
}

int site_open(struct site *site, struct hc_error *error)
{
	*site = (struct site){ .directory = -1, .group = NO_GROUP, .log = LOG_STANDARD_ERROR };
	if (!realpath("/proc/self/exe", site->executable))
		return error_system(error, "cannot find this program through /proc/self/exe");
	return 0;
}

void site_free(struct site *site)
{
	array_for_each(session, &site->sessions) {
		release(*session);
		free(*session);
	}
	array_free(&site->sessions);
	array_free(&site->monitors);
}
