#include "monitor/gauges.h"

#include "base/clock.h"
#include "host/cgroup_pattern.h"
#include "monitor/cgroup_files.h"

/* A cgroup that has run, or waited for a CPU, for less than this has only stirred in its sleep. */
#define STIR_NS (10 * MILLISECOND)

enum {
	/* How many sleeping cgroups are looked at in one reading, in turn. */
	MOST_PROBES = 128,

	ALL_GAUGES = (1 << GAUGE_COUNT) - 1,
	/* No cgroup has these unless its parent has, or is the root. */
	HANDED_DOWN = 1 << GAUGE_CPU_THROTTLED | 1 << GAUGE_MEMORY | 1 << GAUGE_IO_READ,
	/* These grow in no cgroup unless they grow in its parent, and mostly they do not. */
	RARE_STALLS = 1 << GAUGE_MEMORY_PRESSURE | 1 << GAUGE_IO_PRESSURE,
	CPU_TIMES = 1 << GAUGE_CPU_USAGE | 1 << GAUGE_CPU_USER | 1 << GAUGE_CPU_SYSTEM |
		    1 << GAUGE_CPU_PRESSURE | 1 << GAUGE_CPU_PRESSURE_FULL,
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
	uint16_t lacks;         /* the gauges that it did not have then */
	enum alertness alertness;
	bool newborn;
};

struct gauges {
	struct cgroup_files files;
	const char *scope;
	struct map dials; /* by cgroup id */
	uint64_t readings;
	size_t sleepers; /* that might have changed, at the last reading */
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
	return cgroup_files_open(&gauges->files, hierarchy, proc, error) < 0 ? NULL : TAKE(gauges);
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

static bool has(uint16_t set, size_t gauge)
{
	return set & 1 << gauge;
}

/*
 * Leaves out the files of the gauges in `unchanged` and `absent`. A file that has gone keeps its
 * last value: its cgroup is on the way out, or it will be back.
 */
static bool refresh(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial,
		    uint16_t unchanged, uint16_t absent)
{
	struct gauge_values now;

	if (!cgroup_files_read(&gauges->files, cgroup, ALL_GAUGES & ~(unchanged | absent), &now)) {
		gauges->failures += error_is_shortage(errno);
		return false;
	}
	dial->lacks = ALL_GAUGES & ~(now.present | unchanged);
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		if (!has(now.present, gauge))
			continue;
		/* Its namesake in another hierarchy may be much older. */
		if (!has(dial->values.present, gauge) &&
		    (!dial->newborn || has(now.borrowed, gauge)))
			dial->put[gauge] = now.of[gauge];
		dial->values.of[gauge] = now.of[gauge];
	}
	dial->values.present |= now.present;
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
	uint16_t unchanged = 0;
	uint16_t absent = 0;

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
	dial->newborn = newborn;
	if (!newborn)
		refresh(gauges, cgroup, dial, 0, 0);
	gauges_wake(gauges, cgroup);
}

void gauges_glance(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct dial *dial = map_get(&gauges->dials, cgroup->id);

	if (dial) {
		refresh(gauges, cgroup, dial, 0, 0);
		gauges_wake(gauges, cgroup);
	}
}

static bool has_run(struct gauges *gauges, const struct cgroup_node *cgroup,
		    const struct dial *dial)
{
	struct gauge_values now;

	return cgroup_files_read(&gauges->files, cgroup, 1 << GAUGE_CPU_USAGE, &now) &&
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

		ledger_put(ledger, &dial->series[gauge],
			   &(struct entry){ measure, cgroup,
					    .value = measure->flags & CHUNK_MEASURE_LEVEL ? value
											  : gain,
					    .last = cgroup->removed });
		dial->put[gauge] = value;
	}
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

void gauges_read(struct gauges *gauges, struct ledger *ledger)
{
	size_t turns = MAX(howmany(gauges->sleepers, MOST_PROBES), 1);

	gauges->sleepers = 0;
	gauges->readings++;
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
