#include "daemon/client_request.h"

#include <signal.h>
#include <stdarg.h>

#include "base/text.h"
#include "daemon/daemon_status.h"
#include "daemon/session_list.h"

#define RELOAD_TIMEOUT_NS (30 * SECOND)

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

static void report_pings(struct client_request *pending)
{
	const char *name = pending->request.ping.session;

	array_for_each(call, &pending->calls)
		put_line(&pending->reply, "%-4s %s", (*call)->reply == MESSAGE_DONE ? "OK" : "FAIL",
			 (*call)->session);
	if (pending->calls.count == 0 && !is_all(name))
		put_line(&pending->reply, "FAIL %.*s (not found)", REQUEST_NAME_SIZE - 1, name);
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

/* False while sessions are still on their way up or down. */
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

static void report_dumps(struct client_request *pending, const struct supervisor *supervisor)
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
}

/* False if the request is unknown, or not allowed. */
static bool begin(struct client_request *pending, struct supervisor *supervisor, int32_t kind)
{
	const struct request *request = &pending->request;

	if (pending->is_read_only && kind != REQUEST_LIST && kind != REQUEST_STATUS)
		return false;
	if (kind >= REQUEST_STATUS)
		buffer_printf(&pending->reply, "%c", REPLY_DONE);
	if (kind == REQUEST_LIST)
		session_list_put(supervisor, request->list.verbose > 0, request->list.separator,
				 &pending->reply);
	else if (kind == REQUEST_SIGNAL)
		signal_sessions(pending, supervisor);
	else if (kind == REQUEST_STOP)
		supervisor_stop(supervisor, "a client asked");
	else if (kind == REQUEST_PING)
		add_calls(pending, supervisor, request->ping.session, MESSAGE_PING);
	else if (kind == REQUEST_STATUS)
		daemon_status_put(supervisor, &pending->reply);
	else if (kind == REQUEST_RELOAD)
		reload(pending, supervisor);
	else if (kind == REQUEST_DUMP)
		add_calls(pending, supervisor, request->ours.session, MESSAGE_DUMP);
	else
		return false;
	return true;
}

bool client_request_advance(struct client_request *pending, struct supervisor *supervisor,
			    uint64_t now)
{
	int32_t kind = request_kind(&pending->request);

	if (!pending->has_begun) {
		pending->since = now;
		if (!(pending->has_begun = begin(pending, supervisor, kind)))
			return true;
	}
	if (kind == REQUEST_STOP || !session_calls_have_ended(&pending->calls) ||
	    (kind == REQUEST_RELOAD && !report_reload(pending, supervisor)))
		return false;
	if (kind == REQUEST_PING)
		report_pings(pending);
	if (kind == REQUEST_DUMP)
		report_dumps(pending, supervisor);
	if (kind >= REQUEST_STATUS) {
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
