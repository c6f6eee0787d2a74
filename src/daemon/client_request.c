#include "daemon/client_request.h"

#include <signal.h>
#include <stdarg.h>

#include "base/text.h"
#include "daemon/daemon_status.h"
#include "daemon/session_list.h"

#define RELOAD_TIMEOUT_NS (30 * SECOND)

struct handler {
	enum request_kind kind;
	void (*begin)(struct client_request *pending, struct supervisor *supervisor);
	/* Called whenever no call is left, until it returns true. NULL if `begin` does all. */
	bool (*finish)(struct client_request *pending, struct supervisor *supervisor);
};

PRINTF(2) static void put_line(struct buffer *text, const char *format, ...)
{
	char line[2 * PATH_MAX];
	va_list values;

	va_start(values, format);
	vsnprintf(line, sizeof(line), format, values);
	va_end(values);
	text_put_visible(text, line);
	buffer_put(text, "\n", 1);
}

/* Names in a request need not be terminated. */
static bool is_all(const char *name)
{
	return strncmp(name, ALL_SESSIONS, REQUEST_NAME_SIZE) == 0;
}

static bool is_chosen(const struct session *session, const char *name)
{
	return session->supervision.wanted && !session->plan.service &&
	       (is_all(name) || strncasecmp(name, session->plan.name, REQUEST_NAME_SIZE - 1) == 0);
}

static void add_calls(struct client_request *pending, const struct supervisor *supervisor,
		      const char *name, enum message_kind kind)
{
	array_for_each(each, &supervisor->site.sessions) {
		struct session *session = *each;

		if (!is_chosen(session, name) ||
		    (is_all(name) && session->supervision.state == SESSION_ENDED))
			continue;
		if (!session_call(session, kind, pending->since, &pending->calls))
			pending->reply.failed = true;
	}
}

static void list(struct client_request *pending, struct supervisor *supervisor)
{
	session_list_put(supervisor, pending->request.list.verbose > 0,
			 pending->request.list.separator, &pending->reply);
}

/* Two signals may merge, or overtake a `stop`. Two requests do neither. */
static void signal_sessions(struct client_request *pending, struct supervisor *supervisor)
{
	if (pending->request.signal.number != SIGUSR2)
		return;
	array_for_each(each, &supervisor->site.sessions) {
		struct session *session = *each;

		if (is_chosen(session, pending->request.signal.session) && session_is_up(session) &&
		    !session->plan.is_history &&
		    session_send(session, &(struct message){ .kind = MESSAGE_DUMP }))
			put_line(&pending->reply, "signal %d sent to session '%s [%d]'", SIGUSR2,
				 session->plan.name, session->child.pid);
	}
}

static void stop(struct client_request *pending UNUSED, struct supervisor *supervisor)
{
	supervisor_stop(supervisor, "a client asked");
}

static bool wait_for_exit(struct client_request *pending UNUSED,
			  struct supervisor *supervisor UNUSED)
{
	return false;
}

static void ping(struct client_request *pending, struct supervisor *supervisor)
{
	add_calls(pending, supervisor, pending->request.ping.session, MESSAGE_PING);
}

static bool report_pings(struct client_request *pending, struct supervisor *supervisor UNUSED)
{
	const char *name = pending->request.ping.session;

	array_for_each(call, &pending->calls)
		put_line(&pending->reply, "%-4s %s", (*call)->reply == MESSAGE_DONE ? "OK" : "FAIL",
			 (*call)->session);
	if (pending->calls.count == 0 && !is_all(name))
		put_line(&pending->reply, "FAIL %.*s (not found)", REQUEST_NAME_SIZE - 1, name);
	return true;
}

static void status(struct client_request *pending, struct supervisor *supervisor)
{
	daemon_status_put(supervisor, &pending->reply);
}

static void reload(struct client_request *pending, struct supervisor *supervisor)
{
	AUTO_CONFIG struct config config = { 0 };
	struct hc_error error;

	pending->failed = supervisor_reload(supervisor, &config, &error) < 0;
	for (const char *warning = NULL; (warning = config_next_warning(&config, warning));)
		put_line(&pending->warnings, "%s", warning);
	if (pending->failed)
		put_line(&pending->warnings, "%s", error.message);
}

static bool report_reload(struct client_request *pending, struct supervisor *supervisor)
{
	if (pending->failed)
		return true;
	if (!supervisor_is_settled(supervisor) &&
	    clock_monotonic() - pending->since < RELOAD_TIMEOUT_NS)
		return false;
	array_for_each(session, &supervisor->site.sessions)
		if ((*session)->supervision.state == SESSION_FAILED) {
			put_line(&pending->warnings,
				 "the config is in force, but session %s has failed: %s",
				 (*session)->plan.name, (*session)->reason.message);
			pending->failed = true;
		}
	return true;
}

static void dump(struct client_request *pending, struct supervisor *supervisor)
{
	add_calls(pending, supervisor, pending->request.ours.session, MESSAGE_DUMP);
}

static bool report_dumps(struct client_request *pending, struct supervisor *supervisor)
{
	const char *name = pending->request.ours.session;
	size_t done = 0;

	array_for_each(call, &pending->calls) {
		if ((*call)->reply != MESSAGE_DONE)
			continue;
		done++;
		if ((*call)->outcome[0] == '/')
			put_line(&pending->reply, "%s", (*call)->outcome);
		else
			put_line(&pending->reply, "%s/session-%s/%s", supervisor->site.base,
				 (*call)->session, (*call)->outcome);
	}
	array_for_each(call, &pending->calls)
		if ((*call)->reply == MESSAGE_FAILED || done == 0)
			put_line(&pending->warnings, "no dump from session %s: %s",
				 (*call)->session, (*call)->outcome);
	if (pending->calls.count == 0 && is_all(name))
		put_line(&pending->warnings, "no session is running; see `hindcast status`");
	else if (pending->calls.count == 0)
		put_line(&pending->warnings,
			 "there is no session %.*s; `hindcast daemon` lists them",
			 REQUEST_NAME_SIZE - 1, name);
	pending->failed = pending->warnings.size > 0;
	return true;
}

static const struct handler handlers[] = {
	{ REQUEST_LIST, list, NULL },          { REQUEST_SIGNAL, signal_sessions, NULL },
	{ REQUEST_STOP, stop, wait_for_exit }, { REQUEST_PING, ping, report_pings },
	{ REQUEST_STATUS, status, NULL },      { REQUEST_RELOAD, reload, report_reload },
	{ REQUEST_DUMP, dump, report_dumps },
};

static const struct handler *handler_of(const struct client_request *pending)
{
	int32_t kind = request_kind(&pending->request);

	if (pending->is_read_only && kind != REQUEST_LIST && kind != REQUEST_STATUS)
		return NULL;
	for (size_t i = 0; i < LENGTH(handlers); i++)
		if ((int32_t)handlers[i].kind == kind)
			return &handlers[i];
	return NULL;
}

static bool begin(struct client_request *pending, struct supervisor *supervisor, uint64_t now)
{
	pending->handler = handler_of(pending);
	if (!pending->handler)
		return false;
	pending->since = now;
	if (pending->handler->kind >= REQUEST_STATUS)
		buffer_printf(&pending->reply, "%c", REPLY_DONE);
	pending->handler->begin(pending, supervisor);
	return true;
}

bool client_request_advance(struct client_request *pending, struct supervisor *supervisor,
			    uint64_t now)
{
	if (!pending->handler && !begin(pending, supervisor, now))
		return true;
	if (!session_calls_have_ended(&pending->calls) ||
	    (pending->handler->finish && !pending->handler->finish(pending, supervisor)))
		return false;
	if (pending->handler->kind >= REQUEST_STATUS) {
		buffer_printf(&pending->reply, "%c%s", '\0', buffer_text(&pending->warnings));
		if (pending->failed && !pending->reply.failed)
			pending->reply.data[0] = REPLY_FAILED;
	}
	return true;
}

void client_request_free(struct client_request *pending)
{
	buffer_free(&pending->reply);
	buffer_free(&pending->warnings);
	session_calls_free(&pending->calls);
}
