/* Joins what waits and cgroup files say of a range and of the period before. */
#include "analysis/waits/breakdown.h"

#include "analysis/waits/breakdown_files.h"
#include "analysis/waits/breakdown_rows.h"
#include "analysis/waits/breakdown_waits.h"
#include "scan/loss_effect.h"

/* The period before is compared with if it has this much of the time that the range has. */
#define ENOUGH_BEFORE 0.25

bool explanation_is_empty(const struct explanation *explanation)
{
	if (explanation->time.memory.oom_kills > 0)
		return false;
	if (explanation->basis != BASIS_WAITS)
		return explanation->basis == BASIS_NONE;
	return !time_split_sum(&explanation->time, PART_COUNT);
}

double explanation_scale(const struct explanation *explanation)
{
	if (explanation->baseline != BASELINE_GOOD)
		return 0;
	return (double)explanation->time.watched_ns / (double)explanation->before.lived_ns;
}

int64_t explanation_scaled(const struct explanation *explanation, int64_t before)
{
	if (explanation->baseline != BASELINE_GOOD || before == TIME_UNKNOWN)
		return TIME_UNKNOWN;
	return (int64_t)((double)before * explanation_scale(explanation) + 0.5);
}

const char *explanation_text(const struct explanation *explanation, uint32_t name)
{
	return name == NAME_UNKNOWN ? NULL : string_pool_get(&explanation->strings, name);
}

void explanation_frames(const struct explanation *explanation, uint32_t stack,
			struct wait_frames *frames)
{
	wait_stack_split(string_pool_get(&explanation->stacks, stack),
			 string_pool_length(&explanation->stacks, stack), frames);
}

static enum baseline judge_baseline(const struct explanation *explanation)
{
	const struct time_split *before = &explanation->before;
	double enough_ns = ENOUGH_BEFORE * (double)explanation->time.watched_ns;

	if (!before->watched_ns)
		return BASELINE_NOT_RECORDED;
	if ((double)before->watched_ns < enough_ns || explanation->before_is_partial)
		return BASELINE_TOO_SHORT;
	return (double)before->lived_ns < enough_ns ? BASELINE_NO_THREADS : BASELINE_GOOD;
}

static int look_before(struct explanation *explanation, struct source *source,
		       struct selection selection, struct hc_error *error)
{
	const struct coverage *range = &explanation->coverage;
	AUTO_CGROUP_FIGURES struct cgroup_figures files = { 0 };

	selection.since = explanation_before_since(range->since, range->until);
	selection.until = range->since;
	if (!source->span_count || selection.until <= source->spans[0].since)
		return 0;
	if (cgroup_figures_read(&files, source, &selection, error) < 0)
		return -1;
	if (explanation->basis == BASIS_CGROUP_FILES)
		cgroup_figures_split(&files, &explanation->before);
	else if (explanation_add_waits(explanation, &explanation->before, &files, source,
				       &selection, error) < 0)
		return -1;
	explanation->before.memory = cgroup_figures_memory(&files).events;
	explanation->baseline = judge_baseline(explanation);
	return 0;
}

static bool add_memory(struct explanation *explanation, struct cgroup_figures *files)
{
	struct memory_shortage shortage = cgroup_figures_memory(files);
	bool failed = false;

	explanation->time.memory = shortage.events;
	explanation->short_kills = shortage.kills;
	explanation->short_cgroup = explanation_add_name(explanation, shortage.cgroup, &failed);
	explanation->limit_cgroup =
		explanation_add_name(explanation, shortage.limit_cgroup, &failed);
	return !failed;
}

int explanation_build(struct explanation *explanation, struct source *source,
		      const struct selection *selection, struct hc_error *error)
{
	AUTO_CGROUP_FIGURES struct cgroup_figures files = { 0 };
	struct selection threads = *selection;

	threads.events.count = 0;
	explanation->rivals.set =
		row_set_make(sizeof(struct explained_rival), sizeof(struct party));
	explanation->blocks.set = row_set_make(sizeof(struct explained_block),
					       offsetof(struct explained_block, truncated));
	explanation->groups.set =
		row_set_make(sizeof(struct wait_group), offsetof(struct wait_group, stack));
	if (cgroup_figures_read(&files, source, &threads, error) < 0 ||
	    explanation_add_waits(explanation, &explanation->time, &files, source, &threads,
				  error) < 0)
		return -1;
	explanation->basis = BASIS_WAITS;
	if (!explanation->time.watched_ns) {
		cgroup_figures_split(&files, &explanation->time);
		explanation->basis = explanation->time.watched_ns ? BASIS_CGROUP_FILES : BASIS_NONE;
	}
	explanation->coverage.basis.uses =
		USES_CGROUP_FILES | (explanation->basis == BASIS_WAITS ? USES_WAITS : 0);
	if (!add_memory(explanation, &files))
		return error_memory(error);
	return explanation->basis == BASIS_NONE ? 0
						: look_before(explanation, source, threads, error);
}

void explanation_free(struct explanation *explanation)
{
	coverage_free(&explanation->coverage);
	row_set_free(&explanation->rivals.set);
	row_set_free(&explanation->blocks.set);
	row_set_free(&explanation->groups.set);
	array_free(&explanation->stalls);
	string_pool_free(&explanation->strings);
	string_pool_free(&explanation->stacks);
}
