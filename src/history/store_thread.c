#include "history/store_thread.h"

#include <stdio.h>

#include "base/times.h"
#include "base/worker.h"

/* In chunks, so about as many seconds. */
enum {
	QUEUE_LIMIT = 30
};

struct archiver {
	const struct history_options *options;
	struct store_writer *writer; /* the worker's, like the outbox */
	struct outbox outbox;
	struct worker *worker;
	bool wants_census;
	unsigned censuses_queued;
	uint64_t lent;
	struct storage_state state;
	struct chunk_loss refused; /* the chunks that the worker had no room for */
};

struct append_job {
	struct job job;
	struct archiver *archiver;
	struct chunk *chunk;
	uint64_t complete_until;
	struct chunk_loss refused; /* before this chunk */
	uint64_t lent;
	bool wants_census;
	struct arrears arrears;
	struct hc_error failure;
};

static void notify(const struct archiver *archiver, const char *message)
{
	if (archiver->options->notify)
		archiver->options->notify(message, archiver->options->context);
}

static void publish(const struct archiver *archiver)
{
	if (archiver->options->publish)
		archiver->options->publish(&archiver->state, archiver->options->context);
}

static void note_max_size(struct archiver *archiver)
{
	struct hc_error remark;

	archiver->state.max_size = store_writer_max_size(archiver->writer);
	error_set(&remark, ENOSPC, "the filesystem of %s is too small for max-size; %s is kept",
		  archiver->options->path, size_format(archiver->state.max_size).text);
	if (archiver->state.max_size < archiver->options->max_size)
		notify(archiver, remark.message);
	publish(archiver);
}

struct archiver *archiver_open(const struct history_options *options, struct hc_error *error)
{
	struct store_limits limits = { options->max_size, options->max_age_ns };
	struct archiver *archiver = calloc(1, sizeof(*archiver));

	if (!archiver) {
		error_memory(error);
		return NULL;
	}
	archiver->options = options;
	archiver->writer = store_writer_open_in(options->directory, options->path, &limits, error);
	outbox_begin(&archiver->outbox, archiver->writer);
	if (!archiver->writer ||
	    !(archiver->worker = worker_new("hindcast-store", QUEUE_LIMIT, error))) {
		archiver_close(archiver, NULL);
		return NULL;
	}
	note_max_size(archiver);
	return archiver;
}

/* The log hears once when writing begins to fail, and once when it works again. */
static void note_outcome(struct archiver *archiver, struct hc_error *failure)
{
	bool was_failing = archiver->state.failure.code != 0;

	archiver->state.failure = failure->code ? *failure : (struct hc_error){ 0 };
	publish(archiver);
	if (was_failing && !failure->code) {
		notify(archiver, "history is being written again");
	} else if (!was_failing && failure->code) {
		error_prefix(failure, "history is not being written");
		notify(archiver, failure->message);
	}
}

static void note_disk(const struct archiver *archiver, const struct disk_state *disk)
{
	const struct disk_state *before = &archiver->state.arrears.disk;
	struct hc_error remark;

	if (disk->is_full != before->is_full)
		notify(archiver, disk->is_full ? "the disk is full; history goes into its reserve, "
						 "and then into the room of its oldest files"
					       : "the disk has room again");
	if (disk->freed.files == before->freed.files)
		return;
	error_set(&remark, ENOSPC, "history up to %s was removed for the full disk; %s so far",
		  time_format_local(disk->freed.extent.until, 0).text,
		  size_format(disk->freed.size).text);
	notify(archiver, remark.message);
}

static void append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;
	struct outbox *outbox = &own->archiver->outbox;

	store_writer_lend(outbox->writer, own->lent);
	unwritten_add(&outbox->untold[OUTBOX_UNWRITTEN], own->refused);
	/* While blocks wait, a census each second would only crowd them out. */
	own->wants_census = outbox_send(outbox, own->chunk, &own->failure) == 0 &&
			    store_writer_wants_census(outbox->writer);
	own->arrears = outbox->arrears;
}

static void finish_append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;
	struct archiver *archiver = own->archiver;

	archiver->wants_census = own->wants_census;
	note_disk(archiver, &own->arrears.disk);
	archiver->state.arrears = own->arrears;
	if (!own->failure.code)
		archiver->state.complete_until = own->complete_until;
	note_outcome(archiver, &own->failure);
	archiver->censuses_queued -= (own->chunk->flags & CHUNK_CENSUS) != 0;
	chunk_free(own->chunk);
	free(own);
}

static int enqueue(struct archiver *archiver, struct chunk *chunk, uint64_t complete_until,
		   struct hc_error *error)
{
	AUTO_FREE struct append_job *own = malloc(sizeof(*own));
	bool is_census = chunk->flags & CHUNK_CENSUS;

	if (!own)
		return error_memory(error);
	*own = (struct append_job){ { .run = append, .finish = finish_append },
				    archiver,
				    chunk,
				    complete_until,
				    .refused = archiver->refused,
				    .lent = archiver->lent };
	if (!worker_submit(archiver->worker, &own->job))
		return error_set(error, EAGAIN, "the disk under %s is %d seconds behind",
				 archiver->options->path, QUEUE_LIMIT);
	own = NULL;
	archiver->refused.count = 0;
	archiver->censuses_queued += is_census;
	return 0;
}

void archiver_submit(struct archiver *archiver, struct chunk *chunk, uint64_t complete_until)
{
	struct hc_error failure;

	worker_collect(archiver->worker);
	if (enqueue(archiver, chunk, complete_until, &failure) == 0)
		return;
	unwritten_add(&archiver->refused, unwritten_chunk(chunk));
	archiver->state.arrears.dropped_samples += chunk->samples.count;
	archiver->wants_census = false;
	note_outcome(archiver, &failure);
	chunk_free(chunk);
}

void archiver_lend(struct archiver *archiver, uint64_t size)
{
	archiver->lent = size;
}

bool archiver_wants_census(struct archiver *archiver)
{
	worker_collect(archiver->worker);
	return archiver->wants_census && !archiver->censuses_queued;
}

int archiver_check(const struct archiver *archiver, struct hc_error *error)
{
	if (archiver->state.failure.code != ENOENT)
		return 0;
	return error_set(error, ENOENT, "%s was removed", archiver->options->path);
}

int archiver_close(struct archiver *archiver, struct hc_error *error)
{
	if (!archiver)
		return 0;
	if (archiver->worker)
		worker_flush(archiver->worker);
	worker_free(archiver->worker);

	const struct storage_state *state = &archiver->state;
	int result = store_writer_close(archiver->writer, error);

	if (archiver->refused.count)
		result = error_set(
			error, EAGAIN,
			"the last %s of history is lost: the disk under %s was too slow",
			duration_format(archiver->refused.until - archiver->refused.since).text,
			archiver->options->path);
	if (state->arrears.held_size)
		result = error_set(error, state->failure.code, "the last %s of history is lost: %s",
				   duration_format(state->arrears.held_ns).text,
				   state->failure.message);
	outbox_free(&archiver->outbox);
	free(archiver);
	return result;
}
