#include "scan/scan.h"

#include "base/clock.h"
#include "scan/keys.h"
#include "scan/loss_effect.h"

struct scanner {
	const struct selection *selection;
	struct coverage *coverage;
	selected_visitor *visit;
	void *context;
	ARRAY(bool) events;
	ARRAY(bool) cgroups;
	ARRAY(bool) threads;
};

static bool select_rows(struct scanner *scanner, const struct chunk *chunk)
{
	const struct selection *selection = scanner->selection;

	if (!array_reserve(&scanner->events, chunk->events.count) ||
	    !array_reserve(&scanner->cgroups, chunk->cgroups.count) ||
	    !array_reserve(&scanner->threads, chunk->threads.count))
		return false;
	for (uint32_t row = 0; row < chunk->events.count; row++)
		scanner->events.items[row] = selection_wants_event(
			selection, chunk_text(chunk, chunk->events.items[row].name));
	for (uint32_t row = 0; row < chunk->cgroups.count; row++)
		scanner->cgroups.items[row] = selection_wants_cgroup(selection, chunk, row);
	for (uint32_t row = 0; row < chunk->threads.count; row++) {
		const struct chunk_thread *thread = &chunk->threads.items[row];

		/* The zeros of row 0 mean "unknown", not the idle task. */
		scanner->threads.items[row] =
			scanner->cgroups.items[thread->cgroup] &&
			selection_wants_ids(selection, row ? thread->pid : -1,
					    row ? thread->tid : -1) &&
			selection_wants_comm(selection, thread_name(chunk, row, NULL)) &&
			(!selection->process ||
			 strcmp(selection->process, chunk_text(chunk, thread->process)) == 0);
	}
	return true;
}

static bool gather_losses(struct scanner *scanner, const struct chunk *chunk)
{
	const struct selection *selection = scanner->selection;

	array_for_each(row, &chunk->losses) {
		if (!row->count || row->until < selection->since ||
		    row->since >= selection->until || !selection_wants_loss(selection, chunk, row))
			continue;

		struct loss loss = loss_from_row(chunk, row);

		if (!coverage_put_loss(scanner->coverage, &loss))
			return false;
	}
	return true;
}

static uint32_t first_sample_from(const struct chunk *chunk, int64_t time)
{
	return (uint32_t)array_lower_bound(&chunk->samples, time, time);
}

bool selected_has_sample(const struct chunk *chunk, uint32_t row, const void *context)
{
	const struct selected *selected = context;
	const struct chunk_sample *sample = &chunk->samples.items[row];

	return row >= selected->first_sample && row < selected->end_sample &&
	       selected->events[sample->event] && selected->threads[sample->thread];
}

static int visit_chunk(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct scanner *scanner = context;

	if (!select_rows(scanner, chunk) || !gather_losses(scanner, chunk) ||
	    !coverage_add_marks(scanner->coverage, chunk))
		return error_memory(error);

	struct selected selected = {
		.chunk = chunk,
		.events = scanner->events.items,
		.cgroups = scanner->cgroups.items,
		.threads = scanner->threads.items,
		.first_sample = first_sample_from(chunk, scanner->selection->since),
		.end_sample = first_sample_from(chunk, scanner->selection->until),
	};

	if (!loss_weigh_samples(scanner->coverage, &selected))
		return error_memory(error);
	return scanner->visit(&selected, scanner->context, error);
}

static int compare_losses(const void *left, const void *right)
{
	const struct loss *a = left;
	const struct loss *b = right;

	return COMPARE(a->since, b->since) ?: strcmp(a->kind, b->kind) ?: strcmp(a->cgroup, b->cgroup);
}

int scan(struct source *source, const struct selection *selection, unsigned flags,
	 struct coverage *coverage, selected_visitor *visit, void *context, struct hc_error *error)
{
	struct scanner scanner = {
		.selection = selection, .coverage = coverage, .visit = visit, .context = context
	};

	if (!coverage_begin(coverage, source, selection->since, selection->until))
		return error_memory(error);
	coverage->basis.uses = loss_uses_of(source->focus.keys, source->focus.leaves, flags);

	int result = source->operations->read(source, selection->since, selection->until, flags,
					      visit_chunk, &scanner, error);

	if (source->streams)
		coverage_move(coverage, source, selection->since, selection->until);
	array_sort(&coverage->losses, compare_losses);
	array_free(&scanner.events);
	array_free(&scanner.cgroups);
	array_free(&scanner.threads);
	return result;
}

struct sample_scanner {
	struct coverage *coverage;
	selected_visitor *visit;
	void *context;
};

static int note_truncated(const struct selected *selected, void *context, struct hc_error *error)
{
	const struct sample_scanner *scanner = context;

	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &selected->chunk->samples.items[row];

		if ((sample->flags & CHUNK_SAMPLE_TRUNCATED) &&
		    selected_has_sample(selected->chunk, row, selected) &&
		    !coverage_add_loss(scanner->coverage, LOSS_TRUNCATED_STACKS,
				       (uint64_t)sample->repeats + 1, sample->time, sample->time))
			return error_memory(error);
	}
	return scanner->visit(selected, scanner->context, error);
}

int scan_samples(struct source *source, const struct selection *selection,
		 struct coverage *coverage, selected_visitor *visit, void *context,
		 struct hc_error *error)
{
	struct sample_scanner scanner = { coverage, visit, context };
	bool off_cpu = selection_wants_event(selection, OFF_CPU_EVENT);
	struct source_focus by_second = { .selection = selection, .step_ns = SECOND };

	SOURCE_FOCUS(source, off_cpu ? by_second : source->focus);
	return scan(source, selection, off_cpu ? SOURCE_OFF_CPU : 0, coverage, note_truncated,
		    &scanner, error);
}
