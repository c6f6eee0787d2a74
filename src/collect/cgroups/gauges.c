#include "collect/cgroups/gauges.h"

#include "base/clock.h"
#include "collect/cgroups/gauge_state.h"
#include "host/cgroup_pattern.h"
#include "monitor/cgroup_quota.h"

/* In less CPU time than this, a cgroup's memory cannot rise by much. */
#define WATERMARK_NS MILLISECOND

enum {
	/* How many sleeping cgroups are looked at in one reading, in turn. */
	MOST_PROBES = 128,

	/* No cgroup has these unless its parent has, or is the root. */
	HANDED_DOWN = THROTTLING | GAUGE_BIT(GAUGE_MEMORY) | IO_BYTES,
	/* These are read only when the others show that they can have changed. */
	SELDOM_READ = GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS | GAUGE_BIT(GAUGE_REFAULTS) |
		      GAUGE_BIT(GAUGE_WATERMARK),
	ALWAYS_READ = (GAUGE_BIT(GAUGE_COUNT) - 1) & ~SELDOM_READ,
	LIMITS = GAUGE_BIT(GAUGE_MEMORY_MAX) | GAUGE_BIT(GAUGE_MEMORY_HIGH),
	/* A refault is a read from a disk or from swap. */
	SIGNS_OF_REFAULTS = RARE_STALLS | GAUGE_BIT(GAUGE_IO_READ),
};

struct gauges {
	struct cgroup_files files;
	struct block_devices devices;
	const char *scope;
	struct map dials; /* by cgroup id */
	uint64_t readings;
	size_t sleepers; /* that might have changed, at the last reading */
	uint64_t host_kills;
	bool found_kills;     /* in this reading */
	gauge_set incomplete; /* what version 1 does not count all of, at this reading */
	uint64_t failures;
};

struct gauges *gauges_new(const struct hierarchy *hierarchy, const char *scope, const char *proc,
			  const char *sys, struct hc_error *error)
{
	AUTO_FREE struct gauges *gauges = calloc(1, sizeof(*gauges));

	if (!gauges) {
		error_memory(error);
		return NULL;
	}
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
	map_for_each(entry, &gauges->dials)
		dial_free(entry->value);
	map_free(&gauges->dials);
	block_devices_free(&gauges->devices);
	cgroup_files_close(&gauges->files);
	free(gauges);
}

static struct dial *dial_of(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	return cgroup ? map_get(&gauges->dials, cgroup->id) : NULL;
}

void gauges_wake(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	for (struct dial *dial; (dial = dial_of(gauges, cgroup)); cgroup = cgroup->parent)
		dial->alertness = AWAKE;
}

/* Version 1 counts a kill only in the victim's own cgroup, and version 2 can be told to. */
static gauge_set take_values(struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct dial *dial, const struct gauge_values *now)
{
	uint64_t before = dial_gain(dial, GAUGE_OOM_KILLS);
	gauge_set changed = dial_take(dial, now);
	uint64_t kills = MAX(dial_gain(dial, GAUGE_OOM_KILLS), before) - before;
	bool is_local = gauge_set_has(now->borrowed, GAUGE_OOM_KILLS) ||
			gauges->files.hierarchy->mount.has_local_events;

	for (struct dial *above; kills && (above = dial_of(gauges, cgroup));
	     cgroup = cgroup->parent) {
		above->kills_below += is_local && above != dial ? kills : 0;
		above->due |= LIMIT_EVENTS;
		above->alertness = AWAKE;
	}
	return changed;
}

/* False if the files could not be read. `changed` gains the gauges that are new or have changed. */
static bool read_files(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial,
		       gauge_set wanted, struct gauge_values *now, gauge_set *changed)
{
	if (!cgroup_files_read(&gauges->files, cgroup, wanted, now) ||
	    (now->present & IO_BYTES && !io_count_update(&dial->io, &gauges->files.devices,
							 &gauges->devices, clock_monotonic()))) {
		gauges->failures += error_is_shortage(errno);
		return false;
	}
	now->of[GAUGE_IO_READ] = dial->io.total[IO_READ];
	now->of[GAUGE_IO_WRITTEN] = dial->io.total[IO_WRITTEN];
	dial->final &= ~now->present;
	*changed |= take_values(gauges, cgroup, dial, now);
	return true;
}

/* A task that meets a limit stalls. Without pressure files, any that ran may have met one. */
static gauge_set suggested_by(const struct dial *dial, gauge_set changed)
{
	const struct gauge_values *values = &dial->values;
	gauge_set due = 0;

	if (gauge_set_has(changed, GAUGE_MEMORY_PRESSURE) ||
	    (changed && !gauge_set_has(values->present, GAUGE_MEMORY_PRESSURE)))
		due |= LIMIT_EVENTS;
	if (changed & SIGNS_OF_REFAULTS ||
	    (gauge_set_has(changed, GAUGE_MEMORY) && !(values->present & RARE_STALLS)))
		due |= GAUGE_BIT(GAUGE_REFAULTS);
	if (!gauge_set_has(values->present, GAUGE_CPU_USAGE) ||
	    values->of[GAUGE_CPU_USAGE] - dial->watermark_usage >= WATERMARK_NS ||
	    values->of[GAUGE_MEMORY] > values->of[GAUGE_WATERMARK])
		due |= values->present & GAUGE_BIT(GAUGE_WATERMARK);
	return due;
}

static void read_due(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial)
{
	gauge_set known = dial->values.present;
	gauge_set changed = 0;
	struct gauge_values now;

	if (!dial->due || !gauge_set_has(known, GAUGE_MEMORY) ||
	    !read_files(gauges, cgroup, dial, dial->due, &now, &changed))
		return;
	if (now.present & LIMIT_EVENTS)
		dial->limit_usage = dial->values.of[GAUGE_CPU_USAGE];
	if (gauge_set_has(now.present, GAUGE_WATERMARK))
		dial->watermark_usage = dial->values.of[GAUGE_CPU_USAGE];
	changed &= known & ~GAUGE_BIT(GAUGE_WATERMARK);
	/* The kernel brings memory.stat up to date a little late. */
	dial->due = changed ? GAUGE_BIT(GAUGE_REFAULTS) : 0;
	if (gauge_set_has(changed, GAUGE_MEMORY_LIMIT_HITS))
		read_files(gauges, cgroup, dial, LIMITS, &now, &changed);
}

/*
 * Leaves out the files of the gauges in `unchanged` and `absent`. A file that has gone keeps its
 * last value: its cgroup is on the way out, or it will be back.
 */
static bool refresh(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial,
		    gauge_set unchanged, gauge_set absent)
{
	gauge_set known = dial->values.present;
	uint64_t usage = dial->values.of[GAUGE_CPU_USAGE];
	gauge_set changed = 0;
	struct gauge_values now;

	if (!read_files(gauges, cgroup, dial, ALWAYS_READ & ~(unchanged | absent), &now, &changed))
		return false;
	dial->lacks = ALL_GAUGES & ~(now.present | unchanged);
	dial->empty &= dial->values.of[GAUGE_CPU_USAGE] - usage < STIR_NS;
	dial->due |= gauge_set_has(now.present & ~known, GAUGE_MEMORY)
			     ? SELDOM_READ
			     : suggested_by(dial, changed);
	read_due(gauges, cgroup, dial);
	return true;
}

/* Opening files is nearly all of the cost, and a parent that was just read rules some out. */
static void refresh_sparingly(struct gauges *gauges, const struct cgroup_node *cgroup,
			      struct dial *dial, bool thorough)
{
	const struct dial *parent = dial_of(gauges, cgroup->parent);
	uint64_t stalls = 0;
	gauge_set unchanged = 0;
	gauge_set absent = 0;

	if (parent)
		stalls = parent->values.of[GAUGE_MEMORY_PRESSURE] +
			 parent->values.of[GAUGE_IO_PRESSURE];
	if (parent && parent->reading == gauges->readings && !thorough) {
		if (stalls == dial->parent_stalls)
			unchanged =
				RARE_STALLS & dial->values.present & ~(dial->lacks | parent->lacks);
		if (cgroup->parent->depth)
			absent = HANDED_DOWN & parent->lacks & dial->lacks;
	}
	/* A charge that may not wait fails without a stall. */
	if (thorough && dial->values.of[GAUGE_CPU_USAGE] - dial->limit_usage >= WATERMARK_NS)
		dial->due |= LIMIT_EVENTS;
	if (refresh(gauges, cgroup, dial, unchanged, absent)) {
		dial->reading = gauges->readings;
		dial->parent_stalls = stalls;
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
			  struct dial *dial)
{
	bool was_empty = is_empty(gauges, cgroup);
	struct gauge_values after;

	dial->due |= GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS | GAUGE_BIT(GAUGE_WATERMARK);
	dial->empty =
		refresh(gauges, cgroup, dial, 0, 0) && was_empty &&
		!(dial->values.present & dial->lacks & ALWAYS_READ) &&
		cgroup_files_read(&gauges->files, cgroup,
				  GAUGE_BIT(GAUGE_MEMORY) | GAUGE_BIT(GAUGE_POPULATED), &after) &&
		gauge_set_has(after.present, GAUGE_POPULATED) && !after.of[GAUGE_POPULATED] &&
		!gauge_set_has(dial->values.present & ~after.present, GAUGE_MEMORY);
	gauges_wake(gauges, cgroup);
}

void gauges_add(struct gauges *gauges, const struct cgroup_node *cgroup, bool newborn)
{
	if (!cgroup_pattern_matches(gauges->scope, cgroup->path))
		return;

	struct dial *dial = calloc(1, sizeof(*dial));

	if (!dial || !map_put(&gauges->dials, cgroup->id, dial)) {
		free(dial);
		gauges->failures++;
		return;
	}
	dial->added = clock_monotonic();
	refresh_fully(gauges, cgroup, dial);
	if (newborn)
		dial_count_from_birth(dial);
}

void gauges_glance(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct dial *dial = dial_of(gauges, cgroup);

	if (dial)
		refresh_fully(gauges, cgroup, dial);
}

/* The cgroup that had the same path at the time. The newest comes first among its siblings. */
static const struct cgroup_node *find_namesake(const struct gauges *gauges,
					       const struct removal *removal)
{
	const struct hierarchy *hierarchy = gauges->files.hierarchy;
	const struct cgroup_node *cgroup = hierarchy->mount.is_namespaced ? NULL : hierarchy->root;

	while (cgroup) {
		const struct dial *dial = dial_of(gauges, cgroup);

		if (dial && dial->added <= removal->time &&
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

	if (last.borrowed)
		cgroup = find_namesake(gauges, removal);
	else if (hierarchy->mount.version == 2)
		cgroup = hierarchy_find(hierarchy, removal->id);

	struct dial *dial = dial_of(gauges, cgroup);

	if (!dial)
		return;
	if (last.borrowed)
		last.present &= ~(dial->values.present & ~dial->values.borrowed);
	last.present &= ~dial->final;
	last.borrowed &= last.present;
	if (gauge_set_has(last.present, GAUGE_CPU_USAGE))
		dial->empty &=
			last.of[GAUGE_CPU_USAGE] < dial->values.of[GAUGE_CPU_USAGE] + STIR_NS;
	/* One that was never seen to have memory needs that series for its peak. */
	if (gauge_set_has(last.present, GAUGE_WATERMARK) &&
	    !gauge_set_has(dial->values.present, GAUGE_MEMORY))
		last.present |= GAUGE_BIT(GAUGE_MEMORY);
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		if (gauge_set_has(last.present, gauge))
			last.of[gauge] = MAX(last.of[gauge], dial->values.of[gauge]);
	take_values(gauges, cgroup, dial, &last);
	dial->final |= last.present;
	gauges_wake(gauges, cgroup);
}

static bool has_run(struct gauges *gauges, const struct cgroup_node *cgroup,
		    const struct dial *dial)
{
	struct gauge_values now;

	return cgroup_files_read(&gauges->files, cgroup, GAUGE_BIT(GAUGE_CPU_USAGE), &now) &&
	       (!gauge_set_has(now.present, GAUGE_CPU_USAGE) ||
		now.of[GAUGE_CPU_USAGE] != dial->values.of[GAUGE_CPU_USAGE]);
}

/* A parent's figures take in its children's, and it has been read by now. */
static bool may_have_run(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	const struct dial *parent = dial_of(gauges, cgroup->parent);

	return !parent || parent->alertness != ASLEEP;
}

static bool is_worth_reading(struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct dial *dial, size_t turns)
{
	if (dial->alertness == AWAKE)
		return true;
	if (dial->alertness == DROWSY) {
		dial->alertness = ASLEEP;
		return has_run(gauges, cgroup, dial);
	}
	return may_have_run(gauges, cgroup) &&
	       (gauges->sleepers++ + gauges->readings) % turns == 0 &&
	       has_run(gauges, cgroup, dial);
}

/* A victim may be anywhere, and asleep. Its ancestors must hear of it before they are put. */
static void find_kills(struct gauges *gauges)
{
	uint64_t before = gauges->host_kills;

	gauges->found_kills = !cgroup_files_read_host_kills(&gauges->files, &gauges->host_kills) ||
			      gauges->host_kills != before;
	if (!gauges->found_kills)
		return;
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root) {
		struct dial *dial = dial_of(gauges, cgroup);

		if (dial && !cgroup->removed &&
		    gauge_set_has(dial->values.present, GAUGE_OOM_KILLS))
			read_files(gauges, cgroup, dial, GAUGE_BIT(GAUGE_OOM_KILLS),
				   &(struct gauge_values){ 0 }, &(gauge_set){ 0 });
	}
}

/* A removed cgroup's last CPU times can lack those of children that went just before it. */
static void include_children(const struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct dial *dial)
{
	for (enum gauge gauge = GAUGE_CPU_USAGE; gauge <= GAUGE_CPU_SYSTEM; gauge++) {
		uint64_t below = 0;

		for (const struct cgroup_node *child = cgroup->first_child; child;
		     child = child->next_sibling)
			if (dial_of(gauges, child))
				below += dial_gain(dial_of(gauges, child), gauge);
		dial->values.of[gauge] = MAX(dial->values.of[gauge], dial->put[gauge] + below);
	}
}

/* On version 1, a cgroup's I/O leaves its ancestors' counts with it, perhaps before they are read.
 */
static void doubt_io_above(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct dial *dial = dial_of(gauges, cgroup);

	if (!(dial->values.borrowed & IO_BYTES) ||
	    (dial->empty && !dial->io.total[IO_READ] && !dial->io.total[IO_WRITTEN]))
		return;
	while ((dial = dial_of(gauges, cgroup = cgroup->parent)))
		dial->io.has_fallen = true;
}

static void prepare_removed(struct gauges *gauges)
{
	ARRAY(const struct cgroup_node *) removed = { 0 };

	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root)
		if (cgroup->removed && dial_of(gauges, cgroup)) {
			gauges_wake(gauges, cgroup);
			doubt_io_above(gauges, cgroup);
			(void)array_append(&removed, cgroup);
		}
	for (size_t index = removed.count; index-- > 0;)
		include_children(gauges, removed.items[index],
				 dial_of(gauges, removed.items[index]));
	array_free(&removed);
}

/* What a removed cgroup may have gained unseen. What did not grow in its parent, it did not. */
static gauge_set unknown_ends(const struct gauges *gauges, const struct cgroup_node *cgroup,
			      const struct dial *dial)
{
	const struct dial *parent = dial_of(gauges, cgroup->parent);
	gauge_set known = dial->empty ? ALL_GAUGES : dial->final;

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

static void read_one(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial,
		     struct ledger *ledger)
{
	gauge_set partial = 0;

	if (cgroup->removed) {
		partial = unknown_ends(gauges, cgroup, dial);
		dial->reading = gauges->readings;
	} else {
		refresh_sparingly(gauges, cgroup, dial, ledger->roll_call);
	}
	dial->alertness = dial_put(dial, cgroup,
				   partial | (gauges->incomplete & dial->values.borrowed), ledger);
}

static void forget_removed(struct gauges *gauges)
{
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root)
		if (cgroup->removed)
			dial_free(map_remove(&gauges->dials, cgroup->id));
}

void gauges_read(struct gauges *gauges, struct ledger *ledger)
{
	const struct hierarchy *hierarchy = gauges->files.hierarchy;
	size_t turns = MAX(howmany(gauges->sleepers, MOST_PROBES), 1);

	gauges->sleepers = 0;
	gauges->readings++;
	block_devices_expire(&gauges->devices);
	gauges->incomplete =
		cgroup_files_count_all_io(&gauges->files, &gauges->devices) ? 0 : IO_BYTES;
	find_kills(gauges);
	if (hierarchy->removed_count)
		prepare_removed(gauges);
	cgroup_node_for_each(cgroup, hierarchy->root) {
		struct dial *dial = dial_of(gauges, cgroup);

		if (!dial || !(ledger->roll_call || is_worth_reading(gauges, cgroup, dial, turns)))
			continue;
		if (ledger->roll_call || cgroup->removed ||
		    cgroup_quota_take_reading(ledger->quota, cgroup->top))
			read_one(gauges, cgroup, dial, ledger);
		else
			dial->alertness = AWAKE;
	}
	if (hierarchy->removed_count)
		forget_removed(gauges);
	ledger_add_loss(ledger, "unread-cgroups", gauges->failures);
	gauges->failures = 0;
}
