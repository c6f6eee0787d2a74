#include "perfrecord/forward_rings.h"

#include <poll.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "capture/ring.h"
#include "perfdata/existing_tasks.h"

enum {
	CPUS_A_THREAD = 16
};

struct existing_tasks_job {
	struct job job;
	const struct forward_rings *forward;
	struct buffer *records;
	struct hc_error failure;
	int result;
};

void forward_rings_free(struct forward_rings *forward)
{
	worker_free(TAKE(forward->worker));
	drain_threads_free(TAKE(forward->drain));
}

/* A round is a promise that nothing much older will follow. */
static bool may_end_round(const struct record_options *options)
{
	return !options->side_band.existing_tasks_last && !options->least_flush &&
	       !record_has_rings(options, true);
}

int forward_rings_drain(struct forward_rings *forward, uint64_t least, struct hc_error *error)
{
	AUTO_BUFFER struct buffer round = { 0 };

	/* Samples first: what names them was written before them, and so is in this file too. */
	int samples = drain_threads_drain(forward->drain, forward->options->events, least,
					  forward->file, NULL, error);
	int others = samples < 0 ? -1
				 : drain_threads_drain(forward->drain, forward->side_band, 0,
						       forward->file, forward->opening, error);

	if (others < 0)
		return -1;
	if (!(samples || others) || !may_end_round(forward->options))
		return 0;
	synthesise_round(&round);
	return record_file_write(forward->file, &round, error);
}

static int take_existing_tasks(const struct forward_rings *forward, bool is_first,
			       struct buffer *records, struct hc_error *error)
{
	const struct stamp *stamp = &forward->file->catalogue->stamp;
	const id_list *processes = &forward->target->processes;
	const struct perf_event_attr *side_band = &forward->side_band->list.items[0]->attr;
	enum existing_tasks_depth depth =
		side_band->mmap_data ? EXISTING_TASKS_DATA : EXISTING_TASKS_CODE;

	if (is_first && side_band->enable_on_exec)
		depth = EXISTING_TASKS_NAMES; /* until its exec, the command is a copy of us */
	/* Later on, any process may be a descendant of those that were chosen. */
	if (synthesise_threads(records, stamp, depth, processes->items,
			       is_first ? processes->count : 0, error) < 0)
		return -1;
	return side_band->cgroup ? synthesise_cgroups(records, stamp, error) : 0;
}

static size_t count_threads(const struct record_options *options)
{
	size_t rings = 0;

	array_for_each(ring, &options->events->rings)
		rings += !(*ring)->backward;

	size_t most = MAX(MIN(rings, (size_t)get_nprocs()), 1);

	if (options->threads)
		return MIN(options->threads, most);
	return options->excludes_self ? 1 : howmany(most, CPUS_A_THREAD);
}

int forward_rings_begin(struct forward_rings *forward, struct hc_error *error)
{
	AUTO_BUFFER struct buffer records = { 0 };

	forward->drain = drain_threads_new(count_threads(forward->options),
					   forward->options->zstd_level, error);
	if (!forward->drain)
		return error_prefix(error, "--threads");
	if (!forward->options->side_band.existing_tasks_last &&
	    take_existing_tasks(forward, true, &records, error) < 0)
		return -1;
	return record_file_write(forward->file, &records, error);
}

static void run_existing_tasks(struct job *job)
{
	struct existing_tasks_job *own = (struct existing_tasks_job *)job;

	own->result = take_existing_tasks(own->forward, false, own->records, &own->failure);
}

static int take_existing_tasks_while_draining(struct forward_rings *forward, struct buffer *records,
					      struct hc_error *error)
{
	struct existing_tasks_job own = { { .run = run_existing_tasks },
					  forward,
					  .records = records };
	int result = 0;

	if (!forward->worker && !(forward->worker = worker_new("hindcast-proc", 1, error)))
		return -1;
	worker_submit(forward->worker, &own.job);
	for (; worker_held(forward->worker) && result == 0; worker_collect(forward->worker)) {
		poll(NULL, 0, 1);
		result = forward_rings_drain(forward, 0, error);
	}
	worker_flush(forward->worker);
	return result < 0 || own.result == 0
		       ? result
		       : error_set(error, own.failure.code, "%s", own.failure.message);
}

static uint64_t read_losses(const struct hc_events *events)
{
	uint64_t lost = 0;

	array_for_each(ring, &events->rings)
		lost += ring_dropped(*ring);
	return lost;
}

/* The kernel reports a loss ahead of the next record, and after the last there is none. */
static void put_unreported_losses(struct forward_rings *forward, struct buffer *records)
{
	struct record_file *file = forward->file;
	struct stamp stamp = file->catalogue->stamp;
	uint64_t total = read_losses(forward->options->events) + read_losses(forward->side_band);
	uint64_t reported = forward->lost + file->lost;

	if (total <= reported)
		return;
	stamp.time = (uint64_t)clock_read(forward->options->sampling.clock);
	synthesise_loss(records, &stamp, total - reported);
	file->lost += total - reported;
}

/*
 * A task that is born while /proc is being read may be missed there, and its records go to this
 * file. So the next file gets a copy of the side band from just before that reading.
 */
int forward_rings_cut(struct forward_rings *forward, struct buffer *opening, struct hc_error *error)
{
	AUTO_BUFFER struct buffer existing = { 0 };
	AUTO_BUFFER struct buffer meanwhile = { 0 };
	bool existing_tasks_last = forward->options->side_band.existing_tasks_last;
	int result = 0;

	forward->opening = opening ? &meanwhile : NULL;
	if (opening || existing_tasks_last)
		result = take_existing_tasks_while_draining(forward, &existing, error);
	if (result == 0)
		result = forward_rings_drain(forward, 0, error);
	forward->opening = NULL;
	if (result < 0)
		return -1;
	if (opening && !existing_tasks_last) {
		*opening = existing;
		existing = (struct buffer){ 0 };
	}
	if (opening)
		buffer_put(opening, meanwhile.data, meanwhile.size);
	else
		put_unreported_losses(forward, &existing);
	forward->lost += forward->file->lost;
	return meanwhile.failed ? error_memory(error)
				: record_file_write(forward->file, &existing, error);
}
