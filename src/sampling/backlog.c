#include "sampling/backlog.h"

#include <string.h>

#include "capture/decode.h"
#include "capture/event.h"
#include "resolve/sample_counts.h"

/* A decoded record is several times the size of a tracepoint's, so only the kernel's is kept. */
struct entry {
	struct hc_event *writer; /* holds a reference */
	/* Those of the sample, which may be a member's part of its leader's. */
	const struct hc_event *event;
	uint64_t period;
	uint64_t service;
	int cpu;
	uint32_t size; /* of all of it */
	uint64_t bytes[];
};

bool backlog_hold(struct backlog *backlog, const struct hc_record *sample, uint64_t service)
{
	const struct hc_event *event = sample->event;
	/* A member with no period only counts. */
	const struct hc_event *writer = event->attr.sample_period ? event : event->leader;
	struct buffer *entries = &backlog->entries;
	size_t size = sizeof(struct entry) + roundup(sample->header->size, sizeof(uint64_t));

	backlog->shares.bound = backlog->limit ?: BACKLOG_SIZE_LIMIT;
	if (entries->size + size > 2 * backlog->shares.bound ||
	    !shares_allow(&backlog->shares, service, size))
		return false;

	struct entry *entry = buffer_reserve(entries, size);

	if (!entry)
		return false;
	*entry = (struct entry){ event_ref((struct hc_event *)writer),
				 event,
				 sample->sample.period,
				 service,
				 sample->cpu,
				 (uint32_t)size };
	memcpy(entry->bytes, sample->header, sample->header->size);
	if (!entries->size)
		backlog->oldest = sample->time;
	entries->size += size;
	shares_add(&backlog->shares, service, size);
	deep_stacks_hold(backlog->deep_stacks, sample, service);
	return true;
}

void backlog_retry(struct backlog *backlog,
		   bool (*take)(const struct hc_record *sample, void *context), void *context)
{
	struct buffer *entries = &backlog->entries;
	size_t kept = 0;

	for (size_t at = 0, size; at < entries->size; at += size) {
		struct entry *entry = (struct entry *)(entries->data + at);
		struct hc_record sample;

		size = entry->size;
		record_decode(&entry->writer->attr, (const void *)entry->bytes, &sample);
		sample.event = entry->writer;
		sample_assign(&sample, entry->event, entry->period);
		sample.cpu = entry->cpu;
		if (take(&sample, context)) {
			shares_remove(&backlog->shares, entry->service, size);
			deep_stacks_drop(backlog->deep_stacks, &sample);
			event_unref(entry->writer);
			continue;
		}
		if (!kept)
			backlog->oldest = sample.time;
		if (kept != at)
			memmove(entries->data + kept, entry, size);
		kept += size;
	}
	entries->size = kept;
	if (!kept)
		buffer_free(entries);
}

uint64_t backlog_oldest(const struct backlog *backlog)
{
	return backlog->entries.size ? backlog->oldest : UINT64_MAX;
}

static bool take_any(UNUSED const struct hc_record *sample, UNUSED void *context)
{
	return true;
}

void backlog_free(struct backlog *backlog)
{
	backlog->deep_stacks = NULL;
	backlog_retry(backlog, take_any, NULL);
	shares_free(&backlog->shares);
}
