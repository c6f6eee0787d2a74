#include "scan/selected.h"

#include "scan/keys.h"

bool selected_apply(struct selected *selected, const struct selection *selection, row_flags *flags)
{
	const struct chunk *chunk = selected->chunk;

	if (!array_reserve(flags, (size_t)chunk->events.count + chunk->cgroups.count +
					  chunk->threads.count))
		return false;

	bool *events = flags->items;
	bool *cgroups = events + chunk->events.count;
	bool *threads = cgroups + chunk->cgroups.count;

	for (uint32_t row = 0; row < chunk->events.count; row++)
		events[row] = selection_wants_event(
			selection, chunk_text(chunk, chunk->events.items[row].name));
	for (uint32_t row = 0; row < chunk->cgroups.count; row++)
		cgroups[row] = selection_wants_cgroup(selection, chunk, row);
	for (uint32_t row = 0; row < chunk->threads.count; row++) {
		const struct chunk_thread *thread = &chunk->threads.items[row];

		/* The zeros of row 0 mean "unknown", not the idle task. */
		threads[row] = cgroups[thread->cgroup] &&
			       selection_wants_ids(selection, row ? thread->pid : -1,
						   row ? thread->tid : -1) &&
			       selection_wants_comm(selection, thread_name(chunk, row, NULL)) &&
			       (!selection->process ||
				strcmp(selection->process, chunk_text(chunk, thread->process)) == 0);
	}
	*selected = (struct selected){ chunk, events, cgroups, .threads = threads };
	selected_set_range(selected, selection->since, selection->until);
	return true;
}

void selected_set_range(struct selected *selected, int64_t since, int64_t until)
{
	selected->first_sample = (uint32_t)array_lower_bound(&selected->chunk->samples, time, since);
	selected->end_sample = (uint32_t)array_lower_bound(&selected->chunk->samples, time, until);
}

bool selected_has_sample(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selected *selected = context;
	const struct chunk_sample *sample = &chunk->samples.items[row];

	return row >= selected->first_sample && row < selected->end_sample &&
	       selected->events[sample->event] && selected->threads[sample->thread];
}
