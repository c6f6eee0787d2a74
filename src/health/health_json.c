#include "health/health_output.h"
#include "render/answer.h"
#include "render/json.h"
#include "render/quality.h"

static void put_if(struct json *json, const char *name, bool known, int64_t number)
{
	if (known)
		json_put_signed(json, name, number);
	else
		json_put_null(json, name);
}

static void put_range(struct json *json, int64_t since, int64_t until)
{
	json_put_time(json, "since", since);
	json_put_time(json, "until", until);
}

static void put_process(struct json *json, const struct process_status *process, int64_t now)
{
	json_put_text(json, "state", process->state);
	json_put_time(json, "since", now - process->age_ns);
	put_if(json, "pid", process->pid, process->pid);
	put_if(json, "cpu_ns", process->cost.cpu_ns != UNKNOWN, process->cost.cpu_ns);
	put_if(json, "rss_bytes", process->cost.rss_bytes != UNKNOWN, process->cost.rss_bytes);
}

static void put_daemon(struct json *json, const struct health *health)
{
	const struct daemon_status *status = &health->status;

	if (health->has_daemon) {
		json_begin_object(json, "daemon");
		put_process(json, &status->daemon, health->until);
		json_put_text(json, "config", status->config[0] ? status->config : NULL);
		json_end_object(json);
	} else {
		json_put_null(json, "daemon");
	}
	json_begin_array(json, "sessions");
	array_for_each(session, &status->sessions) {
		json_begin_object(json, NULL);
		json_put_text(json, "name", session->name);
		put_process(json, session, health->until);
		json_put_text(json, "run", session->run);
		json_put_signed(json, "restarts", session->restarts);
		json_put_text(json, "reason", session->reason[0] ? session->reason : NULL);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_history(struct json *json, const struct health *health)
{
	const struct daemon_status *limits = &health->status;

	json_begin_object(json, "history");
	if (health->span_count) {
		put_range(json, health->spans[0].since,
			  health->spans[health->span_count - 1].until);
	} else {
		json_put_null(json, "since");
		json_put_null(json, "until");
	}
	json_put_signed(json, "recorded_ns", health->covered_ns);
	json_begin_array(json, "gaps");
	for (size_t i = 1; i < health->span_count; i++) {
		json_begin_object(json, NULL);
		put_range(json, health->spans[i - 1].until, health->spans[i].since);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_unsigned(json, "size_bytes", health->size);
	put_if(json, "max_size_bytes", limits->max_size, limits->max_size);
	put_if(json, "max_age_ns", limits->max_age_ns, limits->max_age_ns);
	for (enum resolution resolution = 0; resolution < RESOLUTION_COUNT; resolution++) {
		static const char *const keys[] = { "reach_ns", "minutes_reach_ns",
						    "hours_reach_ns" };

		put_if(json, keys[resolution], health->reach_ns[resolution] != UNKNOWN,
		       health->reach_ns[resolution]);
	}
	json_put_text(json, "reach_limit", health->reach_limit);
	put_if(json, "held_bytes", limits->max_size, (int64_t)limits->unwritten.held_size);
	put_if(json, "held_ns", limits->max_size, limits->unwritten.held_ns);
	put_if(json, "freed_bytes", limits->max_size, (int64_t)limits->unwritten.disk.freed.size);
	put_if(json, "freed_ns", limits->max_size, limits->unwritten.disk.freed.samples_ns);
	json_put_text(json, "failure",
		      limits->max_size && limits->write_failure[0] ? limits->write_failure : NULL);
	json_end_object(json);
}

static void put_budget(struct json *json, const struct health *health)
{
	if (health->status.cpu_budget > 0)
		json_put_real(json, "cpu_budget", health->status.cpu_budget);
	else
		json_put_null(json, "cpu_budget");
	json_begin_array(json, "shedding");
	array_for_each(loss, &health->shedding) {
		json_begin_object(json, NULL);
		json_put_text(json, "cgroup", loss->cgroup);
		json_put_text(json, "kind", loss->kind);
		json_put_unsigned(json, "count", loss->count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_fleet(struct json *json, const struct health *health)
{
	const struct fleet_cursor *cursor = &health->cursor;

	if (!health->ships) {
		json_put_null(json, "fleet");
		return;
	}
	json_begin_object(json, "fleet");
	if (cursor->until)
		json_put_time(json, "shipped_until", cursor->until);
	else
		json_put_null(json, "shipped_until");
	json_put_signed(json, "backlog_ns", health->backlog_ns);
	json_put_signed(json, "expired_ns", cursor->expired_ns);
	json_put_unsigned(json, "rows", cursor->rows);
	json_put_unsigned(json, "sent_bytes", cursor->bytes);
	json_put_text(json, "failure", cursor->failure[0] ? cursor->failure : NULL);
	json_end_object(json);
}

int health_print_json(const struct health *health, FILE *stream, struct hc_error *error)
{
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	json_put_text(&json, "health", health->problems.count ? "degraded" : "ok");
	json_begin_array(&json, "problems");
	array_for_each(problem, &health->problems)
		json_put_text(&json, NULL, problem->message);
	json_end_array(&json);
	json_put_text(&json, "base", health->base);
	put_daemon(&json, health);
	put_history(&json, health);
	put_budget(&json, health);
	json_begin_array(&json, "triggers");
	array_for_each(state, &health->triggers)
		trigger_state_put(&json, state, health->base);
	json_end_array(&json);
	put_fleet(&json, health);
	put_range(&json, health->since, health->until);
	answer_put_losses(&json, health->losses.items, health->losses.count);
	quality_put_json(&json, &health->quality);
	json_end_object(&json);
	return json_finish(&json, error);
}
