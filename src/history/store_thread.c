#include "history/store_thread.h"

#include <stdio.h>

#include "base/times.h"
#include "base/worker.h"

/* In chunks, so about as many seconds. */
enum {
	QUEUE_LIMIT = 30
};

struct store_thread {
	const struct history_options *options;
	struct store_writer *writer; /* the worker's, like the write queue */
	struct write_queue queue;
	struct worker *worker;
	bool wants_checkpoint;
	unsigned checkpoints_queued;
	uint64_t lent;
	struct storage_state state;
	struct chunk_loss refused; /* the chunks that the worker had no room for */
};

struct append_job {
	struct job job;
	struct store_thread *store_thread;
	struct chunk *chunk;
	uint64_t complete_until;
	struct chunk_loss refused; /* before this chunk */
	uint64_t lent;
	bool wants_checkpoint;
	struct unwritten unwritten;
	struct hc_error failure;
};

static void notify(const struct store_thread *store_thread, const char *message)
{
	if (store_thread->options->notify)
		store_thread->options->notify(message, store_thread->options->context);
}

static void publish(const struct store_thread *store_thread)
{
	if (store_thread->options->publish)
		store_thread->options->publish(&store_thread->state,
					       store_thread->options->context);
}

static void note_max_size(struct store_thread *store_thread)
{
	struct hc_error notice;

	store_thread->state.max_size = store_writer_max_size(store_thread->writer);
	error_set(&notice, ENOSPC, "the filesystem of %s is too small for max-size; %s is kept",
		  store_thread->options->path, size_format(store_thread->state.max_size).text);
	if (store_thread->state.max_size < store_thread->options->max_size)
		notify(store_thread, notice.message);
	publish(store_thread);
}

struct store_thread *store_thread_open(const struct history_options *options,
				       struct hc_error *error)
{
	struct store_limits limits = { options->max_size, options->max_age_ns };
	struct store_thread *store_thread = allocate(sizeof(*store_thread), error);

	if (!store_thread)
		return NULL;
	store_thread->options = options;
	store_thread->writer = store_writer_open(options->directory, options->path, &limits, error);
	write_queue_begin(&store_thread->queue, store_thread->writer);
	if (!store_thread->writer ||
	    !(store_thread->worker = worker_new("hindcast-store", QUEUE_LIMIT, error))) {
		store_thread_close(store_thread, NULL);
		return NULL;
	}
	note_max_size(store_thread);
	return store_thread;
}

/* The log hears once when writing begins to fail, and once when it works again. */
static void note_outcome(struct store_thread *store_thread, struct hc_error *failure)
{
	bool was_failing = store_thread->state.failure.code != 0;

	store_thread->state.failure = failure->code ? *failure : (struct hc_error){ 0 };
	publish(store_thread);
	if (was_failing && !failure->code) {
		notify(store_thread, "history is being written again");
	} else if (!was_failing && failure->code) {
		error_prefix(failure, "history is not being written");
		notify(store_thread, failure->message);
	}
}

static void note_disk(const struct store_thread *store_thread, const struct disk_state *disk)
{
	const struct disk_state *before = &store_thread->state.unwritten.disk;
	struct hc_error notice;

	if (disk->is_full != before->is_full)
		notify(store_thread, disk->is_full
					     ? "the disk is full; history goes into its reserve, "
					       "and then into the room of its oldest files"
					     : "the disk has room again");
	if (disk->freed.files == before->freed.files)
		return;
	error_set(&notice, ENOSPC, "history up to %s was removed for the full disk; %s so far",
		  time_format_local(disk->freed.extent.until, 0).text,
		  size_format(disk->freed.size).text);
	notify(store_thread, notice.message);
}

static void append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;
	struct write_queue *queue = &own->store_thread->queue;

	store_writer_lend(queue->writer, own->lent);
	unwritten_add(&queue->untold[WRITE_QUEUE_UNWRITTEN], own->refused);
	/* While blocks wait, a checkpoint each second would only crowd them out. */
	own->wants_checkpoint = write_queue_send(queue, own->chunk, &own->failure) == 0 &&
				store_writer_wants_checkpoint(queue->writer);
	own->unwritten = queue->unwritten;
}

static void finish_append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;
	struct store_thread *store_thread = own->store_thread;

	store_thread->wants_checkpoint = own->wants_checkpoint;
	note_disk(store_thread, &own->unwritten.disk);
	store_thread->state.unwritten = own->unwritten;
	if (!own->failure.code)
		store_thread->state.complete_until = own->complete_until;
	note_outcome(store_thread, &own->failure);
	store_thread->checkpoints_queued -= (own->chunk->flags & CHUNK_CHECKPOINT) != 0;
	chunk_free(own->chunk);
	free(own);
}

static int enqueue(struct store_thread *store_thread, struct chunk *chunk, uint64_t complete_until,
		   struct hc_error *error)
{
	AUTO_FREE struct append_job *own = malloc(sizeof(*own));
	bool is_checkpoint = chunk->flags & CHUNK_CHECKPOINT;

	if (!own)
		return error_memory(error);
	*own = (struct append_job){ { .run = append, .finish = finish_append },
				    store_thread,
				    chunk,
				    complete_until,
				    .refused = store_thread->refused,
				    .lent = store_thread->lent };
	if (!worker_submit(store_thread->worker, &own->job))
		return error_set(error, EAGAIN, "the disk under %s is %d seconds behind",
				 store_thread->options->path, QUEUE_LIMIT);
	own = NULL;
	store_thread->refused.count = 0;
	store_thread->checkpoints_queued += is_checkpoint;
	return 0;
}

void store_thread_submit(struct store_thread *store_thread, struct chunk *chunk,
			 uint64_t complete_until)
{
	struct hc_error failure;

	worker_collect(store_thread->worker);
	if (enqueue(store_thread, chunk, complete_until, &failure) == 0)
		return;
	unwritten_add(&store_thread->refused, unwritten_chunk(chunk));
	store_thread->state.unwritten.dropped_samples += chunk->samples.count;
	store_thread->wants_checkpoint = false;
	note_outcome(store_thread, &failure);
	chunk_free(chunk);
}

void store_thread_lend(struct store_thread *store_thread, uint64_t size)
{
	store_thread->lent = size;
}

bool store_thread_wants_checkpoint(struct store_thread *store_thread)
{
	worker_collect(store_thread->worker);
	return store_thread->wants_checkpoint && !store_thread->checkpoints_queued;
}

int store_thread_check(const struct store_thread *store_thread, struct hc_error *error)
{
	if (store_thread->state.failure.code != ENOENT)
		return 0;
	return error_set(error, ENOENT, "%s was removed", store_thread->options->path);
}

int store_thread_close(struct store_thread *store_thread, struct hc_error *error)
{
	if (!store_thread)
		return 0;
	if (store_thread->worker)
		worker_flush(store_thread->worker);
	worker_free(store_thread->worker);

	const struct storage_state *state = &store_thread->state;
	int result = store_writer_close(store_thread->writer, error);

	if (store_thread->refused.count)
		result = error_set(
			error, EAGAIN,
			"the last %s of history is lost: the disk under %s was too slow",
			duration_format(store_thread->refused.until - store_thread->refused.since)
				.text,
			store_thread->options->path);
	if (state->unwritten.held_size)
		result = error_set(error, state->failure.code, "the last %s of history is lost: %s",
				   duration_format(state->unwritten.held_ns).text,
				   state->failure.message);
	write_queue_free(&store_thread->queue);
	free(store_thread);
	return result;
}
