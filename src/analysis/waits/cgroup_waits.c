#include "analysis/waits/cgroup_waits.h"

#include "scan/waits/wait_periods.h"

struct adder {
	struct cgroup_waits *waits;
	struct wait_watch watch;
};

static struct cgroup_wait *row_for(struct cgroup_waits *waits, const char *path)
{
	struct cgroup_wait key = { .path = string_pool_intern(&waits->paths, path, strlen(path)) };
	uint32_t row = key.path == ROW_NONE ? ROW_NONE : row_set_intern(&waits->rows.set, &key);

	return row == ROW_NONE ? NULL : &waits->rows.items[row];
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct adder *adder = context;
	struct wait_watch *watch = &adder->watch;
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = 1; row < chunk->wait_periods.count; row++)
		wait_watch_add(watch, &chunk->wait_periods.items[row]);
	array_for_each(time, &chunk->thread_times) {
		const struct chunk_wait_period *period = &chunk->wait_periods.items[time->period];
		uint32_t cgroup = chunk->threads.items[time->thread].cgroup;
		struct wait_watch part = *watch;

		if (adder->waits->by_period_end)
			part.since = period->until > watch->since && period->until <= watch->until
					     ? period->since
					     : watch->until;
		if (!selected->threads[time->thread] ||
		    !wait_watch_overlap(&part, period->since, period->until))
			continue;

		struct cgroup_wait *sum =
			row_for(adder->waits, chunk_text(chunk, chunk->cgroups.items[cgroup].path));

		if (!sum)
			return error_memory(error);
		sum->on_cpu_ns += wait_watch_share(&part, period, time->on_cpu_us * 1000);
		sum->cpu_wait_ns += wait_watch_share(&part, period, time->cpu_wait_us * 1000);
		sum->throttled_ns += wait_watch_share(&part, period, time->throttled_us * 1000);
	}
	return 0;
}

int cgroup_waits_build(struct cgroup_waits *waits, struct source *source,
		       const struct selection *selection, struct hc_error *error)
{
	struct adder adder = { .waits = waits };

	waits->rows.set = row_set_make(sizeof(struct cgroup_wait), sizeof(uint32_t));

	int result = wait_scan(source, selection, 0, WAIT_ROWS_SLACK_NS, &adder.watch,
			       &waits->coverage, add_chunk, &adder, error);

	waits->watched_ns = adder.watch.watched_ns;
	return result;
}

void cgroup_waits_free(struct cgroup_waits *waits)
{
	coverage_free(&waits->coverage);
	row_set_free(&waits->rows.set);
	string_pool_free(&waits->paths);
}
