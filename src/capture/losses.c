#include "capture/losses.h"

#include "base/macros.h"
#include "base/reader.h"

/* A task that exits while it is throttled is never released, so there must be a bound. */
enum {
	MOST_THROTTLES = 64
};

void losses_free(struct losses *losses)
{
	array_free(&losses->throttles);
}

uint64_t losses_claim(struct losses *losses, uint64_t total)
{
	uint64_t news = total > losses->delivered ? total - losses->delivered : 0;

	losses->delivered += news;
	return news;
}

static struct hc_loss end_throttle(struct losses *losses, size_t index)
{
	struct hc_loss loss = { HC_LOSS_THROTTLED, 1, losses->throttles.items[index].since };

	array_remove(&losses->throttles, index, 1);
	return loss;
}

struct hc_loss losses_end_throttle(struct losses *losses)
{
	return end_throttle(losses, 0);
}

/* It follows the header, a time and an id. */
static uint64_t stream_id_of(const struct perf_event_header *header)
{
	struct reader reader = reader_make(header, header->size);

	reader_items(&reader, 3, sizeof(uint64_t));
	return reader_u64(&reader);
}

/* The index of the record's event among the throttled, or their number. */
static size_t find_throttle(const struct losses *losses, const struct hc_record *record)
{
	uint64_t stream_id = stream_id_of(record->header);
	size_t index = 0;

	while (index < losses->throttles.count &&
	       losses->throttles.items[index].stream_id != stream_id)
		index++;
	return index;
}

/* This record stands in for the end of a throttle that we can no longer wait for. */
static void begin_throttle(struct losses *losses, struct hc_record *record)
{
	size_t index = find_throttle(losses, record);

	if (index < losses->throttles.count || index == MOST_THROTTLES) {
		record->kind = HC_RECORD_LOSS;
		record->loss = end_throttle(losses, index % MOST_THROTTLES);
	}
	if (!array_append(&losses->throttles,
			  (struct throttle){ stream_id_of(record->header), record->time })) {
		record->kind = HC_RECORD_LOSS;
		record->loss = (struct hc_loss){ HC_LOSS_THROTTLED, 1, record->time };
	}
}

static void release_throttle(struct losses *losses, struct hc_record *record)
{
	size_t index = find_throttle(losses, record);

	if (index < losses->throttles.count)
		record->loss = end_throttle(losses, index);
}

static void announce_drops(struct losses *losses, struct hc_record *record)
{
	losses->announced += record->loss.count;
	record->loss.count = losses_claim(losses, losses->announced);
	if (record->loss.count == 0)
		record->kind = HC_RECORD_OTHER;
}

void losses_account(struct losses *losses, struct hc_record *record, uint64_t previous)
{
	if (record->kind == HC_RECORD_LOSS)
		record->loss.since = MIN(previous, record->time);
	if (record->header->type == PERF_RECORD_LOST)
		announce_drops(losses, record);
	else if (record->header->type == PERF_RECORD_THROTTLE)
		begin_throttle(losses, record);
	else if (record->header->type == PERF_RECORD_UNTHROTTLE)
		release_throttle(losses, record);
}
