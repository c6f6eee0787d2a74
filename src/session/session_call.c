#include "session/session_call.h"

#include <stdio.h>

#define PING_PATIENCE_NS (2 * SECOND)
#define DUMP_PATIENCE_NS (2 * MINUTE)

/* `record` answers a dump with a line in its output: "[ hindcast record: OUTCOME ]". */
#define OUTCOME_START "[ hindcast record: "
#define OUTCOME_END " ]"
#define REFUSAL "cannot dump: "

struct session_call session_call_make(const struct session *session, bool is_dump, uint64_t now)
{
	struct session_call call = {
		.is_dump = is_dump,
		.pid = session_is_up(session) ? session->pid : -1,
		.deadline = now + (is_dump ? DUMP_PATIENCE_NS : PING_PATIENCE_NS),
	};

	memcpy(call.session, session->plan.name, sizeof(call.session));
	if (is_dump && (session->plan.is_history || session->state == SESSION_ENDED)) {
		call.state = SESSION_CALL_DECLINED;
		snprintf(call.outcome, sizeof(call.outcome), "%s",
			 session->plan.is_history ? "history needs no dump; ask `hindcast report`"
						  : "it has ended");
	}
	return call;
}

static void conclude(struct session_call *call, enum session_call_state state, const char *outcome)
{
	call->state = state;
	snprintf(call->outcome, sizeof(call->outcome), "%s", outcome);
}

static void send_command(struct session_call *call, struct session *session)
{
	/* One dump at a time, so that each client is told of its own. */
	if (call->is_dump && session->dump_mark >= 0)
		return;

	off_t mark = log_size(&session->output);

	call->answers_before = session->channel.received;
	if (!channel_send(&session->channel, call->is_dump ? "dump" : "ping", call->deadline)) {
		conclude(call, SESSION_CALL_FAILED, "it does not read its commands");
		return;
	}
	call->state = SESSION_CALL_SENT;
	if (call->is_dump)
		session->dump_mark = mark;
}

static void look_for_dump(struct session_call *call, const struct session *session)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct log *output = &session->output;
	const char *line = log_find_last(output, session->dump_mark, OUTCOME_START REFUSAL, &text);

	if (line)
		conclude(call,
			 strstr(line, "--switch-output") ? SESSION_CALL_DECLINED
							 : SESSION_CALL_FAILED,
			 strstr(line, REFUSAL) + strlen(REFUSAL));
	else if ((line = log_find_last(output, session->dump_mark, " covers ", &text)) &&
		 (line = strstr(line, OUTCOME_START)))
		conclude(call, SESSION_CALL_DONE, line + strlen(OUTCOME_START));
	else
		return;

	size_t length = strlen(call->outcome);

	call->outcome[length - MIN(length, strlen(OUTCOME_END))] = '\0';
}

bool session_call_advance(struct session_call *call, const struct supervisor *supervisor,
			  uint64_t now)
{
	struct session *session = supervisor_find(supervisor, call->session);

	if (call->state > SESSION_CALL_SENT)
		return true;
	if (!session || session->pid != call->pid) {
		conclude(call, SESSION_CALL_FAILED, "it is down; see `hindcast status`");
		return true;
	}
	if (call->state == SESSION_CALL_QUEUED)
		send_command(call, session);

	bool holds_mark = call->is_dump && call->state == SESSION_CALL_SENT;

	if (holds_mark)
		look_for_dump(call, session);
	else if (call->state == SESSION_CALL_SENT &&
		 session->channel.received > call->answers_before)
		call->state = SESSION_CALL_DONE;
	if (call->state <= SESSION_CALL_SENT && now >= call->deadline)
		conclude(call, SESSION_CALL_FAILED, "it has not answered in time");
	if (holds_mark && call->state > SESSION_CALL_SENT)
		session->dump_mark = -1;
	return call->state > SESSION_CALL_SENT;
}
