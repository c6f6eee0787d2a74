#include "perfrecord/backward_rings.h"

#include "base/units.h"
#include "perfrecord/dump.h"

#define PEEK_INTERVAL (100 * MILLISECOND)
#define PEEK_SIZE (16 * KIB)

enum {
	DUMPED_TASK_LIMIT = 8192
};

/* A ring's head at some time. The heads count down from 0. */
struct head_mark {
	uint64_t head;
	uint64_t time;
};

struct backward_ring {
	const struct hc_ring *ring;
	uint64_t dumped;  /* the head as of the last dump that was committed */
	uint64_t dumping; /* and as of the last one written */
	uint64_t peeked;
	uint64_t horizon; /* it holds nothing older */
	struct head_mark next_horizon;
};

/* How far things had got, at some dump. */
struct progress {
	uint64_t time;
	uint64_t lost_records;
};

struct backward_rings {
	const struct record_options *options;
	struct task_log task_log;
	ARRAY(struct backward_ring) rings;
	struct progress started;
	struct progress dumped;
	struct progress dumping;
	uint64_t next_tick;
	uint64_t next_peek;
	uint64_t peek_size;
};

struct backward_rings *backward_rings_new(const struct record_options *options,
					  const struct record_target *target,
					  struct hc_error *error)
{
	struct backward_rings *backward = allocate(sizeof(*backward), error);

	if (!backward)
		return NULL;
	backward->options = options;
	if (task_log_start(&backward->task_log, options->events, target, error) < 0)
		backward_rings_free(TAKE(backward));
	return backward;
}

void backward_rings_free(struct backward_rings *backward)
{
	if (!backward)
		return;
	task_log_free(&backward->task_log);
	array_free(&backward->rings);
	free(backward);
}

int backward_rings_start(struct backward_rings *backward, struct hc_error *error)
{
	const struct hc_events *events = backward->options->events;

	backward->started.time = backward->dumped.time = clock_monotonic();
	array_for_each(event, &events->list)
		backward->peek_size =
			MAX(backward->peek_size, PEEK_SIZE + (*event)->attr.sample_stack_user);
	array_for_each(ring, &events->rings)
		if ((*ring)->backward &&
		    !array_append(&backward->rings, (struct backward_ring){ .ring = *ring }))
			return error_memory(error);
	return 0;
}

static uint64_t head_of(const struct backward_ring *own)
{
	return __atomic_load_n(&own->ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Once a whole ring's worth has been written since a mark, all before it has gone. */
static uint64_t update_horizon(struct backward_ring *own, uint64_t now)
{
	uint64_t head = head_of(own);

	if (head == 0 || own->next_horizon.head - head >= own->ring->size) {
		own->horizon = own->next_horizon.time;
		own->next_horizon = (struct head_mark){ head, now };
	}
	return own->horizon;
}

/*
 * The binaries of a process that was running before us have been mapped unseen. A look at each
 * ring's newest samples has those that matter captured, at a cost that no flood can raise.
 */
static int peek(struct backward_rings *backward, struct backward_ring *own, struct hc_error *error)
{
	AUTO_BUFFER struct buffer records = { 0 };
	int64_t offset = clock_offset(backward->options->sampling.clock);
	uint64_t head = head_of(own);
	struct hc_record record;

	if (head == own->peeked)
		return 0;
	own->peeked = head + MIN(own->peeked - head, backward->peek_size);
	if (ring_copy_backward(own->ring, &own->peeked, &records) < 0)
		return error_memory(error);
	for (size_t at = 0; at < records.size; at += record.header->size)
		if (dump_decode(own->ring, (const void *)(records.data + at), offset, &record) &&
		    record.kind == HC_RECORD_SAMPLE)
			task_log_look(&backward->task_log, &record);
	return 0;
}

int backward_rings_tick(struct backward_rings *backward, struct hc_error *error)
{
	uint64_t now = clock_monotonic();
	uint64_t horizon = now;

	if (now < backward->next_tick)
		return (int)howmany(backward->next_tick - now, MILLISECOND);
	backward->next_tick = now + TASK_LOG_TICK_MS * MILLISECOND;
	if (task_log_update(&backward->task_log, error) < 0)
		return -1;
	if (now < backward->next_peek)
		return TASK_LOG_TICK_MS;
	backward->next_peek = now + PEEK_INTERVAL;
	array_for_each(own, &backward->rings) {
		uint64_t oldest = update_horizon(own, now);

		horizon = MIN(horizon, oldest);
		if (peek(backward, own, error) < 0)
			return -1;
	}
	/* A quiet ring holds its samples for ever, so those once dumped may lose their names. */
	if (backward->task_log.tracker->tasks->ended_count > DUMPED_TASK_LIMIT)
		horizon = MAX(horizon, backward->dumped.time);
	task_log_forget(&backward->task_log, horizon);
	return TASK_LOG_TICK_MS;
}

uint64_t backward_rings_pending(const struct backward_rings *backward)
{
	uint64_t bytes = 0;

	array_for_each(own, &backward->rings)
		bytes += own->dumped - head_of(own);
	return bytes;
}

int backward_rings_dump(struct backward_rings *backward, bool whole, struct record_file *file,
			struct hc_error *error)
{
	const struct progress *from = whole ? &backward->started : &backward->dumped;
	CLEANUP(dump_free)
	struct dump dump = { .task_log = &backward->task_log,
			     .clock_offset = clock_offset(backward->options->sampling.clock),
			     .since = from->time,
			     .until = clock_monotonic() };

	array_for_each(own, &backward->rings) {
		own->dumping = whole ? 0 : own->dumped;
		if (dump_copy_ring(&dump, own->ring, &own->dumping, error) < 0)
			return -1;
	}
	if (task_log_update(&backward->task_log, error) < 0)
		return -1;
	backward->dumping = (struct progress){ dump.until, backward->task_log.lost_records };
	dump_add_loss(&dump, LOSS_LOST_TASK_RECORDS,
		      backward->dumping.lost_records - from->lost_records, dump.until);
	return dump_write(&dump, file, error);
}

void backward_rings_commit(struct backward_rings *backward)
{
	array_for_each(own, &backward->rings)
		own->dumped = own->dumping;
	backward->dumped = backward->dumping;
}
