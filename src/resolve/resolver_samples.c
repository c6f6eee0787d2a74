/* The row of a sample, made of its thread, its stack and its fields. */
#include "resolve/resolver.h"

#include "resolve/fields.h"

void resolver_find_task(struct resolver *resolver, const struct hc_record *sample)
{
	resolver->task =
		sample->tid < 0 ? NULL : tasks_find(resolver->tasks, sample->tid, sample->time);
}

void resolver_look(struct resolver *resolver, const struct hc_record *sample)
{
	resolver_find_task(resolver, sample);
	if (resolver->symbolizer)
		stack_trace_take(&resolver->trace, resolver->symbolizer, resolver->task, sample);
}

void resolver_append_sample(struct resolver *resolver, const struct hc_record *sample,
			    struct chunk_sample row)
{
	struct chunk *chunk = resolver->chunk;
	uint32_t values = resolver->fields ? fields_add(resolver->fields, resolver, sample) : 0;
	int64_t time = resolver_wall_time(resolver, sample->time);
	struct chunk_sample *added = row_set_append(&chunk->samples.set);

	if (resolver->time_unit)
		time -= time % (int64_t)resolver->time_unit;
	if (added)
		*added = (struct chunk_sample){ time,      sample->sample.period,
						row.event, row.thread,
						row.stack, (int16_t)sample->cpu,
						row.flags, values,
						0 };
	else
		chunk->failed = true;
}

void resolver_add_sample(struct resolver *resolver, const struct hc_record *sample, uint32_t event,
			 uint32_t cgroup)
{
	struct chunk_sample row = {
		.event = event,
		.thread = resolver_add_thread(resolver, resolver->task, sample, cgroup),
		.stack = stack_trace_store(&resolver->trace, resolver->chunk),
		.flags = stack_trace_sample_flags(&resolver->trace),
	};

	resolver_append_sample(resolver, sample, row);
}

void resolver_repeat_sample(struct resolver *resolver, const struct hc_record *sample,
			    uint32_t like)
{
	resolver_append_sample(resolver, sample, resolver->chunk->samples.items[like]);
}
