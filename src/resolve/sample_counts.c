#include "resolve/sample_counts.h"

#include "capture/decode.h"
#include "capture/event.h"

enum {
	MOST_COUNTERS_FOLLOWED = 1 << 22
};

/* A descriptor has one counter. If children inherit it, each thread has its own. */
struct last_count {
	uint64_t id;
	int64_t tid;
	/* Not part of the key. */
	const struct hc_event *event;
	uint64_t value;
	bool is_known;
};

void sample_assign(struct hc_record *sample, const struct hc_event *event, uint64_t period)
{
	if (event != sample->event) {
		sample->sample.payload = NULL;
		sample->sample.payload_size = 0;
	}
	sample->event = event;
	sample->sample.period = period;
}

/* NULL if it is no event's, or there is no room. */
static struct last_count *find_last(struct sample_counts *counts, const struct hc_record *sample,
				    uint64_t id)
{
	struct last_count key = { id, sample->event->attr.inherit ? sample->tid : 0,
				  .is_known = !counts->joins_late };

	if (!counts->last.set.row_size)
		counts->last.set = row_set_make(sizeof(key), offsetof(struct last_count, event));

	uint32_t row = row_set_find(&counts->last.set, &key);

	if (row == ROW_NONE && counts->last.count < MOST_COUNTERS_FOLLOWED &&
	    (key.event = counts->find(counts->events, id)))
		row = row_set_intern(&counts->last.set, &key);
	return row == ROW_NONE ? NULL : &counts->last.items[row];
}

static uint64_t advance(struct last_count *last, const struct hc_record *sample, uint64_t value)
{
	const struct perf_event_attr *attr = &sample->event->attr;
	/* A thread that reuses an id begins again from 0. */
	uint64_t gained = value < last->value ? value : value - last->value;
	/* A clock that is not sampled while the CPU idles runs on even so. */
	bool is_known = last->is_known && !(last->event == sample->event && attr->exclude_idle);

	last->value = value;
	last->is_known = true;
	if (is_known)
		return gained;
	return last->event == sample->event ? MAX(sample->sample.period, 1) : 0;
}

void sample_counts_split(struct sample_counts *counts, const struct hc_record *sample,
			 sample_taker *take, void *context)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	if (!(attr->sample_type & PERF_SAMPLE_READ) || !(attr->read_format & PERF_FORMAT_ID)) {
		take(sample, context);
		return;
	}

	struct reader values = record_counts(attr, sample->header);

	for (uint64_t id, value; record_next_count(attr, &values, &id, &value);) {
		struct last_count *last = find_last(counts, sample, id);
		uint64_t period = last ? advance(last, sample, value) : 0;
		struct hc_record part = *sample;

		counts->unread += !last;
		if (!period)
			continue;
		sample_assign(&part, last->event, period);
		take(&part, context);
	}
}

void sample_counts_free(struct sample_counts *counts)
{
	row_set_free(&counts->last.set);
}
