#include "record/archiver.h"

#include "base/worker.h"
#include "store/writer.h"

/* In chunks, so about as many seconds. */
enum {
	QUEUE_LIMIT = 30
};

struct archiver {
	const struct history_options *options;
	struct store_writer *writer; /* the worker's */
	struct worker *worker;
	bool wants_census;
	unsigned censuses_queued;
	bool failing;
	struct chunk_loss unwritten; /* of chunks; `count` is 0 if there is nothing to report */
};

struct append_job {
	struct job job;
	struct archiver *archiver;
	struct chunk *chunk;
	struct chunk_loss reported; /* what this chunk tells of earlier ones */
	bool wants_census;
	struct hc_error failure;
};

struct archiver *archiver_open(const struct history_options *options, struct hc_error *error)
{
	struct store_limits limits = { options->max_size, options->max_age_ns };
	struct archiver *archiver = calloc(1, sizeof(*archiver));

	if (!archiver) {
		error_memory(error);
		return NULL;
	}
	archiver->options = options;
	if (!(archiver->writer = store_writer_open(options->directory, &limits, error)) ||
	    !(archiver->worker = worker_new("hindcast-store", QUEUE_LIMIT, error))) {
		archiver_close(archiver, NULL);
		return NULL;
	}
	return archiver;
}

static void add_unwritten(struct archiver *archiver, int64_t since, int64_t until, uint64_t count)
{
	struct chunk_loss *loss = &archiver->unwritten;

	if (!count)
		return;
	loss->since = loss->count ? MIN(loss->since, since) : since;
	loss->until = loss->count ? MAX(loss->until, until) : until;
	loss->count += count;
}

/* Says so once when writing begins to fail, and once when it works again. */
static void note_outcome(struct archiver *archiver, struct hc_error *failure)
{
	const struct history_options *options = archiver->options;
	bool failing = failure->code != 0;

	if (failing != archiver->failing && options->notify) {
		error_prefix(failure, "history is not being kept");
		options->notify(failing ? failure->message : "history is being kept again",
				options->context);
	}
	archiver->failing = failing;
}

static void append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;

	store_writer_append(own->archiver->writer, own->chunk, &own->failure);
	own->wants_census = store_writer_wants_census(own->archiver->writer);
}

static void finish_append(struct job *job)
{
	struct append_job *own = (struct append_job *)job;
	struct archiver *archiver = own->archiver;

	if (own->failure.code) {
		add_unwritten(archiver, own->reported.since, own->reported.until,
			      own->reported.count);
		add_unwritten(archiver, own->chunk->since, own->chunk->until,
			      own->chunk->samples.count);
	} else {
		archiver->wants_census = own->wants_census;
	}
	note_outcome(archiver, &own->failure);
	archiver->censuses_queued -= (own->chunk->flags & CHUNK_CENSUS) != 0;
	chunk_free(own->chunk);
	free(own);
}

void archiver_submit(struct archiver *archiver, struct chunk *chunk)
{
	struct append_job *own = malloc(sizeof(*own));

	worker_collect(archiver->worker);
	if (!own) {
		add_unwritten(archiver, chunk->since, chunk->until, chunk->samples.count);
		chunk_free(chunk);
		return;
	}
	*own = (struct append_job){ { .run = append, .finish = finish_append },
				    archiver,
				    chunk,
				    .reported = archiver->unwritten };
	archiver->unwritten.count = 0;
	archiver->censuses_queued += (chunk->flags & CHUNK_CENSUS) != 0;
	if (own->reported.count) {
		own->reported.kind = chunk_add_string(chunk, "unwritten-samples");
		chunk_add_row(chunk, &chunk->losses.set, &own->reported);
	}
	if (chunk->failed)
		error_memory(&own->failure);
	else if (worker_submit(archiver->worker, &own->job))
		return;
	else
		error_set(&own->failure, EAGAIN, "the disk under %s is %d seconds behind",
			  archiver->options->directory, QUEUE_LIMIT);
	finish_append(&own->job);
}

bool archiver_wants_census(struct archiver *archiver)
{
	worker_collect(archiver->worker);
	return archiver->wants_census && !archiver->censuses_queued;
}

int archiver_close(struct archiver *archiver, struct hc_error *error)
{
	if (!archiver)
		return 0;
	if (archiver->worker)
		worker_flush(archiver->worker);
	worker_free(archiver->worker);

	int result = archiver->writer ? store_writer_close(archiver->writer, error) : 0;

	free(archiver);
	return result;
}
