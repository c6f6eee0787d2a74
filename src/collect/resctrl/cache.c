#include "collect/resctrl/cache.h"

#include <sys/timerfd.h>

#include "collect/resctrl/cache_threads.h"

struct cache_meter {
	struct meter meter;
	const struct collector_settings *settings;
	struct cache_groups groups;
	struct cache_threads threads;
	uint64_t last_number;
	int timer;         /* says when to place the threads */
	uint64_t reported; /* a bit for each errno value that has been reported */
	bool cells_known;  /* the last read of the groups was made */
};

/* A sum that may lack some of its parts. */
struct amount {
	uint64_t value;
	bool incomplete;
};

/* Once for each kind of trouble. The losses tell how long it lasts. */
static void report(struct cache_meter *cache, const struct hc_error *trouble)
{
	uint64_t bit = UINT64_C(1) << (trouble->code % 64);

	if (trouble->code && !(cache->reported & bit) && cache->settings->notify)
		cache->settings->notify(trouble->message, cache->settings->context);
	cache->reported |= bit;
}

/* A batch of starts and stops is followed by one placement, and then there is one a second. */
static void place_soon(const struct cache_meter *cache)
{
	struct itimerspec schedule = { .it_value.tv_nsec = 1, .it_interval.tv_sec = 1 };

	timerfd_settime(cache->timer, 0, &schedule, NULL);
}

static int prepare(struct cache_meter *cache, struct monitor *monitor, struct hc_error *error)
{
	struct hc_error *refusal = &cache->threads.refusal;

	if (refusal->code || resctrl_lock(&cache->groups.resctrl, true, refusal) < 0) {
		*error = *refusal;
		return -1;
	}

	int result = cache_threads_prepare(&cache->threads, monitor, error);

	resctrl_unlock(&cache->groups.resctrl);
	return result;
}

static int start(struct meter *meter, struct monitor *monitor, struct hc_error *error)
{
	struct cache_meter *cache = (struct cache_meter *)meter;
	bool is_root = !meter->tree.root;
	AUTO_FREE struct cache_state *state = malloc(sizeof(*state));

	if (!state)
		return error_memory(error);
	*state = (struct cache_state){ .number = is_root ? CACHE_ANCHOR : ++cache->last_number,
				       .placed = is_root };
	monitor->state = state;
	if (!is_root && prepare(cache, monitor, error) < 0)
		return -1;
	monitor->state = TAKE(state);
	place_soon(cache);
	return 0;
}

/* Its groups have gone to an ancestor, or else they go when the meter closes. */
static void stop(struct meter *meter, struct monitor *monitor)
{
	struct cache_meter *cache = (struct cache_meter *)meter;
	struct cache_state *state = monitor->state;

	array_free(&state->series);
	free(state);
	place_soon(cache);
}

static int get_timer(const struct meter *meter)
{
	return ((const struct cache_meter *)meter)->timer;
}

static void place_threads(struct meter *meter)
{
	struct cache_meter *cache = (struct cache_meter *)meter;
	uint64_t expiries;

	if (read(cache->timer, &expiries, sizeof(expiries)) < 0)
		return;
	cache_threads_place(&cache->threads);
	report(cache, &cache->threads.trouble);
}

static void add_cell(struct amount *amount, const struct cache_cell *cell)
{
	amount->value += cell->value;
	amount->incomplete |= !cell->known;
}

/* The root's is whatever the others' are not. They are not all read at one instant. */
static struct amount self_of(const struct cache_meter *cache, uint64_t number, size_t position,
			     enum resctrl_event event)
{
	struct amount ours = { 0 };
	struct amount all = { 0 };

	if (!cache->cells_known)
		return (struct amount){ .incomplete = true };
	array_for_each(group, &cache->groups.ours) {
		/* A level is that at the end of the interval, by when the next owner has it. */
		uint64_t owner =
			event == RESCTRL_OCCUPANCY ? (*group)->next_owner : (*group)->owner;

		if (owner != CACHE_ANCHOR && (number == CACHE_ANCHOR || owner == number))
			add_cell(&ours, cache_group_cell(*group, position, event));
	}
	if (number != CACHE_ANCHOR)
		return ours;
	array_for_each(control, &cache->groups.controls)
		add_cell(&all, cache_group_cell(*control, position, event));
	return (struct amount){ all.value - MIN(all.value, ours.value), all.incomplete };
}

/* A query adds up the domains. One whose CPUs are all offline is no part of that sum. */
static void put_event(const struct cache_meter *cache, const struct monitor *monitor,
		      const struct cgroup_node *current, size_t position, enum resctrl_event event,
		      struct readings_writer *writer)
{
	const struct cache_state *state = monitor->state;
	struct series *series = &state->series.items[position * RESCTRL_EVENT_COUNT + event];
	struct amount amount = self_of(cache, state->number, position, event);
	bool is_whole = !amount.incomplete && state->placed && !state->foreign && !state->unplaced;
	bool is_online = cache_domain_is_online(&cache->groups, position);
	struct measure measure = { resctrl_event_names[event], CHUNK_UNIT_BYTES,
				   event == RESCTRL_OCCUPANCY ? CHUNK_MEASURE_LEVEL : 0 };
	struct entry entry = { .measure = &measure,
			       .cgroup = monitor->cgroup,
			       .pid = monitor->pid,
			       .domain = cache->groups.domains.items[position] + 1,
			       .value = amount.value,
			       .flags = is_whole ? 0 : CHUNK_READING_MISSING,
			       .last = !is_online || monitor_is_ending(&cache->meter, monitor) };

	if (!is_online && !series->since)
		return;
	/* A process that has moved leaves its traffic behind, and takes its lines along. */
	if (current != monitor->cgroup && !entry.last) {
		entry.last = true;
		readings_writer_put(writer, series, &entry);
		entry.last = false;
		entry.cgroup = current;
		entry.value = event == RESCTRL_OCCUPANCY ? entry.value : 0;
	}
	readings_writer_put(writer, series, &entry);
}

static void put_monitor(const struct cache_meter *cache, struct monitor *monitor,
			struct readings_writer *writer)
{
	struct cache_state *state = monitor->state;
	struct cgroup_node *current =
		monitor->pid ? hierarchy_locate_process(cache->meter.hierarchy, monitor->pid)
			     : NULL;

	current = current ?: monitor->cgroup;
	/* It was started a moment ago, and has nothing to tell yet. */
	if (!state->placed && !cache->threads.trouble.code && !state->series.count)
		return;
	while (state->series.count < cache->groups.domains.count * RESCTRL_EVENT_COUNT)
		if (!array_append(&state->series, (struct series){ 0 })) {
			writer->chunk->failed = true;
			return;
		}
	for (size_t i = 0; i < state->series.count; i++)
		if (cache->groups.resctrl.has_event[i % RESCTRL_EVENT_COUNT])
			put_event(cache, monitor, current, i / RESCTRL_EVENT_COUNT,
				  i % RESCTRL_EVENT_COUNT, writer);
	monitor->cgroup = current;
}

static void read_groups(struct cache_meter *cache)
{
	struct cache_groups *groups = &cache->groups;
	struct hc_error trouble = { 0 };

	cache_threads_forget(&cache->threads);
	cache->cells_known = resctrl_lock(&groups->resctrl, false, &trouble) == 0 &&
			     cache_groups_refresh(groups, &trouble) == 0 &&
			     cache_groups_read(groups, &trouble) == 0;
	resctrl_unlock(&groups->resctrl);
	if (cache->cells_known && groups->saw_unassigned)
		error_set(&trouble, ENODATA,
			  "some resctrl groups have no bandwidth counter; see "
			  "%s/info/L3_MON/available_mbm_cntrs, or monitor fewer cgroups",
			  groups->resctrl.path);
	report(cache, &trouble);
}

static void reassign_if_ending(struct cache_meter *cache, const struct monitor *monitor)
{
	const struct monitor *next_owner = monitor;

	if (cache->meter.is_closing)
		return;
	while (monitor_is_ending(&cache->meter, next_owner))
		next_owner = monitor_parent(&cache->meter, next_owner);
	if (next_owner != monitor)
		cache_groups_reassign(&cache->groups,
				      ((struct cache_state *)monitor->state)->number,
				      ((struct cache_state *)next_owner->state)->number);
}

static void release_groups(struct cache_meter *cache)
{
	if (cache_groups_settle(&cache->groups) && cache->cells_known &&
	    resctrl_lock(&cache->groups.resctrl, true, NULL) == 0) {
		cache_groups_release(&cache->groups);
		resctrl_unlock(&cache->groups.resctrl);
	}
}

static void take_reading(struct meter *meter, struct readings_writer *writer)
{
	struct cache_meter *cache = (struct cache_meter *)meter;
	const struct map *indexes[] = { &meter->tree.by_cgroup, &meter->tree.by_pid };
	uint64_t foreign = 0;
	uint64_t unplaced = 0;

	read_groups(cache);
	for (size_t i = 0; i < LENGTH(indexes); i++)
		map_for_each(entry, indexes[i])
			reassign_if_ending(cache, entry->value);
	for (size_t i = 0; i < LENGTH(indexes); i++)
		map_for_each(entry, indexes[i]) {
			struct monitor *monitor = entry->value;
			const struct cache_state *state = monitor->state;

			put_monitor(cache, monitor, writer);
			foreign += state->foreign;
			unplaced += state->unplaced;
		}
	readings_writer_add_loss(writer, LOSS_CACHE_FOREIGN_THREADS, foreign);
	readings_writer_add_loss(writer, LOSS_CACHE_UNPLACED_THREADS, unplaced);
	readings_writer_add_loss(writer, LOSS_NO_CACHE_MONITORING, !cache->cells_known);
	release_groups(cache);
	/* Readings that fall behind leave no time between them. */
	if (!meter->is_closing)
		place_threads(meter);
}

static void close_meter(struct meter *meter)
{
	struct cache_meter *cache = (struct cache_meter *)meter;

	/* The lock is advisory, and a group left behind would do more harm than ignoring it. */
	if (cache->groups.ours.count)
		resctrl_lock(&cache->groups.resctrl, true, NULL);
	cache_threads_forget(&cache->threads);
	cache_groups_end(&cache->groups);
	close_descriptor(&cache->timer);
	free(cache);
}

static const struct meter_operations operations = {
	.start = start,
	.stop = stop,
	.read = take_reading,
	.descriptor = get_timer,
	.attend = place_threads,
	.close = close_meter,
};

static int begin(struct cache_meter *cache, struct hc_error *error)
{
	struct cache_groups *groups = &cache->groups;

	if (resctrl_open(&groups->resctrl, cache->settings->resctrl ?: RESCTRL_ROOT, error) < 0)
		return -1;
	if ((cache->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC)) < 0)
		return error_system(error, "cannot make a timer");
	/* Someone else's turn is no reason to give up: the first placement then does the rest. */
	if (resctrl_lock(&groups->resctrl, true, error) < 0)
		return error->code == EAGAIN ? 0 : -1;
	if (cache_groups_begin(groups, error) < 0 || cache_groups_read(groups, error) < 0)
		return -1;
	resctrl_unlock(&groups->resctrl);
	cache->cells_known = true;
	return 0;
}

/* Removes the groups that a dead hindcast left. */
static struct meter *open_meter(const struct collector_settings *settings,
				const monitor_rules *rules UNUSED, const char *events UNUSED,
				struct hc_error *error)
{
	struct cache_meter *cache = allocate(sizeof(*cache), error);

	if (!cache)
		return NULL;
	*cache = (struct cache_meter){ .meter.operations = &operations,
				       .settings = settings,
				       .threads = { .groups = &cache->groups,
						    .meter = &cache->meter },
				       .timer = -1 };
	if (begin(cache, error) == 0)
		return &cache->meter;
	close_meter(&cache->meter);
	return NULL;
}

static void *open_collector(const struct collector_settings *settings, struct hc_error *error)
{
	static const struct meter_type type = { METER_CACHE,           "a cache monitor",
						LOSS_NO_CACHE_ID,      LOSS_NO_CACHE_MONITORING,
						.may_be_absent = true, open_meter };

	return meter_collector_open(&type, settings, error);
}

const struct collector_type resctrl_collector = {
	METER_COLLECTOR_FIELDS,
	.failure = "cannot monitor the cache",
	.failure_loss = LOSS_NO_CACHE_MONITORING,
	.open = open_collector,
};
