#include "monitor/gauges.h"

#include "host/cgroup_pattern.h"
#include "monitor/cgroup_files.h"

enum {
	/* How many sleeping cgroups are looked at in one reading, in turn. */
	MOST_PROBES = 128
};

struct dial {
	struct gauge_values values; /* as last read */
	uint64_t put[GAUGE_COUNT];  /* as last put in a ledger */
	struct series series[GAUGE_COUNT];
	bool awake;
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

/* A file that has gone keeps its last value: its cgroup is on the way out, or it will be back. */
static void refresh(struct gauges *gauges, const struct cgroup_node *cgroup, struct dial *dial)
{
	struct gauge_values now;

	if (!cgroup_files_read(&gauges->files, cgroup, false, &now)) {
		gauges->failures += error_is_shortage(errno);
		return;
	}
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
}

void gauges_wake(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	for (struct dial *dial; cgroup && (dial = map_get(&gauges->dials, cgroup->id));
	     cgroup = cgroup->parent)
		dial->awake = true;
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
		refresh(gauges, cgroup, dial);
	gauges_wake(gauges, cgroup);
}

void gauges_glance(struct gauges *gauges, const struct cgroup_node *cgroup)
{
	struct dial *dial = map_get(&gauges->dials, cgroup->id);

	if (dial) {
		refresh(gauges, cgroup, dial);
		gauges_wake(gauges, cgroup);
	}
}

static bool has_run(struct gauges *gauges, const struct cgroup_node *cgroup,
		    const struct dial *dial)
{
	struct gauge_values now;

	return cgroup_files_read(&gauges->files, cgroup, true, &now) &&
	       (!has(now.present, GAUGE_CPU_USAGE) ||
		now.of[GAUGE_CPU_USAGE] != dial->values.of[GAUGE_CPU_USAGE]);
}

/* Returns whether anything has changed. */
static bool put_dial(struct ledger *ledger, const struct cgroup_node *cgroup, struct dial *dial)
{
	bool changed = false;

	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		const struct measure *measure = &gauge_measures[gauge];
		uint64_t value = dial->values.of[gauge];

		if (!has(dial->values.present, gauge))
			continue;
		changed |= value != dial->put[gauge];

		/* A sum over devices falls when one is removed. */
		uint64_t gain = value - MIN(value, dial->put[gauge]);

		ledger_put(ledger, &dial->series[gauge],
			   &(struct entry){ measure, cgroup,
					    .value = measure->flags & CHUNK_MEASURE_LEVEL ? value
											  : gain,
					    .last = cgroup->removed });
		dial->put[gauge] = value;
	}
	return changed;
}

/* A parent's figures take in its children's, and it has been read by now. */
static bool may_have_run(const struct gauges *gauges, const struct cgroup_node *cgroup)
{
	const struct dial *parent =
		cgroup->parent ? map_get(&gauges->dials, cgroup->parent->id) : NULL;

	return !parent || parent->awake;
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
		} else if (dial->awake || ledger->roll_call ||
			   (may_have_run(gauges, cgroup) &&
			    (gauges->sleepers++ + gauges->readings) % turns == 0 &&
			    has_run(gauges, cgroup, dial))) {
			refresh(gauges, cgroup, dial);
			dial->awake = put_dial(ledger, cgroup, dial);
		}
	}
	ledger_add_loss(ledger, "unread-cgroups", gauges->failures);
	gauges->failures = 0;
}
