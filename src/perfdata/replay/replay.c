#include "perfdata/replay/replay.h"

#include <sys/utsname.h>

#include "capture/decode.h"
#include "chunk/plausible.h"
#include "perfdata/replay/replay_cache.h"
#include "perfdata/replay/replay_symbols.h"
#include "resolve/cgroup_labels.h"
#include "resolve/resolver.h"
#include "resolve/sample_counts.h"

enum {
	CHUNK_RECORDS = 65536,
	CHUNK_STACKS = 1 << 20,
	MOST_TASKS_AND_CGROUPS = 1 << 22,
	MOST_MAPPINGS = 1 << 23,
	CPU_SLOTS = 4096,
	DROPPED_BY_FILTER = 1 << 15, /* in `misc`: by the user's own BPF filter, so not lost */
};

struct replay {
	const struct replay_request *request;
	const struct perfdata_summary *summary;
	struct store_span span;
	int64_t clock_offset;
	struct dump_feature feature;
	bool dump_feature_is_lost;
	struct offline *symbols;
	struct hc_consumer *consumer;
	struct resolver resolver;
	struct sample_counts counts;

	uint64_t now;
	uint64_t last_on_cpu[CPU_SLOTS];
	uint64_t malformed;
	uint64_t new_mappings; /* since they were last counted */
	uint64_t evictions;    /* that have been reported */
	/* perf ends a file with each event's total of lost records, which repeats the kernel's. */
	uint64_t lost_by_kernel;
	uint64_t lost_by_totals;

	/* Of the chunk being filled. */
	uint32_t records;
	const struct hc_event *event; /* the last sample's */
	uint32_t event_row;
	struct replay_cache cache;
};

/* Returns whether the file gave it. Wall-clock times begin at 1, since 0 stands for none. */
static bool find_clock_offset(const struct perfdata *data, int64_t *offset)
{
	const struct perfdata_summary *summary = perfdata_summary(data);
	int64_t least = 1 - (int64_t)summary->first_time;

	if (summary->last_time && perfdata_clock_offset(data, offset) && *offset >= least &&
	    *offset < LATEST_TIME - (int64_t)summary->last_time)
		return true;
	*offset = MAX(summary->modified - (int64_t)summary->last_time, least);
	return false;
}

struct store_span replay_span(const struct perfdata *data)
{
	const struct perfdata_summary *summary = perfdata_summary(data);
	int64_t offset;

	find_clock_offset(data, &offset);
	return (struct store_span){ (int64_t)summary->first_time + offset,
				    (int64_t)summary->last_time + offset + 1 };
}

#define warn(replay, ...)                    \
	((replay)->resolver.chunk->failed |= \
	 string_pool_printf((replay)->request->warnings, __VA_ARGS__) == ROW_NONE)

static void list_task(void *context, const struct hc_task *task)
{
	struct resolver *resolver = context;

	if (task->tid)
		resolver_add_task(resolver, task,
				  resolver_add_cgroup(resolver, task->place.cgroup));
}

static void begin_chunk(struct replay *replay, int64_t since)
{
	struct chunk *chunk = replay->resolver.chunk;
	const char *host = perfdata_feature_text(replay->request->data, FEATURE_HOSTNAME);

	chunk_clear(chunk);
	chunk->since = since;
	chunk->clock_offset = replay->clock_offset;
	chunk->host = chunk_add_string(chunk, host);
	replay->records = 0;
	replay->event = NULL;
	fields_forget_rows(replay->resolver.fields);
	memset(&replay->cache, 0, sizeof(replay->cache));
}

static int cut_chunk(struct replay *replay, int64_t until, struct hc_error *error)
{
	struct resolver *resolver = &replay->resolver;
	struct chunk *chunk = resolver->chunk;
	uint64_t since = (uint64_t)(chunk->since - replay->clock_offset);
	uint64_t evictions = hc_tasks_evictions(resolver->tasks);

	resolver_add_loss(resolver, LOSS_EVICTED_NAMES, evictions - replay->evictions, since,
			  replay->now);
	resolver_add_loss(resolver, LOSS_UNREADABLE_BINARIES,
			  symbolizer_take_failures(resolver->symbolizer), since, replay->now);
	replay->evictions = evictions;
	cgroup_labels_from_paths(chunk);
	/* The names that perf found in /proc have no time: all we know is that they came first. */
	array_for_each(name, &chunk->names)
		name->time = MAX(name->time, replay->span.since - 1);
	chunk->until = until;
	if (chunk->failed)
		return error_memory(error);
	if (replay->request->visit(chunk, replay->request->context, error) < 0)
		return -1;
	begin_chunk(replay, until);
	hc_consumer_advance(replay->consumer, replay->now);
	if (hc_tasks_count(resolver->tasks) + resolver->cgroups->by_key.count >
	    MOST_TASKS_AND_CGROUPS)
		return error_set(error, E2BIG, "%s has more than %d tasks and cgroups at once",
				 replay->request->name, MOST_TASKS_AND_CGROUPS);
	return 0;
}

static void add_sample(const struct hc_record *record, void *context)
{
	struct replay *replay = context;
	struct resolver *resolver = &replay->resolver;
	const struct perf_event_attr *attr = &record->event->attr;
	int64_t time = (int64_t)replay->now + replay->clock_offset;
	struct hc_record sample = *record;

	if (time < replay->request->since || time >= replay->request->until)
		return;
	if (!replay->event || replay->event != record->event)
		replay->event_row = resolver_add_event(resolver, record->event->name, attr);
	replay->event = record->event;
	sample.time = replay->now;
	/* Samples taken at a rate and without their periods can only weigh alike. */
	if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD) && !sample.sample.period)
		sample.sample.period =
			resolver->chunk->events.items[replay->event_row].base_period ?: 1;
	replay_cache_add(&replay->cache, resolver, &sample, replay->event_row);
}

/* `since` is the time of the last record that its ring did deliver, as near as we can tell. */
static void add_loss(struct replay *replay, const struct hc_record *record, uint64_t since)
{
	const struct hc_loss *loss = &record->loss;

	if (loss->cause == HC_LOSS_HARDWARE && (record->header->misc & DROPPED_BY_FILTER))
		return;
	if (loss->cause == HC_LOSS_HARDWARE && record->time == 0) {
		replay->lost_by_totals += loss->count;
		return;
	}
	if (loss->cause != HC_LOSS_THROTTLED)
		replay->lost_by_kernel += loss->count;
	resolver_add_loss(&replay->resolver, loss_of_cause(loss->cause), loss->count,
			  since ?: replay->now, replay->now);
}

/* One mapping in a forked child copies all of its parent's, so a small file can ask for a lot. */
static int limit_mappings(struct replay *replay, const struct hc_record *mmap,
			  struct hc_error *error)
{
	const struct hc_tasks *tasks = replay->resolver.tasks;
	const struct hc_task *owner = tasks_lookup(tasks, mmap->pid, mmap->time);
	const struct space *space = owner ? task_program_at(owner, mmap->time)->space : NULL;
	uint64_t held = 0;

	replay->new_mappings += space && space->references > 1 ? space->entries.count + 1 : 1;
	if (replay->new_mappings < MOST_MAPPINGS / 8)
		return 0;
	replay->new_mappings = 0;
	hc_consumer_advance(replay->consumer, replay->now);
	memset(&replay->cache, 0, sizeof(replay->cache));
	tasks_for_each(task, tasks)
		array_for_each(program, &task->programs)
			held += program->space->entries.count / program->space->references;
	if (held > MOST_MAPPINGS)
		return error_set(error, E2BIG, "%s has more than %d mappings at once",
				 replay->request->name, MOST_MAPPINGS);
	return 0;
}

static int take_record(const struct hc_record *record, void *context, struct hc_error *error)
{
	struct replay *replay = context;
	struct resolver *resolver = &replay->resolver;
	uint64_t *last_on_cpu = &replay->last_on_cpu[(unsigned)record->cpu % CPU_SLOTS];

	if (!record->event) {
		replay->malformed++;
		return 0;
	}
	replay->now = MIN(MAX(replay->now, record->time), replay->summary->last_time);
	if ((++replay->records > CHUNK_RECORDS || resolver->chunk->stacks.count > CHUNK_STACKS) &&
	    cut_chunk(replay, (int64_t)replay->now + replay->clock_offset, error) < 0)
		return -1;
	if (record->kind == HC_RECORD_MMAP && limit_mappings(replay, record, error) < 0)
		return -1;
	if (hc_tasks_apply(resolver->tasks, record, error) < 0 ||
	    hc_cgroups_apply(resolver->cgroups, record, error) < 0 ||
	    replay_symbols_apply(replay->symbols, record, error) < 0)
		return -1;
	if (record->kind == HC_RECORD_SAMPLE)
		sample_counts_split(&replay->counts, record, add_sample, replay);
	else
		replay_cache_note(&replay->cache, record);
	if (record->kind == HC_RECORD_LOSS)
		add_loss(replay, record, *last_on_cpu);
	*last_on_cpu = replay->now;
	return 0;
}

static uint64_t within_file(const struct perfdata_summary *summary, uint64_t time)
{
	return MIN(MAX(time, summary->first_time), summary->last_time);
}

static void add_closing_losses(struct replay *replay)
{
	const struct perfdata_summary *summary = replay->summary;
	struct resolver *resolver = &replay->resolver;

	/* The kernel tells of a loss only before its next record, so the totals may be higher. */
	resolver_add_loss(resolver, LOSS_LOST_RECORDS,
			  replay->lost_by_totals -
				  MIN(replay->lost_by_totals, replay->lost_by_kernel),
			  summary->first_time, summary->last_time);
	array_for_each(loss, &replay->feature.losses)
		resolver_add_named_loss(resolver, 0,
					string_pool_get(&replay->feature.strings, loss->kind),
					loss->count, within_file(summary, loss->since),
					within_file(summary, MAX(loss->since, loss->until)));
	resolver_add_loss(resolver, LOSS_MALFORMED_RECORDS,
			  replay->malformed + summary->malformed + replay->counts.unread,
			  summary->first_time, summary->last_time);
	resolver_add_loss(resolver, LOSS_INCOMPLETE_FILE,
			  summary->damage || replay->dump_feature_is_lost, summary->last_time,
			  summary->last_time);
}

static void add_warnings(struct replay *replay, bool has_clock)
{
	const char *name = replay->request->name;
	const char *binaries = offline_binaries_warning(replay->symbols);
	const char *kernel = symbolizer_kernel_warning(replay->resolver.symbolizer);

	if (replay->summary->damage)
		warn(replay, "%s %s; this is from its whole records", name,
		     replay->summary->damage);
	if (replay->dump_feature_is_lost)
		warn(replay,
		     "%s: the function names and losses that it carries are damaged, and are left "
		     "out",
		     name);
	if (!has_clock)
		warn(replay,
		     "%s has no clock data, so its times count back from its last write; for "
		     "exact ones, record with `-k mono`",
		     name);
	if (binaries)
		warn(replay, "%s", binaries);
	if (kernel)
		warn(replay, "%s", kernel);
}

static int prepare_fields(struct replay *replay, struct hc_error *error)
{
	const struct perfdata *data = replay->request->data;
	struct fields_request request = { .choice = replay->request->fields,
					  .tracing_data =
						  perfdata_feature(data, FEATURE_TRACING_DATA) };
	struct utsname here;
	struct hc_error failure;

	if (!request.choice || field_choice_is_empty(request.choice))
		return 0;
	uname(&here);
	request.is_native = strcmp(perfdata_feature_text(data, FEATURE_ARCH), here.machine) == 0;
	request.events = perfdata_events(data, &request.event_count);
	if ((replay->resolver.fields = fields_new(&request, &failure)))
		return 0;
	if (request.choice->count || failure.code != EBADMSG)
		return error_set(error, failure.code, "%s: %s", replay->request->name,
				 failure.message);
	warn(replay, "%s: %s, so their fields are left out", replay->request->name,
	     failure.message);
	return 0;
}

static int read_dump_feature(struct replay *replay, struct hc_error *error)
{
	struct reader body = perfdata_feature(replay->request->data, FEATURE_HINDCAST);

	if (dump_feature_check_format(body, replay->request->name, error) < 0)
		return -1;
	replay->dump_feature_is_lost = body.left && !dump_feature_decode(&replay->feature, body);
	return 0;
}

static int play(struct replay *replay, struct hc_error *error)
{
	const struct perfdata *data = replay->request->data;
	struct resolver *resolver = &replay->resolver;
	bool has_clock = find_clock_offset(data, &replay->clock_offset);

	if (!(resolver->chunk = chunk_new()))
		return error_memory(error);
	if (prepare_fields(replay, error) < 0 || read_dump_feature(replay, error) < 0)
		return -1;
	if (!(replay->symbols =
		      replay_symbols_new(data, &replay->feature, replay->clock_offset, error)) ||
	    !(resolver->symbolizer = symbolizer_new_offline(replay->symbols, error)) ||
	    !(resolver->tasks = hc_tasks_new(error)) ||
	    !(resolver->cgroups = hc_cgroups_new(error)) ||
	    !(replay->consumer = hc_consumer_new(resolver->tasks, NULL, resolver, error)))
		return -1;
	replay->consumer->change = list_task;
	begin_chunk(replay, replay->span.since);
	resolver->chunk->flags = CHUNK_CHECKPOINT;
	if (perfdata_read(data, take_record, replay, error) < 0)
		return -1;
	add_closing_losses(replay);
	add_warnings(replay, has_clock);
	return cut_chunk(replay, replay->span.until, error);
}

static const struct hc_event *find_event(const void *data, uint64_t id)
{
	return perfdata_event_with_id(data, id);
}

int replay_run(const struct replay_request *request, struct hc_error *error)
{
	AUTO_FREE struct replay *replay = calloc(1, sizeof(*replay));

	if (!replay)
		return error_memory(error);
	replay->request = request;
	replay->summary = perfdata_summary(request->data);
	replay->span = replay_span(request->data);
	replay->now = replay->summary->first_time;
	replay->counts =
		(struct sample_counts){ find_event, request->data,
					.joins_late = perfdata_begins_late(request->data) };

	int result = play(replay, error);

	hc_consumer_free(replay->consumer);
	hc_cgroups_free(replay->resolver.cgroups);
	hc_tasks_unref(replay->resolver.tasks);
	symbolizer_free(replay->resolver.symbolizer);
	offline_free(replay->symbols);
	fields_free(replay->resolver.fields);
	sample_counts_free(&replay->counts);
	dump_feature_free(&replay->feature);
	chunk_free(replay->resolver.chunk);
	return result;
}
