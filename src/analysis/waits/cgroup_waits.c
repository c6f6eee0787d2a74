#include "analysis/waits/cgroup_waits.h"

#include "scan/waits/wait_periods.h"

struct adder {
	struct cgroup_waits *waits;
	struct wait_watch watch;
};

static struct cgroup_wait *row_for(struct cgroup_waits *waits, const char *path)
{
	struct cgroup_wait key = { .path = string_pool_add(&waits->paths, path) };

	return key.path == ROW_NONE ? NULL : row_set_get(&waits->rows.set, &key);
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct adder *adder = context;
	struct wait_watch *watch = &adder->watch;
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = 1; row < chunk->wait_periods.count; row++)
		wait_watch_add(watch, &chunk->wait_periods.items[row]);
	adder->waits->watched_ns = watch->watched_ns;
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

		struct cgroup_wait *sum = row_for(adder->waits, chunk_cgroup_path(chunk, cgroup));

		if (!sum)
			return error_memory(error);
		sum->on_cpu_ns += wait_watch_share(&part, period, time->on_cpu_us * 1000);
		sum->cpu_wait_ns += wait_watch_share(&part, period, time->cpu_wait_us * 1000);
		sum->throttled_ns += wait_watch_share(&part, period, time->throttled_us * 1000);
	}
	return 0;
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	struct adder *adder = entry->state;

	adder->watch =
		(struct wait_watch){ entry->coverage->since, .until = entry->coverage->until };
	entry->want.tables = TABLE_BIT(TABLE_THREAD_TIMES);
	want_widen(&entry->want, SOURCE_LATENESS_NS, SOURCE_LATENESS_NS);
	return 0;
}

void cgroup_waits_scan(struct scan *scan, struct cgroup_waits *waits,
		       const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct adder), want, .add = add_chunk };

	waits->rows.set = row_set_make(sizeof(struct cgroup_wait), sizeof(uint32_t));
	scan_add(scan, &analysis, selection, &waits->coverage, &(struct adder){ .waits = waits });
}

void cgroup_waits_free(struct cgroup_waits *waits)
{
	coverage_free(&waits->coverage);
	row_set_free(&waits->rows.set);
	string_pool_free(&waits->paths);
}
