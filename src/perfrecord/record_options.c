#include "perfrecord/record_options.h"

bool record_watches_cpus(const struct record_options *options)
{
	const struct record_scope *scope = &options->scope;

	return !scope->processes && !scope->threads && !scope->user &&
	       (scope->all_cpus || scope->cpus || !options->command);
}

bool record_copies_stacks(const struct record_options *options)
{
	array_for_each(event, &options->events->list)
		if ((*event)->attr.sample_type & PERF_SAMPLE_STACK_USER)
			return true;
	return false;
}

bool record_has_rings(const struct record_options *options, bool backward)
{
	array_for_each(event, &options->events->list)
		if ((*event)->attr.write_backward == backward)
			return true;
	return false;
}

void record_options_free(struct record_options *options)
{
	hc_events_free(TAKE(options->events));
	hc_events_free(TAKE(options->triggers));
}
