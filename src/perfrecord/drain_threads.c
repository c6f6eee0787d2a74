#include "perfrecord/drain_threads.h"

#include "base/worker.h"
#include "capture/decode.h"
#include "capture/ring.h"

enum {
	CACHE_LINE = 64,
	PREFETCH_AHEAD = 32 * CACHE_LINE,
	WORTH_A_THREAD = 128 * 1024, /* bytes; less is done before another thread has woken */
};

/* What one thread has to do in a drain, and what came of it. */
struct share {
	struct perfdata_writer *writer;
	uint64_t size;
	uint64_t samples;
	uint64_t lost;
	uint64_t throttled;
	int result;
};

struct drainer {
	struct job job;
	struct worker *worker; /* NULL for the first */
	struct packer packer;
	ARRAY(struct hc_ring *) rings;
	struct share share;
	struct hc_error failure;
};

struct drain_threads {
	size_t count;
	struct drainer drainers[];
};

static uint64_t count_lost(struct hc_ring *ring, uint64_t position)
{
	const struct perf_event_header *header = ring_record(ring, position);
	struct hc_record record;

	/* The count comes before the trailer, so any attributes will do. */
	return header && record_decode(&(struct perf_event_attr){ 0 }, header, &record)
		       ? record.loss.count
		       : 0;
}

/* Each header tells where the next one is, so without the prefetch every one waits for memory. */
static void tally(struct share *share, struct hc_ring *ring)
{
	const struct perf_event_header *header;
	const char *data = ring->data;
	uint64_t mask = ring->size - 1;
	uint64_t samples = 0;

	for (uint64_t position = ring->tail; position < ring->head; position += header->size) {
		header = (const void *)(data + (position & mask));
		__builtin_prefetch(data + ((position + PREFETCH_AHEAD) & mask));
		__builtin_prefetch(data + ((position + PREFETCH_AHEAD + CACHE_LINE) & mask));
		if (header->type == PERF_RECORD_SAMPLE)
			samples++;
		else if (header->type == PERF_RECORD_THROTTLE)
			share->throttled++;
		else if (header->type == PERF_RECORD_LOST)
			share->lost += count_lost(ring, position);
	}
	share->samples += samples;
}

static void do_share(struct job *job)
{
	struct drainer *drainer = (struct drainer *)job;
	struct share *share = &drainer->share;

	array_for_each(ring, &drainer->rings) {
		struct iovec parts[2];

		ring_unread(*ring, parts);
		share->result = perfdata_write_parts(share->writer, &drainer->packer, parts,
						     LENGTH(parts), &drainer->failure);
		if (share->result < 0)
			return;
		tally(share, *ring);
		ring_release(*ring, (*ring)->head);
	}
}

struct drain_threads *drain_threads_new(size_t threads, int zstd_level, struct hc_error *error)
{
	struct drain_threads *drain =
		allocate(sizeof(*drain) + threads * sizeof(struct drainer), error);

	if (!drain)
		return NULL;
	for (; drain->count < threads; drain->count++) {
		struct drainer *drainer = &drain->drainers[drain->count];

		drainer->job.run = do_share;
		drainer->packer.level = zstd_level;
		if (drain->count && !(drainer->worker = worker_new("hindcast-drain", 1, error))) {
			drain_threads_free(drain);
			return NULL;
		}
	}
	return drain;
}

void drain_threads_free(struct drain_threads *drain)
{
	for (size_t index = 0; drain && index < drain->count; index++) {
		worker_free(drain->drainers[index].worker);
		packer_free(&drain->drainers[index].packer);
		array_free(&drain->drainers[index].rings);
	}
	free(drain);
}

/* The first that has little to do, so that a quiet host wakes no thread; else the least busy. */
static struct drainer *choose_drainer(struct drain_threads *drain)
{
	struct drainer *chosen = drain->drainers;

	for (size_t index = 1; index < drain->count && chosen->share.size >= WORTH_A_THREAD;
	     index++)
		if (drain->drainers[index].share.size < chosen->share.size)
			chosen = &drain->drainers[index];
	return chosen;
}

static bool share_out(struct drain_threads *drain, const struct hc_events *events, uint64_t least,
		      struct buffer *copy)
{
	array_for_each(item, &events->rings) {
		struct hc_ring *ring = *item;
		struct iovec parts[2];

		if (ring->backward || ring_refresh(ring, NULL) < 0 ||
		    ring->head - ring->tail < MAX(MIN(least, ring->size / 4), 1))
			continue;

		struct drainer *drainer = choose_drainer(drain);

		if (!array_append(&drainer->rings, ring))
			return false;
		drainer->share.size += ring->head - ring->tail;
		ring_unread(ring, parts);
		for (size_t index = 0; copy && index < LENGTH(parts); index++)
			buffer_put(copy, parts[index].iov_base, parts[index].iov_len);
	}
	return true;
}

int drain_threads_drain(struct drain_threads *drain, const struct hc_events *events, uint64_t least,
			struct record_file *file, struct buffer *copy, struct hc_error *error)
{
	struct drainer *first = drain->drainers;
	struct drainer *end = first + drain->count;

	for (struct drainer *drainer = first; drainer < end; drainer++) {
		drainer->rings.count = 0;
		drainer->share = (struct share){ .writer = file->writer };
	}
	if (!share_out(drain, events, least, copy))
		return error_memory(error);
	for (struct drainer *drainer = first + 1; drainer < end && drainer->rings.count; drainer++)
		worker_submit(drainer->worker, &drainer->job);
	do_share(&first->job);
	for (struct drainer *drainer = first + 1; drainer < end; drainer++)
		worker_flush(drainer->worker);
	for (struct drainer *drainer = first; drainer < end; drainer++) {
		if (drainer->share.result < 0)
			return error_set(error, drainer->failure.code, "%s",
					 drainer->failure.message);
		file->samples += drainer->share.samples;
		file->lost += drainer->share.lost;
		file->throttled += drainer->share.throttled;
	}
	return first->rings.count > 0;
}
