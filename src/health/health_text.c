#include <inttypes.h>
#include <stdarg.h>

#include "base/text.h"
#include "base/times.h"
#include "health/health_output.h"
#include "render/quality.h"
#include "render/text_table.h"

enum {
	GAPS_SHOWN = 5
};

PRINTF(3) static void print_line(FILE *stream, const char *label, const char *format, ...)
{
	AUTO_BUFFER struct buffer visible = { 0 };
	char line[PATH_MAX];
	va_list values;

	va_start(values, format);
	vsnprintf(line, sizeof(line), format, values);
	va_end(values);
	text_put_visible(&visible, line);
	fprintf(stream, "%-8s %s\n", label, buffer_text(&visible));
}

static void print_gaps(const struct health *health, FILE *stream)
{
	size_t count = health->span_count - 1;
	size_t first = count - MIN(count, GAPS_SHOWN);

	if (count == 0)
		print_line(stream, "Gaps", "none");
	else
		print_line(stream, "Gaps", "%zu%s", count,
			   first ? ", of which the latest are" : "");
	for (size_t i = first; i < count; i++) {
		int64_t since = health->spans[i].until;
		int64_t until = health->spans[i + 1].since;

		print_line(stream, "", "%s (%s)", time_format_range(since, until).text,
			   duration_format(until - since).text);
	}
}

static void print_losses(const struct health *health, FILE *stream)
{
	print_line(stream, "Losses", "%ssince %s", health->losses.count ? "" : "none ",
		   time_format_local(health->since, 0).text);
	array_for_each(loss, &health->losses) {
		const struct loss_info *kind = loss_describe(loss->kind);

		print_line(stream, "", "%" PRIu64 " %s%s%s, %s", loss->count, loss->kind,
			   *loss->cgroup ? " in " : "", loss->cgroup,
			   time_format_range(loss->since, loss->until).text);
		print_line(stream, "", "  %s%s%s", kind->text, kind->remedy ? ". " : "",
			   kind->remedy ?: "");
	}
}

/* Work that is only put off is still done. */
static bool is_shed(const struct loss *loss)
{
	enum loss_kind kind = loss_find(loss->kind);

	return kind != LOSS_OVER_CPU_BUDGET && kind != LOSS_POSTPONED_BINARIES;
}

static bool is_only_loss_of_service(const struct health *health, const struct loss *loss)
{
	array_for_each(other, &health->shedding)
		if (other != loss && strcmp(other->cgroup, loss->cgroup) == 0)
			return false;
	return true;
}

static void print_budget(const struct health *health, FILE *stream)
{
	bool sheds = false;

	array_for_each(loss, &health->shedding)
		sheds |= is_shed(loss);
	if (health->status.cpu_budget > 0)
		print_line(stream, "Budget", "%g%% of a CPU; %s", 100 * health->status.cpu_budget,
			   sheds ? "shedding because of" : "nothing is being shed");
	array_for_each(loss, &health->shedding)
		if (is_shed(loss))
			print_line(stream, "", "%s: %s", loss->cgroup, loss->kind);
	array_for_each(loss, &health->shedding)
		if (loss_find(loss->kind) == LOSS_POSTPONED_BINARIES)
			print_line(stream, "",
				   "the binaries of %s are still being read, within the budget",
				   loss->cgroup);
		else if (!is_shed(loss) && is_only_loss_of_service(health, loss))
			print_line(stream, "", "work for %s is being spread out, within the budget",
				   loss->cgroup);
}

static void print_size(const struct health *health, FILE *stream)
{
	const struct daemon_status *limits = &health->status;

	if (!limits->max_size) {
		print_line(stream, "Size", "%s", size_format(health->size).text);
		return;
	}
	print_line(stream, "Size", "%s of %s (%.0f%%)", size_format(health->size).text,
		   size_format((uint64_t)limits->max_size).text,
		   100.0 * (double)health->size / (double)limits->max_size);
	if (health->reach_limit)
		print_line(stream, "Reach", "history will go back %s at this rate, limited by %s",
			   duration_format(health->reach_ns[RESOLUTION_SAMPLES]).text,
			   health->reach_limit);
	else
		print_line(stream, "Reach", "too early to tell; max-age is %s",
			   duration_format(limits->max_age_ns).text);
	for (enum resolution resolution = RESOLUTION_MINUTES; resolution < RESOLUTION_COUNT;
	     resolution++)
		if (health->reach_ns[resolution] > health->reach_ns[RESOLUTION_SAMPLES])
			print_line(stream, "", "sums by the %s will go back %s",
				   resolution == RESOLUTION_HOURS ? "hour" : "minute",
				   duration_format(health->reach_ns[resolution]).text);
}

static void print_history(const struct health *health, FILE *stream)
{
	bool is_off = health->has_daemon && !health->status.max_size;

	if (health->span_count == 0) {
		print_line(stream, "History", "%s",
			   is_off ? "off, since the config has no [history]" : "nothing is stored");
		return;
	}
	print_line(stream, "History", "%s (%s recorded)%s",
		   time_format_range(health->spans[0].since,
				     health->spans[health->span_count - 1].until)
			   .text,
		   duration_format(health->covered_ns).text, is_off ? "; now off" : "");
	print_gaps(health, stream);
	print_losses(health, stream);
	quality_print(&health->quality, DEFECT_TRUNCATED, "Stacks   ", stream);
	quality_print(&health->quality, DEFECT_UNNAMED, "Names    ", stream);
	print_size(health, stream);
	print_budget(health, stream);
}

static void print_firing(const struct health *health, const char *trigger,
			 const struct firing *firing, FILE *stream)
{
	print_line(stream, "", "%s fired in %s: %s", time_format_local(firing->time, 0).text,
		   firing->cgroup, firing->reason.text);
	if (firing->state != SNAPSHOT_NONE && firing->state != SNAPSHOT_FAILED)
		print_line(stream, "", "  %s %s/%s", snapshot_state_names[firing->state],
			   health->base, firing_snapshot_path(trigger, firing).text);
	if (firing->failure.message[0])
		print_line(stream, "", "  %s", firing->failure.message);
	if (firing->held_back)
		print_line(
			stream, "", "  met for %s more while it cooled down",
			duration_format((int64_t)MIN(firing->held_back, INT32_MAX) * SECOND).text);
}

static void print_triggers(const struct health *health, FILE *stream)
{
	array_for_each(state, &health->triggers) {
		print_line(stream, "Trigger", "%s: %s in %s%s%s", state->name, state->when,
			   state->cgroup,
			   health->has_daemon && !state->cgroups_watched
				   ? ", where no cgroup is watched now"
				   : "",
			   state->firings.count ? "" : "; it has not fired");
		array_for_each(firing, &state->firings)
			print_firing(health, state->name, firing, stream);
	}
}

static void print_fleet(const struct health *health, FILE *stream)
{
	const struct fleet_cursor *cursor = &health->cursor;
	struct short_text backlog = duration_format(health->backlog_ns / SECOND * SECOND);

	if (cursor->until)
		print_line(stream, "Fleet", "shipped up to %s (%" PRIu64 " rows, %s); %s to go",
			   time_format_local(cursor->until, 0).text, cursor->rows,
			   size_format(cursor->bytes).text, backlog.text);
	else
		print_line(stream, "Fleet", "nothing is shipped yet; %s to go", backlog.text);
	if (cursor->expired_ns)
		print_line(stream, "", "%s in all was removed before it was shipped",
			   duration_format(cursor->expired_ns).text);
}

static void put_process(struct text_table *table, const struct process_status *process)
{
	text_table_put(table, process->name);
	text_table_put(table, process->state);
	text_table_put(table, duration_format(process->age_ns / SECOND * SECOND).text);
	if (process->cost.cpu_ns == UNKNOWN) {
		for (int column = 0; column < 3; column++)
			text_table_put(table, "-");
	} else {
		text_table_printf(table, "%" PRId64, process->pid);
		text_table_printf(table, "%.2f%%",
				  100.0 * (double)process->cost.cpu_ns /
					  (double)MAX(process->age_ns, 1));
		text_table_put(table, size_format((uint64_t)process->cost.rss_bytes).text);
	}
	text_table_printf(table, "%" PRId64, process->restarts);
	text_table_put(table, process->reason);
}

static int print_processes(const struct daemon_status *status, FILE *stream, struct hc_error *error)
{
	static const char *const numbers[] = { "FOR", "PID", "CPU", "MEMORY", "RESTARTS" };
	AUTO_TEXT_TABLE struct text_table table = { 0 };

	text_table_add_column(&table, "PROCESS", COLUMN_FIXED);
	text_table_add_column(&table, "STATE", COLUMN_FIXED);
	for (size_t i = 0; i < LENGTH(numbers); i++)
		text_table_add_column(&table, numbers[i], COLUMN_NUMBER);
	text_table_add_column(&table, "LAST EXIT", COLUMN_TEXT);
	put_process(&table, &status->daemon);
	array_for_each(session, &status->sessions)
		put_process(&table, session);
	fputc('\n', stream);
	return text_table_print(&table, stream, terminal_width(stream), error);
}

int health_print(const struct health *health, FILE *stream, struct hc_error *error)
{
	print_line(stream, "Health", "%s", health->problems.count ? "degraded" : "ok");
	array_for_each(problem, &health->problems)
		print_line(stream, "", "%s", problem->message);
	print_line(stream, "Base", "%s", health->base);
	if (health->has_daemon)
		print_line(stream, "Config", "%s",
			   health->status.config[0] ? health->status.config : "none");
	print_history(health, stream);
	print_triggers(health, stream);
	if (health->ships)
		print_fleet(health, stream);
	return health->has_daemon ? print_processes(&health->status, stream, error) : 0;
}
