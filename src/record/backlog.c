#include "record/backlog.h"

#include <string.h>

#include "capture/decode.h"
#include "capture/event.h"

struct backlog_entry {
	struct hc_record sample; /* holds a reference to its event, and points into `bytes` */
	uint64_t bytes[];
};

bool backlog_hold(struct backlog *backlog, const struct hc_record *sample)
{
	size_t size = sample->header->size;

	if (backlog->size + size > (backlog->limit ?: BACKLOG_SIZE_LIMIT))
		return false;

	struct backlog_entry *entry = malloc(sizeof(*entry) + size);

	if (!entry || !array_append(&backlog->entries, entry)) {
		free(entry);
		return false;
	}
	record_decode(&sample->event->attr, memcpy(entry->bytes, sample->header, size),
		      &entry->sample);
	entry->sample.event = event_ref((struct hc_event *)sample->event);
	entry->sample.cpu = sample->cpu;
	backlog->size += size;
	return true;
}

static void drop(struct backlog *backlog, struct backlog_entry *entry)
{
	backlog->size -= entry->sample.header->size;
	event_unref((struct hc_event *)entry->sample.event);
	free(entry);
}

void backlog_retry(struct backlog *backlog,
		   bool (*take)(const struct hc_record *sample, void *context), void *context)
{
	size_t kept = 0;

	array_for_each(entry, &backlog->entries) {
		if (take(&(*entry)->sample, context))
			drop(backlog, *entry);
		else
			backlog->entries.items[kept++] = *entry;
	}
	backlog->entries.count = kept;
}

uint64_t backlog_oldest(const struct backlog *backlog)
{
	return backlog->entries.count ? backlog->entries.items[0]->sample.time : UINT64_MAX;
}

void backlog_free(struct backlog *backlog)
{
	array_for_each(entry, &backlog->entries)
		drop(backlog, *entry);
	array_free(&backlog->entries);
}
