#include "analysis/waits/breakdown.h"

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

void breakdown_free(struct breakdown *breakdown)
{
	coverage_free(&breakdown->coverage);
	row_set_free(&breakdown->contenders.set);
	row_set_free(&breakdown->blocks.set);
	row_set_free(&breakdown->groups.set);
	array_free(&breakdown->stalls);
	string_pool_free(&breakdown->strings);
	string_pool_free(&breakdown->stacks);
}
