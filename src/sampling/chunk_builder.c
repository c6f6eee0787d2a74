#include "sampling/chunk_builder.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "resolve/fields.h"
#include "sampling/budget_review.h"

/* A sample is on disk within two seconds, and spends most of them waiting for names if it must. */
#define CHUNK_LENGTH SECOND
#define LEAST_PATIENCE (1500 * MILLISECOND)
#define MOST_PATIENCE (4500 * MILLISECOND) /* on a slow machine; the symbolizer allows 5 s */
#define CUT_DELAY (200 * MILLISECOND)

/* Wall and monotonic time are slewed alike, so a larger change between them is a step. */
#define CLOCK_STEP (10 * MILLISECOND)

enum {
	PROC_QUERY_LIMIT = 8192
};

void chunk_builder_add_mark(struct chunk_builder *builder, const struct trigger_notice *notice)
{
	struct chunk *chunk = builder->resolver.chunk;
	uint64_t id = cgroup_id_of(&builder->tracker->layout.sampled, notice->cgroup);
	uint32_t cgroup = resolver_add_cgroup(&builder->resolver, id)
				  ?: chunk_add(chunk, cgroups,
					       .path = chunk_add_string(chunk, notice->cgroup));

	chunk_add(chunk, marks, .time = (int64_t)notice->time + chunk->clock_offset,
		  .trigger = chunk_add_string(chunk, notice->trigger), .cgroup = cgroup,
		  .reason = chunk_add_string(chunk, notice->reason),
		  .snapshot = chunk_add_string(chunk, notice->snapshot));
}

/* Captures the binaries that a task in scope has just mapped: one, or at an exec all. */
static void capture_binaries(struct chunk_builder *builder, const struct hc_record *record)
{
	const struct hc_task *task =
		tasks_lookup(builder->tracker->tasks, record->tid, record->time);

	if (!builder->symbolizer || !task || task->end < record->time ||
	    !task_rows_covers_task(&builder->task_rows, task))
		return;

	const struct space *space = task_program_at(task, record->time)->space;
	struct mapping_owner owner = mapping_owner_of(task);

	if (record->kind == HC_RECORD_MMAP) {
		const struct mapping *mapping = space_find(space, record->mmap.start, record->time);

		if (mapping)
			symbolizer_notice(builder->symbolizer, mapping, &owner);
		return;
	}
	array_for_each(entry, &space->entries)
		if (!entry->hidden)
			symbolizer_notice(builder->symbolizer, &entry->mapping, &owner);
}

/* The kernel maps a program before the sample that tells us where its process is. */
static void observe_exec(struct chunk_builder *builder, const struct hc_record *record)
{
	const struct hc_task *task =
		tasks_lookup(builder->tracker->tasks, record->tid, record->time);

	if (task)
		proc_queries_read_cgroup(&builder->queries, task, record->time);
	capture_binaries(builder, record);
}

static bool screen(const struct hc_record *record, void *context)
{
	struct chunk_builder *builder = context;

	if (record) {
		sample_cache_note(&builder->samples.cache, record);
		if (rename_filter_screen(&builder->rename_filter, builder->tracker, record))
			return true;
	}
	return identity_quota_screen(&builder->identity_quota, record);
}

static int connect_names(const struct hc_events *events, void *context, struct hc_error *error)
{
	return rename_filter_connect(&((struct chunk_builder *)context)->rename_filter, events,
				     error);
}

static void observe(const struct hc_record *record, void *context)
{
	struct chunk_builder *builder = context;

	if (builder->symbolizer)
		symbolizer_observe(builder->symbolizer, record);
	if (record->kind == HC_RECORD_MMAP)
		capture_binaries(builder, record);
	else if (tracker_is_exec_sample(builder->tracker, record))
		observe_exec(builder, record);
	else if (record->kind == HC_RECORD_CGROUP && builder->options.cgroup_made)
		builder->options.cgroup_made(record->cgroup.path, record->time,
					     builder->options.context);
	else if (record->kind == HC_RECORD_LOSS)
		resolver_add_loss(&builder->resolver, LOSS_LOST_TASK_RECORDS, record->loss.count,
				  record->loss.since, record->time);
}

void chunk_builder_use_deep_stacks(struct chunk_builder *builder, struct deep_stacks *stacks)
{
	builder->samples.backlog.deep_stacks = builder->resolver.trace.deep_stacks = stacks;
}

int chunk_builder_read(struct chunk_builder *builder, struct hc_stream *stream,
		       struct hc_error *error)
{
	const struct hc_error *failure = &builder->queries.failure;

	builder->now = clock_monotonic();
	if (builder->symbolizer)
		symbolizer_update(builder->symbolizer, builder->now);
	if (rename_filter_update(&builder->rename_filter, builder->tracker,
				 &builder->identity_quota.shed_renames, builder->now, error) < 0 ||
	    tracker_drain(builder->tracker, error) < 0)
		return -1;
	worker_collect(builder->worker);
	if (failure->code)
		return error_set(error, failure->code, "%s", failure->message);
	if (tracker_wants_proc_scan(builder->tracker) ||
	    builder->checkpoint_planned > builder->tracker->scanned_at)
		proc_queries_scan(&builder->queries);

	sample_resolver_read(&builder->samples, stream, builder->now);
	cgroup_labels_prepare(builder->labels, builder->resolver.chunk, builder->now);

	identity_quota_evict(&builder->identity_quota);
	hc_consumer_advance(builder->task_rows.consumer,
			    MIN(hc_stream_time(stream), backlog_oldest(&builder->samples.backlog)));
	tracker_collect(builder->tracker);
	return 0;
}

static void count_unwatched_cpus(struct chunk_builder *builder, bool lacks_cpu)
{
	const struct cpu_watch *cpus = &builder->tracker->cpus;

	resolver_add_loss(&builder->resolver, LOSS_UNWATCHED_CPUS, MAX(cpus->missed, lacks_cpu),
			  cpus->looked_before, clock_monotonic());
}

bool chunk_builder_follow_cpus(struct chunk_builder *builder, struct hc_events *events,
			       struct hc_stream *stream, struct hc_error *trouble)
{
	struct hc_error failure = { 0 };

	if (!tracker_follow_cpus(builder->tracker, &failure))
		return false;
	cpu_watch_extend(&builder->tracker->cpus, events, stream, &failure);
	count_unwatched_cpus(builder, failure.code != 0);
	if (failure.code && !builder->lacks_cpu)
		*trouble = failure;
	builder->lacks_cpu = failure.code != 0;
	return true;
}

void chunk_builder_leave_cpus(struct chunk_builder *builder)
{
	cpu_watch_look(&builder->tracker->cpus);
	count_unwatched_cpus(builder, builder->lacks_cpu);
}

bool chunk_builder_is_waiting(const struct chunk_builder *builder)
{
	return builder->samples.backlog.entries.size > 0;
}

uint64_t chunk_builder_oldest_waiting(const struct chunk_builder *builder)
{
	return backlog_oldest(&builder->samples.backlog);
}

uint64_t chunk_builder_idle_until(const struct chunk_builder *builder)
{
	if (chunk_builder_is_waiting(builder) || builder->queries.asked.count ||
	    builder->queries.is_scanning ||
	    (builder->symbolizer && symbolizer_is_loading(builder->symbolizer)))
		return 0;
	return MIN(builder->chunk_start + CHUNK_LENGTH, builder->chunk_deadline);
}

void chunk_builder_plan_checkpoint(struct chunk_builder *builder)
{
	if (!builder->checkpoint_planned && !(builder->resolver.chunk->flags & CHUNK_CHECKPOINT))
		builder->checkpoint_planned = clock_monotonic();
}

static bool clock_has_stepped(const struct chunk *chunk)
{
	return llabs(clock_offset(CLOCK_REALTIME) - chunk->clock_offset) >= CLOCK_STEP;
}

static int begin_chunk(struct chunk_builder *builder, uint64_t time, struct hc_error *error)
{
	const struct chunk *previous = builder->resolver.chunk;
	struct chunk *chunk = TAKE(builder->spare) ?: chunk_new();
	bool continues = previous && !clock_has_stepped(previous);
	struct utsname system;

	if (!chunk)
		return error_memory(error);
	uname(&system);
	chunk->clock_offset = continues ? previous->clock_offset : clock_offset(CLOCK_REALTIME);
	chunk->since = (int64_t)time + chunk->clock_offset;
	chunk->host = chunk_add_string(chunk, system.nodename);
	chunk->boot_id = chunk_add_string(chunk, builder->boot_id.data);
	chunk->scope = chunk_add_string(chunk, builder->options.scope);
	builder->resolver.chunk = chunk;
	fields_forget_rows(builder->resolver.fields);
	if (previous && chunk->since < previous->until)
		resolver_add_loss(&builder->resolver, LOSS_CLOCK_SET_BACK, 1, time,
				  time + (uint64_t)(previous->until - chunk->since));
	builder->chunk_start = time;
	builder->chunk_deadline = MIN(time, backlog_oldest(&builder->samples.backlog)) +
				  builder->samples.patience + CUT_DELAY;
	if (!continues || (builder->checkpoint_planned &&
			   builder->checkpoint_planned <= builder->tracker->scanned_at)) {
		task_rows_take_checkpoint(&builder->task_rows, time);
		builder->checkpoint_planned = 0;
	}
	return 0;
}

bool chunk_builder_chunk_is_due(const struct chunk_builder *builder, uint64_t time)
{
	return time >= builder->chunk_deadline ||
	       (time >= builder->chunk_start + CHUNK_LENGTH && !chunk_builder_is_waiting(builder));
}

static void add_name_loss(enum loss_kind kind, uint64_t service, uint64_t count, void *context)
{
	struct chunk_builder *builder = context;

	resolver_add_loss_of(&builder->resolver, service, kind, count, builder->chunk_start,
			     MAX(builder->now, builder->chunk_start));
}

struct chunk *chunk_builder_cut(struct chunk_builder *builder, uint64_t time,
				struct hc_error *error)
{
	struct chunk *chunk = builder->resolver.chunk;

	/* In the next chunk, a sample that waits for its names would get the new clock's time. */
	if (clock_has_stepped(chunk))
		sample_resolver_flush(&builder->samples);
	if (builder->symbolizer)
		symbolizer_take_losses(builder->symbolizer, add_name_loss, builder);
	task_rows_cut(&builder->task_rows, builder->chunk_start, time);
	identity_quota_put_losses(&builder->identity_quota, builder->chunk_start, time);
	sample_resolver_cut(&builder->samples, builder->chunk_start, time);
	budget_put_losses(&builder->resolver, builder->chunk_start, time);
	cgroup_labels_prepare(builder->labels, chunk, builder->now);
	cgroup_labels_finish(builder->labels, chunk, builder->now);
	chunk->until = (int64_t)time + chunk->clock_offset;
	return begin_chunk(builder, time, error) < 0 ? NULL : chunk;
}

void chunk_builder_recycle(struct chunk_builder *builder, struct chunk *chunk)
{
	chunk_free(builder->spare);
	chunk_clear(chunk);
	builder->spare = chunk;
}

/* A child that one of them forks may be gone before its own maps can be read. */
static void read_maps_in_scope(struct chunk_builder *builder)
{
	tasks_for_each(task, builder->tracker->tasks)
		if (task_rows_covers_task(&builder->task_rows, task))
			proc_queries_read_maps(&builder->queries, task, builder->now);
}

/*
 * Reading the kernel's symbols shows how fast this machine parses. The binaries of a new process
 * take a few times as long, and on a slow one its first samples would otherwise never have names.
 */
static int start_naming(struct chunk_builder *builder, const struct symbolizer_options *options,
			struct hc_error *error)
{
	uint64_t began_ns = thread_cpu_ns();

	if (!builder->options.without_code &&
	    !(builder->symbolizer = symbolizer_new(options, error)))
		return -1;
	builder->samples.patience =
		MIN(MAX(6 * (thread_cpu_ns() - began_ns), LEAST_PATIENCE), MOST_PATIENCE);
	return 0;
}

static void connect_parts(struct chunk_builder *builder)
{
	const struct chunk_builder_options *options = &builder->options;
	struct hc_tracker *tracker = builder->tracker;

	tracker->cgroups->layout = &tracker->layout;
	tracker->cgroups->scope = options->scope;
	builder->resolver = (struct resolver){
		.tasks = tracker->tasks,
		.cgroups = tracker->cgroups,
		.symbolizer = builder->symbolizer,
		.budget = options->budget,
		.fields = options->fields,
		.cgroup_version = tracker->layout.sampled.version,
		.time_unit = options->exact_times ? 0 : MICROSECOND,
		.base_frequency = options->frequency,
	};
	builder->task_rows =
		(struct task_rows){ tracker, &builder->resolver,
				    .command = options->target ? options->target->threads[0] : 0 };
	builder->samples.resolver = &builder->resolver;
	builder->samples.queries = &builder->queries;
	builder->samples.anchor = options->anchor;
	builder->samples.backlog.limit = options->backlog_size;
	proc_queries_begin(&builder->queries, tracker, builder->worker, options->budget);
	identity_quota_begin(&builder->identity_quota, &builder->resolver);
	sample_resolver_begin(&builder->samples, options->events);
}

static int start(struct chunk_builder *builder, struct hc_error *error)
{
	struct tracker_options tracking = {
		.target = builder->options.target,
		.place_tasks = true,
		.kernel_symbols = !builder->options.without_code,
		.screen = screen,
		.observe = observe,
		.context = builder,
	};
	struct symbolizer_options naming = { .budget = builder->options.budget,
					     .cache = builder->options.tables };

	if (file_read(AT_FDCWD, PROCFS_ROOT "/sys/kernel/random/boot_id", 64, &builder->boot_id,
		      error) < 0 ||
	    start_naming(builder, &naming, error) < 0)
		return -1;
	if (builder->options.budget && rename_filter_start(&builder->rename_filter))
		tracking.connect_names = connect_names;
	if (!(builder->tracker = tracker_new(&tracking, error)) ||
	    !(builder->worker = worker_new("hindcast-proc", PROC_QUERY_LIMIT, error)) ||
	    !(builder->labels = cgroup_labels_new(builder->worker, error)))
		return -1;
	builder->boot_id.data[strcspn(builder->boot_id.data, "\n")] = '\0';
	builder->now = clock_monotonic();
	connect_parts(builder);
	if (builder->symbolizer) {
		symbolizer_follow(builder->symbolizer, builder->tracker);
		read_maps_in_scope(builder);
	}
	return task_rows_start(&builder->task_rows, error) < 0
		       ? -1
		       : begin_chunk(builder, builder->now, error);
}

struct chunk_builder *chunk_builder_new(const struct chunk_builder_options *options,
					struct hc_error *error)
{
	struct chunk_builder *builder = allocate(sizeof(*builder), error);

	if (!builder)
		return NULL;
	builder->options = *options;
	if (start(builder, error) < 0) {
		chunk_builder_free(builder);
		return NULL;
	}
	return builder;
}

void chunk_builder_free(struct chunk_builder *builder)
{
	if (!builder)
		return;
	worker_free(builder->worker);
	proc_queries_free(&builder->queries);
	cgroup_labels_free(builder->labels);
	sample_resolver_free(&builder->samples);
	rename_filter_free(&builder->rename_filter);
	identity_quota_free(&builder->identity_quota);
	task_rows_free(&builder->task_rows);
	symbolizer_free(builder->symbolizer);
	hc_tracker_free(builder->tracker);
	chunk_free(builder->resolver.chunk);
	chunk_free(builder->spare);
	buffer_free(&builder->boot_id);
	free(builder);
}

const char *chunk_builder_kernel_warning(const struct chunk_builder *builder)
{
	return builder->symbolizer ? symbolizer_kernel_warning(builder->symbolizer) : NULL;
}

bool chunk_builder_take_warning(struct chunk_builder *builder, struct hc_error *warning)
{
	return symbolizer_take_warning(builder->symbolizer, warning) ||
	       rename_filter_take_warning(&builder->rename_filter, warning);
}
