#include "health/health.h"

#include <inttypes.h>
#include <json.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/times.h"
#include "sources/debug_source.h"
#include "sources/store_source.h"
#include "store/retention.h"

#define STALE_NS (10 * SECOND)      /* a block is due each second */
#define PROJECTION_NS (10 * SECOND) /* less history than this says nothing of its growth */
#define SHEDDING_NS (5 * SECOND)    /* how long ago a loss may be, and be said to go on */

enum {
	SHEDDING_LIMIT = 64,
	NAMED_LOSS_LIMIT = 32, /* later ones name no cgroup */
	LOSS_LIMIT = 96,
};

PRINTF(2) static void add_problem(struct health *health, const char *format, ...)
{
	struct hc_error problem = { .code = EIO };
	va_list values;

	va_start(values, format);
	vsnprintf(problem.message, sizeof(problem.message), format, values);
	va_end(values);
	health->lacks_memory |= !array_append(&health->problems, problem);
}

static int check_daemon(struct health *health, const char *base, struct hc_error *error)
{
	struct hc_error problem;

	health->has_daemon = daemon_status_fetch(&health->status, base, &problem) == 0;
	if (!health->has_daemon && problem.code == EACCES)
		return error_set(error, EACCES, "%s; try sudo", problem.message);
	if (!health->has_daemon) {
		add_problem(health, "%s", problem.message);
		return 0;
	}
	array_for_each(session, &health->status.sessions)
		if (strcmp(session->state, "failed") == 0 ||
		    (strcmp(session->state, "starting") == 0 && session->reason[0]))
			add_problem(health, "session %s is down: %s", session->name,
				    session->reason);
	if (health->status.rejection[0])
		add_problem(health, "%s", health->status.rejection);
	return 0;
}

static struct loss *find_total(const loss_totals *totals, const struct loss *loss)
{
	array_for_each(total, totals)
		if (loss_is_like(total, loss))
			return total;
	return NULL;
}

static struct loss *total_of(struct health *health, struct loss loss)
{
	if (!find_total(&health->losses, &loss) && health->losses.count >= NAMED_LOSS_LIMIT)
		loss.cgroup[0] = '\0';
	if (!find_total(&health->losses, &loss) && health->losses.count >= LOSS_LIMIT)
		snprintf(loss.kind, sizeof(loss.kind), "%s", loss_name(LOSS_UNKNOWN));
	loss.count = 0;
	return find_total(&health->losses, &loss)
		       ?: (array_append(&health->losses, loss) ? array_last(&health->losses)
							       : NULL);
}

static bool is_problem(const struct loss *loss)
{
	return !(loss_describe(loss->kind)->flags &
		 (LOSS_IS_ROUTINE | LOSS_IS_HARMLESS | (*loss->cgroup ? LOSS_MAY_BE_BY_SHARE : 0)));
}

static int add_losses(const struct selected *selected, void *state, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct health *health = *(struct health **)state;

	array_for_each(loss, &chunk->losses) {
		if (loss->until < health->since)
			continue;

		struct loss part = loss_from_row(chunk, loss);
		struct loss *total = total_of(health, part);

		if (!total)
			return error_memory(error);
		health->has_problem[loss_find(total->kind)] |= is_problem(&part);
		total->count += loss->count;
		total->since = MIN(total->since, loss->since);
		total->until = MAX(total->until, loss->until);
	}
	return 0;
}

static int add_shedding(const struct selected *selected, void *state, struct hc_error *error)
{
	const struct chunk *chunk = selected->chunk;
	struct health *health = *(struct health **)state;

	array_for_each(row, &chunk->losses) {
		struct loss loss = loss_from_row(chunk, row);
		struct loss *total = find_total(&health->shedding, &loss);

		if (!loss.cgroup[0] || (loss_describe(loss.kind)->flags & LOSS_IS_ROUTINE) ||
		    loss.until < health->until - SHEDDING_NS)
			continue;
		if (total)
			total->count += loss.count;
		else if (health->shedding.count < SHEDDING_LIMIT &&
			 !array_append(&health->shedding, loss))
			return error_memory(error);
	}
	return 0;
}

static int scan_history(struct health *health, bool in_depth, struct hc_error *error)
{
	static const struct analysis shedding = { sizeof(struct health *), .add = add_shedding };
	static const struct analysis losses = { sizeof(struct health *), .add = add_losses };
	struct selection range = { health->until - SHEDDING_NS, health->until,
				   .off_cpu_on_request = true };
	/* As a report would find it: a debug package that was installed since has mended its part.
	 */
	struct debug_request debug = { .places.local_only = true };

	if (in_depth && debug_source_wrap(&health->source, &debug, error) < 0)
		return -1;

	struct scan scan = { .source = health->source };

	if (health_is_recording(health))
		scan_add(&scan, &shedding, &range, NULL, (void *)&health);
	range.since = health->since;
	if (in_depth) {
		scan_add(&scan, &losses, &range, NULL, (void *)&health);
		quality_scan(&scan, &health->quality, &range);
	}
	return scan_run(&scan, error);
}

static int read_history(struct health *health, const char *base, bool in_depth,
			struct hc_error *error)
{
	char path[STORE_PATH_SIZE];

	if (store_locate(base, path, error) < 0)
		return -1;
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return 0;
	if (!(health->source = store_source_open(path, error)))
		return -1;
	health->store = store_source_store(health->source);
	health->spans = store_spans(health->store, &health->span_count);
	health->newest = store_newest(health->store);
	health->size = store_size(health->store);
	for (size_t i = 0; i < health->span_count; i++)
		health->covered_ns += health->spans[i].until - health->spans[i].since;
	return scan_history(health, in_depth, error);
}

static void project_reach(struct health *health)
{
	const struct daemon_status *limits = &health->status;
	int64_t reach_ns[RESOLUTION_COUNT] = { 0 };

	if (limits->max_size && health->size && health->covered_ns >= PROJECTION_NS)
		store_project(
			health->store,
			&(struct store_limits){ (uint64_t)limits->max_size, limits->max_age_ns },
			reach_ns);
	for (enum resolution resolution = 0; resolution < RESOLUTION_COUNT; resolution++)
		health->reach_ns[resolution] = reach_ns[resolution] ?: UNKNOWN;
	if (reach_ns[RESOLUTION_SAMPLES])
		health->reach_limit =
			reach_ns[RESOLUTION_SAMPLES] < limits->max_age_ns ? "max-size" : "max-age";
}

static void report_unwritten(struct health *health)
{
	const struct unwritten *unwritten = &health->status.unwritten;

	add_problem(health, "history is not being written: %s", health->status.write_failure);
	add_problem(health,
		    "%s of history (%s) waits in memory for the disk, and %" PRIu64
		    " samples have been dropped",
		    duration_format(unwritten->held_ns / SECOND * SECOND).text,
		    size_format(unwritten->held_size).text, unwritten->dropped_samples);
}

static void check_disk(struct health *health)
{
	const struct disk_state *disk = &health->status.unwritten.disk;

	if (disk->is_full && disk->freed.size)
		add_problem(health,
			    "the disk is full; the oldest %s of samples (%s) has been removed to "
			    "make room for the present",
			    duration_format(disk->freed.samples_ns / SECOND * SECOND).text,
			    size_format(disk->freed.size).text);
	else if (disk->is_full)
		add_problem(health, "the disk is full; no history has been removed so far");
}

/* A session can answer pings while it is stuck on its disk. */
static void check_freshness(struct health *health)
{
	array_for_each(session, &health->status.sessions) {
		int64_t silence_ns = MIN(health->until - health->newest, session->age_ns);

		if (health->status.max_size && strcmp(session->name, HISTORY_SESSION) == 0 &&
		    session->pid && silence_ns > STALE_NS)
			add_problem(health,
				    "history has stored nothing for %s; see session-history/output "
				    "in the base",
				    duration_format(silence_ns).text);
	}
}

static void check_losses(struct health *health)
{
	array_for_each(loss, &health->losses)
		if (is_problem(loss) && health->has_problem[loss_find(loss->kind)])
			add_problem(health,
				    "history has losses: %" PRIu64 " %s%s%s, the last at %s",
				    loss->count, loss->kind, *loss->cgroup ? " in " : "",
				    loss->cgroup, time_format_local(loss->until, 0).text);
}

static void check_shipping(struct health *health)
{
	const struct fleet_cursor *cursor = &health->cursor;
	struct hc_error problem;

	array_for_each(session, &health->status.sessions)
		health->ships |= session->is_service && strcmp(session->name, FLEET_SESSION) == 0;
	if (!health->ships)
		return;
	if (cursor_observe(health->base, (health->store ? store_oldest_sample(health->store) : 0),
			   &health->cursor, &problem) < 0) {
		add_problem(health, "%s", problem.message);
		return;
	}
	for (size_t i = 0; i < health->span_count; i++)
		health->backlog_ns +=
			MAX(health->spans[i].until - MAX(health->spans[i].since, cursor->until), 0);
	if (cursor->failure[0])
		add_problem(health, "shipping has failed, and will be tried again: %s",
			    cursor->failure);
	if (cursor->expired_ns && cursor->expired_noticed >= health->since)
		add_problem(health,
			    "history from %s was removed before it was shipped; raise max-size or "
			    "max-age",
			    time_format_range(cursor->expired_since, cursor->expired_until).text);
}

static void check_triggers(struct health *health)
{
	const struct json_object *told =
		json_object_object_get(health->status.document, "triggers");
	struct hc_error problem;

	if ((health->has_daemon
		     ? trigger_states_parse(&health->triggers, told, &problem)
		     : trigger_states_load(&health->triggers, health->base, &problem)) < 0)
		add_problem(health, "%s", problem.message);
	array_for_each(state, &health->triggers) {
		const struct firing *firing =
			state->firings.count ? array_last(&state->firings) : NULL;

		if (health->has_daemon && state->problem.message[0])
			add_problem(health, "trigger %s may not fire: %s", state->name,
				    state->problem.message);
		else if (firing && health->since && firing->until >= health->since &&
			 firing->failure.message[0])
			add_problem(health, "trigger %s fired, but %s", state->name,
				    firing->failure.message);
	}
}

static int assess(struct health *health, const char *base, bool in_depth, struct hc_error *error)
{
	struct hc_error problem;

	health->base = base;
	if (check_daemon(health, base, error) < 0)
		return -1;
	health->until = clock_wall();
	if (read_history(health, base, in_depth, &problem) < 0)
		add_problem(health, "%s", problem.message);
	check_triggers(health);
	project_reach(health);
	check_shipping(health);
	check_disk(health);
	if (health->has_daemon && health->status.write_failure[0])
		report_unwritten(health);
	else
		check_freshness(health);
	check_losses(health);
	return health->lacks_memory ? error_memory(error) : 0;
}

int health_assess(struct health *health, const char *base, int64_t since, struct hc_error *error)
{
	health->since = since;
	return assess(health, base, true, error);
}

int health_assess_recent(struct health *health, const char *base, struct hc_error *error)
{
	return assess(health, base, false, error);
}

void health_free(struct health *health)
{
	daemon_status_free(&health->status);
	trigger_states_free(&health->triggers);
	array_free(&health->losses);
	array_free(&health->shedding);
	quality_free(&health->quality);
	array_free(&health->problems);
	source_close(&health->source);
}
