#include "perfrecord/backward_rings.h"

#include "base/units.h"
#include "perfrecord/dump.h"

#define GLANCE_INTERVAL (100 * MILLISECOND)
#define GLANCE_SIZE (16 * KIB)

enum {
	DUMPED_TASK_LIMIT = 8192
};

/* A ring's head at some time. The heads count down from 0. */
struct milestone {
	uint64_t head;
	uint64_t time;
};

struct flight_ring {
	const struct hc_ring *ring;
	uint64_t dumped;  /* the head as of the last dump that was committed */
	uint64_t dumping; /* and as of the last one written */
	uint64_t glanced;
	uint64_t horizon; /* it holds nothing older */
	struct milestone next_horizon;
};

/* How far things had got, at some dump. */
struct progress {
	uint64_t time;
	uint64_t lost_records;
};

struct flight {
	const struct record_options *options;
	struct witness *witness;
	ARRAY(struct flight_ring) rings;
	struct progress started;
	struct progress dumped;
	struct progress dumping;
	uint64_t next_tick;
	uint64_t next_glance;
	uint64_t glance_size;
};

struct flight *flight_new(const struct record_options *options, const struct record_target *target,
			  struct hc_error *error)
{
	AUTO_FREE struct flight *flight = calloc(1, sizeof(*flight));

	if (!flight) {
		error_memory(error);
		return NULL;
	}
	flight->options = options;
	flight->witness = witness_new(options->events, target, error);
	return flight->witness ? TAKE(flight) : NULL;
}

void flight_free(struct flight *flight)
{
	if (!flight)
		return;
	witness_free(flight->witness);
	array_free(&flight->rings);
	free(flight);
}

int flight_start(struct flight *flight, struct hc_error *error)
{
	const struct hc_events *events = flight->options->events;

	flight->started.time = flight->dumped.time = clock_monotonic();
	array_for_each(event, &events->list)
		flight->glance_size =
			MAX(flight->glance_size, GLANCE_SIZE + (*event)->attr.sample_stack_user);
	array_for_each(ring, &events->rings)
		if ((*ring)->backward &&
		    !array_append(&flight->rings, (struct flight_ring){ .ring = *ring }))
			return error_memory(error);
	return 0;
}

static uint64_t head_of(const struct flight_ring *own)
{
	return __atomic_load_n(&own->ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* Once a whole ring's worth has been written since a milestone, all before it has gone. */
static uint64_t update_horizon(struct flight_ring *own, uint64_t now)
{
	uint64_t head = head_of(own);

	if (head == 0 || own->next_horizon.head - head >= own->ring->size) {
		own->horizon = own->next_horizon.time;
		own->next_horizon = (struct milestone){ head, now };
	}
	return own->horizon;
}

/*
 * The binaries of a process that was running before us have been mapped unseen. A look at each
 * ring's newest samples has those that matter captured, at a cost that no flood can raise.
 */
static int glance(struct flight *flight, struct flight_ring *own, struct hc_error *error)
{
	AUTO_BUFFER struct buffer records = { 0 };
	int64_t offset = clock_offset(flight->options->sampling.clock);
	uint64_t head = head_of(own);
	struct hc_record record;

	if (head == own->glanced)
		return 0;
	own->glanced = head + MIN(own->glanced - head, flight->glance_size);
	if (ring_copy_backward(own->ring, &own->glanced, &records) < 0)
		return error_memory(error);
	for (size_t at = 0; at < records.size; at += record.header->size)
		if (dump_decode(own->ring, (const void *)(records.data + at), offset, &record) &&
		    record.kind == HC_RECORD_SAMPLE)
			witness_look(flight->witness, &record);
	return 0;
}

int flight_tick(struct flight *flight, struct hc_error *error)
{
	uint64_t now = clock_monotonic();
	uint64_t horizon = now;

	if (now < flight->next_tick)
		return (int)howmany(flight->next_tick - now, MILLISECOND);
	flight->next_tick = now + WITNESS_TICK_MS * MILLISECOND;
	if (witness_update(flight->witness, error) < 0)
		return -1;
	if (now < flight->next_glance)
		return WITNESS_TICK_MS;
	flight->next_glance = now + GLANCE_INTERVAL;
	array_for_each(own, &flight->rings) {
		uint64_t oldest = update_horizon(own, now);

		horizon = MIN(horizon, oldest);
		if (glance(flight, own, error) < 0)
			return -1;
	}
	/* A quiet ring holds its samples for ever. Those that were dumped may then lose their
	 * names. */
	if (flight->witness->tracker->tasks->ended_count > DUMPED_TASK_LIMIT)
		horizon = MAX(horizon, flight->dumped.time);
	witness_forget(flight->witness, horizon);
	return WITNESS_TICK_MS;
}

uint64_t flight_pending(const struct flight *flight)
{
	uint64_t bytes = 0;

	array_for_each(own, &flight->rings)
		bytes += own->dumped - head_of(own);
	return bytes;
}

int flight_dump(struct flight *flight, bool whole, struct record_file *file, struct hc_error *error)
{
	const struct progress *from = whole ? &flight->started : &flight->dumped;
	CLEANUP(dump_free)
	struct dump dump = { .witness = flight->witness,
			     .clock_offset = clock_offset(flight->options->sampling.clock),
			     .since = from->time,
			     .until = clock_monotonic() };

	array_for_each(own, &flight->rings) {
		own->dumping = whole ? 0 : own->dumped;
		if (dump_copy_ring(&dump, own->ring, &own->dumping, error) < 0)
			return -1;
	}
	if (witness_update(flight->witness, error) < 0)
		return -1;
	flight->dumping = (struct progress){ dump.until, flight->witness->lost_records };
	dump_add_loss(&dump, "lost-task-records", flight->dumping.lost_records - from->lost_records,
		      dump.until);
	return dump_write(&dump, file, error);
}

void flight_commit(struct flight *flight)
{
	array_for_each(own, &flight->rings)
		own->dumped = own->dumping;
	flight->dumped = flight->dumping;
}
