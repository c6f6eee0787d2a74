#include "capture/stream.h"

#include <poll.h>

#include "base/clock.h"
#include "capture/cursor.h"
#include "capture/events.h"
#include "capture/options.h"

#define DEFAULT_LAG (2 * MILLISECOND)

struct hc_stream {
	ARRAY(struct cursor) cursors;
	ARRAY(struct cursor *) heap; /* those with a record in this pass, earliest first */
	descriptor_list watched;
	ARRAY(struct pollfd) polled; /* the cursors', then the watched, then any others */
	clockid_t clock;
	uint64_t lag;
	uint64_t limit; /* of this pass */
	bool ending;    /* every ring had hung up when this pass began */
	bool timed_out;
	bool interrupted;
	bool ignores_wakeups;
	struct hc_record record;
	uint64_t losses[HC_LOSS_OVERWRITTEN + 1];
};

struct hc_stream *hc_stream_new(const struct hc_stream_options *options, struct hc_error *error)
{
	struct hc_stream_options chosen;

	if (options_copy(&chosen, sizeof(chosen), options, error) < 0)
		return NULL;

	struct hc_stream *stream = allocate(sizeof(*stream), error);

	if (!stream)
		return NULL;
	stream->clock = CLOCK_MONOTONIC;
	stream->lag = chosen.lag_ns ? chosen.lag_ns : DEFAULT_LAG;
	return stream;
}

void hc_stream_free(struct hc_stream *stream)
{
	if (!stream)
		return;
	array_for_each(cursor, &stream->cursors) {
		cursor_release(cursor);
		cursor_free(cursor);
	}
	array_free(&stream->cursors);
	array_free(&stream->heap);
	array_free(&stream->watched);
	array_free(&stream->polled);
	free(stream);
}

static int add_ring(struct hc_stream *stream, struct hc_ring *ring, struct hc_error *error)
{
	array_for_each(cursor, &stream->cursors)
		if (cursor->ring == ring)
			return 0;
	if (stream->cursors.count && ring->clock != stream->clock)
		return error_set(error, EINVAL, "cannot merge events that use different clocks");
	stream->clock = ring->clock;
	if (!array_append(&stream->cursors, cursor_make(ring, (uint64_t)clock_read(ring->clock))))
		return error_memory(error);
	return 0;
}

int hc_stream_add(struct hc_stream *stream, struct hc_events *events, struct hc_error *error)
{
	if (!events->rings.count)
		return error_set(error, EINVAL,
				 "the events have no rings; call hc_events_map() first");
	stream->heap.count = 0; /* the cursors may move; what is left waits for the next pass */
	array_for_each(ring, &events->rings)
		if ((*ring)->control && add_ring(stream, *ring, error) < 0)
			return -1;
	return 0;
}

int hc_stream_watch(struct hc_stream *stream, int descriptor, struct hc_error *error)
{
	array_for_each(watched, &stream->watched)
		if (*watched == descriptor)
			return 0;
	return array_append(&stream->watched, descriptor) ? 0 : error_memory(error);
}

static void sift_down(struct hc_stream *stream, size_t index)
{
	struct cursor **heap = stream->heap.items;
	struct cursor *sinking = heap[index];

	for (size_t child; (child = 2 * index + 1) < stream->heap.count; index = child) {
		if (child + 1 < stream->heap.count &&
		    cursor_time(heap[child + 1]) < cursor_time(heap[child]))
			child++;
		if (cursor_time(sinking) <= cursor_time(heap[child]))
			break;
		heap[index] = heap[child];
	}
	heap[index] = sinking;
}

static bool is_due(const struct hc_stream *stream, const struct cursor *cursor)
{
	return !cursor_is_empty(cursor) && (cursor_time(cursor) <= stream->limit || stream->ending);
}

static bool has_hung_up(const struct cursor *cursor)
{
	return ring_descriptor(cursor->ring) < 0;
}

static bool all_have_hung_up(const struct hc_stream *stream)
{
	array_for_each(cursor, &stream->cursors)
		if (!has_hung_up(cursor))
			return false;
	return true;
}

/* The kernel raises POLLHUP with records still queued, so a ring goes only once it is empty. */
static int refresh_cursors(struct hc_stream *stream, uint64_t now, struct hc_error *error)
{
	for (size_t index = stream->cursors.count; index-- > 0;) {
		struct cursor *cursor = &stream->cursors.items[index];

		cursor_release(cursor);
		if (cursor_refresh(cursor, now, error) < 0)
			return -1;
		if (has_hung_up(cursor) && cursor_is_empty(cursor)) {
			cursor_free(cursor);
			array_remove(&stream->cursors, index, 1);
		}
	}
	return 0;
}

/*
 * The limit is fixed before any head is read. Otherwise a ring read late could give a record whose
 * cause, such as its task's fork, reached a ring read early just too late.
 */
static int begin_pass(struct hc_stream *stream, uint64_t lag, struct hc_error *error)
{
	uint64_t now = (uint64_t)clock_read(stream->clock);

	stream->ending = all_have_hung_up(stream);
	stream->limit = MAX(stream->limit, stream->ending ? now : now - MIN(lag, now));
	stream->heap.count = 0;
	if (refresh_cursors(stream, now, error) < 0)
		return -1;
	array_for_each(cursor, &stream->cursors)
		if (is_due(stream, cursor) && !array_append(&stream->heap, cursor))
			return error_memory(error);
	for (size_t index = stream->heap.count / 2; index-- > 0;)
		sift_down(stream, index);
	return 0;
}

int stream_catch_up(struct hc_stream *stream, struct hc_error *error)
{
	return begin_pass(stream, 0, error);
}

/*
 * Records that were held back or left unread will wake nobody, so sleep only until they are due.
 * Doing so twice running would have a steady trickle wake us once a lag, whatever the watermark.
 */
static int shorten_timeout(const struct hc_stream *stream, int timeout_ms)
{
	int lag_ms = (int)MIN(stream->lag / MILLISECOND + 1, INT32_MAX);

	array_for_each(cursor, &stream->cursors) {
		if (is_due(stream, cursor))
			return 0;
		if (cursor_is_empty(cursor))
			continue;
		if (timeout_ms < 0 ? !stream->timed_out || has_hung_up(cursor)
				   : has_hung_up(cursor) && lag_ms < timeout_ms)
			timeout_ms = lag_ms;
	}
	return timeout_ms;
}

static int poll_rings(struct hc_stream *stream, const descriptor_list *others, int timeout_ms,
		      struct hc_error *error)
{
	size_t own = stream->cursors.count + stream->watched.count;

	if (!array_reserve(&stream->polled, own + others->count + 1))
		return error_memory(error);

	struct pollfd *polled = stream->polled.items;
	size_t count = 0;

	array_for_each(cursor, &stream->cursors) {
		int descriptor = stream->ignores_wakeups ? -1 : ring_descriptor(cursor->ring);

		cursor_release(cursor);
		polled[count++] = (struct pollfd){ .fd = descriptor,
						   .events = cursor->ring->backward ? 0 : POLLIN };
	}
	array_for_each(watched, &stream->watched)
		polled[count++] = (struct pollfd){ .fd = *watched, .events = POLLIN };
	array_for_each(other, others)
		polled[count++] = (struct pollfd){ .fd = *other, .events = POLLIN };

	int ready = poll(polled, count, timeout_ms);

	if (ready < 0 && errno != EINTR)
		return error_system(error, "cannot wait for the rings");
	stream->timed_out = ready == 0 && timeout_ms * MILLISECOND > (int64_t)stream->lag;
	stream->interrupted = false;
	for (size_t index = 0; index < own; index++) {
		if (index >= stream->cursors.count)
			stream->interrupted |= polled[index].revents != 0;
		else if (polled[index].revents & (POLLHUP | POLLERR | POLLNVAL))
			ring_hang_up(stream->cursors.items[index].ring);
	}
	return 0;
}

int stream_wait_also(struct hc_stream *stream, const descriptor_list *others, int timeout_ms,
		     struct hc_error *error)
{
	timeout_ms = all_have_hung_up(stream) ? 0 : shorten_timeout(stream, timeout_ms);
	if (poll_rings(stream, others, timeout_ms, error) < 0 ||
	    begin_pass(stream, stream->lag, error) < 0)
		return -1;
	return stream->cursors.count > 0;
}

int hc_stream_wait(struct hc_stream *stream, int timeout_ms, struct hc_error *error)
{
	return stream_wait_also(stream, &(descriptor_list){ 0 }, timeout_ms, error);
}

static bool take_earliest(struct hc_stream *stream)
{
	struct cursor *earliest = stream->heap.items[0];
	bool taken = cursor_take(earliest, &stream->record);

	if (!is_due(stream, earliest))
		stream->heap.items[0] = stream->heap.items[--stream->heap.count];
	sift_down(stream, 0);
	return taken;
}

const struct hc_record *hc_stream_next(struct hc_stream *stream)
{
	while (stream->heap.count) {
		if (!take_earliest(stream))
			continue;
		if (stream->record.kind == HC_RECORD_LOSS)
			stream->losses[stream->record.loss.cause] += stream->record.loss.count;
		return &stream->record;
	}
	array_for_each(cursor, &stream->cursors)
		cursor_release(cursor);
	return NULL;
}

uint64_t hc_stream_time(const struct hc_stream *stream)
{
	return stream->limit;
}

uint64_t hc_stream_losses(const struct hc_stream *stream, enum hc_loss_cause cause)
{
	return (size_t)cause < LENGTH(stream->losses) ? stream->losses[cause] : 0;
}

void stream_ignore_wakeups(struct hc_stream *stream, bool ignore)
{
	stream->ignores_wakeups = ignore;
}

bool stream_is_interrupted(const struct hc_stream *stream)
{
	return stream->interrupted;
}

uint64_t stream_loss_ahead(const struct hc_stream *stream)
{
	uint64_t earliest = UINT64_MAX;

	array_for_each(cursor, &stream->cursors)
		earliest = MIN(earliest, cursor_loss_ahead(cursor));
	return earliest;
}
