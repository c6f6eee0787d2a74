#include "collect/cgroups/gauges.h"

#include "base/clock.h"
#include "collect/cgroups/gauge_state.h"
#include "host/cgroup_pattern.h"
#include "monitor/cgroup_quota.h"

/* In less CPU time than this, a cgroup's memory cannot rise by much. */
#define WATERMARK_NS MILLISECOND

enum {
	/* How many idle cgroups are looked at in one reading, in turn. */
	MOST_PROBES = 128,
};

/* No cgroup has these unless its parent has, or is the root. */
#define NEED_PARENT (THROTTLING | GAUGE_BIT(GAUGE_MEMORY) | IO_BYTES)
/* These are read only when the others show that they can have changed. */
#define SELDOM_READ                                                              \
	(GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS | GAUGE_BIT(GAUGE_REFAULTS) | \
	 GAUGE_BIT(GAUGE_WATERMARK))
#define ALWAYS_READ ((GAUGE_BIT(GAUGE_COUNT) - 1) & ~SELDOM_READ)
#define LIMITS (GAUGE_BIT(GAUGE_MEMORY_MAX) | GAUGE_BIT(GAUGE_MEMORY_HIGH))
/* A refault is a read from a disk or from swap. */
#define SIGNS_OF_REFAULTS (RARE_STALLS | GAUGE_BIT(GAUGE_IO_READ))

struct gauges {
	struct cgroup_files files;
	struct block_devices devices;
	const char *scope;
	struct map states; /* by cgroup id */
	uint64_t readings;
	size_t idle_count; /* that might have changed, at the last reading */
	uint64_t host_kills;
	bool found_kills;     /* in this reading */
	gauge_set incomplete; /* what version 1 does not count all of, at this reading */
	uint64_t failures;
};

struct gauges *gauges_new(const struct hierarchy *hierarchy, const char *scope, const char *proc,
			  const char *sys, struct hc_error *error)
{
	AUTO_FREE struct gauges *gauges = allocate(sizeof(*gauges), error);

	if (!gauges)
		return NULL;
	gauges->scope = scope;
	gauges->devices = (struct block_devices){ .sys = sys, .proc = proc };
	if (cgroup_files_open(&gauges->files, hierarchy, proc, error) < 0)
		return NULL;
	cgroup_files_read_host_kills(&gauges->files, &gauges->host_kills);
	return TAKE(gauges);
}

void gauges_free(struct gauges *gauges)
{
	if (!gauges)
		return;
	map_for_each(entry, &gauges->states)
		gauge_state_free(entry->value);
	map_free(&gauges->states);
	block_devices_free(&gauges->devices);
	cgroup_files_close(&gauges->files);
	free(gauges);
}

static struct gauge_state *gauge_state_of(const struct gauges *gauges,
					  const struct cgroup_node *cgroup)
{
	return cgroup ? map_get(&gauges->states, cgroup->id) : NULL;
}

void gauges_mark_active(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	for (struct gauge_state *state; (state = gauge_state_of(gauges, cgroup));
	     cgroup = cgroup->parent)
		state->activity = ACTIVITY_HIGH;
}

/* Version 1 counts a kill only in the victim's own cgroup, and version 2 can be told to. */
static gauge_set take_values(struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct gauge_state *state, const struct gauge_values *now)
{
	uint64_t before = gauge_state_gain(state, GAUGE_OOM_KILLS);
	gauge_set changed = gauge_state_take(state, now);
	uint64_t kills = MAX(gauge_state_gain(state, GAUGE_OOM_KILLS), before) - before;
	bool is_local = gauge_set_has(now->from_v1, GAUGE_OOM_KILLS) ||
			gauges->files.hierarchy->mount.has_local_events;

	for (struct gauge_state *above; kills && (above = gauge_state_of(gauges, cgroup));
	     cgroup = cgroup->parent) {
		above->kills_below += is_local && above != state ? kills : 0;
		above->due |= LIMIT_EVENTS;
		above->activity = ACTIVITY_HIGH;
	}
	return changed;
}

/* False if the files could not be read. `changed` gains the gauges that are new or have changed. */
static bool read_files(struct gauges *gauges, const struct cgroup_node *cgroup,
		       struct gauge_state *state, gauge_set wanted, struct gauge_values *now,
		       gauge_set *changed)
{
	if (!cgroup_files_read(&gauges->files, cgroup, wanted, now) ||
	    (now->present & IO_BYTES && !io_count_update(&state->io, &gauges->files.devices,
							 &gauges->devices, clock_monotonic()))) {
		gauges->failures += error_is_shortage(errno);
		return false;
	}
	now->of[GAUGE_IO_READ] = state->io.total[IO_READ];
	now->of[GAUGE_IO_WRITTEN] = state->io.total[IO_WRITTEN];
	state->final &= ~now->present;
	*changed |= take_values(gauges, cgroup, state, now);
	return true;
}

/* A task that meets a limit stalls. Without pressure files, any that ran may have met one. */
static gauge_set suggested_by(const struct gauge_state *state, gauge_set changed)
{
	const struct gauge_values *values = &state->values;
	gauge_set due = 0;

	if (gauge_set_has(changed, GAUGE_MEMORY_PRESSURE) ||
	    (changed && !gauge_set_has(values->present, GAUGE_MEMORY_PRESSURE)))
		due |= LIMIT_EVENTS;
	if (changed & SIGNS_OF_REFAULTS ||
	    (gauge_set_has(changed, GAUGE_MEMORY) && !(values->present & RARE_STALLS)))
		due |= GAUGE_BIT(GAUGE_REFAULTS);
	if (!gauge_set_has(values->present, GAUGE_CPU_USAGE) ||
	    values->of[GAUGE_CPU_USAGE] - state->watermark_usage >= WATERMARK_NS ||
	    values->of[GAUGE_MEMORY] > values->of[GAUGE_WATERMARK])
		due |= values->present & GAUGE_BIT(GAUGE_WATERMARK);
	return due;
}

static void read_due(struct gauges *gauges, const struct cgroup_node *cgroup,
		     struct gauge_state *state)
{
	gauge_set known = state->values.present;
	gauge_set changed = 0;
	struct gauge_values now;

	if (!state->due || !gauge_set_has(known, GAUGE_MEMORY) ||
	    !read_files(gauges, cgroup, state, state->due, &now, &changed))
		return;
	if (now.present & LIMIT_EVENTS)
		state->limit_usage = state->values.of[GAUGE_CPU_USAGE];
	if (gauge_set_has(now.present, GAUGE_WATERMARK))
		state->watermark_usage = state->values.of[GAUGE_CPU_USAGE];
	changed &= known & ~GAUGE_BIT(GAUGE_WATERMARK);
	/* The kernel brings memory.stat up to date a little late. */
	state->due = changed ? GAUGE_BIT(GAUGE_REFAULTS) : 0;
	if (gauge_set_has(changed, GAUGE_MEMORY_LIMIT_HITS))
		read_files(gauges, cgroup, state, LIMITS, &now, &changed);
}

/*
 * Leaves out the files of the gauges in `unchanged` and `absent`. A file that has gone keeps its
 * last value: its cgroup is on the way out, or it will be back.
 */
static bool refresh(struct gauges *gauges, const struct cgroup_node *cgroup,
		    struct gauge_state *state, gauge_set unchanged, gauge_set absent)
{
	gauge_set known = state->values.present;
	uint64_t usage = state->values.of[GAUGE_CPU_USAGE];
	gauge_set changed = 0;
	struct gauge_values now;

	if (!read_files(gauges, cgroup, state, ALWAYS_READ & ~(unchanged | absent), &now, &changed))
		return false;
	state->lacks = ALL_GAUGES & ~(now.present | unchanged);
	state->empty &= state->values.of[GAUGE_CPU_USAGE] - usage < NEARLY_IDLE_NS;
	state->due |= gauge_set_has(now.present & ~known, GAUGE_MEMORY)
			      ? SELDOM_READ
			      : suggested_by(state, changed);
	read_due(gauges, cgroup, state);
	return true;
}

/* Opening files is nearly all of the cost, and a parent that was just read rules some out. */
static void refresh_sparingly(struct gauges *gauges, const struct cgroup_node *cgroup,
			      struct gauge_state *state, bool thorough)
{
	const struct gauge_state *parent = gauge_state_of(gauges, cgroup->parent);
	uint64_t stalls = 0;
	gauge_set unchanged = 0;
	gauge_set absent = 0;

	if (parent)
		stalls = parent->values.of[GAUGE_MEMORY_PRESSURE] +
			 parent->values.of[GAUGE_IO_PRESSURE];
	if (parent && parent->reading == gauges->readings && !thorough) {
		if (stalls == state->parent_stalls)
			unchanged = RARE_STALLS & state->values.present &
				    ~(state->lacks | parent->lacks);
		if (cgroup->parent->depth)
			absent = NEED_PARENT & parent->lacks & state->lacks;
	}
	/* A charge that may not wait fails without a stall. */
	if (thorough && state->values.of[GAUGE_CPU_USAGE] - state->limit_usage >= WATERMARK_NS)
		state->due |= LIMIT_EVENTS;
	if (refresh(gauges, cgroup, state, unchanged, absent)) {
		state->reading = gauges->readings;
		state->parent_stalls = stalls;
	}
}

static bool is_empty(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	uint64_t populated;

	return cgroup_files_read_one(&gauges->files, cgroup, GAUGE_POPULATED, &populated) &&
	       !populated;
}

/* Only files that outlast a reading, in a cgroup that is empty throughout, hold its last figures.
 */
static void refresh_fully(struct gauges *gauges, const struct cgroup_node *cgroup,
			  struct gauge_state *state)
{
	bool was_empty = is_empty(gauges, cgroup);
	struct gauge_values after;

	state->due |= GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS | GAUGE_BIT(GAUGE_WATERMARK);
	state->empty =
		refresh(gauges, cgroup, state, 0, 0) && was_empty &&
		!(state->values.present & state->lacks & ALWAYS_READ) &&
		cgroup_files_read(&gauges->files, cgroup,
				  GAUGE_BIT(GAUGE_MEMORY) | GAUGE_BIT(GAUGE_POPULATED), &after) &&
		gauge_set_has(after.present, GAUGE_POPULATED) && !after.of[GAUGE_POPULATED] &&
		!gauge_set_has(state->values.present & ~after.present, GAUGE_MEMORY);
	gauges_mark_active(gauges, cgroup);
}

void gauges_add(struct gauges *gauges, const struct cgroup_node *cgroup, bool is_new)
{
	if (!cgroup_pattern_matches(gauges->scope, cgroup->path))
		return;

	struct gauge_state *state = calloc(1, sizeof(*state));

	if (!state || !map_put(&gauges->states, cgroup->id, state)) {
		free(state);
		gauges->failures++;
		return;
	}
	state->added = clock_monotonic();
	refresh_fully(gauges, cgroup, state);
	if (is_new)
		gauge_state_count_from_zero(state);
}

void gauges_read_now(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct gauge_state *state = gauge_state_of(gauges, cgroup);

	if (state)
		refresh_fully(gauges, cgroup, state);
}

/* The cgroup that had the same path at the time. The newest comes first among its siblings. */
static const struct cgroup_node *find_by_path(const struct gauges *gauges,
					      const struct removal *removal)
{
	const struct hierarchy *hierarchy = gauges->files.hierarchy;
	const struct cgroup_node *cgroup = hierarchy->mount.is_namespaced ? NULL : hierarchy->root;

	while (cgroup) {
		const struct gauge_state *state = gauge_state_of(gauges, cgroup);

		if (state && state->added <= removal->time &&
		    strcmp(cgroup->path, removal->path) == 0)
			return cgroup;
		cgroup = cgroup_node_next(
			hierarchy->root, cgroup,
			strncmp(cgroup->path, removal->path, strlen(cgroup->path)) == 0);
	}
	return NULL;
}

void gauges_take_removal(struct gauges *gauges, const struct removal *removal)
{
	const struct hierarchy *hierarchy = gauges->files.hierarchy;
	struct gauge_values last = removal->values;
	const struct cgroup_node *cgroup = NULL;

	if (last.from_v1)
		cgroup = find_by_path(gauges, removal);
	else if (hierarchy->mount.version == 2)
		cgroup = hierarchy_find(hierarchy, removal->id);

	struct gauge_state *state = gauge_state_of(gauges, cgroup);

	if (!state)
		return;
	if (last.from_v1)
		last.present &= ~(state->values.present & ~state->values.from_v1);
	last.present &= ~state->final;
	last.from_v1 &= last.present;
	if (gauge_set_has(last.present, GAUGE_CPU_USAGE))
		state->empty &= last.of[GAUGE_CPU_USAGE] <
				state->values.of[GAUGE_CPU_USAGE] + NEARLY_IDLE_NS;
	/* One that was never seen to have memory needs that series for its peak. */
	if (gauge_set_has(last.present, GAUGE_WATERMARK) &&
	    !gauge_set_has(state->values.present, GAUGE_MEMORY))
		last.present |= GAUGE_BIT(GAUGE_MEMORY);
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (gauge_set_has(last.present, gauge))
			last.of[gauge] = MAX(last.of[gauge], state->values.of[gauge]);
	take_values(gauges, cgroup, state, &last);
	state->final |= last.present;
	gauges_mark_active(gauges, cgroup);
}

static bool has_run(struct gauges *gauges, const struct cgroup_node *cgroup,
		    const struct gauge_state *state)
{
	struct gauge_values now;

	return cgroup_files_read(&gauges->files, cgroup, GAUGE_BIT(GAUGE_CPU_USAGE), &now) &&
	       (!gauge_set_has(now.present, GAUGE_CPU_USAGE) ||
		now.of[GAUGE_CPU_USAGE] != state->values.of[GAUGE_CPU_USAGE]);
}

/* A parent's figures take in its children's, and it has been read by now. */
static bool may_have_run(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	const struct gauge_state *parent = gauge_state_of(gauges, cgroup->parent);

	return !parent || parent->activity != ACTIVITY_NONE;
}

static bool is_worth_reading(struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct gauge_state *state, size_t turns)
{
	if (state->activity == ACTIVITY_HIGH)
		return true;
	if (state->activity == ACTIVITY_LOW) {
		state->activity = ACTIVITY_NONE;
		return has_run(gauges, cgroup, state);
	}
	return may_have_run(gauges, cgroup) &&
	       (gauges->idle_count++ + gauges->readings) % turns == 0 &&
	       has_run(gauges, cgroup, state);
}

/* A victim may be anywhere, and idle. Its ancestors must hear of it before they are put. */
static void find_kills(struct gauges *gauges)
{
	uint64_t before = gauges->host_kills;

	gauges->found_kills = !cgroup_files_read_host_kills(&gauges->files, &gauges->host_kills) ||
			      gauges->host_kills != before;
	if (!gauges->found_kills)
		return;
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root) {
		struct gauge_state *state = gauge_state_of(gauges, cgroup);

		if (state && !cgroup->removed &&
		    gauge_set_has(state->values.present, GAUGE_OOM_KILLS))
			read_files(gauges, cgroup, state, GAUGE_BIT(GAUGE_OOM_KILLS),
				   &(struct gauge_values){ 0 }, &(gauge_set){ 0 });
	}
}

/* A removed cgroup's last CPU times can lack those of children that went just before it. */
static void include_children(const struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct gauge_state *state)
{
	for (enum gauge gauge = GAUGE_CPU_USAGE; gauge <= GAUGE_CPU_SYSTEM; gauge++) {
		uint64_t below = 0;

		for (const struct cgroup_node *child = cgroup->first_child; child;
		     child = child->next_sibling)
			if (gauge_state_of(gauges, child))
				below += gauge_state_gain(gauge_state_of(gauges, child), gauge);
		state->values.of[gauge] = MAX(state->values.of[gauge], state->put[gauge] + below);
	}
}

/* On version 1, a cgroup's I/O leaves its ancestors' counts with it, perhaps before they are read.
 */
static void mark_io_partial_above(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct gauge_state *state = gauge_state_of(gauges, cgroup);

	if (!(state->values.from_v1 & IO_BYTES) ||
	    (state->empty && !state->io.total[IO_READ] && !state->io.total[IO_WRITTEN]))
		return;
	while ((state = gauge_state_of(gauges, cgroup = cgroup->parent)))
		state->io.has_fallen = true;
}

static void prepare_removed(struct gauges *gauges)
{
	ARRAY(const struct cgroup_node *) removed = { 0 };

	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root)
		if (cgroup->removed && gauge_state_of(gauges, cgroup)) {
			gauges_mark_active(gauges, cgroup);
			mark_io_partial_above(gauges, cgroup);
			(void)array_append(&removed, cgroup);
		}
	for (size_t index = removed.count; index-- > 0;)
		include_children(gauges, removed.items[index],
				 gauge_state_of(gauges, removed.items[index]));
	array_free(&removed);
}

/* What a removed cgroup may have gained unseen. What did not grow in its parent, it did not. */
static gauge_set unknown_ends(const struct gauges *gauges, const struct cgroup_node *cgroup,
			      const struct gauge_state *state)
{
	const struct gauge_state *parent = gauge_state_of(gauges, cgroup->parent);
	gauge_set known = state->empty ? ALL_GAUGES : state->final;

	if (parent && parent->reading == gauges->readings)
		known |= parent->values.present & ~parent->grown &
			 (CPU_TIMES | RARE_STALLS | IO_BYTES | GAUGE_BIT(GAUGE_REFAULTS));
	if (gauge_set_has(known, GAUGE_MEMORY_PRESSURE))
		known |= LIMIT_EVENTS;
	if (gauge_set_has(known, GAUGE_WATERMARK))
		known |= GAUGE_BIT(GAUGE_MEMORY);
	if (!gauges->found_kills)
		known |= GAUGE_BIT(GAUGE_OOM_KILLS);
	return ALL_GAUGES & ~known;
}

static void read_one(struct gauges *gauges, const struct cgroup_node *cgroup,
		     struct gauge_state *state, struct readings_writer *writer)
{
	gauge_set partial = 0;

	if (cgroup->removed) {
		partial = unknown_ends(gauges, cgroup, state);
		state->reading = gauges->readings;
	} else {
		refresh_sparingly(gauges, cgroup, state, writer->is_full);
	}
	state->activity = gauge_state_put(
		state, cgroup, partial | (gauges->incomplete & state->values.from_v1), writer);
}

static void forget_removed(struct gauges *gauges)
{
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root)
		if (cgroup->removed)
			gauge_state_free(map_remove(&gauges->states, cgroup->id));
}

void gauges_read(struct gauges *gauges, struct readings_writer *writer)
{
	const struct hierarchy *hierarchy = gauges->files.hierarchy;
	size_t turns = MAX(howmany(gauges->idle_count, MOST_PROBES), 1);

	gauges->idle_count = 0;
	gauges->readings++;
	block_devices_expire(&gauges->devices);
	gauges->incomplete =
		cgroup_files_count_all_io(&gauges->files, &gauges->devices) ? 0 : IO_BYTES;
	find_kills(gauges);
	if (hierarchy->removed_count)
		prepare_removed(gauges);
	cgroup_node_for_each(cgroup, hierarchy->root) {
		struct gauge_state *state = gauge_state_of(gauges, cgroup);

		if (!state || !(writer->is_full || is_worth_reading(gauges, cgroup, state, turns)))
			continue;
		if (writer->is_full || cgroup->removed ||
		    cgroup_quota_take_reading(writer->quota, cgroup->top))
			read_one(gauges, cgroup, state, writer);
		else
			state->activity = ACTIVITY_HIGH;
	}
	if (hierarchy->removed_count)
		forget_removed(gauges);
	readings_writer_add_loss(writer, LOSS_UNREAD_CGROUPS, gauges->failures);
	gauges->failures = 0;
}
