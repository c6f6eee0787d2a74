#include "session/session_call.h"

#include <stdio.h>

#define PING_PATIENCE_NS (2 * SECOND)
#define DUMP_PATIENCE_NS (2 * MINUTE)

/* `record` answers a dump with a line in its output: "[ hindcast record: OUTCOME ]". */
#define OUTCOME_START "[ hindcast record: "
#define OUTCOME_END " ]"
#define REFUSAL "cannot dump: "

struct errand errand_make(const struct session *session, bool is_dump, uint64_t now)
{
	struct errand errand = {
		.is_dump = is_dump,
		.pid = session_is_up(session) ? session->pid : -1,
		.deadline = now + (is_dump ? DUMP_PATIENCE_NS : PING_PATIENCE_NS),
	};

	memcpy(errand.session, session->plan.name, sizeof(errand.session));
	if (is_dump && (session->plan.is_history || session->state == SESSION_ENDED)) {
		errand.state = ERRAND_DECLINED;
		snprintf(errand.outcome, sizeof(errand.outcome), "%s",
			 session->plan.is_history ? "history needs no dump; ask `hindcast report`"
						  : "it has ended");
	}
	return errand;
}

static void conclude(struct errand *errand, enum errand_state state, const char *outcome)
{
	errand->state = state;
	snprintf(errand->outcome, sizeof(errand->outcome), "%s", outcome);
}

static void send_command(struct errand *errand, struct session *session)
{
	/* One dump at a time, so that each client is told of its own. */
	if (errand->is_dump && session->dump_mark >= 0)
		return;

	off_t mark = log_size(&session->output);

	errand->answers_before = session->channel.received;
	if (!channel_send(&session->channel, errand->is_dump ? "dump" : "ping", errand->deadline)) {
		conclude(errand, ERRAND_FAILED, "it does not read its commands");
		return;
	}
	errand->state = ERRAND_SENT;
	if (errand->is_dump)
		session->dump_mark = mark;
}

static void look_for_dump(struct errand *errand, const struct session *session)
{
	AUTO_BUFFER struct buffer text = { 0 };
	const struct log *output = &session->output;
	const char *line = log_find_last(output, session->dump_mark, OUTCOME_START REFUSAL, &text);

	if (line)
		conclude(errand, strstr(line, "--switch-output") ? ERRAND_DECLINED : ERRAND_FAILED,
			 strstr(line, REFUSAL) + strlen(REFUSAL));
	else if ((line = log_find_last(output, session->dump_mark, " covers ", &text)) &&
		 (line = strstr(line, OUTCOME_START)))
		conclude(errand, ERRAND_DONE, line + strlen(OUTCOME_START));
	else
		return;

	size_t length = strlen(errand->outcome);

	errand->outcome[length - MIN(length, strlen(OUTCOME_END))] = '\0';
}

bool errand_advance(struct errand *errand, const struct supervisor *supervisor, uint64_t now)
{
	struct session *session = supervisor_find(supervisor, errand->session);

	if (errand->state > ERRAND_SENT)
		return true;
	if (!session || session->pid != errand->pid) {
		conclude(errand, ERRAND_FAILED, "it is down; see `hindcast status`");
		return true;
	}
	if (errand->state == ERRAND_QUEUED)
		send_command(errand, session);

	bool holds_mark = errand->is_dump && errand->state == ERRAND_SENT;

	if (holds_mark)
		look_for_dump(errand, session);
	else if (errand->state == ERRAND_SENT && session->channel.received > errand->answers_before)
		errand->state = ERRAND_DONE;
	if (errand->state <= ERRAND_SENT && now >= errand->deadline)
		conclude(errand, ERRAND_FAILED, "it has not answered in time");
	if (holds_mark && errand->state > ERRAND_SENT)
		session->dump_mark = -1;
	return errand->state > ERRAND_SENT;
}
