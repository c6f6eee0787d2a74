#include "health/health_output.h"
#include "render/exposition.h"

static const struct {
	const char *name;
	const char *help;
} process_metrics[] = {
	{ "hindcast_session_up", "1 while the session runs." },
	{ "hindcast_session_restarts_total", "Times that it was started again." },
	{ "hindcast_session_cpu_seconds_total", "CPU time that it has used." },
	{ "hindcast_session_resident_bytes", "Memory that it has resident." },
};

static void put_process(struct family *family, size_t metric, const char *name,
			const struct process_status *process)
{
	/* An UNKNOWN cost stays below zero. */
	const double values[LENGTH(process_metrics)] = {
		strcmp(process->state, "running") == 0,
		(double)process->restarts,
		(double)process->cost.cpu_ns / SECOND,
		(double)process->cost.rss_bytes,
	};

	if (values[metric] >= 0)
		family_put(family, (struct label[]){ { "session", name }, { 0 } }, values[metric]);
}

static void put_processes(const struct daemon_status *status, struct buffer *text)
{
	for (size_t i = 0; i < LENGTH(process_metrics); i++) {
		struct family family = { process_metrics[i].name, process_metrics[i].help,
					 .text = text };

		/* In brackets, which no session's name can have. */
		put_process(&family, i, "[daemon]", &status->daemon);
		array_for_each(session, &status->sessions)
			put_process(&family, i, session->name, session);
	}
}

static void put_history(const struct health *health, struct buffer *text)
{
	family_put_alone(text, "hindcast_history_size_bytes", "The store's size on disk.",
			 (double)health->size);
	family_put_alone(text, "hindcast_history_oldest_timestamp_seconds", "When history begins.",
			 (double)health->spans[0].since / SECOND);
	family_put_alone(text, "hindcast_history_newest_timestamp_seconds", "When history ends.",
			 (double)health->newest / SECOND);
	if (health->reach_ns[RESOLUTION_SAMPLES] != UNKNOWN)
		family_put_alone(text, "hindcast_history_reach_seconds",
				 "How far back history will go once it is full.",
				 (double)health->reach_ns[RESOLUTION_SAMPLES] / SECOND);
}

static void put_unwritten(const struct unwritten *unwritten, struct buffer *text)
{
	family_put_alone(text, "hindcast_history_held_bytes",
			 "History that waits in memory for the disk.",
			 (double)unwritten->held_size);
	family_put_alone(text, "hindcast_history_freed_bytes_total",
			 "History that was removed because the disk was full.",
			 (double)unwritten->disk.freed.size);
	family_put_alone(text, "hindcast_history_freed_seconds_total",
			 "The time that its samples covered.",
			 (double)unwritten->disk.freed.samples_ns / SECOND);
}

static void put_budget(const struct health *health, struct buffer *text)
{
	struct family shedding = { "hindcast_history_shedding",
				   "1 while a service loses detail for being over its share.",
				   .text = text };

	family_put_alone(text, "hindcast_history_cpu_budget_ratio",
			 "The share of one CPU that history may use.", health->status.cpu_budget);
	array_for_each(loss, &health->shedding)
		family_put(&shedding,
			   (struct label[]){
				   { "cgroup", loss->cgroup }, { "kind", loss->kind }, { 0 } },
			   1);
}

static void put_fleet(const struct health *health, struct buffer *text)
{
	family_put_alone(text, "hindcast_fleet_backlog_seconds",
			 "History that is yet to be shipped.", (double)health->backlog_ns / SECOND);
	family_put_alone(text, "hindcast_fleet_expired_seconds_total",
			 "History that was removed before it was shipped.",
			 (double)health->cursor.expired_ns / SECOND);
}

void health_put_metrics(const struct health *health, bool withholds, struct buffer *text)
{
	family_put(&(struct family){ "hindcast_build_info", "The version.", .text = text },
		   (struct label[]){ { "version", HINDCAST_VERSION }, { 0 } }, 1);
	family_put_alone(text, "hindcast_healthy", "1 while /healthz says ok.",
			 health->problems.count == 0);
	family_put_alone(text, "hindcast_metrics_withheld",
			 "1 if the caller may not read history, and gets only what cgroupfs shows.",
			 withholds);
	if (withholds)
		return;
	if (health->has_daemon)
		put_processes(&health->status, text);
	if (health->status.max_size)
		put_unwritten(&health->status.unwritten, text);
	if (health->status.cpu_budget > 0)
		put_budget(health, text);
	if (health->span_count)
		put_history(health, text);
	if (health->ships)
		put_fleet(health, text);
}
