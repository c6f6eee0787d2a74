#include "store/write_queue.h"

#include <string.h>

#include "store/outage.h"

static const enum loss_kind kinds[WRITE_QUEUE_LOSS_COUNT] = {
	[WRITE_QUEUE_UNWRITTEN] = LOSS_UNWRITTEN_SAMPLES,
	[WRITE_QUEUE_FULL_DISK] = LOSS_FULL_DISK,
	[WRITE_QUEUE_FREED] = LOSS_FREED_SEGMENTS,
};

struct queued_block {
	STAILQ_ENTRY(queued_block) next;
	struct chunk_loss told[WRITE_QUEUE_LOSS_COUNT];
	uint64_t samples;
	struct block_header header;
	char body[];
};

void unwritten_add(struct chunk_loss *total, struct chunk_loss more)
{
	if (!more.count)
		return;
	total->since = total->count ? MIN(total->since, more.since) : more.since;
	total->until = total->count ? MAX(total->until, more.until) : more.until;
	total->count += more.count;
}

void write_queue_begin(struct write_queue *queue, struct store_writer *writer)
{
	struct store_span outage =
		writer ? store_writer_earlier_outage(writer) : (struct store_span){ 0 };

	*queue = (struct write_queue){ .writer = writer, .has_marked_outage = outage.until != 0 };
	if (outage.until)
		queue->untold[WRITE_QUEUE_FULL_DISK] =
			(struct chunk_loss){ outage.since, outage.until,
					     .count = outage_seconds(outage) };
	STAILQ_INIT(&queue->blocks);
}

static void weigh(struct unwritten *unwritten, const struct queued_block *queued, int sign)
{
	unwritten->held_size += sign * (sizeof(*queued) + queued->header.packed_size);
	unwritten->held_ns += sign * (queued->header.extent.until - queued->header.extent.since);
}

static void remove_oldest(struct write_queue *queue, bool is_written)
{
	AUTO_FREE struct queued_block *queued = STAILQ_FIRST(&queue->blocks);

	STAILQ_REMOVE_HEAD(&queue->blocks, next);
	weigh(&queue->unwritten, queued, -1);
	if (is_written)
		return;

	const struct extent *own = &queued->header.extent;

	for (enum write_queue_loss loss = 0; loss < WRITE_QUEUE_LOSS_COUNT; loss++)
		unwritten_add(&queue->untold[loss], queued->told[loss]);
	unwritten_add(&queue->untold[WRITE_QUEUE_UNWRITTEN],
		      (struct chunk_loss){ own->since, own->until, .count = queued->samples });
	unwritten_add(&queue->untold[WRITE_QUEUE_FULL_DISK],
		      (struct chunk_loss){ own->since, own->until,
					   .count = queue->unwritten.disk.is_full });
	queue->unwritten.dropped_samples += queued->samples;
}

void write_queue_free(struct write_queue *queue)
{
	while (!STAILQ_EMPTY(&queue->blocks))
		remove_oldest(queue, false);
}

static int write_all(struct write_queue *queue, int64_t now, struct hc_error *error)
{
	for (const struct queued_block *queued; (queued = STAILQ_FIRST(&queue->blocks));) {
		if (store_writer_append_block(queue->writer, &queued->header, queued->body, now,
					      error) < 0)
			return -1;
		remove_oldest(queue, true);
	}
	queue->unwritten.dropped_samples = 0;
	return 0;
}

static struct queued_block *pack_block(struct write_queue *queue, struct chunk *chunk,
				       struct hc_error *error)
{
	AUTO_BUFFER struct buffer block = { 0 };
	struct block_header header;
	struct queued_block *queued = NULL;

	for (enum write_queue_loss loss = 0; loss < WRITE_QUEUE_LOSS_COUNT; loss++)
		if (queue->untold[loss].count) {
			queue->untold[loss].kind = chunk_add_string(chunk, loss_name(kinds[loss]));
			chunk_add_row(chunk, &chunk->losses.set, &queue->untold[loss]);
		}
	if (store_writer_pack(queue->writer, chunk, &block, &header, error) < 0)
		return NULL;
	if (!(queued = malloc(sizeof(*queued) + header.packed_size))) {
		error_memory(error);
		return NULL;
	}
	*queued = (struct queued_block){ .samples = chunk->samples.count, .header = header };
	memcpy(queued->body, block.data + sizeof(header), header.packed_size);
	return queued;
}

static int enqueue(struct write_queue *queue, struct chunk *chunk, struct hc_error *error)
{
	struct queued_block *queued = pack_block(queue, chunk, error);

	if (!queued) {
		unwritten_add(&queue->untold[WRITE_QUEUE_UNWRITTEN], unwritten_chunk(chunk));
		queue->unwritten.dropped_samples += chunk->samples.count;
		return -1;
	}
	memcpy(queued->told, queue->untold, sizeof(queued->told));
	memset(queue->untold, 0, sizeof(queue->untold));
	STAILQ_INSERT_TAIL(&queue->blocks, queued, next);
	weigh(&queue->unwritten, queued, 1);
	return 0;
}

static int send_chunk(struct write_queue *queue, struct chunk *chunk, struct hc_error *error)
{
	uint64_t limit = MIN(WRITE_QUEUE_LIMIT, store_writer_max_size(queue->writer));
	bool is_stuck = !STAILQ_EMPTY(&queue->blocks) && write_all(queue, chunk->until, error) < 0;

	/* Before the chunk is packed, so that it tells of these even if it is the last. */
	while (queue->unwritten.held_size > limit)
		remove_oldest(queue, false);
	if (enqueue(queue, chunk, error) < 0 || is_stuck)
		return -1;
	return write_all(queue, chunk->until, error);
}

int write_queue_send(struct write_queue *queue, struct chunk *chunk, struct hc_error *error)
{
	int result = send_chunk(queue, chunk, error);
	struct removal freed = store_writer_take_freed(queue->writer);

	unwritten_add(&queue->untold[WRITE_QUEUE_FREED],
		      (struct chunk_loss){ freed.extent.since, freed.extent.until,
					   .count = freed.files });
	queue->unwritten.disk = store_writer_disk(queue->writer);

	bool is_out = queue->unwritten.disk.is_full && !STAILQ_EMPTY(&queue->blocks);

	if (is_out || (queue->has_marked_outage && result == 0)) {
		store_writer_mark_outage(queue->writer, is_out ? chunk->until : 0);
		queue->has_marked_outage = is_out;
	}
	return result;
}
