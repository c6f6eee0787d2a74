#include "scan/selected.h"

#include "scan/keys.h"

/* After `stacks` there is room for a flag for each frame. */
static bool select_stacks(const struct chunk *chunk, const struct selection *selection,
			  bool *stacks)
{
	bool *frames = stacks + chunk->stacks.count;
	AUTO_BUFFER struct buffer scratch = { 0 };

	for (uint32_t row = 0; row < chunk->frames.count; row++) {
		buffer_clear(&scratch);
		frames[row] = selection_allows(selection, SELECTOR_SYMBOL,
					       frame_name(chunk, row, &scratch));
		if (scratch.failed)
			return false;
	}
	for (uint32_t row = 0; row < chunk->stacks.count; row++)
		stacks[row] = row && (frames[chunk->stacks.items[row].frame] ||
				      stacks[chunk->stacks.items[row].caller]);
	return true;
}

bool selected_apply(struct selected *selected, const struct selection *selection, row_flags *flags)
{
	const struct chunk *chunk = selected->chunk;

	if (!array_reserve(flags, (size_t)chunk->events.count + chunk->cgroups.count +
					  chunk->threads.count +
					  (selection->symbols.count ? (size_t)chunk->stacks.count +
									      chunk->frames.count
								    : 0)))
		return false;

	bool *events = flags->items;
	bool *cgroups = events + chunk->events.count;
	bool *threads = cgroups + chunk->cgroups.count;

	for (uint32_t row = 0; row < chunk->events.count; row++)
		events[row] = selection_wants_event(selection, chunk_event_name(chunk, row));
	for (uint32_t row = 0; row < chunk->cgroups.count; row++)
		cgroups[row] = selection_wants_cgroup(selection, chunk, row);
	for (uint32_t row = 0; row < chunk->threads.count; row++)
		threads[row] = cgroups[chunk->threads.items[row].cgroup] &&
			       selection_wants_thread(selection, chunk, row);
	*selected = (struct selected){ chunk, events, cgroups, .threads = threads };
	if (selection->symbols.count) {
		selected->stacks = threads + chunk->threads.count;
		if (!select_stacks(chunk, selection, threads + chunk->threads.count))
			return false;
	}
	selected_set_range(selected, selection->since, selection->until);
	return true;
}

void selected_set_range(struct selected *selected, int64_t since, int64_t until)
{
	selected->first_sample =
		(uint32_t)array_lower_bound(&selected->chunk->samples, time, since);
	selected->end_sample = (uint32_t)array_lower_bound(&selected->chunk->samples, time, until);
}

bool selected_has_sample(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selected *selected = context;
	const struct chunk_sample *sample = &chunk->samples.items[row];

	return row >= selected->first_sample && row < selected->end_sample &&
	       selected_wants(selected, sample);
}
