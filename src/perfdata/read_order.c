/*
 * The second pass: merges the batches by time. One is loaded only when its earliest record is due,
 * so memory holds those that overlap, about two for each CPU, however the writer ordered them.
 */
#include "capture/decode.h"
#include "perfdata/read.h"
#include "perfdata/reader.h"
#include "perfdata/splitter.h"

struct entry {
	uint64_t time;
	const struct hc_event *event;
	uint32_t offset;
};

struct run {
	uint64_t time; /* of the next entry */
	uint32_t number;
	size_t next;
	ARRAY(struct entry) entries; /* in order of time */
	size_t weight;
	uint64_t records[];
};

struct merger {
	const struct perfdata *data;
	ARRAY(struct run *) heap;
	uint64_t weight;
	struct aligned_record copy;
};

static void run_free(struct run **run)
{
	if (*run)
		array_free(&(*run)->entries);
	free(*run);
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->offset, b->offset);
}

/* The file may have changed since it was indexed, so the sizes are checked again. */
static bool list_entries(struct merger *merger, const struct batch *batch, struct run *run)
{
	struct reader reader = reader_make(run->records, batch->size);
	struct entry entry = { .time = batch->time_before };
	bool sorted = true;

	while (reader.left) {
		struct perf_event_header header;
		const void *bytes = reader.next;

		entry.offset = (uint32_t)(batch->size - reader.left);
		reader_copy(&reader, &header, sizeof(header));
		if (!reader_bytes(&reader, header.size - sizeof(header)) ||
		    header.type >= PERFDATA_FIRST_RECORD)
			continue;
		entry.event = read_place_record(merger->data, record_align(bytes, &merger->copy),
						&entry.time);
		if (!entry.event)
			continue;
		sorted &= !run->entries.count || array_last(&run->entries)->time <= entry.time;
		if (!array_append(&run->entries, entry))
			return false;
	}
	if (!sorted)
		array_sort(&run->entries, compare_entries);
	return true;
}

static bool precedes(uint64_t time, uint32_t number, const struct run *run)
{
	return time != run->time ? time < run->time : number < run->number;
}

static bool run_precedes(const struct run *a, const struct run *b)
{
	return precedes(a->time, a->number, b);
}

static void sift_up(struct run **heap, size_t index)
{
	struct run *run = heap[index];

	for (; index && run_precedes(run, heap[(index - 1) / 2]); index = (index - 1) / 2)
		heap[index] = heap[(index - 1) / 2];
	heap[index] = run;
}

static void sift_down(struct run **heap, size_t count)
{
	struct run *run = heap[0];
	size_t index = 0;

	for (size_t child; (child = 2 * index + 1) < count; index = child) {
		child += child + 1 < count && run_precedes(heap[child + 1], heap[child]);
		if (!run_precedes(heap[child], run))
			break;
		heap[index] = heap[child];
	}
	heap[index] = run;
}

static int load(struct merger *merger, const struct batch *batch, struct hc_error *error)
{
	CLEANUP(run_free) struct run *run = malloc(sizeof(*run) + batch->size);

	if (!run)
		return error_memory(error);
	*run = (struct run){ .number = batch->number };
	if (read_batch(merger->data, batch, run->records, error) < 0)
		return -1;
	if (!list_entries(merger, batch, run))
		return error_memory(error);
	if (run->entries.count == 0)
		return 0;
	run->time = run->entries.items[0].time;
	run->weight = sizeof(*run) + batch->size + run->entries.capacity * sizeof(struct entry);
	merger->weight += run->weight;
	if (merger->weight > READ_MAX_OVERLAP)
		return error_set(
			error, EFBIG,
			"the records of %s are so far out of order that sorting them would "
			"take more than %s of memory",
			merger->data->name, size_format(READ_MAX_OVERLAP).text);
	if (!array_reserve(&merger->heap, merger->heap.count + 1))
		return error_memory(error);
	merger->heap.items[merger->heap.count] = TAKE(run);
	sift_up(merger->heap.items, merger->heap.count++);
	return 0;
}

static void decode_earliest(struct merger *merger, struct hc_record *record)
{
	const struct run *run = merger->heap.items[0];
	const struct entry *entry = &run->entries.items[run->next];
	const struct perf_event_header *header =
		record_align((const char *)run->records + entry->offset, &merger->copy);

	if (record_decode(&entry->event->attr, header, record))
		record->event = entry->event;
	else
		record->kind = HC_RECORD_OTHER;
	record->time = entry->time;
}

static void drop_earliest(struct merger *merger)
{
	struct run *run = merger->heap.items[0];

	if (++run->next < run->entries.count) {
		run->time = run->entries.items[run->next].time;
	} else {
		merger->weight -= run->weight;
		merger->heap.items[0] = merger->heap.items[--merger->heap.count];
		run_free(&run);
	}
	if (merger->heap.count > 1)
		sift_down(merger->heap.items, merger->heap.count);
}

static int merge(struct merger *merger, perfdata_visitor *visit, void *context,
		 struct hc_error *error)
{
	for (size_t loaded = 0; loaded < merger->data->batches.count || merger->heap.count;) {
		const struct batch *batch = merger->data->batches.items + loaded;
		struct hc_record record;

		if (loaded < merger->data->batches.count &&
		    (!merger->heap.count ||
		     precedes(batch->earliest, batch->number, merger->heap.items[0]))) {
			if (load(merger, batch, error) < 0)
				return -1;
			loaded++;
			continue;
		}
		decode_earliest(merger, &record);
		if (visit(&record, context, error) < 0)
			return -1;
		drop_earliest(merger);
	}
	return 0;
}

int perfdata_read(const struct perfdata *data, perfdata_visitor *visit, void *context,
		  struct hc_error *error)
{
	AUTO_FREE struct merger *merger = calloc(1, sizeof(*merger));

	if (!merger)
		return error_memory(error);
	merger->data = data;

	int result = merge(merger, visit, context, error);

	array_for_each(run, &merger->heap)
		run_free(run);
	array_free(&merger->heap);
	return result;
}
