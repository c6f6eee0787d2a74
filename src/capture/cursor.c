#include "capture/cursor.h"

#include "capture/decode.h"

enum {
	PREFETCH_DISTANCE = 1024
};

struct cursor cursor_make(struct hc_ring *ring, uint64_t now)
{
	return (struct cursor){ .ring = ring_ref(ring),
				.scanned = ring->tail,
				.previous = now,
				.old_tail = ring->tail };
}

void cursor_free(struct cursor *cursor)
{
	hc_ring_unref(cursor->ring);
	array_free(&cursor->entries);
}

static inline const struct hc_event *event_of(struct cursor *cursor,
					      const struct perf_event_header *header)
{
	static const struct perf_event_attr identified = { .sample_type = PERF_SAMPLE_IDENTIFIER,
							   .sample_id_all = 1 };

	bool leads = header->type == PERF_RECORD_SAMPLE && header->size > sizeof(*header);
	uint64_t id = leads ? *(const uint64_t *)(header + 1) : record_id(&identified, header);

	if (id != cursor->last_id || !cursor->last_event)
		cursor->last_event = map_get(&cursor->ring->events, id);
	cursor->last_id = id;
	return cursor->last_event;
}

static inline bool insert(struct cursor *cursor, uint64_t time, enum cursor_entry_kind kind,
			  uint64_t value)
{
	struct cursor_entry entry = { time, value, kind };
	size_t index = cursor->entries.count;

	if (!array_reserve(&cursor->entries, index + 1))
		return false;
	cursor->entries.count++;
	for (; index > cursor->next && cursor->entries.items[index - 1].time > time; index--)
		cursor->entries.items[index] = cursor->entries.items[index - 1];
	cursor->entries.items[index] = entry;
	cursor->newest = MAX(cursor->newest, time);
	return true;
}

static int scan(struct cursor *cursor, struct hc_error *error)
{
	struct hc_ring *ring = cursor->ring;

	while (cursor->scanned < ring->head) {
		const struct perf_event_header *header = ring_record(ring, cursor->scanned);

		if (!header)
			return error_memory(error);
		/* Another CPU wrote them, and each one's place depends on the one before. */
		__builtin_prefetch((const char *)header + PREFETCH_DISTANCE);
		if (header->size < sizeof(*header))
			return error_set(error, EIO, "the ring of CPU %d is corrupt", ring->cpu);

		const struct hc_event *event = event_of(cursor, header);
		uint64_t time = event ? record_time(&event->attr, header) : 0;

		/* A record without a time keeps its place in the ring. */
		if (time == 0)
			time = MAX(cursor->newest, cursor->previous);
		if (ring->overwritten && !insert(cursor, time, CURSOR_OVERWRITTEN, 0))
			return error_memory(error);
		ring->overwritten = false;
		if (!insert(cursor, time, CURSOR_RECORD, cursor->scanned))
			return error_memory(error);
		cursor->scanned += header->size;
	}
	return 0;
}

/* Asking costs a system call a descriptor, so ask only if the ring was tight or has stopped. */
static bool look_for_drops(struct cursor *cursor, uint64_t time)
{
	struct hc_ring *ring = cursor->ring;
	size_t tight = ring->size - MIN(ring->size / 4, UINT16_MAX);
	bool suspect = ring->stopped || ring->head - cursor->old_tail > tight;

	ring->stopped = false;
	cursor->old_tail = ring->tail;
	if (ring->backward || !suspect)
		return true;

	uint64_t dropped = ring_dropped(ring);

	if (dropped <= cursor->dropped)
		return true;
	cursor->dropped = dropped;
	return insert(cursor, time, CURSOR_DROPPED, dropped);
}

static bool end_throttles(struct cursor *cursor, uint64_t time)
{
	if (ring_descriptor(cursor->ring) >= 0 || !cursor_is_empty(cursor))
		return true;
	for (size_t count = cursor->ring->losses.throttles.count; count > 0; count--)
		if (!insert(cursor, time, CURSOR_THROTTLED, 0))
			return false;
	return true;
}

int cursor_refresh(struct cursor *cursor, uint64_t now, struct hc_error *error)
{
	if (ring_refresh(cursor->ring, error) < 0 || scan(cursor, error) < 0)
		return -1;
	now = MAX(now, cursor->newest);
	return look_for_drops(cursor, now) && end_throttles(cursor, now) ? 0 : error_memory(error);
}

static void set_loss(struct hc_record *record, struct hc_loss loss)
{
	*record = (struct hc_record){ .kind = HC_RECORD_LOSS, .pid = -1, .tid = -1, .loss = loss };
}

static struct hc_loss unwritten_loss(struct cursor *cursor, struct cursor_entry entry)
{
	struct losses *losses = &cursor->ring->losses;
	uint64_t since = MIN(cursor->previous, entry.time);

	if (entry.kind == CURSOR_DROPPED)
		return (struct hc_loss){ HC_LOSS_RING_FULL, losses_claim(losses, entry.value),
					 since };
	if (entry.kind == CURSOR_OVERWRITTEN)
		return (struct hc_loss){ HC_LOSS_OVERWRITTEN, 1, since };
	return losses->throttles.count ? losses_end_throttle(losses) : (struct hc_loss){ 0 };
}

/* One that cannot be understood is as good as dropped. */
static void read_record(struct cursor *cursor, struct cursor_entry entry, struct hc_record *record)
{
	const struct perf_event_header *header = ring_record(cursor->ring, entry.value);
	const struct hc_event *event = header ? event_of(cursor, header) : NULL;

	if (!event || !record_decode(&event->attr, header, record)) {
		set_loss(record, (struct hc_loss){ HC_LOSS_RING_FULL, 1,
						   MIN(cursor->previous, entry.time) });
		return;
	}
	record->event = event;
	record->time = entry.time;
	if (record->kind != HC_RECORD_SAMPLE)
		losses_account(&cursor->ring->losses, record, cursor->previous);
}

bool cursor_take(struct cursor *cursor, struct hc_record *record)
{
	struct cursor_entry entry = cursor->entries.items[cursor->next++];

	if (entry.kind == CURSOR_RECORD)
		read_record(cursor, entry, record);
	else
		set_loss(record, unwritten_loss(cursor, entry));
	if (record->kind == HC_RECORD_LOSS && record->loss.count == 0)
		return false;
	record->time = entry.time;
	record->cpu = cursor->ring->cpu;
	cursor->previous = entry.time;
	return true;
}

uint64_t cursor_loss_ahead(const struct cursor *cursor)
{
	uint64_t previous = cursor->previous;

	for (size_t index = cursor->next; index < cursor->entries.count; index++) {
		if (cursor->entries.items[index].kind == CURSOR_DROPPED)
			return previous;
		previous = cursor->entries.items[index].time;
	}
	return UINT64_MAX;
}

void cursor_release(struct cursor *cursor)
{
	uint64_t oldest = cursor->scanned;

	if (cursor->next == 0)
		return;
	array_remove(&cursor->entries, 0, cursor->next);
	cursor->next = 0;
	array_for_each(entry, &cursor->entries)
		if (entry->kind == CURSOR_RECORD && entry->value < oldest)
			oldest = entry->value;
	ring_release(cursor->ring, oldest);
}
