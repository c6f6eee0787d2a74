#include "analysis/waits/breakdown_scan.h"

#include "analysis/waits/breakdown_rows.h"
#include "analysis/waits/breakdown_trim.h"
#include "analysis/waits/breakdown_waits.h"

/* The period before is compared with if it has this much of the time that the range has. */
#define ENOUGH_BEFORE 0.25

struct joiner {
	struct breakdown *breakdown;
	struct breakdown before;
	struct cgroup_figures *files;
	struct cgroup_figures *files_before; /* NULL if nothing of that period was recorded */
};

static enum baseline judge_baseline(const struct breakdown *breakdown)
{
	const struct time_split *before = &breakdown->before;
	double enough_ns = ENOUGH_BEFORE * (double)breakdown->time.watched_ns;

	if (!before->watched_ns)
		return BASELINE_NOT_RECORDED;
	if ((double)before->watched_ns < enough_ns || breakdown->before_is_partial)
		return BASELINE_TOO_SHORT;
	return (double)before->lived_ns < enough_ns ? BASELINE_NO_THREADS : BASELINE_GOOD;
}

static bool add_memory(struct breakdown *breakdown, struct cgroup_figures *files)
{
	struct memory_shortage shortage = cgroup_figures_memory(files);
	bool failed = false;

	breakdown->time.memory = shortage.events;
	breakdown->short_kills = shortage.kills;
	breakdown->short_cgroup = breakdown_add_name(breakdown, shortage.cgroup, &failed);
	breakdown->limit_cgroup = breakdown_add_name(breakdown, shortage.limit_cgroup, &failed);
	return !failed;
}

static bool add_before(struct breakdown *breakdown, struct joiner *joiner)
{
	if (breakdown->basis == BASIS_CGROUP_FILES) {
		cgroup_figures_split(joiner->files_before, &breakdown->before);
	} else {
		breakdown->before = joiner->before.time;
		breakdown->before_is_partial = joiner->before.is_partial;
		if (!breakdown_add_groups(breakdown, &joiner->before))
			return false;
	}
	breakdown->before.memory = cgroup_figures_memory(joiner->files_before).events;
	breakdown->baseline = judge_baseline(breakdown);
	return true;
}

static int finish(void *state, struct hc_error *error)
{
	struct joiner *joiner = state;
	struct breakdown *breakdown = joiner->breakdown;

	breakdown->basis = BASIS_WAITS;
	if (!breakdown->time.watched_ns) {
		cgroup_figures_split(joiner->files, &breakdown->time);
		breakdown->basis = breakdown->time.watched_ns ? BASIS_CGROUP_FILES : BASIS_NONE;
	}
	breakdown->coverage.basis.uses =
		USES_CGROUP_FILES | (breakdown->basis == BASIS_WAITS ? USES_WAITS : 0);
	if (!add_memory(breakdown, joiner->files) ||
	    (breakdown->basis != BASIS_NONE && joiner->files_before &&
	     !add_before(breakdown, joiner)))
		return error_memory(error);
	return 0;
}

static void joiner_free(void *state)
{
	breakdown_free(&((struct joiner *)state)->before);
}

/* Returns what the cgroup files will say of the period, or NULL if the scan has failed. */
static struct cgroup_figures *scan_period(struct scan *scan, struct breakdown *breakdown,
					  const struct selection *selection, bool before)
{
	static const struct analysis analysis = { sizeof(struct period_builder),
						  period_builder_want, period_builder_add,
						  .finish = period_builder_finish,
						  .free = period_builder_free };
	struct scan_entry *entry =
		scan_add(scan, &analysis, selection, &breakdown->coverage,
			 &(struct period_builder){ breakdown, before, .source = scan->source });

	if (!entry)
		return NULL;

	struct cgroup_figures *files = &((struct period_builder *)entry->state)->files;

	breakdown->contenders.set =
		row_set_make(sizeof(struct explained_contender), sizeof(struct actor));
	breakdown->blocks.set = row_set_keyed(struct explained_block, truncated);
	breakdown->groups.set = row_set_keyed(struct wait_group, stack);
	cgroup_figures_scan(scan, files, selection);
	return files;
}

int breakdown_check(const struct selection *selection, struct hc_error *error)
{
	if (!selection->symbols.count)
		return 0;
	return error_set(
		error, EINVAL,
		"why accounts for all of a thread's time, and a wait for a CPU has no stack; drop "
		"--symbol, or see `hindcast report --only-event off-cpu --symbol`");
}

void breakdown_scan(struct scan *scan, struct breakdown *breakdown,
		    const struct selection *selection)
{
	static const struct analysis analysis = { sizeof(struct joiner), .finish = finish,
						  .free = joiner_free };
	struct scan_entry *entry = scan_add(scan, &analysis, selection, NULL,
					    &(struct joiner){ .breakdown = breakdown });
	struct selection threads = *selection;

	if (!entry)
		return;

	struct joiner *joiner = entry->state;

	threads.events.count = 0;
	joiner->files = scan_period(scan, breakdown, &threads, false);
	if (source_select_before(scan->source, entry->coverage->since, entry->coverage->until,
				 &threads))
		joiner->files_before = scan_period(scan, &joiner->before, &threads, true);
}
