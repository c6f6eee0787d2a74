#include "scan/loss_effect.h"

#include "scan/keys.h"

unsigned loss_uses_of(const struct keys *keys, bool leaves, const struct selection *selection)
{
	unsigned uses = USES_WHOLE_SAMPLES |
			(selection_wants_event(selection, OFF_CPU_EVENT) ? USES_WAITS : 0);

	if (selection->symbols.count)
		return uses;
	if (keys && !keys_have(keys, KEY_OF_FRAME))
		return uses & ~(USES_FUNCTIONS | USES_CALLERS);
	return leaves ? uses & ~USES_CALLERS : uses;
}

/*
 * For each stack, whether a frame that the answer shows lies in code that was not read. Such code
 * is marked so, or has no build id; a stripped binary has one. NULL when memory runs out.
 */
static bool *find_unread_stacks(const struct chunk *chunk, unsigned uses)
{
	bool *unread = calloc(chunk->stacks.count, sizeof(*unread));

	if (!unread || !(uses & USES_FUNCTIONS))
		return unread;
	for (uint32_t row = 1; row < chunk->stacks.count; row++) {
		const struct chunk_stack *stack = &chunk->stacks.items[row];
		const struct chunk_frame *frame = &chunk->frames.items[stack->frame];
		const struct chunk_binary *binary = &chunk->binaries.items[frame->binary];
		bool is_read = binary->build_id &&
			       !(binary->flags & (CHUNK_BINARY_LATE | CHUNK_BINARY_UNREAD));

		unread[row] = (!frame->symbol && !is_read) ||
			      ((uses & USES_CALLERS) && unread[stack->caller]);
	}
	unread[0] = true;
	return unread;
}

static uint32_t find_off_cpu(const struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->events.count; row++)
		if (strcmp(chunk_event_name(chunk, row), OFF_CPU_EVENT) == 0)
			return row;
	return ROW_NONE;
}

bool loss_weigh_samples(struct coverage *coverage, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;
	struct coverage_basis *basis = &coverage->basis;

	if (!(basis->uses & USES_THREAD_NAMES) || selected->first_sample == selected->end_sample)
		return true;

	AUTO_FREE bool *unread = find_unread_stacks(chunk, basis->uses);
	uint32_t off_cpu = find_off_cpu(chunk);

	if (!unread)
		return false;
	selected_for_each(sample, selected) {
		bool is_wait = sample->event == off_cpu;
		struct sample_weights *weights = is_wait ? &basis->waits : &basis->samples;
		uint64_t weight = is_wait ? sample->period : 1 + (uint64_t)sample->repeats;

		weights->all += weight;
		if (!sample->thread ||
		    (chunk->threads.items[sample->thread].flags & CHUNK_THREAD_COMM_UNKNOWN))
			weights->unnamed_threads += weight;
		if (unread[sample->stack])
			weights->unread_code += weight;
		if (sample->flags & CHUNK_SAMPLE_TRUNCATED)
			weights->truncated += weight;
	}
	return true;
}

static bool is_notable(double part, double whole)
{
	return part > 0 && part >= NOTABLE_SHARE * whole;
}

static bool have_suffered(const struct sample_weights *weights, unsigned share)
{
	uint64_t most = share & SHARE_BY_UNNAMED_THREADS ? weights->unnamed_threads : 0;

	most = MAX(most, share & SHARE_BY_UNREAD_CODE ? weights->unread_code : 0);
	most = MAX(most, share & SHARE_BY_TRUNCATED ? weights->truncated : 0);
	return is_notable((double)most, (double)weights->all);
}

static double overlap_ns(const struct loss *loss, const struct coverage *coverage)
{
	int64_t since = MAX(loss->since, coverage->since);

	return (double)(MAX(MIN(loss->until, coverage->until), since) - (__int128)since);
}

bool loss_matters(const struct coverage *coverage, const char *kind)
{
	const struct coverage_basis *basis = &coverage->basis;
	const struct loss_info *effect = loss_describe(kind);
	double count = 0;
	double span_ns = 0;

	if (!(effect->costs & (basis->uses ?: USES_ALL)))
		return false;
	if (!effect->share || basis->needs_each)
		return true;
	array_for_each(loss, &coverage->losses)
		if (strcmp(loss->kind, kind) == 0) {
			count += (double)loss->count;
			span_ns += overlap_ns(loss, coverage);
		}
	if (effect->share & SHARE_BY_COUNT)
		return is_notable(count, count + (double)basis->samples.all);
	if (effect->share & SHARE_BY_TIME) {
		if (is_notable(span_ns, (double)coverage->recorded_ns))
			return true;
	} else if (!basis->uses) {
		return true;
	}
	return have_suffered(&basis->samples, effect->share) ||
	       have_suffered(&basis->waits, effect->share);
}
