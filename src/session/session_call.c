#include "session/session_call.h"

#include <stdio.h>

void session_call_end(struct session_call *call, enum message_kind reply, const char *outcome)
{
	if (call->reply)
		return;
	LIST_REMOVE(call, link);
	call->reply = reply;
	snprintf(call->outcome, sizeof(call->outcome), "%s", outcome);
}

void awaited_calls_answer(struct awaited_calls *calls, const struct message *reply)
{
	struct session_call *call = LIST_FIRST(calls);

	while (call && call->id != reply->id)
		call = LIST_NEXT(call, link);
	if (call)
		session_call_end(call, reply->kind ?: MESSAGE_FAILED, message_text(reply, 0));
}

void awaited_calls_fail(struct awaited_calls *calls, uint64_t time, const char *why)
{
	for (struct session_call *call = LIST_FIRST(calls), *next; call; call = next) {
		next = LIST_NEXT(call, link);
		if (call->deadline <= time)
			session_call_end(call, MESSAGE_FAILED, why);
	}
}

bool session_calls_have_ended(const session_calls *calls)
{
	array_for_each(call, calls)
		if (!(*call)->reply)
			return false;
	return true;
}

void session_calls_free(session_calls *calls)
{
	array_for_each(call, calls) {
		session_call_end(*call, MESSAGE_FAILED, "");
		free(*call);
	}
	array_free(calls);
}
