/* Two passes: perf.data must list its events before the first sample. */
#include "export/perfdata.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/units.h"
#include "capture/decode.h"
#include "capture/syntax.h"
#include "chunk/merge.h"
#include "elf/symbol_table.h"
#include "export/perfdata_samples.h"
#include "perfdata/describe.h"

/* A late sample is stored a chunk or two after its time, so the newest are held back. */
#define LATENESS (5 * SECOND)
#define WRITE_SIZE (256 * KIB)

enum {
	MOST_EVENTS = 4096,
	MOST_HELD = 1 << 18,
	SORTING_STEP = 1 << 16,
};

struct exported_event {
	struct perf_event_attr attr;
	uint64_t id;
	char *name;
};

struct exporter {
	ARRAY(struct exported_event) events;
	ARRAY(struct perfdata_output_event) listing;
	char kernel_build_id[BUILD_ID_TEXT_SIZE]; /* of the latest kernel */
	char host[65];
	int cpu_count;
	int64_t first_time;
	int64_t last_time;

	bool as_pipe;
	struct perfdata_writer *writer;
	struct sample_exporter *samples;
	struct chunk *held;
	struct chunk *spare;
	uint32_t held_over;  /* how many samples the last write left */
	ARRAY(uint64_t) ids; /* of the events of a chunk, as they are looked up */
	struct buffer records;
};

/* A tracepoint cannot be one without its format and fields, so it becomes a raw event. */
static struct perf_event_attr attr_for(const char *name, const struct chunk_event *event)
{
	struct perf_event_attr attr = {
		.type = event->flags & CHUNK_EVENT_NANOSECONDS ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
		.size = sizeof(attr),
		.sample_period = event->base_period ?: 1,
		.freq = !event->base_period,
		.sample_type = EXPORT_SAMPLE_TYPE,
		.sample_id_all = 1,
		.comm = 1,
		.task = 1,
		.mmap = 1,
		.mmap2 = 1,
		.build_id = 1,
		.cgroup = 1,
		.use_clockid = 1,
		.clockid = CLOCK_REALTIME,
	};
	char plain[64];

	snprintf(plain, sizeof(plain), "%.*s", (int)MIN(strcspn(name, ":/"), sizeof(plain)), name);
	syntax_find_name(plain, &attr);
	return attr;
}

static const char *name_of(const struct chunk *chunk, uint32_t event)
{
	return chunk_text(chunk, chunk->events.items[event].name);
}

/* 0 if the event is not listed. */
static uint64_t id_of(const struct exporter *exporter, const char *name)
{
	array_for_each(event, &exporter->events)
		if (strcmp(event->name, name) == 0)
			return event->id;
	return 0;
}

/* The same, listing the event if it is new. 0 if there is no room for it. */
static uint64_t list_event(struct exporter *exporter, const struct chunk *chunk, uint32_t row)
{
	const char *name = name_of(chunk, row);
	struct exported_event event = { .id = id_of(exporter, name) };

	if (event.id || exporter->events.count == MOST_EVENTS)
		return event.id;
	event = (struct exported_event){ attr_for(name, &chunk->events.items[row]),
					 exporter->events.count + 1, strdup(name) };
	if (event.name && array_append(&exporter->events, event))
		return event.id;
	free(event.name);
	return 0;
}

static bool forget_ids(struct exporter *exporter, const struct chunk *chunk)
{
	if (!array_reserve(&exporter->ids, chunk->events.count))
		return false;
	memset(exporter->ids.items, 0, chunk->events.count * sizeof(*exporter->ids.items));
	return true;
}

static int too_much(struct hc_error *error)
{
	return error_set(
		error, ENOMEM,
		"there are too many events, binaries or names to hold; export a shorter range");
}

static int survey(const struct selected *selected, void *context, struct hc_error *error)
{
	struct exporter *exporter = context;
	const struct chunk *chunk = selected->chunk;

	if (!forget_ids(exporter, chunk))
		return error_memory(error);
	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];
		uint64_t *id = &exporter->ids.items[sample->event];

		if (!selected_has_sample(chunk, row, selected))
			continue;
		if (!*id && !(*id = list_event(exporter, chunk, sample->event)))
			return too_much(error);
		exporter->cpu_count = MAX(exporter->cpu_count, sample->cpu + 1);
		exporter->first_time = MIN(exporter->first_time, sample->time);
		exporter->last_time = MAX(exporter->last_time, sample->time);
	}
	array_for_each(binary, &chunk->binaries)
		if (binary->build_id && strcmp(chunk_text(chunk, binary->path), "[kernel]") == 0)
			snprintf(exporter->kernel_build_id, sizeof(exporter->kernel_build_id), "%s",
				 chunk_text(chunk, binary->build_id));
	if (chunk->host)
		snprintf(exporter->host, sizeof(exporter->host), "%s",
			 chunk_text(chunk, chunk->host));
	return 0;
}

/* A chunk does not say its architecture, and perf's readers need one. */
static void describe(struct exporter *exporter)
{
	struct perfdata_writer *writer = exporter->writer;
	struct buffer *cpus = perfdata_writer_feature(writer, FEATURE_CPU_COUNT);
	struct utsname here = { 0 };

	uname(&here);
	describe_string(perfdata_writer_feature(writer, FEATURE_ARCH), here.machine);
	describe_string(perfdata_writer_feature(writer, FEATURE_HOSTNAME), exporter->host);
	describe_string(perfdata_writer_feature(writer, FEATURE_VERSION),
			"hindcast " HINDCAST_VERSION);
	buffer_put_u32(cpus, (uint32_t)exporter->cpu_count);
	buffer_put_u32(cpus, (uint32_t)exporter->cpu_count);
	describe_clock(writer, CLOCK_REALTIME, (uint64_t)exporter->first_time,
		       exporter->first_time);
	describe_sample_times(writer, (uint64_t)exporter->first_time,
			      (uint64_t)exporter->last_time);
}

static int begin_writing(struct exporter *exporter, int file, struct hc_error *error)
{
	array_for_each(event, &exporter->events)
		if (!array_append(&exporter->listing,
				  (struct perfdata_output_event){ .attr = &event->attr,
								  .name = event->name,
								  .ids = &event->id,
								  .id_count = 1 }))
			return error_memory(error);

	struct perfdata_output output = { .descriptor = file,
					  .name = "the export",
					  .pipe = exporter->as_pipe,
					  .events = exporter->listing.items,
					  .event_count = exporter->listing.count };

	if (!(exporter->writer = perfdata_writer_new(&output, error)))
		return -1;
	if (!(exporter->samples = sample_exporter_new(exporter->kernel_build_id)) ||
	    !(exporter->held = chunk_new()) || !(exporter->spare = chunk_new()))
		return error_memory(error);
	describe(exporter);
	return 0;
}

static bool is_from(UNUSED const struct chunk *chunk, uint32_t row, const void *first)
{
	return row >= *(const uint32_t *)first;
}

/* Writes the held samples up to `until`, and holds on to the rest. */
static int write_held(struct exporter *exporter, int64_t until, struct hc_error *error)
{
	struct chunk *held = exporter->held;
	struct buffer *records = &exporter->records;
	struct buffer *build_ids =
		exporter->as_pipe ? records
				  : perfdata_writer_feature(exporter->writer, FEATURE_BUILD_ID);
	uint32_t row = 0;

	chunk_sort(held);
	if (held->failed || !forget_ids(exporter, held) ||
	    !sample_exporter_begin(exporter->samples, held))
		return too_much(error);
	for (; row < held->samples.count && held->samples.items[row].time <= until; row++) {
		const struct chunk_sample *sample = &held->samples.items[row];
		uint64_t *id = &exporter->ids.items[sample->event];

		if (!*id)
			*id = id_of(exporter, name_of(held, sample->event));
		if (*id && !sample_exporter_put(exporter->samples, sample, *id, records, build_ids))
			return too_much(error);
		if (records->size >= WRITE_SIZE &&
		    perfdata_write(exporter->writer, records, error) < 0)
			return -1;
	}
	synthesise_round(records);
	chunk_clear(exporter->spare);
	chunk_merge_samples(exporter->spare, held, is_from, &row);
	exporter->held = exporter->spare;
	exporter->spare = held;
	exporter->held_over = exporter->held->samples.count;
	return 0;
}

static int hold(const struct selected *selected, void *context, struct hc_error *error)
{
	struct exporter *exporter = context;
	uint32_t held_over = exporter->held_over;

	chunk_merge_samples(exporter->held, selected->chunk, selected_has_sample, selected);
	if (exporter->held->samples.count - held_over < SORTING_STEP)
		return 0;
	return write_held(exporter,
			  held_over > MOST_HELD ? AFTER_ALL_TIME
						: MAX(selected->chunk->until, 0) - LATENESS,
			  error);
}

/* perf.data has a record for this kind of loss alone. */
static int finish_writing(struct exporter *exporter, const struct coverage *coverage,
			  struct hc_error *error)
{
	struct stamp stamp = { .sample_type = EXPORT_SAMPLE_TYPE,
			       .id = exporter->events.items[0].id,
			       .time = (uint64_t)exporter->last_time };

	if (write_held(exporter, AFTER_ALL_TIME, error) < 0)
		return -1;
	array_for_each(loss, &coverage->losses)
		if (loss_find(loss->kind) == LOSS_LOST_RECORDS)
			synthesise_loss(&exporter->records, &stamp, loss->count);
	if (perfdata_write(exporter->writer, &exporter->records, error) < 0)
		return -1;
	return perfdata_writer_finish(exporter->writer, error);
}

static void exporter_free(struct exporter *exporter)
{
	perfdata_writer_free(exporter->writer);
	sample_exporter_free(exporter->samples);
	chunk_free(exporter->held);
	chunk_free(exporter->spare);
	array_for_each(event, &exporter->events)
		free(event->name);
	array_free(&exporter->events);
	array_free(&exporter->listing);
	array_free(&exporter->ids);
	buffer_free(&exporter->records);
}

int perfdata_export(struct source *source, const struct selection *selection, int file,
		    bool as_pipe, struct coverage *coverage, struct hc_error *error)
{
	CLEANUP(exporter_free)
	struct exporter exporter = { .first_time = AFTER_ALL_TIME, .as_pipe = as_pipe };

	if (scan_samples(source, selection, coverage, survey, &exporter, error) < 0)
		return -1;
	if (exporter.events.count == 0)
		return 0;
	coverage_free(coverage);
	if (begin_writing(&exporter, file, error) < 0 ||
	    scan_samples(source, selection, coverage, hold, &exporter, error) < 0 ||
	    finish_writing(&exporter, coverage, error) < 0)
		return -1;
	return 1;
}
