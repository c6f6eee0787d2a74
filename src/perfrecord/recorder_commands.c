/* What a recording does about each request, from its control FIFO or from the daemon. */
#include <string.h>

#include "perfrecord/recorder.h"

static int switch_events(struct recorder *recorder, bool on, const char *name,
			 struct hc_error *error)
{
	struct hc_events *events = recorder->options->events;
	const char *state = on ? "enabled" : "disabled";
	bool found = false;

	if (!*name) {
		recorder->enable_at = 0;
		if ((on ? hc_events_enable : hc_events_disable)(events, error) < 0)
			return -1;
		recorder_log(recorder, "Events %s", state);
		return 0;
	}
	array_for_each(event, &events->list) {
		if (strcmp((*event)->name, name) != 0)
			continue;
		if (event_set_enabled(*event, on, error) < 0)
			return -1;
		found = true;
	}
	if (found)
		recorder_log(recorder, "Event %s %s", name, state);
	else
		recorder_log(recorder, "failed: there is no event '%s'; try `evlist`", name);
	return 0;
}

static void put_rate(struct buffer *line, const struct perf_event_attr *attr)
{
	buffer_printf(line, ": sample_%s=%llu", attr->freq ? "freq" : "period",
		      attr->sample_period);
}

static void put_attributes(struct buffer *line, const struct hc_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	put_rate(line, attr);
	buffer_printf(
		line,
		", type: %u, config: %#llx, sample_type: %#llx, inherit: %d, exclude_user: %d, "
		"exclude_kernel: %d, precise_ip: %d, write_backward: %d, clockid: %d",
		attr->type, attr->config, attr->sample_type, (int)attr->inherit,
		(int)attr->exclude_user, (int)attr->exclude_kernel, (int)attr->precise_ip,
		(int)attr->write_backward, attr->clockid);
	if (event->cgroup)
		buffer_printf(line, ", cgroup: %s", event->cgroup);
	if (event->filter)
		buffer_printf(line, ", filter: %s", event->filter);
}

static void put_group(struct buffer *line, const struct hc_events *events,
		      const struct hc_event *leader)
{
	size_t members = 0;

	array_for_each(event, &events->list)
		members += (*event)->leader == leader;
	array_for_each(event, &events->list) {
		const char *before = *event == leader ? "{" : ",";

		if ((*event)->leader == leader)
			buffer_printf(line, "%s%s", members > 1 ? before : "", (*event)->name);
	}
	if (members > 1)
		buffer_printf(line, "}");
}

void recorder_list_events(const struct recorder *recorder, const char *form)
{
	const struct hc_events *events = recorder->options->events;
	AUTO_BUFFER struct buffer line = { 0 };

	array_for_each(event, &events->list) {
		buffer_clear(&line);
		if (strcmp(form, "-g") == 0)
			put_group(&line, events, *event);
		else
			buffer_printf(&line, "%s", (*event)->name);
		if (strcmp(form, "-v") == 0)
			put_attributes(&line, *event);
		else if (strcmp(form, "-F") == 0)
			put_rate(&line, &(*event)->attr);
		if (line.size)
			recorder_log(recorder, "%s", buffer_text(&line));
	}
}

static int dump(struct recorder *recorder, struct hc_error *error)
{
	enum rotation_cause cause = recorder->options->rotation.cause;

	if (cause == ROTATE_ON_SIGNAL)
		return recorder_rotate(recorder, true, error);
	recorder_report(recorder, MESSAGE_DECLINED,
			cause == ROTATE_NEVER ? "it runs without --switch-output"
					      : "its --switch-output goes by size or time");
	return 0;
}

static int carry_out(struct recorder *recorder, const struct message *request,
		     struct hc_error *error)
{
	const char *argument = message_text(request, 0);

	switch (request->kind) {
	case MESSAGE_ENABLE:
	case MESSAGE_DISABLE:
		return switch_events(recorder, request->kind == MESSAGE_ENABLE, argument, error);
	case MESSAGE_DUMP:
		return dump(recorder, error);
	case MESSAGE_EVLIST:
		recorder_list_events(recorder, argument);
		break;
	case MESSAGE_COPY:
		recorder_copy_rings(recorder, argument);
		break;
	case MESSAGE_STOP:
		recorder->stopping = true;
		break;
	case MESSAGE_UNKNOWN:
		recorder_notice(recorder, "unknown command '%s'", argument);
		break;
	default: /* `ping`; or `snapshot`, which is of AUX areas, and there are none */
		break;
	}
	return 0;
}

int recorder_run_command(struct recorder *recorder, struct hc_error *error)
{
	struct message request;

	if (!control_next(&recorder->control, &request))
		return 0;
	recorder->reply = (struct message){ .kind = MESSAGE_DONE };
	if (carry_out(recorder, &request, error) < 0)
		return -1;
	if (request.kind != MESSAGE_UNKNOWN && request.kind != MESSAGE_COPY)
		control_reply(&recorder->control, request.id, &recorder->reply);
	return 0;
}
