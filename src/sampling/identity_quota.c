#include "sampling/identity_quota.h"

#include "base/units.h"
#include "identity/service.h"

/* Parts of the CPU budget. A build that starts 200 programs a second takes a tenth of it. */
#define SERVICE_PART 0.3
#define HOST_PART 0.45
#define BURST_SECONDS 8
/* Each mapping in a large space is so costly that a whole burst of them would stall the rings. */
#define LARGE_SPACE_PART 0.05

enum {
	/* One drain may hold thousands of records that each take 100 us. */
	RECORDS_BETWEEN_CHARGES = 256,
	LARGE_SPACE = 1024,             /* mappings */
	MOST_MAPPING_BYTES = 128 * MIB, /* of all processes: about a million, with their paths */
	MOST_UNCOUNTED = MOST_MAPPING_BYTES / 16,
};

void identity_quota_begin(struct identity_quota *quota, struct resolver *resolver)
{
	double rate = resolver->budget ? resolver->budget->cpus * SERVICE_PART * SECOND : 0;

	*quota = (struct identity_quota){
		.resolver = resolver,
		.mappings.bound = MOST_MAPPING_BYTES,
		.cpu_ns = quota_make(rate, (uint64_t)(rate * BURST_SECONDS),
				     HOST_PART / SERVICE_PART),
	};
}

void identity_quota_free(struct identity_quota *quota)
{
	cpu_meter_free(&quota->meter);
	quota_free(&quota->cpu_ns);
	shares_free(&quota->mappings);
	array_free(&quota->forks);
	map_free(&quota->fork_by_tid);
	shares_free(&quota->shed_tasks);
	shares_free(&quota->shed_mappings);
	shares_free(&quota->shed_renames);
	shares_free(&quota->evicted);
}

/*
 * Applying a record evicts only from its own task, so those since the last are that one's. The past
 * of a task that was never sampled is no loss, and its first sample has its mappings read again.
 */
static void note_evictions(struct identity_quota *quota)
{
	const struct resolver *resolver = quota->resolver;
	uint64_t evictions = resolver->tasks->pool.sampled_evictions + resolver->cgroups->evictions;

	if (evictions != quota->seen_evictions)
		shares_add(&quota->evicted, quota->meter.since ? quota->meter.service : 0,
			   evictions - quota->seen_evictions);
	quota->seen_evictions = evictions;
}

void identity_quota_evict(struct identity_quota *quota)
{
	if (quota->resolver->budget)
		service_evict_excess(quota->resolver->tasks, quota->resolver->cgroups,
				     &quota->evicted);
}

static void settle(struct identity_quota *quota)
{
	cpu_meter_settle(&quota->meter, quota->resolver->budget, &quota->cpu_ns);
	quota_advance(&quota->cpu_ns, clock_monotonic());
	quota->unsettled = 0;
}

static void count_mappings(struct identity_quota *quota)
{
	shares_clear(&quota->mappings);
	quota->uncounted = 0;
	tasks_for_each(task, quota->resolver->tasks)
		array_for_each(program, &task->programs)
			shares_add(&quota->mappings,
				   service_of_task(quota->resolver->cgroups, task),
				   program->space->bytes / program->space->references);
}

static bool take_mapping(struct identity_quota *quota, const struct space *space,
			 const struct hc_mmap *mmap, uint64_t service)
{
	size_t count = space->entries.count;

	if (!quota_allows(&quota->cpu_ns, service, count > LARGE_SPACE ? LARGE_SPACE_PART : 1) ||
	    !shares_allow(&quota->mappings, service, 0))
		return false;
	/* A child's first mapping makes a copy of its parent's. */
	quota->uncounted +=
		space_entry_bytes(mmap->path) + (space->references > 1 ? space->bytes : 0);
	if (quota->uncounted > MOST_UNCOUNTED)
		count_mappings(quota);
	return true;
}

/* Returns whether the record has been dealt with. */
static bool shed(struct identity_quota *quota, struct hc_task *task, const struct hc_record *record,
		 uint64_t service)
{
	struct hc_tasks *tasks = quota->resolver->tasks;
	bool is_rename = record->kind == HC_RECORD_COMM && !record->comm.exec;

	if (is_rename ? quota_allows(&quota->cpu_ns, service, 1)
		      : record->kind != HC_RECORD_MMAP ||
				take_mapping(quota, task_program_at(task, record->time)->space,
					     &record->mmap, service))
		return false;
	if (is_rename)
		shares_add(&quota->shed_renames, service, tasks_shed_rename(tasks, task, record));
	else if (tasks_shed_mapping(tasks, task, record))
		shares_add(&quota->shed_mappings, service, 1);
	else
		return false;
	return true;
}

static bool hold_fork(struct identity_quota *quota, const struct hc_record *fork, uint64_t service)
{
	if (!service || quota_allows(&quota->cpu_ns, service, 1))
		return false;

	struct hc_task *older = tasks_lookup(quota->resolver->tasks, fork->tid, fork->time);

	if (older && older->end >= fork->time)
		return false;
	if (older)
		older->id_reused = fork->time;
	return array_append(&quota->forks,
			    (struct held_fork){ fork->pid, fork->tid, fork->parent.pid,
						fork->parent.tid, fork->time, service }) &&
	       map_put(&quota->fork_by_tid, (uint64_t)fork->tid,
		       (void *)(uintptr_t)
			       quota->forks.count); /* NOLINT(performance-no-int-to-ptr) */
}

static void release_fork(struct identity_quota *quota, struct held_fork *fork, bool has_ended)
{
	if (has_ended)
		shares_add(&quota->shed_tasks, fork->service, 1);
	else
		hc_tasks_apply(
			quota->resolver->tasks,
			&(struct hc_record){ HC_RECORD_FORK, -1, fork->pid, fork->tid, fork->time,
					     .parent = { fork->parent_pid, fork->parent_tid } },
			NULL);
	map_remove(&quota->fork_by_tid, (uint64_t)fork->tid);
	fork->time = 0;
}

/* Returns whether the record is the exit of a held task, or the sample that comes before that. */
static bool screen_held(struct identity_quota *quota, const struct hc_record *record, pid_t tid)
{
	uintptr_t number = (uintptr_t)map_get(&quota->fork_by_tid, (uint64_t)tid);

	if (number && record->kind != HC_RECORD_SAMPLE)
		release_fork(quota, &quota->forks.items[number - 1],
			     record->kind == HC_RECORD_EXIT);
	return number && (record->kind == HC_RECORD_SAMPLE || record->kind == HC_RECORD_EXIT);
}

bool identity_quota_screen(struct identity_quota *quota, const struct hc_record *record)
{
	const struct resolver *resolver = quota->resolver;

	if (!record) {
		array_for_each(fork, &quota->forks)
			if (fork->time)
				release_fork(quota, fork, false);
		quota->forks.count = 0;
	}
	if (resolver->budget) {
		note_evictions(quota);
		if (!record || ++quota->unsettled == RECORDS_BETWEEN_CHARGES)
			settle(quota);
	}
	if (!record)
		return false;

	bool is_fork = record->kind == HC_RECORD_FORK;
	pid_t tid = is_fork ? record->parent.tid : record->tid;

	if (screen_held(quota, record, tid))
		return true;

	struct hc_task *task = tasks_lookup(resolver->tasks, tid, record->time);
	uint64_t service = resolver->budget ? service_of_task(resolver->cgroups, task) : 0;

	if (resolver->budget)
		cpu_meter_start(&quota->meter, service);
	if (is_fork)
		return hold_fork(quota, record, service);
	if (!task || !task->tid || task->pid != record->pid || task->end < record->time)
		return false;
	if (record->kind == HC_RECORD_MMAP && tasks_repeat_mapping(resolver->tasks, task, record))
		return true;
	return resolver->budget && shed(quota, task, record, service);
}

void identity_quota_put_losses(struct identity_quota *quota, uint64_t since, uint64_t until)
{
	note_evictions(quota);
	if (quota->mappings.total > quota->mappings.bound)
		count_mappings(quota);
	resolver_add_losses(quota->resolver, LOSS_SHED_TASKS, &quota->shed_tasks, since, until);
	resolver_add_losses(quota->resolver, LOSS_SHED_MAPPINGS, &quota->shed_mappings, since,
			    until);
	resolver_add_losses(quota->resolver, LOSS_SHED_RENAMES, &quota->shed_renames, since, until);
	resolver_add_losses(quota->resolver, LOSS_EVICTED_NAMES, &quota->evicted, since, until);
}
