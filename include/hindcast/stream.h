/*
 * The records of many rings, in order of time. Reading goes in passes:
 *
 *	while (hc_stream_wait(stream, 100, &error) > 0)
 *		while ((record = hc_stream_next(stream)))
 *			use(record);
 */
#ifndef HINDCAST_STREAM_H
#define HINDCAST_STREAM_H

#include <hindcast/record.h>

struct hc_stream;

struct hc_stream_options {
	size_t size; /* of this struct */
	/*
	 * A record is stamped before it is written, so a pass leaves the newest for the next one,
	 * lest an older one turn up behind them. This is how many nanoseconds' worth: 2 ms by
	 * default. A record delayed for longer is still delivered.
	 */
	uint64_t lag_ns;
};

/* A stream with no rings yet. `options` may be NULL. */
HC_API struct hc_stream *hc_stream_new(const struct hc_stream_options *options,
				       struct hc_error *error);
HC_API void hc_stream_free(struct hc_stream *stream);

/* Reads the rings of a mapped list too. All must have one clock, and no other stream. */
HC_API int hc_stream_add(struct hc_stream *stream, struct hc_events *events,
			 struct hc_error *error);

/* Has hc_stream_wait() return also while this descriptor of the caller's is readable. */
HC_API int hc_stream_watch(struct hc_stream *stream, int descriptor, struct hc_error *error);

/*
 * Sleeps until a forward ring reaches its watermark or hangs up, a signal comes or the timeout
 * (-1 for none) passes, and begins a pass. Returns 1, or -1; or 0 once every ring has hung up and
 * been read to its end. A ring hangs up when its tasks have all exited or its lists are freed.
 */
HC_API int hc_stream_wait(struct hc_stream *stream, int timeout_ms, struct hc_error *error);

/* The pass's next record, or NULL at its end. Borrowed until the next call on the stream. */
HC_API const struct hc_record *hc_stream_next(struct hc_stream *stream);

/* The time up to which the pass reaches: the clock to give hc_consumer_advance() after it. */
HC_API uint64_t hc_stream_time(const struct hc_stream *stream);

/* The sum of the counts of the losses delivered so far. */
HC_API uint64_t hc_stream_losses(const struct hc_stream *stream, enum hc_loss_cause cause);

#endif
