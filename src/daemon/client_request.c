#include "daemon/client_request.h"

#include <signal.h>
#include <stdarg.h>

#include "base/text.h"
#include "daemon/daemon_status.h"
#include "daemon/session_list.h"

#define RELOAD_PATIENCE_NS (30 * SECOND)

struct handler {
	enum request_kind kind;
	void (*begin)(struct exchange *exchange, struct supervisor *supervisor);
	/* Called whenever no errand is left, until it returns true. NULL if `begin` does all. */
	bool (*finish)(struct exchange *exchange, struct supervisor *supervisor);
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
	return session->wanted && !session->plan.service &&
	       (is_all(name) || strncasecmp(name, session->plan.name, REQUEST_NAME_SIZE - 1) == 0);
}

static void add_errands(struct exchange *exchange, const struct supervisor *supervisor,
			const char *name, bool is_dump)
{
	array_for_each(each, &supervisor->sessions) {
		const struct session *session = *each;

		if (!is_chosen(session, name) || (is_all(name) && session->state == SESSION_ENDED))
			continue;
		if (!array_append(&exchange->errands,
				  errand_make(session, is_dump, exchange->since)))
			exchange->reply.failed = true;
	}
}

static void list(struct exchange *exchange, struct supervisor *supervisor)
{
	listing_put(supervisor, exchange->request.list.verbose > 0,
		    exchange->request.list.separator, &exchange->reply);
}

/* Two signals may merge, or overtake a `stop`. The same request through the FIFO does neither. */
static void signal_sessions(struct exchange *exchange, struct supervisor *supervisor)
{
	if (exchange->request.signal.number != SIGUSR2)
		return;
	array_for_each(each, &supervisor->sessions) {
		struct session *session = *each;

		if (is_chosen(session, exchange->request.signal.session) &&
		    session_is_up(session) && !session->plan.is_history &&
		    channel_send(&session->channel, "dump", exchange->since + MINUTE))
			put_line(&exchange->reply, "signal %d sent to session '%s [%d]'", SIGUSR2,
				 session->plan.name, session->pid);
	}
}

static void stop(struct exchange *exchange UNUSED, struct supervisor *supervisor)
{
	supervisor_stop(supervisor, "a client asked");
}

static bool wait_for_exit(struct exchange *exchange UNUSED, struct supervisor *supervisor UNUSED)
{
	return false;
}

static void ping(struct exchange *exchange, struct supervisor *supervisor)
{
	add_errands(exchange, supervisor, exchange->request.ping.session, false);
}

static bool report_pings(struct exchange *exchange, struct supervisor *supervisor UNUSED)
{
	const char *name = exchange->request.ping.session;

	array_for_each(errand, &exchange->errands)
		put_line(&exchange->reply, "%-4s %s", errand->state == ERRAND_DONE ? "OK" : "FAIL",
			 errand->session);
	if (exchange->errands.count == 0 && !is_all(name))
		put_line(&exchange->reply, "FAIL %.*s (not found)", REQUEST_NAME_SIZE - 1, name);
	return true;
}

static void status(struct exchange *exchange, struct supervisor *supervisor)
{
	vitals_put(supervisor, &exchange->reply);
}

static void reload(struct exchange *exchange, struct supervisor *supervisor)
{
	AUTO_CONFIG struct config config = { 0 };
	struct hc_error error;

	exchange->failed = supervisor_reload(supervisor, &config, &error) < 0;
	for (const char *warning = NULL; (warning = config_next_warning(&config, warning));)
		put_line(&exchange->remarks, "%s", warning);
	if (exchange->failed)
		put_line(&exchange->remarks, "%s", error.message);
}

static bool report_reload(struct exchange *exchange, struct supervisor *supervisor)
{
	if (exchange->failed)
		return true;
	if (!supervisor_is_settled(supervisor) &&
	    clock_monotonic() - exchange->since < RELOAD_PATIENCE_NS)
		return false;
	array_for_each(session, &supervisor->sessions)
		if ((*session)->state == SESSION_FAILED) {
			put_line(&exchange->remarks,
				 "the config is in force, but session %s has failed: %s",
				 (*session)->plan.name, (*session)->reason.message);
			exchange->failed = true;
		}
	return true;
}

static void dump(struct exchange *exchange, struct supervisor *supervisor)
{
	add_errands(exchange, supervisor, exchange->request.ours.session, true);
}

static bool report_dumps(struct exchange *exchange, struct supervisor *supervisor)
{
	const char *name = exchange->request.ours.session;
	size_t done = 0;

	array_for_each(errand, &exchange->errands) {
		if (errand->state != ERRAND_DONE)
			continue;
		done++;
		if (errand->outcome[0] == '/')
			put_line(&exchange->reply, "%s", errand->outcome);
		else
			put_line(&exchange->reply, "%s/session-%s/%s", supervisor->site.base,
				 errand->session, errand->outcome);
	}
	array_for_each(errand, &exchange->errands)
		if (errand->state == ERRAND_FAILED || done == 0)
			put_line(&exchange->remarks, "no dump from session %s: %s", errand->session,
				 errand->outcome);
	if (exchange->errands.count == 0 && is_all(name))
		put_line(&exchange->remarks, "no session is running; see `hindcast status`");
	else if (exchange->errands.count == 0)
		put_line(&exchange->remarks,
			 "there is no session %.*s; `hindcast daemon` lists them",
			 REQUEST_NAME_SIZE - 1, name);
	exchange->failed = exchange->remarks.size > 0;
	return true;
}

static const struct handler handlers[] = {
	{ REQUEST_LIST, list, NULL },          { REQUEST_SIGNAL, signal_sessions, NULL },
	{ REQUEST_STOP, stop, wait_for_exit }, { REQUEST_PING, ping, report_pings },
	{ REQUEST_STATUS, status, NULL },      { REQUEST_RELOAD, reload, report_reload },
	{ REQUEST_DUMP, dump, report_dumps },
};

static const struct handler *handler_of(const struct exchange *exchange)
{
	const struct request *request = &exchange->request;
	bool is_ours = request->kind == REQUEST_LIST && request->ours.kind >= REQUEST_STATUS;
	int32_t kind = is_ours ? request->ours.kind : request->kind;

	if (exchange->only_looks && kind != REQUEST_LIST && kind != REQUEST_STATUS)
		return NULL;
	for (size_t i = 0; i < LENGTH(handlers); i++)
		if ((int32_t)handlers[i].kind == kind)
			return &handlers[i];
	return NULL;
}

static bool begin(struct exchange *exchange, struct supervisor *supervisor, uint64_t now)
{
	exchange->handler = handler_of(exchange);
	if (!exchange->handler)
		return false;
	exchange->since = now;
	if (exchange->handler->kind >= REQUEST_STATUS)
		buffer_printf(&exchange->reply, "%c", REPLY_DONE);
	exchange->handler->begin(exchange, supervisor);
	return true;
}

bool exchange_advance(struct exchange *exchange, struct supervisor *supervisor, uint64_t now)
{
	bool over = true;

	if (!exchange->handler && !begin(exchange, supervisor, now))
		return true;
	array_for_each(errand, &exchange->errands)
		over &= errand_advance(errand, supervisor, now);
	if (!over ||
	    (exchange->handler->finish && !exchange->handler->finish(exchange, supervisor)))
		return false;
	if (exchange->handler->kind >= REQUEST_STATUS) {
		buffer_printf(&exchange->reply, "%c%s", '\0', buffer_text(&exchange->remarks));
		if (exchange->failed && !exchange->reply.failed)
			exchange->reply.data[0] = REPLY_FAILED;
	}
	return true;
}

void exchange_free(struct exchange *exchange)
{
	buffer_free(&exchange->reply);
	buffer_free(&exchange->remarks);
	array_free(&exchange->errands);
}
