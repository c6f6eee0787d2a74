#include "perfrecord/dump.h"

#include <poll.h>

#include "base/units.h"
#include "capture/decode.h"
#include "perfrecord/task_records.h"

#define NAMING_TIMEOUT (3 * SECOND)
#define WRITE_SIZE MIB

/* The tracker's rings fill while we work, so they are read after this many records. */
enum {
	UPDATE_EVERY = 16384
};

/* Every event of a recording puts its id in the same place. */
static const struct perf_event_attr any_event = { .sample_type = PERF_SAMPLE_IDENTIFIER,
						  .sample_id_all = 1 };

static const struct hc_event *event_of(const struct hc_ring *ring,
				       const struct perf_event_header *header)
{
	return map_get(&ring->events, record_id(&any_event, header));
}

static uint64_t time_of(const struct hc_ring *ring, const struct perf_event_header *header)
{
	const struct hc_event *event = event_of(ring, header);

	return event ? record_time(&event->attr, header) : 0;
}

bool dump_decode(const struct hc_ring *ring, const struct perf_event_header *header,
		 int64_t clock_offset, struct hc_record *record)
{
	const struct hc_event *event = event_of(ring, header);

	record->header = header;
	if (!event || !record_decode(&event->attr, header, record))
		return false;
	record->event = event;
	record->time -= (uint64_t)clock_offset;
	return true;
}

void dump_free(struct dump *dump)
{
	array_for_each(copy, &dump->copies)
		buffer_free(&copy->records);
	array_free(&dump->copies);
	array_free(&dump->entries);
	dump_feature_free(&dump->feature);
}

static uint64_t sample_time(const struct dump *dump, uint64_t monotonic)
{
	return monotonic + (uint64_t)dump->clock_offset;
}

static const struct perf_event_header *record_at(const struct buffer *records, size_t offset)
{
	return (const void *)(records->data + offset);
}

int dump_copy_ring(struct dump *dump, const struct hc_ring *ring, uint64_t *position,
		   struct hc_error *error)
{
	if (!array_append(&dump->copies, (struct dump_copy){ .ring = ring }))
		return error_memory(error);

	struct dump_copy *copy = array_last(&dump->copies);
	struct buffer *records = &copy->records;
	int wrapped = ring_copy_backward(ring, position, records);
	size_t kept = 0;

	if (wrapped < 0)
		return error_memory(error);
	copy->wrapped = wrapped;
	for (size_t at = 0; at < records->size; at += record_at(records, at)->size)
		if (time_of(ring, record_at(records, at)) <= sample_time(dump, dump->until))
			kept = at + record_at(records, at)->size;
	*position += records->size - kept;
	records->size = kept;
	return 0;
}

void dump_add_loss(struct dump *dump, enum loss_kind kind, uint64_t count, uint64_t until)
{
	dump_feature_add_loss(&dump->feature, kind, count, sample_time(dump, dump->since),
			      sample_time(dump, until));
}

/* Ours go before the kernel's where times are equal, and each keeps its order. */
static bool add_entries(struct dump *dump, const struct buffer *records, const struct hc_ring *ring,
			const struct perf_event_attr *own_layout)
{
	for (size_t at = 0; at < records->size; at += record_at(records, at)->size) {
		const struct perf_event_header *header = record_at(records, at);
		struct dump_entry entry = {
			.time = ring ? time_of(ring, header) : record_time(own_layout, header),
			.order = (uint64_t)(ring != NULL) << 63 | dump->entries.count,
			.header = header,
			.ring = ring,
		};

		/* perf gives up on a file at a record whose event it does not know. */
		if ((!ring || entry.time) && !array_append(&dump->entries, entry))
			return false;
	}
	return true;
}

static int list_copies(struct dump *dump, struct record_file *file, struct hc_error *error)
{
	array_for_each(copy, &dump->copies) {
		size_t first = dump->entries.count;

		if (!add_entries(dump, &copy->records, copy->ring, NULL))
			return error_memory(error);
		if (!copy->wrapped)
			continue;

		uint64_t oldest = first < dump->entries.count ? dump->entries.items[first].time
							      : sample_time(dump, dump->until);

		dump_add_loss(dump, LOSS_OVERWRITTEN, 1, oldest - (uint64_t)dump->clock_offset);
		file->wrapped_at = MAX(file->wrapped_at, oldest);
	}
	return 0;
}

/* Returns whether the sample has all the names that it will get. */
static bool keep_names(struct dump *dump, const struct dump_entry *entry)
{
	const struct stack_trace *trace = &dump->task_log->trace;
	struct hc_record sample;

	if (entry->header->type != PERF_RECORD_SAMPLE ||
	    !dump_decode(entry->ring, entry->header, dump->clock_offset, &sample))
		return true;

	bool settled = task_log_look(dump->task_log, &sample);

	for (size_t index = 0; index < trace->depth; index++) {
		struct location location = trace->frames[index].location;

		if (!sample.sample.stack)
			location.rule = NULL; /* nobody will unwind */
		dump_feature_keep(&dump->feature, &location,
				  trace->frames[index].kind == CHUNK_BINARY_KERNEL);
	}
	return settled;
}

/* Moves the entries that must wait to the front, and returns how many they are, or -1. */
static ssize_t try_naming(struct dump *dump, size_t count, struct hc_error *error)
{
	struct dump_entry *entries = dump->entries.items;
	size_t waiting = 0;

	for (size_t index = 0; index < count; index++) {
		struct dump_entry entry = entries[index];

		if (index % UPDATE_EVERY == 0 && task_log_update(dump->task_log, error) < 0)
			return -1;
		if (keep_names(dump, &entry))
			continue;
		entries[index] = entries[waiting];
		entries[waiting++] = entry;
	}
	return (ssize_t)waiting;
}

static int name_functions(struct dump *dump, struct hc_error *error)
{
	ssize_t waiting = try_naming(dump, dump->entries.count, error);

	for (uint64_t deadline = clock_monotonic() + NAMING_TIMEOUT;
	     waiting > 0 && clock_monotonic() < deadline;) {
		poll(NULL, 0, 2);
		waiting = try_naming(dump, (size_t)waiting, error);
	}
	if (waiting < 0)
		return -1;
	dump_add_loss(dump, LOSS_LATE_NAMES, (uint64_t)waiting, dump->until);
	dump_add_loss(dump, LOSS_UNREADABLE_BINARIES,
		      symbolizer_take_failures(dump->task_log->symbolizer), dump->until);
	return 0;
}

static int add_task_records(struct dump *dump, struct task_records *task_records,
			    struct record_file *file, struct hc_error *error)
{
	struct hc_record record;

	array_for_each(entry, &dump->entries) {
		file->throttled += entry->header->type == PERF_RECORD_THROTTLE;
		file->samples += entry->header->type == PERF_RECORD_SAMPLE;
		if (dump_decode(entry->ring, entry->header, dump->clock_offset, &record))
			task_records_note(task_records, &record);
	}
	task_records_write(task_records);
	symbolizer_take_failures(dump->task_log->symbolizer); /* no sample lies in those */
	file->unnamed = task_records->unnamed;
	dump_add_loss(dump, LOSS_EVICTED_NAMES, task_records->unnamed, dump->until);
	if (task_records->records.failed ||
	    !add_entries(dump, &task_records->records, NULL, file->catalogue->events.items[0].attr))
		return error_memory(error);
	return 0;
}

static int compare_entries(const void *left, const void *right)
{
	const struct dump_entry *first = left;
	const struct dump_entry *second = right;

	return COMPARE(first->time, second->time) ?: COMPARE(first->order, second->order);
}

static int write_entries(struct dump *dump, struct record_file *file, struct hc_error *error)
{
	AUTO_BUFFER struct buffer records = { 0 };
	bool is_alone = !record_has_rings(file->options, false);

	array_sort(&dump->entries, compare_entries);
	array_for_each(entry, &dump->entries) {
		buffer_put(&records, entry->header, entry->header->size);
		if (records.size < WRITE_SIZE)
			continue;
		if (is_alone)
			synthesise_round(&records);
		if (record_file_write(file, &records, error) < 0 ||
		    task_log_update(dump->task_log, error) < 0)
			return -1;
	}
	return record_file_write(file, &records, error);
}

/* After a wrap, the dump begins with the oldest record that is left. */
static uint64_t start_of(const struct dump *dump)
{
	uint64_t oldest = sample_time(dump, dump->until);
	bool wrapped = false;

	array_for_each(copy, &dump->copies) {
		wrapped |= copy->wrapped;
		if (copy->records.size)
			oldest = MIN(oldest, time_of(copy->ring, record_at(&copy->records, 0)));
	}
	return wrapped ? oldest : sample_time(dump, dump->since);
}

int dump_write(struct dump *dump, struct record_file *file, struct hc_error *error)
{
	CLEANUP(task_records_free)
	struct task_records task_records = { .task_log = dump->task_log,
					     .stamp = file->catalogue->stamp,
					     .with_data = record_copies_stacks(file->options),
					     .clock_offset = dump->clock_offset,
					     .tasks.set = SAMPLED_TASKS };

	file->since = start_of(dump);
	task_records.since = file->since - (uint64_t)dump->clock_offset;
	file->until = sample_time(dump, dump->until);
	if (list_copies(dump, file, error) < 0 || name_functions(dump, error) < 0 ||
	    add_task_records(dump, &task_records, file, error) < 0 ||
	    write_entries(dump, file, error) < 0)
		return -1;
	dump_feature_encode(&dump->feature,
			    perfdata_writer_feature(file->writer, FEATURE_HINDCAST));
	return 0;
}
