#include "store/write_queue.h"

#include <string.h>

#include "store/outage.h"

static const char *const loss_kinds[OUTBOX_LOSS_COUNT] = {
	[OUTBOX_UNWRITTEN] = "unwritten-samples",
	[OUTBOX_FULL_DISK] = STORE_FULL_DISK,
	[OUTBOX_FREED] = STORE_FREED_SEGMENTS,
};

/* A block that waits. */
struct letter {
	STAILQ_ENTRY(letter) next;
	struct chunk_loss told[OUTBOX_LOSS_COUNT];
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

void outbox_begin(struct outbox *outbox, struct store_writer *writer)
{
	struct store_span outage =
		writer ? store_writer_earlier_outage(writer) : (struct store_span){ 0 };

	*outbox = (struct outbox){ .writer = writer, .has_marked_outage = outage.until != 0 };
	if (outage.until)
		outbox->untold[OUTBOX_FULL_DISK] =
			(struct chunk_loss){ outage.since, outage.until,
					     .count = outage_seconds(outage) };
	STAILQ_INIT(&outbox->letters);
}

static void weigh(struct arrears *arrears, const struct letter *letter, int sign)
{
	arrears->held_size += sign * (sizeof(*letter) + letter->header.packed_size);
	arrears->held_ns += sign * (letter->header.extent.until - letter->header.extent.since);
}

static void remove_oldest(struct outbox *outbox, bool is_written)
{
	AUTO_FREE struct letter *letter = STAILQ_FIRST(&outbox->letters);

	STAILQ_REMOVE_HEAD(&outbox->letters, next);
	weigh(&outbox->arrears, letter, -1);
	if (is_written)
		return;

	const struct extent *own = &letter->header.extent;

	for (enum outbox_loss loss = 0; loss < OUTBOX_LOSS_COUNT; loss++)
		unwritten_add(&outbox->untold[loss], letter->told[loss]);
	unwritten_add(&outbox->untold[OUTBOX_UNWRITTEN],
		      (struct chunk_loss){ own->since, own->until, .count = letter->samples });
	unwritten_add(&outbox->untold[OUTBOX_FULL_DISK],
		      (struct chunk_loss){ own->since, own->until,
					   .count = outbox->arrears.disk.is_full });
	outbox->arrears.dropped_samples += letter->samples;
}

void outbox_free(struct outbox *outbox)
{
	while (!STAILQ_EMPTY(&outbox->letters))
		remove_oldest(outbox, false);
}

static int write_all(struct outbox *outbox, int64_t now, struct hc_error *error)
{
	for (const struct letter *letter; (letter = STAILQ_FIRST(&outbox->letters));) {
		if (store_writer_append_block(outbox->writer, &letter->header, letter->body, now,
					      error) < 0)
			return -1;
		remove_oldest(outbox, true);
	}
	outbox->arrears.dropped_samples = 0;
	return 0;
}

static struct letter *make_letter(struct outbox *outbox, struct chunk *chunk,
				  struct hc_error *error)
{
	AUTO_BUFFER struct buffer block = { 0 };
	struct block_header header;
	struct letter *letter = NULL;

	for (enum outbox_loss loss = 0; loss < OUTBOX_LOSS_COUNT; loss++)
		if (outbox->untold[loss].count) {
			outbox->untold[loss].kind = chunk_add_string(chunk, loss_kinds[loss]);
			chunk_add_row(chunk, &chunk->losses.set, &outbox->untold[loss]);
		}
	if (store_writer_pack(outbox->writer, chunk, &block, &header, error) < 0)
		return NULL;
	if (!(letter = malloc(sizeof(*letter) + header.packed_size))) {
		error_memory(error);
		return NULL;
	}
	*letter = (struct letter){ .samples = chunk->samples.count, .header = header };
	memcpy(letter->body, block.data + sizeof(header), header.packed_size);
	return letter;
}

static int post(struct outbox *outbox, struct chunk *chunk, struct hc_error *error)
{
	struct letter *letter = make_letter(outbox, chunk, error);

	if (!letter) {
		unwritten_add(&outbox->untold[OUTBOX_UNWRITTEN], unwritten_chunk(chunk));
		outbox->arrears.dropped_samples += chunk->samples.count;
		return -1;
	}
	memcpy(letter->told, outbox->untold, sizeof(letter->told));
	memset(outbox->untold, 0, sizeof(outbox->untold));
	STAILQ_INSERT_TAIL(&outbox->letters, letter, next);
	weigh(&outbox->arrears, letter, 1);
	return 0;
}

static int send_chunk(struct outbox *outbox, struct chunk *chunk, struct hc_error *error)
{
	uint64_t limit = MIN(OUTBOX_LIMIT, store_writer_max_size(outbox->writer));
	bool is_stuck =
		!STAILQ_EMPTY(&outbox->letters) && write_all(outbox, chunk->until, error) < 0;

	/* Before the chunk is packed, so that it tells of these even if it is the last. */
	while (outbox->arrears.held_size > limit)
		remove_oldest(outbox, false);
	if (post(outbox, chunk, error) < 0 || is_stuck)
		return -1;
	return write_all(outbox, chunk->until, error);
}

int outbox_send(struct outbox *outbox, struct chunk *chunk, struct hc_error *error)
{
	int result = send_chunk(outbox, chunk, error);
	struct removal freed = store_writer_take_freed(outbox->writer);

	unwritten_add(&outbox->untold[OUTBOX_FREED],
		      (struct chunk_loss){ freed.extent.since, freed.extent.until,
					   .count = freed.files });
	outbox->arrears.disk = store_writer_disk(outbox->writer);

	bool is_out = outbox->arrears.disk.is_full && !STAILQ_EMPTY(&outbox->letters);

	if (is_out || (outbox->has_marked_outage && result == 0)) {
		store_writer_mark_outage(outbox->writer, is_out ? chunk->until : 0);
		outbox->has_marked_outage = is_out;
	}
	return result;
}
