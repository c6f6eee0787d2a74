#include "monitor/gauges.h"

#include "base/clock.h"
#include "host/cgroup_pattern.h"
#include "monitor/cgroup_files.h"

/* A cgroup that has run, or waited for a CPU, for less than this has only stirred in its sleep. */
#define STIR_NS (10 * MILLISECOND)

enum {
	/* How many sleeping cgroups are looked at in one reading, in turn. */
	MOST_PROBES = 128,

	IO_BYTES = GAUGE_BIT(GAUGE_IO_READ) | GAUGE_BIT(GAUGE_IO_WRITTEN),
	THROTTLING = GAUGE_BIT(GAUGE_CPU_THROTTLED) | GAUGE_BIT(GAUGE_CPU_PERIODS) |
		     GAUGE_BIT(GAUGE_CPU_THROTTLED_PERIODS),
	/* No cgroup has these unless its parent has, or is the root. */
	HANDED_DOWN = THROTTLING | GAUGE_BIT(GAUGE_MEMORY) | IO_BYTES,
	/* These grow in no cgroup unless they grow in its parent, and mostly they do not. */
	RARE_STALLS = GAUGE_BIT(GAUGE_MEMORY_PRESSURE) | GAUGE_BIT(GAUGE_MEMORY_PRESSURE_FULL) |
		      GAUGE_BIT(GAUGE_IO_PRESSURE) | GAUGE_BIT(GAUGE_IO_PRESSURE_FULL),
	CPU_TIMES = GAUGE_BIT(GAUGE_CPU_USAGE) | GAUGE_BIT(GAUGE_CPU_USER) |
		    GAUGE_BIT(GAUGE_CPU_SYSTEM) | GAUGE_BIT(GAUGE_CPU_PRESSURE) |
		    GAUGE_BIT(GAUGE_CPU_PRESSURE_FULL),
	LIMIT_EVENTS = GAUGE_BIT(GAUGE_OOM_EVENTS) | GAUGE_BIT(GAUGE_MEMORY_LIMIT_HITS),
	/* These are read only when the others show that they can have changed. */
	MEMORY_EVENTS = GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS | GAUGE_BIT(GAUGE_REFAULTS),
	/* A refault is a read from a disk or from swap. */
	SIGNS_OF_REFAULTS = RARE_STALLS | GAUGE_BIT(GAUGE_IO_READ),
};

enum alertness {
	ASLEEP,
	DROWSY, /* its files are read again only if it has run again */
	AWAKE,
};

struct dial {
	struct gauge_values values; /* as last read */
	uint64_t put[GAUGE_COUNT];  /* as last put in a ledger */
	struct series series[GAUGE_COUNT];
	uint64_t reading;       /* the last in which it was read */
	uint64_t parent_stalls; /* its parent's rare ones, when it was */
	gauge_set lacks;        /* the gauges that it did not have then */
	gauge_set due;          /* the memory events to read next time */
	uint64_t limit_usage;   /* its CPU time when its limit's events were last read */
	uint64_t kills_below;   /* since it was last put, where its own count leaves them out */
	enum alertness alertness;
	bool newborn;
};

struct gauges {
	struct cgroup_files files;
	const char *scope;
	struct map dials; /* by cgroup id */
	uint64_t readings;
	size_t sleepers; /* that might have changed, at the last reading */
	uint64_t host_kills;
	uint64_t failures;
};

struct gauges *gauges_new(const struct hierarchy *hierarchy, const char *scope, const char *proc,
			  struct hc_error *error)
{
	AUTO_FREE struct gauges *gauges = calloc(1, sizeof(*gauges));

	if (!gauges) {
		error_memory(error);
		return NULL;
	}
	gauges->scope = scope;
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
		free(entry->value);
	map_free(&gauges->dials);
	cgroup_files_close(&gauges->files);
	free(gauges);
}

static bool has(gauge_set set, size_t gauge)
{
	return set & GAUGE_BIT(gauge);
}

/* Version 1 counts a kill only in the victim's own cgroup. */
static void hand_up_kills(struct gauges *gauges, const struct cgroup_node *cgroup, uint64_t kills)
{
	for (struct dial *dial;
	     (cgroup = cgroup->parent) && (dial = map_get(&gauges->dials, cgroup->id));) {
		dial->kills_below += kills;
		dial->alertness = AWAKE;
	}
}

/* Returns the gauges that are new or have changed. */
static gauge_set take_values(struct gauges *gauges, const struct cgroup_node *cgroup,
			     struct dial *dial, const struct gauge_values *now)
{
	gauge_set changed = 0;

	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		uint64_t *value = &dial->values.of[gauge];

		if (!has(now->present, gauge))
			continue;
		if (!has(dial->values.present, gauge) || *value != now->of[gauge])
			changed |= GAUGE_BIT(gauge);
		if (!has(dial->values.present, gauge) && !dial->newborn)
			dial->put[gauge] = *value = now->of[gauge];
		if (gauge == GAUGE_OOM_KILLS && has(now->borrowed, gauge) &&
		    now->of[gauge] > *value)
			hand_up_kills(gauges, cgroup, now->of[gauge] - *value);
		*value = now->of[gauge];
	}
	dial->values.present |= now->present;
	dial->values.borrowed |= now->borrowed;
	return changed;
}

static bool read_files(struct gauges *gauges, const struct cgroup_node *cgroup, gauge_set wanted,
		       struct gauge_values *now)
{
	if (cgroup_files_read(&gauges->files, cgroup, wanted, now))
		return true;
	gauges->failures += error_is_shortage(errno);
	return false;
}

/* A task that meets a limit stalls. Without pressure files, any that ran may have met one. */
static gauge_set events_suggested_by(gauge_set changed, gauge_set present)
{
	bool has_pressure = has(present, GAUGE_MEMORY_PRESSURE);
	gauge_set events = 0;

	if (has(changed, GAUGE_MEMORY_PRESSURE) || (changed && !has_pressure))
		events |= LIMIT_EVENTS;
	if (changed & SIGNS_OF_REFAULTS ||
	    (has(changed, GAUGE_MEMORY) && !(present & SIGNS_OF_REFAULTS)))
		events |= GAUGE_BIT(GAUGE_REFAULTS);
	return events;
}

static void read_memory_events(struct gauges *gauges, const struct cgroup_node *cgroup,
			       struct dial *dial)
{
	struct gauge_values now;

	if (!dial->due || !has(dial->values.present, GAUGE_MEMORY) ||
	    !read_files(gauges, cgroup, dial->due, &now))
		return;
	if (dial->due & LIMIT_EVENTS)
		dial->limit_usage = dial->values.of[GAUGE_CPU_USAGE];

	gauge_set known = dial->values.present;
	gauge_set changed = take_values(gauges, cgroup, dial, &now) & known;

	/* The kernel brings memory.stat up to date a little late. */
	dial->due = changed ? GAUGE_BIT(GAUGE_REFAULTS) : 0;
}

/*
 * Leaves out the files of the gauges in `unchanged` and `absent`. A file that has gone keeps its
 * last value: its cgroup is on the way out, or it will be back.
 */
static bool refresh(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial,
		    gauge_set unchanged, gauge_set absent)
{
	struct gauge_values now;

	if (!read_files(gauges, cgroup, ALL_GAUGES & ~(MEMORY_EVENTS | unchanged | absent), &now))
		return false;
	dial->lacks = ALL_GAUGES & ~(now.present | unchanged);
	if (has(now.present & ~dial->values.present, GAUGE_MEMORY))
		dial->due = MEMORY_EVENTS;

	gauge_set changed = take_values(gauges, cgroup, dial, &now);

	dial->due |= events_suggested_by(changed, dial->values.present);
	read_memory_events(gauges, cgroup, dial);
	return true;
}

static const struct dial *parent_of(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	return cgroup->parent ? map_get(&gauges->dials, cgroup->parent->id) : NULL;
}

/* Opening files is nearly all of the cost, and a parent that was just read rules some out. */
static void refresh_sparingly(struct gauges *gauges, const struct cgroup_node *cgroup,
			      struct dial *dial, bool thorough)
{
	const struct dial *parent = parent_of(gauges, cgroup);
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
	if ((thorough && dial->limit_usage != dial->values.of[GAUGE_CPU_USAGE]) ||
	    dial->kills_below || dial->put[GAUGE_OOM_KILLS] != dial->values.of[GAUGE_OOM_KILLS])
		dial->due |= LIMIT_EVENTS;
	if (refresh(gauges, cgroup, dial, unchanged, absent)) {
		dial->reading = gauges->readings;
		dial->parent_stalls = stalls;
	}
}

void gauges_wake(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	for (struct dial *dial; cgroup && (dial = map_get(&gauges->dials, cgroup->id));
	     cgroup = cgroup->parent)
		dial->alertness = AWAKE;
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
	refresh(gauges, cgroup, dial, 0, 0);
	/* Its namesake in another hierarchy may be much older. One that comes later is new. */
	for (size_t gauge = 0; newborn && gauge < GAUGE_COUNT; gauge++)
		if (!has(dial->values.borrowed, gauge))
			dial->put[gauge] = 0;
	dial->newborn = newborn;
	gauges_wake(gauges, cgroup);
}

void gauges_glance(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct dial *dial = map_get(&gauges->dials, cgroup->id);

	if (dial) {
		dial->due |= GAUGE_BIT(GAUGE_OOM_KILLS) | LIMIT_EVENTS;
		refresh(gauges, cgroup, dial, 0, 0);
		gauges_wake(gauges, cgroup);
	}
}

static bool has_run(struct gauges *gauges, const struct cgroup_node *cgroup,
		    const struct dial *dial)
{
	struct gauge_values now;

	return cgroup_files_read(&gauges->files, cgroup, GAUGE_BIT(GAUGE_CPU_USAGE), &now) &&
	       (!has(now.present, GAUGE_CPU_USAGE) ||
		now.of[GAUGE_CPU_USAGE] != dial->values.of[GAUGE_CPU_USAGE]);
}

static enum alertness alertness_after(size_t gauge, uint64_t before, uint64_t now)
{
	if (now == before)
		return ASLEEP;
	return has(CPU_TIMES, gauge) && now - before < STIR_NS ? DROWSY : AWAKE;
}

static enum alertness put_dial(struct ledger *ledger, const struct cgroup_node *cgroup,
			       struct dial *dial)
{
	enum alertness alertness = ASLEEP;

	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		const struct measure *measure = &gauge_measures[gauge];
		uint64_t value = dial->values.of[gauge];

		if (!has(dial->values.present, gauge))
			continue;
		alertness = MAX(alertness, alertness_after(gauge, dial->put[gauge], value));

		/* A sum over devices falls when one is removed. */
		uint64_t gain = value - MIN(value, dial->put[gauge]);

		if (gauge == GAUGE_OOM_KILLS)
			gain += dial->kills_below;
		ledger_put(ledger, &dial->series[gauge],
			   &(struct entry){ measure, cgroup,
					    .value = measure->flags & CHUNK_MEASURE_LEVEL ? value
											  : gain,
					    .last = cgroup->removed });
		dial->put[gauge] = value;
	}
	dial->kills_below = 0;
	return alertness;
}

/* A parent's figures take in its children's, and it has been read by now. */
static bool may_have_run(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	const struct dial *parent = parent_of(gauges, cgroup);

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

	if (cgroup_files_read_host_kills(&gauges->files, &gauges->host_kills) &&
	    gauges->host_kills == before)
		return;
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root) {
		struct dial *dial = map_get(&gauges->dials, cgroup->id);
		struct gauge_values now;

		if (dial && !cgroup->removed && has(dial->values.present, GAUGE_OOM_KILLS) &&
		    read_files(gauges, cgroup, GAUGE_BIT(GAUGE_OOM_KILLS), &now) &&
		    take_values(gauges, cgroup, dial, &now))
			gauges_wake(gauges, cgroup);
	}
}

void gauges_read(struct gauges *gauges, struct ledger *ledger)
{
	size_t turns = MAX(howmany(gauges->sleepers, MOST_PROBES), 1);

	gauges->sleepers = 0;
	gauges->readings++;
	find_kills(gauges);
	cgroup_node_for_each(cgroup, gauges->files.hierarchy->root) {
		struct dial *dial = map_get(&gauges->dials, cgroup->id);

		if (!dial)
			continue;
		if (cgroup->removed) {
			put_dial(ledger, cgroup, dial);
			free(map_remove(&gauges->dials, cgroup->id));
		} else if (ledger->roll_call || is_worth_reading(gauges, cgroup, dial, turns)) {
			refresh_sparingly(gauges, cgroup, dial, ledger->roll_call);
			dial->alertness = put_dial(ledger, cgroup, dial);
		}
	}
	ledger_add_loss(ledger, "unread-cgroups", gauges->failures);
	gauges->failures = 0;
}
