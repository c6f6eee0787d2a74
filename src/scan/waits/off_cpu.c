#include "scan/waits/off_cpu.h"

#include "scan/intervals.h"
#include "scan/waits/selected_waits.h"

enum {
	SAMPLES_A_CHUNK = 1 << 18
};

/* The walk's names are its chunk too. */
struct sampler {
	struct wait_walk walk;
	struct scan_entry *target;
	bool takes_all;
	struct steps steps[2];
};

static int flush(void *context, struct hc_error *error)
{
	struct sampler *sampler = context;
	struct chunk *chunk = sampler->walk.names;

	if (chunk->failed)
		return error_memory(error);
	if (!chunk->samples.count && !chunk->losses.count)
		return 0;
	chunk_sort(chunk);
	chunk->since =
		chunk->samples.count ? chunk->samples.items->time : chunk->losses.items->since;
	chunk->until = chunk->samples.count ? array_last(&chunk->samples)->time : chunk->since;
	chunk->flags = CHUNK_OFF_CPU;

	int result = scan_deliver(sampler->target, chunk, error);

	row_set_clear(&chunk->samples.set);
	return result;
}

static int64_t end_of_step(struct steps steps, int64_t time)
{
	return steps.length_ns ? step_at_time(steps, time).until : INT64_MAX;
}

static int add_samples(struct sampler *sampler, const struct blocked *blocked,
		       struct hc_error *error)
{
	struct chunk *chunk = sampler->walk.names;
	int64_t left = blocked->ns;

	for (size_t i = 0; i < LENGTH(sampler->steps); i++)
		if (sampler->steps[i].length_ns &&
		    intervals_check_count(blocked->until - blocked->since,
					  sampler->steps[i].length_ns, error) < 0)
			return -1;

	uint32_t event = chunk_add(chunk, events, .name = chunk_add_string(chunk, OFF_CPU_EVENT),
				   .flags = CHUNK_EVENT_NANOSECONDS, .base_period = MICROSECOND);

	for (int64_t time = blocked->since, next; time < blocked->until; time = next) {
		next = MIN(end_of_step(sampler->steps[0], time),
			   end_of_step(sampler->steps[1], time));
		next = MIN(next, blocked->until);

		int64_t part = (int64_t)((__int128)left * (next - time) / (blocked->until - time));

		left -= part;
		chunk_add(chunk, samples, .time = time, .period = (uint64_t)part, .event = event,
			  .thread = blocked->thread, .stack = blocked->stack, .cpu = -1,
			  .flags = blocked->flags & CHUNK_WAIT_TRUNCATED ? CHUNK_SAMPLE_TRUNCATED
									 : 0);
		if (chunk->samples.count >= SAMPLES_A_CHUNK && flush(sampler, error) < 0)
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
	return sampler->takes_all ? add_labelled(sampler, *blocked, OFF_CPU_BRIEF, error) : 0;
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

static int add_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	struct sampler *sampler = state;
	const struct chunk *read = selected->chunk;

	if (wait_walk_add(&sampler->walk, selected, error) < 0)
		return -1;

	struct chunk *chunk = sampler->walk.names;

	if (read->host) {
		chunk->host = chunk_add_string(chunk, chunk_text(read, read->host));
		chunk->boot_id = chunk_add_string(chunk, chunk_text(read, read->boot_id));
		chunk->scope = chunk_add_string(chunk, chunk_text(read, read->scope));
		chunk->clock_offset = read->clock_offset;
	}
	return 0;
}

static int want_waits(struct scan_entry *entry, const struct source *source UNUSED,
		      struct hc_error *error)
{
	struct sampler *sampler = entry->state;

	sampler->walk = (struct wait_walk){ .visit = add_blocked,
					    .visit_time = sampler->takes_all ? add_time : NULL,
					    .forget_names = flush,
					    .context = sampler };
	return wait_walk_want(&sampler->walk, entry, error);
}

static int finish(void *state, struct hc_error *error)
{
	struct sampler *sampler = state;

	if (wait_walk_finish(&sampler->walk, error) < 0)
		return -1;
	/* The others are stored, and so are known to the reader already. */
	array_for_each(loss, &sampler->walk.coverage->losses)
		if (loss_find(loss->kind) == LOSS_THREADS_NOT_TOLD_APART)
			chunk_add(sampler->walk.names, losses, loss->since, loss->until,
				  loss->count,
				  .kind = chunk_add_string(sampler->walk.names, loss->kind));
	return flush(sampler, error);
}

static void sampler_free(void *state)
{
	wait_walk_free(&((struct sampler *)state)->walk);
}

void off_cpu_scan(struct scan *scan, struct scan_entry *target, enum off_cpu_time time,
		  struct steps intervals)
{
	static const struct analysis analysis = { sizeof(struct sampler), want_waits, add_chunk,
						  .finish = finish, .free = sampler_free };

	if (target && scan->source->is_store &&
	    selection_wants_event(&target->selection, OFF_CPU_EVENT))
		scan_add(scan, &analysis, &target->selection, NULL,
			 &(struct sampler){ .target = target,
					    .takes_all = time == OFF_CPU_ALL,
					    .steps = { target->want.steps, intervals } });
}
