#include "analysis/waits/breakdown_files.h"

#include "base/clock.h"
#include "chunk/measures.h"

enum {
	SMALLEST_PAGE = 4096,
	THRASHING_PAGES_A_SECOND = 256,
};

static int64_t total_at(const struct tally *tally, size_t node, const char *measure)
{
	const struct tally_value *value = tally_find(tally, node, measure);

	return value->has_total ? (int64_t)MIN(value->total, INT64_MAX / SMALLEST_PAGE)
				: TIME_UNKNOWN;
}

/* What no cgroup below it accounts for, where that is known. */
static int64_t own_at(const struct tally *tally, size_t node, const char *measure)
{
	const struct tally_value *value = tally_find(tally, node, measure);

	return value->has_self ? (int64_t)MIN(value->self, INT64_MAX / SMALLEST_PAGE)
			       : total_at(tally, node, measure);
}

static void add_known(int64_t *sum, int64_t value)
{
	if (value != TIME_UNKNOWN)
		*sum = MAX(*sum, 0) + value;
}

static bool is_within(const char *path, const char *top)
{
	size_t length = strlen(top);

	return length && strncmp(path, top, length) == 0 &&
	       (!path[length] || path[length] == '/' || top[length - 1] == '/');
}

/*
 * The cgroup at `path`, or the nearest above it, whose own limit was reached; or NULL. A page cache
 * that fills a limit kills nothing, so for a kill the limit must have run out, where that is known.
 */
static const char *find_limit(const struct tally *limits, const char *path, bool for_kill)
{
	for (size_t node = limits->nodes.count; node--;) {
		if (!is_within(path, limits->nodes.items[node].path))
			continue;

		int64_t ran_out = total_at(limits, node, MEASURE_OOM_EVENTS);

		if (ran_out > 0 || ((!for_kill || ran_out == TIME_UNKNOWN) &&
				    total_at(limits, node, MEASURE_MEMORY_LIMIT_HITS) > 0))
			return limits->nodes.items[node].path;
	}
	return NULL;
}

/* A job that streams new data through its limit reads far more than it refaults. */
static bool refaults_much(const struct tally *tally, uint32_t node, int64_t recorded_ns)
{
	int64_t refaults = own_at(tally, node, MEASURE_REFAULTS);

	return refaults > 0 &&
	       refaults >= MIN(recorded_ns, 10 * SECOND) / (SECOND / THRASHING_PAGES_A_SECOND) &&
	       refaults * SMALLEST_PAGE >= own_at(tally, node, MEASURE_IO_READ) / 2;
}

/* A job that reads last night's files again refaults too, but with no limit reached or pressure. */
static bool is_thrashing(const struct cgroup_figures *figures, uint32_t node, int64_t recorded_ns)
{
	const struct tally *tally = &figures->tally;

	return refaults_much(tally, node, recorded_ns) &&
	       (find_limit(&figures->limits, tally->nodes.items[node].path, false) ||
		total_at(tally, node, MEASURE_MEMORY_PRESSURE) >= recorded_ns / 50);
}

static bool add_path(struct string_pool *paths, const char *path)
{
	return string_pool_add(paths, path) != ROW_NONE;
}

static bool has_path(struct string_pool *paths, const char *path)
{
	return *path && string_pool_lookup(paths, path) != ROW_NONE;
}

void cgroup_figures_scan(struct scan *scan, struct cgroup_figures *figures,
			 const struct selection *selection)
{
	struct selection cgroups = *selection;
	/* The limit that matters may be that of a pod or a slice, above all that is selected. */
	struct selection all = {
		.since = selection->since,
		.until = selection->until,
		.hosts = selection->hosts,
		.of_before = selection->of_before,
		.events = { { MEASURE_OOM_EVENTS, MEASURE_MEMORY_LIMIT_HITS }, 2 },
	};

	figures->of_threads = selection_picks_threads(selection) || selection->process;
	cgroups.pids.count = cgroups.tids.count = cgroups.processes.count = cgroups.comms.count = 0;
	cgroups.process = NULL;
	figures->entries[0] = tally_scan(scan, &figures->tally, &cgroups);
	figures->entries[1] = tally_scan(scan, &figures->limits, &all);
}

bool cgroup_figures_find_thrashing(struct cgroup_figures *figures, int64_t so_far_ns)
{
	const struct tally *tally = &figures->tally;

	if (so_far_ns &&
	    (!tally_scan_update(figures->entries[0]) || !tally_scan_update(figures->entries[1])))
		return false;
	string_pool_clear(&figures->thrashing);
	for (uint32_t node = 0; node < tally->nodes.count; node++)
		if (is_thrashing(figures, node, so_far_ns ?: tally->coverage.recorded_ns) &&
		    !add_path(&figures->thrashing, tally->nodes.items[node].path))
			return false;
	return true;
}

void cgroup_figures_free(struct cgroup_figures *figures)
{
	tally_free(&figures->tally);
	tally_free(&figures->limits);
	string_pool_free(&figures->with_threads);
	string_pool_free(&figures->thrashing);
}

bool cgroup_figures_note_thread(struct cgroup_figures *figures, const char *path)
{
	return !figures->of_threads || add_path(&figures->with_threads, path);
}

bool cgroup_figures_is_thrashing(struct cgroup_figures *figures, const char *path)
{
	return has_path(&figures->thrashing, path);
}

/* Over the cgroups that have no selected one above them. */
static int64_t total_of(const struct cgroup_figures *figures, const char *measure)
{
	int64_t total = TIME_UNKNOWN;

	for (size_t node = 0; !figures->of_threads && node < figures->tally.nodes.count; node++)
		if (figures->tally.nodes.items[node].parent == ROW_NONE)
			add_known(&total, total_at(&figures->tally, node, measure));
	return total;
}

void cgroup_figures_split(const struct cgroup_figures *figures, struct time_split *time)
{
	*time = (struct time_split){
		.ns = { [PART_RUNNING] = total_of(figures, MEASURE_CPU_USAGE),
			[PART_CPU_WAIT] = total_of(figures, MEASURE_CPU_PRESSURE),
			[PART_THROTTLED] = total_of(figures, MEASURE_CPU_THROTTLED) },
		.blocked_ns = TIME_UNKNOWN,
		.io_pressure_ns = total_of(figures, MEASURE_IO_PRESSURE),
		.memory_pressure_ns = total_of(figures, MEASURE_MEMORY_PRESSURE),
	};
	for (enum time_part part = PART_BLOCKED; part < PART_COUNT; part++)
		time->ns[part] = TIME_UNKNOWN;
	time->busy_cpu_wait_ns = time->ns[PART_CPU_WAIT];
	if (time->ns[PART_RUNNING] != TIME_UNKNOWN || time->ns[PART_CPU_WAIT] != TIME_UNKNOWN)
		time->watched_ns = time->lived_ns = figures->tally.coverage.recorded_ns;
}

struct memory_shortage cgroup_figures_memory(struct cgroup_figures *figures)
{
	const struct tally *tally = &figures->tally;
	struct memory_shortage shortage = { .events = { .oom_kills = TIME_UNKNOWN,
							.limit_hits = TIME_UNKNOWN,
							.refaults = TIME_UNKNOWN,
							.pressure_ns = TIME_UNKNOWN } };
	struct memory_events *events = &shortage.events;
	int64_t most_refaults = 0;

	events->io_pressure_ns = total_of(figures, MEASURE_IO_PRESSURE);
	for (uint32_t node = 0; node < tally->nodes.count; node++) {
		const char *path = tally->nodes.items[node].path;

		if (figures->of_threads && !has_path(&figures->with_threads, path))
			continue;

		int64_t kills = own_at(tally, node, MEASURE_OOM_KILLS);
		int64_t refaults = own_at(tally, node, MEASURE_REFAULTS);
		bool thrashing = has_path(&figures->thrashing, path);

		add_known(&events->oom_kills, kills);
		add_known(&events->refaults, refaults);
		add_known(&events->limit_hits, total_at(tally, node, MEASURE_MEMORY_LIMIT_HITS));
		events->pressure_ns =
			MAX(events->pressure_ns, total_at(tally, node, MEASURE_MEMORY_PRESSURE));
		events->thrashing |= thrashing;
		if (kills > shortage.kills ||
		    (!shortage.kills && thrashing && refaults > most_refaults)) {
			shortage.kills = MAX(kills, 0);
			most_refaults = refaults;
			shortage.cgroup = path;
			shortage.limit_cgroup = find_limit(&figures->limits, path, kills > 0);
		}
	}
	return shortage;
}
