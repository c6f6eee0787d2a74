/* perf.data must list its events before the first sample, so all are put aside until the end. */
#include "export/perfdata.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/units.h"
#include "capture/syntax.h"
#include "chunk/merge.h"
#include "elf/symbol_table.h"
#include "export/perfdata_samples.h"
#include "perfdata/describe.h"
#include "scan/loss_effect.h"
#include "scan/waits/off_cpu.h"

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

	int file;
	bool as_pipe;
	struct coverage *coverage;
	bool *found;
	struct spool
		rounds; /* the samples in order of time; of each chunk, those before `end_sample` */
	struct perfdata_writer *writer;
	struct sample_exporter *samples;
	struct chunk *held; /* the newest samples, since late ones may yet come before them */
	struct chunk *spare;
	uint32_t held_over;  /* how many samples the last round left */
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

static int note_events(struct exporter *exporter, const struct selected *selected,
		       struct hc_error *error)
{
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

static int begin_writing(struct exporter *exporter, struct hc_error *error)
{
	array_for_each(event, &exporter->events)
		if (!array_append(&exporter->listing,
				  (struct perfdata_output_event){ .attr = &event->attr,
								  .name = event->name,
								  .ids = &event->id,
								  .id_count = 1 }))
			return error_memory(error);

	struct perfdata_output output = { .descriptor = exporter->file,
					  .name = "the export",
					  .pipe = exporter->as_pipe,
					  .events = exporter->listing.items,
					  .event_count = exporter->listing.count };

	if (!(exporter->writer = perfdata_writer_new(&output, error)))
		return -1;
	if (!(exporter->samples = sample_exporter_new(exporter->kernel_build_id)))
		return error_memory(error);
	describe(exporter);
	return 0;
}

static bool is_from(UNUSED const struct chunk *chunk, uint32_t row, const void *first)
{
	return row >= *(const uint32_t *)first;
}

/* Makes a round of the held samples up to `until`, and holds on to the rest. */
static int end_round(struct exporter *exporter, int64_t until, struct hc_error *error)
{
	struct chunk *held = exporter->held;
	struct selected round = { .chunk = held };

	chunk_sort(held);
	selected_set_range(&round, INT64_MIN, until);
	if (held->failed)
		return too_much(error);
	if (spool_add(&exporter->rounds, &round, error) < 0)
		return -1;
	chunk_clear(exporter->spare);
	chunk_merge_samples(exporter->spare, held, is_from, &round.end_sample);
	exporter->held = exporter->spare;
	exporter->spare = held;
	exporter->held_over = exporter->held->samples.count;
	return 0;
}

static int add_chunk(const struct selected *selected, void *state, struct hc_error *error)
{
	struct exporter *exporter = state;
	uint32_t held_over = exporter->held_over;

	if (!coverage_add_truncated(exporter->coverage, selected))
		return error_memory(error);
	if (note_events(exporter, selected, error) < 0)
		return -1;
	chunk_merge_samples(exporter->held, selected->chunk, selected_has_sample, selected);
	if (exporter->held->samples.count - held_over < SORTING_STEP)
		return 0;
	return end_round(
		exporter,
		held_over > MOST_HELD ? AFTER_ALL_TIME : source_settled_at(selected->chunk), error);
}

static int write_round(const struct selected *round, void *context, struct hc_error *error)
{
	struct exporter *exporter = context;
	const struct chunk *chunk = round->chunk;
	struct buffer *records = &exporter->records;
	struct buffer *build_ids =
		exporter->as_pipe ? records
				  : perfdata_writer_feature(exporter->writer, FEATURE_BUILD_ID);

	if (!forget_ids(exporter, chunk) || !sample_exporter_begin(exporter->samples, chunk))
		return too_much(error);
	for (uint32_t row = 0; row < round->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];
		uint64_t *id = &exporter->ids.items[sample->event];

		if (!*id)
			*id = id_of(exporter, name_of(chunk, sample->event));
		if (!sample_exporter_put(exporter->samples, sample, *id, records, build_ids))
			return too_much(error);
		if (records->size >= WRITE_SIZE &&
		    perfdata_write(exporter->writer, records, error) < 0)
			return -1;
	}
	synthesise_round(records);
	return 0;
}

/* perf.data has a record for this kind of loss alone. */
static int finish_writing(struct exporter *exporter, struct hc_error *error)
{
	struct stamp stamp = { .sample_type = EXPORT_SAMPLE_TYPE,
			       .id = exporter->events.items[0].id,
			       .time = (uint64_t)exporter->last_time };

	array_for_each(loss, &exporter->coverage->losses)
		if (loss_find(loss->kind) == LOSS_LOST_RECORDS)
			synthesise_loss(&exporter->records, &stamp, loss->count);
	if (perfdata_write(exporter->writer, &exporter->records, error) < 0)
		return -1;
	return perfdata_writer_finish(exporter->writer, error);
}

static void exporter_free(void *state)
{
	struct exporter *exporter = state;

	spool_free(&exporter->rounds);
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

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error)
{
	struct exporter *exporter = entry->state;

	entry->want.tables = TABLES_SAMPLES;
	entry->want.steps.length_ns = SECOND; /* of off-cpu samples */
	entry->coverage->basis.uses = loss_uses_of(NULL, false, &entry->selection);
	exporter->held = chunk_new();
	exporter->spare = chunk_new();
	return exporter->held && exporter->spare ? 0 : error_memory(error);
}

static int finish(void *state, struct hc_error *error)
{
	struct exporter *exporter = state;

	if (!(*exporter->found = exporter->events.count > 0))
		return 0;
	if (end_round(exporter, AFTER_ALL_TIME, error) < 0 || begin_writing(exporter, error) < 0 ||
	    spool_visit_all(&exporter->rounds, write_round, exporter, error) < 0)
		return -1;
	return finish_writing(exporter, error);
}

void perfdata_export_scan(struct scan *scan, const struct selection *selection, int file,
			  bool as_pipe, struct coverage *coverage, bool *found)
{
	static const struct analysis analysis = { sizeof(struct exporter), want, add_chunk,
						  .finish = finish, .free = exporter_free };
	struct exporter exporter = {
		.first_time = AFTER_ALL_TIME, .file = file, .as_pipe = as_pipe, .coverage = coverage
	};

	exporter.found = found;
	off_cpu_scan(scan, scan_add(scan, &analysis, selection, coverage, &exporter),
		     OFF_CPU_WITH_STACKS, (struct steps){ 0 });
}
