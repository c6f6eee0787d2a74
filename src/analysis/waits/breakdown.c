/* Joins what waits and cgroup files say of a range and of the period before. */
#include "analysis/waits/breakdown.h"

#include "analysis/waits/breakdown_files.h"
#include "analysis/waits/breakdown_rows.h"
#include "analysis/waits/breakdown_waits.h"
#include "scan/loss_effect.h"

/* The period before is compared with if it has this much of the time that the range has. */
#define ENOUGH_BEFORE 0.25

bool breakdown_is_empty(const struct breakdown *breakdown)
{
	if (breakdown->time.memory.oom_kills > 0)
		return false;
	if (breakdown->basis != BASIS_WAITS)
		return breakdown->basis == BASIS_NONE;
	return !time_split_sum(&breakdown->time, PART_COUNT);
}

double breakdown_scale(const struct breakdown *breakdown)
{
	if (breakdown->baseline != BASELINE_GOOD)
		return 0;
	return (double)breakdown->time.watched_ns / (double)breakdown->before.lived_ns;
}

int64_t breakdown_scaled(const struct breakdown *breakdown, int64_t before)
{
	if (breakdown->baseline != BASELINE_GOOD || before == TIME_UNKNOWN)
		return TIME_UNKNOWN;
	return (int64_t)((double)before * breakdown_scale(breakdown) + 0.5);
}

const char *breakdown_text(const struct breakdown *breakdown, uint32_t name)
{
	return name == NAME_UNKNOWN ? NULL : string_pool_get(&breakdown->strings, name);
}

void breakdown_frames(const struct breakdown *breakdown, uint32_t stack, struct wait_frames *frames)
{
	wait_stack_split(string_pool_get(&breakdown->stacks, stack),
			 string_pool_length(&breakdown->stacks, stack), frames);
}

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

static int look_before(struct breakdown *breakdown, struct source *source,
		       struct selection selection, struct hc_error *error)
{
	const struct coverage *range = &breakdown->coverage;
	AUTO_CGROUP_FIGURES struct cgroup_figures files = { 0 };

	selection.since = breakdown_before_since(range->since, range->until);
	selection.until = range->since;
	if (!source->span_count || selection.until <= source->spans[0].since)
		return 0;
	if (cgroup_figures_read(&files, source, &selection, error) < 0)
		return -1;
	if (breakdown->basis == BASIS_CGROUP_FILES)
		cgroup_figures_split(&files, &breakdown->before);
	else if (breakdown_add_waits(breakdown, &breakdown->before, &files, source, &selection,
				     error) < 0)
		return -1;
	breakdown->before.memory = cgroup_figures_memory(&files).events;
	breakdown->baseline = judge_baseline(breakdown);
	return 0;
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

int breakdown_build(struct breakdown *breakdown, struct source *source,
		    const struct selection *selection, struct hc_error *error)
{
	AUTO_CGROUP_FIGURES struct cgroup_figures files = { 0 };
	struct selection threads = *selection;

	threads.events.count = 0;
	breakdown->rivals.set = row_set_make(sizeof(struct explained_rival), sizeof(struct party));
	breakdown->blocks.set = row_set_make(sizeof(struct explained_block),
					     offsetof(struct explained_block, truncated));
	breakdown->groups.set =
		row_set_make(sizeof(struct wait_group), offsetof(struct wait_group, stack));
	if (cgroup_figures_read(&files, source, &threads, error) < 0 ||
	    breakdown_add_waits(breakdown, &breakdown->time, &files, source, &threads, error) < 0)
		return -1;
	breakdown->basis = BASIS_WAITS;
	if (!breakdown->time.watched_ns) {
		cgroup_figures_split(&files, &breakdown->time);
		breakdown->basis = breakdown->time.watched_ns ? BASIS_CGROUP_FILES : BASIS_NONE;
	}
	breakdown->coverage.basis.uses =
		USES_CGROUP_FILES | (breakdown->basis == BASIS_WAITS ? USES_WAITS : 0);
	if (!add_memory(breakdown, &files))
		return error_memory(error);
	return breakdown->basis == BASIS_NONE ? 0 : look_before(breakdown, source, threads, error);
}

void breakdown_free(struct breakdown *breakdown)
{
	coverage_free(&breakdown->coverage);
	row_set_free(&breakdown->rivals.set);
	row_set_free(&breakdown->blocks.set);
	row_set_free(&breakdown->groups.set);
	array_free(&breakdown->stalls);
	string_pool_free(&breakdown->strings);
	string_pool_free(&breakdown->stacks);
}
