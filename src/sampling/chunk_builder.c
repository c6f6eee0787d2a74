#include "sampling/chunk_builder.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "capture/decode.h"
#include "capture/events.h"
#include "host/cgroup_pattern.h"
#include "identity/proc_queries.h"
#include "identity/service.h"
#include "resolve/cgroup_labels.h"
#include "resolve/sample_counts.h"
#include "sampling/backlog.h"
#include "sampling/budget_review.h"
#include "sampling/identity_quota.h"
#include "sampling/rename_filter.h"
#include "sampling/sample_cache.h"
#include "sampling/sample_quota.h"
#include "sampling/task_rows.h"

/* A sample is on disk within two seconds, and spends most of them waiting for names if it must. */
#define CHUNK_LENGTH SECOND
#define LEAST_PATIENCE (1500 * MILLISECOND)
#define MOST_PATIENCE (4500 * MILLISECOND) /* on a slow machine; the symbolizer allows 5 s */
#define CUT_DELAY (200 * MILLISECOND)
#define STALL (500 * MILLISECOND)

/* Wall and monotonic time are slewed alike, so a larger change between them is a step. */
#define CLOCK_STEP (10 * MILLISECOND)

enum {
	INQUIRY_LIMIT = 8192
};

struct scribe {
	struct scribe_options options;
	struct hc_tracker *tracker;
	struct symbolizer *symbolizer;
	struct worker *worker;
	struct cgroup_labels *labels;
	struct inquiries inquiries;
	struct roster roster;
	struct backlog backlog;
	struct resolver resolver;
	struct shortcuts shortcuts;
	struct sample_counts counts;
	struct identity_quota identity_quota;
	struct rename_filter *rename_filter; /* or NULL */
	struct sample_quota sample_quota;
	struct chunk *spare;
	struct buffer boot_id;
	uint64_t now;
	uint64_t resumed; /* after the last stall, in which samples aged with nothing asked for them
			   */
	uint64_t chunk_start;
	uint64_t patience; /* how long a sample may wait for its names */
	uint64_t chunk_deadline;
	uint64_t census_planned; /* or 0 */
	uint64_t evictions;      /* that have been reported */
	bool lacks_cpu;
};

void scribe_add_loss(struct scribe *scribe, const char *kind, uint64_t count, uint64_t since,
		     uint64_t until)
{
	resolver_add_loss(&scribe->resolver, kind, count, since, until);
}

void scribe_add_mark(struct scribe *scribe, const struct alarm *alarm)
{
	struct chunk *chunk = scribe->resolver.chunk;
	uint64_t id = cgroup_id_of(&scribe->tracker->layout.sampled, alarm->cgroup);
	uint32_t cgroup = resolver_add_cgroup(&scribe->resolver, id)
				  ?: chunk_add(chunk, cgroups,
					       .path = chunk_add_string(chunk, alarm->cgroup));

	chunk_add(chunk, marks, .time = (int64_t)alarm->time + chunk->clock_offset,
		  .trigger = chunk_add_string(chunk, alarm->trigger), .cgroup = cgroup,
		  .reason = chunk_add_string(chunk, alarm->reason),
		  .snapshot = chunk_add_string(chunk, alarm->snapshot));
}

/* Captures the binaries that a task in scope has just mapped: one, or at an exec all. */
static void capture_binaries(struct scribe *scribe, const struct hc_record *record)
{
	const struct hc_task *task =
		tasks_lookup(scribe->tracker->tasks, record->tid, record->time);

	if (!scribe->symbolizer || !task || task->end < record->time ||
	    !roster_covers_task(&scribe->roster, task))
		return;

	const struct space *space = task_program_at(task, record->time)->space;
	struct mapping_owner owner = mapping_owner_of(task);

	if (record->kind == HC_RECORD_MMAP) {
		const struct mapping *mapping = space_find(space, record->mmap.start, record->time);

		if (mapping)
			symbolizer_notice(scribe->symbolizer, mapping, &owner);
		return;
	}
	array_for_each(entry, &space->entries)
		if (!entry->hidden)
			symbolizer_notice(scribe->symbolizer, &entry->mapping, &owner);
}

/* The kernel maps a program before the sample that tells us where its process is. */
static void observe_exec(struct scribe *scribe, const struct hc_record *record)
{
	const struct hc_task *task =
		tasks_lookup(scribe->tracker->tasks, record->tid, record->time);

	if (task)
		inquire_unified_cgroup(&scribe->inquiries, task, record->time);
	capture_binaries(scribe, record);
}

static bool screen(const struct hc_record *record, void *context)
{
	struct scribe *scribe = context;

	if (record)
		shortcuts_note(&scribe->shortcuts, record);
	return rename_filter_screen(scribe->rename_filter, record) ||
	       identity_quota_screen(&scribe->identity_quota, record);
}

static void observe(const struct hc_record *record, void *context)
{
	struct scribe *scribe = context;

	if (scribe->symbolizer)
		symbolizer_observe(scribe->symbolizer, record);
	if (record->kind == HC_RECORD_MMAP)
		capture_binaries(scribe, record);
	else if (tracker_is_exec_sample(scribe->tracker, record))
		observe_exec(scribe, record);
	else if (record->kind == HC_RECORD_CGROUP && scribe->options.cgroup_made)
		scribe->options.cgroup_made(record->cgroup.path, record->time,
					    scribe->options.context);
	else if (record->kind == HC_RECORD_LOSS)
		scribe_add_loss(scribe, "lost-task-records", record->loss.count, record->loss.since,
				record->time);
}

/* A task or cgroup whose record was lost is found by the next survey, or by none. */
static bool survey_may_help(const struct scribe *scribe, const struct hc_record *sample)
{
	return tracker_needs_survey(scribe->tracker) && scribe->tracker->surveyed < sample->time &&
	       tracker_next_survey(scribe->tracker) < sample->time + scribe->patience;
}

void scribe_use_deep_stacks(struct scribe *scribe, struct deep_stacks *stacks)
{
	scribe->backlog.deep_stacks = scribe->resolver.trace.deep_stacks = stacks;
}

bool scribe_look(struct scribe *scribe, const struct hc_record *sample)
{
	struct resolver *resolver = &scribe->resolver;

	resolver_look(resolver, sample);

	bool lacks_maps = resolver->task && resolver->trace.in_user &&
			  inquire_maps(&scribe->inquiries, resolver->task, sample->time);

	return !lacks_maps && !resolver->trace.pending;
}

/* Returns false, having added nothing, if the sample may wait and would gain by it. */
static bool name_sample(struct scribe *scribe, const struct hc_record *record, uint64_t cgroup,
			bool may_wait)
{
	struct resolver *resolver = &scribe->resolver;

	if (!scribe_look(scribe, record)) {
		if (may_wait)
			return false;
		resolver_add_loss_of(resolver,
				     resolver->budget ? service_of_cgroup(resolver->cgroups, cgroup)
						      : 0,
				     "late-names", 1, record->time, record->time);
	}
	resolver_add_sample(resolver, record,
			    resolver_add_event(resolver, record->event->name, &record->event->attr),
			    resolver_add_cgroup(resolver, cgroup));
	return true;
}

/* The same, with as much detail as its service's share allows. */
static bool take_within_share(struct scribe *scribe, const struct hc_record *record,
			      uint64_t cgroup, bool may_wait)
{
	uint64_t service = service_of_cgroup(scribe->resolver.cgroups, cgroup);
	enum sample_detail detail = sample_quota_open(&scribe->sample_quota, service);
	bool is_added = detail != DETAIL_ALL || name_sample(scribe, record, cgroup, may_wait);

	if (detail != DETAIL_ALL)
		sample_quota_shed(&scribe->sample_quota, record, cgroup, detail);
	sample_quota_close(&scribe->sample_quota, record, service);
	return is_added;
}

/* The same, if it is in scope. */
static bool resolve_sample(struct scribe *scribe, const struct hc_record *record, bool may_wait)
{
	struct resolver *resolver = &scribe->resolver;
	struct hc_task *task = tasks_find(resolver->tasks, record->tid, record->time);
	uint64_t sampled = task_sampled_cgroup(task, record);

	if (task && task->tid)
		tasks_place(resolver->tasks, task, &task->place, sampled, record->time);
	if (task && sampled == CGROUP_ROOT_ID &&
	    inquire_unified_cgroup(&scribe->inquiries, task, record->time) && may_wait)
		return false;

	uint64_t cgroup = tracker_shown_cgroup(scribe->tracker, task, sampled);
	bool knows_task = task && task->end >= record->time;
	bool knows_cgroup = cgroups_lookup(resolver->cgroups, cgroup);

	if (!(knows_task && knows_cgroup) && may_wait && survey_may_help(scribe, record))
		return false;
	if (!knows_cgroup &&
	    !cgroup_pattern_matches(scribe->options.scope, scribe->options.anchor)) {
		scribe_add_loss(scribe, "unplaced-samples", 1, record->time, record->time);
		return true;
	}
	if (knows_cgroup && !roster_covers_cgroup(&scribe->roster, cgroup))
		return true;
	return take_within_share(scribe, record, cgroup, may_wait);
}

/* The same, by a shortcut where there is one. */
static inline bool add_sample(struct scribe *scribe, const struct hc_record *record, bool may_wait)
{
	struct shortcut *shortcut = shortcuts_find(&scribe->shortcuts, record);
	const struct chunk *chunk = scribe->resolver.chunk;
	uint32_t row = chunk->samples.count;

	if (shortcut->row < row) {
		resolver_repeat_sample(&scribe->resolver, record, shortcut->row);
		return true;
	}
	if (may_wait &&
	    (shortcut->row == SHORTCUT_WAITS || !resolve_sample(scribe, record, true))) {
		shortcut->row = SHORTCUT_WAITS;
		return false;
	}
	/* One that could not wait may lack names, and each such has to be counted. */
	if (!may_wait)
		resolve_sample(scribe, record, false);
	else if (chunk->samples.count > row &&
		 chunk_cut_of(chunk->samples.items[row].flags) != CHUNK_CUT_SHED)
		shortcut->row = row;
	return true;
}

static bool retry_sample(const struct hc_record *record, void *context)
{
	struct scribe *scribe = context;

	return add_sample(scribe, record,
			  scribe->now < MAX(record->time, scribe->resumed) + scribe->patience);
}

static uint64_t service_of_sample(const struct scribe *scribe, const struct hc_record *sample)
{
	return service_of_task(scribe->tracker->cgroups,
			       tasks_lookup(scribe->tracker->tasks, sample->tid, sample->time));
}

static void take_sample(const struct hc_record *sample, void *context)
{
	struct scribe *scribe = context;

	if (!add_sample(scribe, sample, true) &&
	    !backlog_hold(&scribe->backlog, sample, service_of_sample(scribe, sample)))
		add_sample(scribe, sample, false);
}

static void take_record(struct scribe *scribe, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_LOSS)
		scribe_add_loss(scribe, loss_cause_name(record->loss.cause), record->loss.count,
				record->loss.since, record->time);
	else if (record->kind == HC_RECORD_SAMPLE)
		sample_counts_split(&scribe->counts, record, take_sample, scribe);
}

int scribe_read(struct scribe *scribe, struct hc_stream *stream, struct hc_error *error)
{
	const struct hc_error *failure = &scribe->inquiries.failure;
	uint64_t now = clock_monotonic();

	if (now - scribe->now > STALL)
		scribe->resumed = now;
	scribe->now = now;
	scribe->shortcuts.round++;
	if (scribe->symbolizer)
		symbolizer_update(scribe->symbolizer, scribe->now);
	rename_filter_update(scribe->rename_filter, now);
	if (tracker_drain(scribe->tracker, error) < 0)
		return -1;
	worker_collect(scribe->worker);
	if (failure->code)
		return error_set(error, failure->code, "%s", failure->message);
	if (tracker_wants_survey(scribe->tracker) ||
	    scribe->census_planned > scribe->tracker->surveyed)
		inquire_survey(&scribe->inquiries);

	deep_stacks_read(scribe->backlog.deep_stacks);
	backlog_retry(&scribe->backlog, retry_sample, scribe);
	for (const struct hc_record *record; (record = hc_stream_next(stream));)
		take_record(scribe, record);
	deep_stacks_release(scribe->backlog.deep_stacks, hc_stream_time(stream));
	sample_quota_advance(&scribe->sample_quota, now);
	cgroup_labels_prepare(scribe->labels, scribe->resolver.chunk, scribe->now);

	hc_consumer_advance(scribe->roster.consumer,
			    MIN(hc_stream_time(stream), backlog_oldest(&scribe->backlog)));
	tracker_collect(scribe->tracker);
	return 0;
}

static void count_unwatched_cpus(struct scribe *scribe, bool lacks_cpu)
{
	const struct cpu_watch *cpus = &scribe->tracker->cpus;

	scribe_add_loss(scribe, "unwatched-cpus", MAX(cpus->missed, lacks_cpu), cpus->looked_before,
			clock_monotonic());
}

bool scribe_follow_cpus(struct scribe *scribe, struct hc_events *events, struct hc_stream *stream,
			struct hc_error *trouble)
{
	struct hc_error failure = { 0 };

	if (!tracker_follow_cpus(scribe->tracker, &failure))
		return false;
	cpu_watch_extend(&scribe->tracker->cpus, events, stream, &failure);
	count_unwatched_cpus(scribe, failure.code != 0);
	if (failure.code && !scribe->lacks_cpu)
		*trouble = failure;
	scribe->lacks_cpu = failure.code != 0;
	return true;
}

void scribe_leave_cpus(struct scribe *scribe)
{
	cpu_watch_look(&scribe->tracker->cpus);
	count_unwatched_cpus(scribe, scribe->lacks_cpu);
}

bool scribe_is_waiting(const struct scribe *scribe)
{
	return scribe->backlog.entries.size > 0;
}

uint64_t scribe_oldest_waiting(const struct scribe *scribe)
{
	return backlog_oldest(&scribe->backlog);
}

uint64_t scribe_idle_until(const struct scribe *scribe)
{
	if (scribe_is_waiting(scribe) || scribe->inquiries.asked.count ||
	    scribe->inquiries.surveying ||
	    (scribe->symbolizer && symbolizer_is_loading(scribe->symbolizer)))
		return 0;
	return MIN(scribe->chunk_start + CHUNK_LENGTH, scribe->chunk_deadline);
}

void scribe_plan_census(struct scribe *scribe)
{
	if (!scribe->census_planned && !(scribe->resolver.chunk->flags & CHUNK_CENSUS))
		scribe->census_planned = clock_monotonic();
}

static bool clock_has_stepped(const struct chunk *chunk)
{
	return llabs(clock_offset(CLOCK_REALTIME) - chunk->clock_offset) >= CLOCK_STEP;
}

static bool add_at_once(const struct hc_record *record, void *scribe)
{
	return add_sample(scribe, record, false);
}

static int begin_chunk(struct scribe *scribe, uint64_t time, struct hc_error *error)
{
	const struct chunk *previous = scribe->resolver.chunk;
	struct chunk *chunk = TAKE(scribe->spare) ?: chunk_new();
	bool continues = previous && !clock_has_stepped(previous);
	struct utsname system;

	if (!chunk)
		return error_memory(error);
	uname(&system);
	chunk->clock_offset = continues ? previous->clock_offset : clock_offset(CLOCK_REALTIME);
	chunk->since = (int64_t)time + chunk->clock_offset;
	chunk->host = chunk_add_string(chunk, system.nodename);
	chunk->boot_id = chunk_add_string(chunk, scribe->boot_id.data);
	chunk->scope = chunk_add_string(chunk, scribe->options.scope);
	scribe->resolver.chunk = chunk;
	scribe->shortcuts.round++;
	fields_forget_rows(scribe->resolver.fields);
	if (previous && chunk->since < previous->until)
		scribe_add_loss(scribe, "clock-set-back", 1, time,
				time + (uint64_t)(previous->until - chunk->since));
	scribe->chunk_start = time;
	scribe->chunk_deadline =
		MIN(time, backlog_oldest(&scribe->backlog)) + scribe->patience + CUT_DELAY;
	if (!continues ||
	    (scribe->census_planned && scribe->census_planned <= scribe->tracker->surveyed)) {
		roster_take_census(&scribe->roster, time);
		scribe->census_planned = 0;
	}
	return 0;
}

bool scribe_chunk_is_due(const struct scribe *scribe, uint64_t time)
{
	return time >= scribe->chunk_deadline ||
	       (time >= scribe->chunk_start + CHUNK_LENGTH && !scribe_is_waiting(scribe));
}

static void add_name_loss(const char *kind, uint64_t service, uint64_t count, void *context)
{
	struct scribe *scribe = context;

	resolver_add_loss_of(&scribe->resolver, service, kind, count, scribe->chunk_start,
			     MAX(scribe->now, scribe->chunk_start));
}

struct chunk *scribe_cut(struct scribe *scribe, uint64_t time, struct hc_error *error)
{
	struct chunk *chunk = scribe->resolver.chunk;
	const struct space_pool *pool = &scribe->tracker->tasks->pool;

	/* In the next chunk, a sample that waits for its names would get the new clock's time. */
	if (clock_has_stepped(chunk))
		backlog_retry(&scribe->backlog, add_at_once, scribe);

	/* A bystander's past is no loss, and its first sample has its mappings read again. */
	uint64_t evictions = pool->evictions - pool->bystander_evictions -
			     scribe->identity_quota.own_evictions +
			     scribe->tracker->cgroups->evictions;

	scribe_add_loss(scribe, "evicted-names", evictions - scribe->evictions, scribe->chunk_start,
			time);
	if (scribe->symbolizer)
		symbolizer_take_losses(scribe->symbolizer, add_name_loss, scribe);
	scribe->evictions = evictions;
	scribe_add_loss(scribe, "malformed-records", scribe->counts.unread, scribe->chunk_start,
			time);
	scribe->counts.unread = 0;
	roster_cut(&scribe->roster, scribe->chunk_start, time);
	identity_quota_put_losses(&scribe->identity_quota, scribe->chunk_start, time);
	sample_quota_cut(&scribe->sample_quota, scribe->chunk_start, time);
	budget_put_losses(&scribe->resolver, scribe->chunk_start, time);
	cgroup_labels_prepare(scribe->labels, chunk, scribe->now);
	cgroup_labels_finish(scribe->labels, chunk, scribe->now);
	chunk->until = (int64_t)time + chunk->clock_offset;
	return begin_chunk(scribe, time, error) < 0 ? NULL : chunk;
}

void scribe_recycle(struct scribe *scribe, struct chunk *chunk)
{
	chunk_free(scribe->spare);
	chunk_clear(chunk);
	scribe->spare = chunk;
}

/* A child that one of them forks may be gone before its own maps can be read. */
static void inquire_maps_in_scope(struct scribe *scribe)
{
	tasks_for_each(task, scribe->tracker->tasks)
		if (roster_covers_task(&scribe->roster, task))
			inquire_maps(&scribe->inquiries, task, scribe->now);
}

static const struct hc_event *find_event(const void *context, uint64_t id)
{
	const struct hc_events *events = context;

	array_for_each(event, &events->list)
		array_for_each(open, &(*event)->descriptors)
			if (open->id == id)
				return *event;
	return NULL;
}

/*
 * Reading the kernel's symbols shows how fast this machine parses. The binaries of a new process
 * take a few times as long, and on a slow one its first samples would otherwise never have names.
 */
static int start_naming(struct scribe *scribe, const struct symbolizer_options *options,
			struct hc_error *error)
{
	uint64_t began_ns = thread_cpu_ns();

	if (!scribe->options.without_code && !(scribe->symbolizer = symbolizer_new(options, error)))
		return -1;
	scribe->patience =
		MIN(MAX(6 * (thread_cpu_ns() - began_ns), LEAST_PATIENCE), MOST_PATIENCE);
	return 0;
}

static int start(struct scribe *scribe, struct hc_error *error)
{
	struct tracker_options tracking = {
		.target = scribe->options.target,
		.place_tasks = true,
		.kernel_symbols = !scribe->options.without_code,
		.screen = screen,
		.observe = observe,
		.context = scribe,
	};
	struct symbolizer_options naming = { .budget = scribe->options.budget,
					     .cache = scribe->options.tables };

	if (file_read(AT_FDCWD, PROCFS_ROOT "/sys/kernel/random/boot_id", 64, &scribe->boot_id,
		      error) < 0 ||
	    start_naming(scribe, &naming, error) < 0 ||
	    !(scribe->tracker = tracker_new(&tracking, error)) ||
	    !(scribe->worker = worker_new("hindcast-proc", INQUIRY_LIMIT, error)) ||
	    !(scribe->labels = cgroup_labels_new(scribe->worker, error)))
		return -1;
	if (scribe->options.budget && !(scribe->rename_filter = rename_filter_new(
						scribe->tracker, scribe->worker,
						&scribe->identity_quota.shed_renames, error)))
		return -1;
	scribe->boot_id.data[strcspn(scribe->boot_id.data, "\n")] = '\0';
	scribe->now = clock_monotonic();
	inquiries_begin(&scribe->inquiries, scribe->tracker, scribe->worker,
			scribe->options.budget);
	scribe->roster =
		(struct roster){ .tracker = scribe->tracker,
				 .resolver = &scribe->resolver,
				 .scope = scribe->options.scope,
				 .command = tracking.target ? tracking.target->threads[0] : 0 };
	scribe->tracker->cgroups->layout = &scribe->tracker->layout;
	scribe->tracker->cgroups->scope = scribe->options.scope;
	scribe->resolver.budget = scribe->options.budget;
	scribe->resolver.tasks = scribe->tracker->tasks;
	scribe->resolver.cgroups = scribe->tracker->cgroups;
	scribe->resolver.symbolizer = scribe->symbolizer;
	scribe->resolver.cgroup_version = scribe->tracker->layout.sampled.version;
	scribe->resolver.base_frequency = scribe->options.frequency;
	scribe->resolver.time_unit = scribe->options.exact_times ? 0 : MICROSECOND;
	scribe->resolver.fields = scribe->options.fields;
	scribe->counts = (struct sample_counts){ find_event, .events = scribe->options.events };
	scribe->backlog.limit = scribe->options.backlog_size;
	identity_quota_begin(&scribe->identity_quota, &scribe->resolver);
	sample_quota_begin(&scribe->sample_quota, &scribe->resolver);
	if (scribe->symbolizer) {
		symbolizer_follow(scribe->symbolizer, scribe->tracker);
		inquire_maps_in_scope(scribe);
	}
	return roster_start(&scribe->roster, error) < 0 ? -1
							: begin_chunk(scribe, scribe->now, error);
}

struct scribe *scribe_new(const struct scribe_options *options, struct hc_error *error)
{
	struct scribe *scribe = calloc(1, sizeof(*scribe));

	if (!scribe) {
		error_memory(error);
		return NULL;
	}
	scribe->options = *options;
	if (start(scribe, error) < 0) {
		scribe_free(scribe);
		return NULL;
	}
	return scribe;
}

void scribe_free(struct scribe *scribe)
{
	if (!scribe)
		return;
	worker_free(scribe->worker);
	inquiries_free(&scribe->inquiries);
	cgroup_labels_free(scribe->labels);
	backlog_free(&scribe->backlog);
	sample_counts_free(&scribe->counts);
	rename_filter_free(scribe->rename_filter);
	identity_quota_free(&scribe->identity_quota);
	sample_quota_free(&scribe->sample_quota);
	roster_free(&scribe->roster);
	symbolizer_free(scribe->symbolizer);
	hc_tracker_free(scribe->tracker);
	chunk_free(scribe->resolver.chunk);
	chunk_free(scribe->spare);
	buffer_free(&scribe->boot_id);
	free(scribe);
}

const struct hc_tracker *scribe_tracker(const struct scribe *scribe)
{
	return scribe->tracker;
}

const struct roster *scribe_roster(const struct scribe *scribe)
{
	return &scribe->roster;
}

struct chunk *scribe_chunk(const struct scribe *scribe)
{
	return scribe->resolver.chunk;
}

const char *scribe_kernel_warning(const struct scribe *scribe)
{
	return scribe->symbolizer ? symbolizer_kernel_warning(scribe->symbolizer) : NULL;
}

bool scribe_take_warning(struct scribe *scribe, struct hc_error *warning)
{
	return symbolizer_take_warning(scribe->symbolizer, warning) ||
	       rename_filter_take_warning(scribe->rename_filter, warning);
}

int scribe_check(const struct scribe *scribe, struct hc_error *error)
{
	return symbolizer_check(scribe->symbolizer, error);
}
