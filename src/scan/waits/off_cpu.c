#include "scan/waits/off_cpu.h"

#include "scan/intervals.h"
#include "scan/waits/selected_waits.h"

enum {
	SAMPLES_A_CHUNK = 1 << 18
};

/* The walk's names are its chunk too. */
struct sampler {
	struct selected_waits_walk walk;
	struct source_focus focus;
	chunk_visitor *visit;
	void *context;
};

static int hand_over(struct sampler *sampler, struct hc_error *error)
{
	struct chunk *chunk = sampler->walk.names;

	if (chunk->failed)
		return error_memory(error);
	if (!chunk->samples.count && !chunk->losses.count)
		return 0;
	chunk_sort(chunk);
	chunk->since =
		chunk->samples.count ? chunk->samples.items[0].time : chunk->losses.items[0].since;
	chunk->until = chunk->samples.count ? chunk->samples.items[chunk->samples.count - 1].time
					    : chunk->since;

	int result = sampler->visit(chunk, sampler->context, error);

	row_set_clear(&chunk->samples.set);
	return result;
}

static int64_t end_of_step(const struct source_focus *focus, int64_t time)
{
	return focus->step_ns ? step_at_time(source_focus_steps(focus), time).until : INT64_MAX;
}

static int add_samples(struct sampler *sampler, const struct blocked *blocked,
		       struct hc_error *error)
{
	struct chunk *chunk = sampler->walk.names;
	int64_t left = blocked->ns;

	if (sampler->focus.step_ns && intervals_check_count(blocked->until - blocked->since,
							    sampler->focus.step_ns, error) < 0)
		return -1;

	uint32_t event = chunk_add(chunk, events, .name = chunk_add_string(chunk, OFF_CPU_EVENT),
				   .flags = CHUNK_EVENT_NANOSECONDS, .base_period = MICROSECOND);

	for (int64_t time = blocked->since, next; time < blocked->until; time = next) {
		next = MIN(end_of_step(&sampler->focus, time), blocked->until);

		int64_t part = (int64_t)((__int128)left * (next - time) / (blocked->until - time));

		left -= part;
		chunk_add(chunk, samples, .time = time, .period = (uint64_t)part, .event = event,
			  .thread = blocked->thread, .stack = blocked->stack, .cpu = -1,
			  .flags = blocked->flags & CHUNK_WAIT_TRUNCATED ? CHUNK_SAMPLE_TRUNCATED
									 : 0);
		if (chunk->samples.count >= SAMPLES_A_CHUNK && hand_over(sampler, error) < 0)
			return -1;
	}
	return 0;
}

static int add_labelled(struct sampler *sampler, struct blocked time, const char *label,
			struct hc_error *error)
{
	struct chunk *chunk = sampler->walk.names;
	uint32_t frame = chunk_add(chunk, frames, .symbol = chunk_add_string(chunk, label));

	time.stack = chunk_add(chunk, stacks, .frame = frame);
	time.flags = 0;
	return add_samples(sampler, &time, error);
}

static int add_blocked(const struct blocked *blocked, void *context, struct hc_error *error)
{
	struct sampler *sampler = context;

	if (!blocked->brief)
		return add_samples(sampler, blocked, error);
	return sampler->focus.all_off_cpu ? add_labelled(sampler, *blocked, OFF_CPU_BRIEF, error)
					  : 0;
}

static int add_time(const struct thread_time *time, void *context, struct hc_error *error)
{
	const struct {
		const char *label;
		uint64_t us;
	} parts[] = { { OFF_CPU_WAITING, time->row.cpu_wait_us },
		      { OFF_CPU_THROTTLED, time->row.throttled_us },
		      { OFF_CPU_BRIEF, time->row.brief_us },
		      { OFF_CPU_UNEXPLAINED, time->row.unexplained_us } };
	struct blocked part = { time->thread, .since = time->since, .until = time->until };

	for (size_t i = 0; i < LENGTH(parts); i++) {
		part.ns = thread_time_ns(time, parts[i].us);
		if (part.ns && add_labelled(context, part, parts[i].label, error) < 0)
			return -1;
	}
	return 0;
}

static int note_host(const struct selected *selected, void *context, struct hc_error *error UNUSED)
{
	struct chunk *chunk = ((struct sampler *)context)->walk.names;
	const struct chunk *read = selected->chunk;

	if (read->host) {
		chunk->host = chunk_add_string(chunk, chunk_text(read, read->host));
		chunk->boot_id = chunk_add_string(chunk, chunk_text(read, read->boot_id));
		chunk->scope = chunk_add_string(chunk, chunk_text(read, read->scope));
		chunk->clock_offset = read->clock_offset;
	}
	return 0;
}

static int forget_names(void *context, struct hc_error *error)
{
	return hand_over(context, error);
}

static void sampler_free(struct sampler *sampler)
{
	selected_waits_walk_free(&sampler->walk);
}

int off_cpu_read(struct source *source, int64_t since, int64_t until, chunk_visitor *visit,
		 void *context, struct hc_error *error)
{
	struct selection selection = *source->focus.selection;
	CLEANUP(coverage_free) struct coverage coverage = { 0 };
	CLEANUP(sampler_free)
	struct sampler sampler = {
		.walk = { .visit = add_blocked,
			  .visit_time = source->focus.all_off_cpu ? add_time : NULL,
			  .visit_chunk = note_host,
			  .forget_names = forget_names,
			  .context = &sampler },
		.focus = source->focus,
		.visit = visit,
		.context = context,
	};

	selection.since = since;
	selection.until = until;
	/* Those names may be added further on. */
	selection.containers.count = selection.pods.count = 0;
	if (selected_waits_walk(&sampler.walk, source, &selection, &coverage, error) < 0)
		return -1;
	/* The others are stored, and so are known to the reader already. */
	array_for_each(loss, &coverage.losses)
		if (loss_find(loss->kind) == LOSS_THREADS_NOT_TOLD_APART)
			chunk_add(sampler.walk.names, losses, loss->since, loss->until, loss->count,
				  .kind = chunk_add_string(sampler.walk.names, loss->kind));
	return hand_over(&sampler, error);
}
