#include "daemon/daemon_status.h"

#include <json.h>

#include "daemon/client.h"
#include "render/json.h"
#include "sampling/budget_review.h"

static const char *const state_names[] = {
	[SESSION_STARTING] = "starting", [SESSION_RUNNING] = "running",
	[SESSION_STOPPING] = "stopping", [SESSION_FAILED] = "failed",
	[SESSION_ENDED] = "ended",
};

static void put_process(struct json *json, const char *name, const struct process_status *process)
{
	json_begin_object(json, name);
	json_put_text(json, "name", process->name);
	json_put_text(json, "state", process->state);
	json_put_text(json, "reason", process->reason);
	json_put_text(json, "run", process->run);
	json_put_signed(json, "is_service", process->is_service);
	json_put_signed(json, "pid", process->pid);
	json_put_signed(json, "age_ns", process->age_ns);
	json_put_signed(json, "restarts", process->restarts);
	json_put_signed(json, "cpu_ns", process->cost.cpu_ns);
	json_put_signed(json, "rss_bytes", process->cost.rss_bytes);
	json_end_object(json);
}

/* A record session's child is the user's command, which is no cost of ours. */
static struct process_status of_session(const struct session *session)
{
	return (struct process_status){
		.name = session->plan.name,
		.state = state_names[session->supervision.state],
		.reason = session->reason.message,
		.run = session->plan.run,
		.is_service = session->plan.service != NULL,
		.pid = session->child.pid,
		.age_ns = (int64_t)(clock_monotonic() - session->supervision.since),
		.restarts = session->supervision.restarts,
		.cost = session->child.pid
				? cost_measure(session->child.pid, session->plan.is_history)
				: (struct cost){ UNKNOWN, UNKNOWN },
	};
}

static void put_history(struct json *json, const struct session *session,
			const struct history_settings *settings)
{
	const struct storage_state *state = &session->storage;
	struct history_options options = history_settings_options(settings);

	json_put_unsigned(json, "max_size", state->max_size ?: settings->max_size);
	json_put_signed(json, "max_age_ns", settings->max_age_ns);
	json_put_signed(
		json, "cpu_budget_ns_per_s",
		(int64_t)(budget_cpus(options.cpu_budget, options.frequency) * SECOND + 0.5));
	json_put_unsigned(json, "held_size", state->unwritten.held_size);
	json_put_signed(json, "held_ns", state->unwritten.held_ns);
	json_put_unsigned(json, "dropped_samples", state->unwritten.dropped_samples);
	json_put_signed(json, "disk_is_full", state->unwritten.disk.is_full);
	json_put_unsigned(json, "freed_size", state->unwritten.disk.freed.size);
	json_put_signed(json, "freed_ns", state->unwritten.disk.freed.samples_ns);
	json_put_text(json, "write_failure", state->failure.message);
}

static void put_all(struct json *json, const struct supervisor *supervisor)
{
	struct process_status daemon = {
		.name = "daemon",
		.state = state_names[supervisor->stopping ? SESSION_STOPPING : SESSION_RUNNING],
		.pid = getpid(),
		.age_ns = (int64_t)(clock_monotonic() - supervisor->since),
		.cost = cost_measure(getpid(), false),
	};
	const struct session *history = site_history(&supervisor->site);

	json_begin_object(json, NULL);
	put_process(json, "daemon", &daemon);
	json_begin_array(json, "sessions");
	array_for_each(session, &supervisor->site.sessions) {
		struct process_status process = of_session(*session);

		put_process(json, NULL, &process);
	}
	json_end_array(json);
	triggers_put(&supervisor->triggers, json, "triggers", supervisor->site.base);
	json_put_text(json, "config", supervisor->config_path);
	json_put_text(json, "rejection", supervisor->rejection.message);
	if (history && history->supervision.wanted)
		put_history(json, history, &supervisor->site.history);
	json_end_object(json);
}

void daemon_status_put(const struct supervisor *supervisor, struct buffer *text)
{
	AUTO_FREE char *document = NULL;
	size_t size = 0;
	struct json json = { .stream = open_memstream(&document, &size) };

	if (!json.stream) {
		text->failed = true;
		return;
	}
	put_all(&json, supervisor);
	text->failed |= json_finish(&json, NULL) < 0;
	text->failed |= fclose(json.stream) != 0;
	buffer_put(text, document, size);
}

static const char *get_text(const struct json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name)) ?: "";
}

static int64_t get_number(const struct json_object *object, const char *name)
{
	return json_object_get_int64(json_object_object_get(object, name));
}

static struct process_status get_process(const struct json_object *object)
{
	return (struct process_status){
		.name = get_text(object, "name"),
		.state = get_text(object, "state"),
		.reason = get_text(object, "reason"),
		.run = get_text(object, "run"),
		.is_service = get_number(object, "is_service") == 1,
		.pid = get_number(object, "pid"),
		.age_ns = get_number(object, "age_ns"),
		.restarts = get_number(object, "restarts"),
		.cost = { get_number(object, "cpu_ns"), get_number(object, "rss_bytes") },
	};
}

int daemon_status_fetch(struct daemon_status *status, const char *base, struct hc_error *error)
{
	struct request request = request_make(REQUEST_STATUS, "");
	AUTO_ANSWER struct answer answer = { 0 };

	if (client_ask(base, &request, &answer, error) < 0)
		return -1;
	status->document = json_tokener_parse(answer.output);

	const struct json_object *sessions = json_object_object_get(status->document, "sessions");

	if (!json_object_is_type(sessions, json_type_array))
		return error_set(error, EPROTO, "the daemon on %s gave a garbled answer", base);
	status->daemon = get_process(json_object_object_get(status->document, "daemon"));
	status->config = get_text(status->document, "config");
	status->rejection = get_text(status->document, "rejection");
	status->max_size = get_number(status->document, "max_size");
	status->max_age_ns = get_number(status->document, "max_age_ns");
	status->cpu_budget = (double)get_number(status->document, "cpu_budget_ns_per_s") / SECOND;
	status->unwritten = (struct unwritten){
		.held_size = (uint64_t)get_number(status->document, "held_size"),
		.held_ns = get_number(status->document, "held_ns"),
		.dropped_samples = (uint64_t)get_number(status->document, "dropped_samples"),
		.disk.is_full = get_number(status->document, "disk_is_full") == 1,
		.disk.freed.size = (uint64_t)get_number(status->document, "freed_size"),
		.disk.freed.samples_ns = get_number(status->document, "freed_ns"),
	};
	status->write_failure = get_text(status->document, "write_failure");
	for (size_t i = 0; i < json_object_array_length(sessions); i++)
		if (!array_append(&status->sessions,
				  get_process(json_object_array_get_idx(sessions, i))))
			return error_memory(error);
	return 0;
}

void daemon_status_free(struct daemon_status *status)
{
	array_free(&status->sessions);
	json_object_put(TAKE(status->document));
}
