#include "perfrecord/forward_rings.h"

#include <poll.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "capture/ring.h"
#include "perfdata/existing_tasks.h"

enum {
	CPUS_A_THREAD = 16
};

struct census_job {
	struct job job;
	const struct spool *spool;
	struct buffer records;
	struct hc_error failure;
	int result;
	bool finished;
};

void spool_free(struct spool *spool)
{
	worker_free(TAKE(spool->worker));
	crew_free(TAKE(spool->crew));
}

/* A round is a promise that nothing much older will follow. */
static bool may_end_round(const struct record_options *options)
{
	return !options->side_band.census_last && !options->least_flush &&
	       !record_has_rings(options, true);
}

int spool_drain(struct spool *spool, uint64_t least, struct hc_error *error)
{
	AUTO_BUFFER struct buffer round = { 0 };

	/* Samples first: whatever names them was written before them, and so is in this file too.
	 */
	int samples =
		crew_drain(spool->crew, spool->options->events, least, spool->file, NULL, error);
	int others = samples < 0 ? -1
				 : crew_drain(spool->crew, spool->side_band, 0, spool->file,
					      spool->opening, error);

	if (others < 0)
		return -1;
	if (!(samples || others) || !may_end_round(spool->options))
		return 0;
	synthesise_round(&round);
	return record_file_write(spool->file, &round, error);
}

static int take_census(const struct spool *spool, bool is_first, struct buffer *records,
		       struct hc_error *error)
{
	const struct stamp *stamp = &spool->file->catalogue->stamp;
	const id_list *processes = &spool->target->processes;
	const struct perf_event_attr *side_band = &spool->side_band->list.items[0]->attr;
	enum census_depth depth = side_band->mmap_data ? CENSUS_DATA : CENSUS_CODE;

	if (is_first && side_band->enable_on_exec)
		depth = CENSUS_NAMES; /* until its exec, the command is a copy of us */
	/* Later on, any process may be a descendant of those that were chosen. */
	if (census_tasks(records, stamp, depth, processes->items, is_first ? processes->count : 0,
			 error) < 0)
		return -1;
	return side_band->cgroup ? census_cgroups(records, stamp, error) : 0;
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

int spool_begin(struct spool *spool, struct hc_error *error)
{
	AUTO_BUFFER struct buffer records = { 0 };

	spool->crew = crew_new(count_threads(spool->options), spool->options->zstd_level, error);
	if (!spool->crew)
		return error_prefix(error, "--threads");
	if (!spool->options->side_band.census_last && take_census(spool, true, &records, error) < 0)
		return -1;
	return record_file_write(spool->file, &records, error);
}

static void run_census(struct job *job)
{
	struct census_job *own = (struct census_job *)job;

	own->result = take_census(own->spool, false, &own->records, &own->failure);
}

static void finish_census(struct job *job)
{
	((struct census_job *)job)->finished = true;
}

static int take_census_while_draining(struct spool *spool, struct buffer *records,
				      struct hc_error *error)
{
	struct census_job own = { { .run = run_census, .finish = finish_census }, .spool = spool };
	int result = 0;

	if (!spool->worker && !(spool->worker = worker_new("hindcast-proc", 1, error)))
		return -1;
	worker_submit(spool->worker, &own.job);
	for (; !own.finished && result == 0; worker_collect(spool->worker)) {
		poll(NULL, 0, 1);
		result = spool_drain(spool, 0, error);
	}
	worker_flush(spool->worker);
	*records = own.records;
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
static void put_unreported_losses(struct spool *spool, struct buffer *records)
{
	struct record_file *file = spool->file;
	struct stamp stamp = file->catalogue->stamp;
	uint64_t total = read_losses(spool->options->events) + read_losses(spool->side_band);
	uint64_t reported = spool->lost + file->lost;

	if (total <= reported)
		return;
	stamp.time = (uint64_t)clock_read(spool->options->sampling.clock);
	synthesise_loss(records, &stamp, total - reported);
	file->lost += total - reported;
}

/*
 * A task that is born while /proc is being read may be missed there, and its records go to this
 * file. So the next file gets a copy of the side band from just before that reading.
 */
int spool_cut(struct spool *spool, struct buffer *opening, struct hc_error *error)
{
	AUTO_BUFFER struct buffer census = { 0 };
	AUTO_BUFFER struct buffer meanwhile = { 0 };
	bool census_last = spool->options->side_band.census_last;
	int result = 0;

	spool->opening = opening ? &meanwhile : NULL;
	if (opening || census_last)
		result = take_census_while_draining(spool, &census, error);
	if (result == 0)
		result = spool_drain(spool, 0, error);
	spool->opening = NULL;
	if (result < 0)
		return -1;
	if (opening && !census_last) {
		*opening = census;
		census = (struct buffer){ 0 };
	}
	if (opening)
		buffer_put(opening, meanwhile.data, meanwhile.size);
	else
		put_unreported_losses(spool, &census);
	spool->lost += spool->file->lost;
	return meanwhile.failed ? error_memory(error)
				: record_file_write(spool->file, &census, error);
}
