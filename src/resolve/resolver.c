#include "resolve/resolver.h"

#include "host/cgroupfs.h"
#include "identity/service.h"

#define LOSS_JOINING_GAP (100 * MILLISECOND)

uint32_t resolver_add_thread(struct resolver *resolver, const struct hc_task *task,
			     const struct hc_record *sample, uint32_t cgroup)
{
	struct chunk *chunk = resolver->chunk;
	const char *comm = task_name_at(task, sample->time);
	const char *process = task_name_at(task ? task->process : NULL, sample->time);

	return chunk_add(chunk, threads, .pid = sample->pid, .tid = sample->tid,
			 .comm = chunk_add_string(chunk, comm ?: ""),
			 .process = chunk_add_string(chunk, process ?: ""), .cgroup = cgroup,
			 .flags = (comm ? 0 : CHUNK_THREAD_COMM_UNKNOWN) |
				  (process ? 0 : CHUNK_THREAD_PROCESS_UNKNOWN));
}

uint32_t resolver_add_event(struct resolver *resolver, const char *name,
			    const struct perf_event_attr *attr)
{
	bool is_clock = event_is_clock(attr);
	uint64_t period = attr->sample_period;

	/* For a clock the kernel turns a rate into a fixed period. For the others it keeps
	 * adjusting. */
	if (attr->freq)
		period = is_clock && attr->sample_freq
				 ? SECOND / (resolver->base_frequency ?: attr->sample_freq)
				 : 0;
	return chunk_add(resolver->chunk, events, .name = chunk_add_string(resolver->chunk, name),
			 .flags = is_clock ? CHUNK_EVENT_NANOSECONDS : 0, .base_period = period);
}

uint32_t resolver_add_cgroup(struct resolver *resolver, uint64_t key)
{
	const struct cgroup *cgroup = cgroups_lookup(resolver->cgroups, key);

	if (!cgroup)
		return 0;
	return chunk_add(resolver->chunk, cgroups, .id = key & ~CGROUP_KEY_UNIFIED,
			 .hierarchy =
				 key & CGROUP_KEY_UNIFIED ? 2 : (uint32_t)resolver->cgroup_version,
			 .path = chunk_add_string(resolver->chunk, cgroup->path));
}

uint32_t resolver_add_named_thread(struct resolver *resolver, pid_t tid, uint64_t time)
{
	const struct hc_task *task = tid < 0 ? NULL : tasks_lookup(resolver->tasks, tid, time);

	if (!task)
		return 0;
	return resolver_add_thread(
		resolver, task, &(struct hc_record){ .pid = task->pid, .tid = tid, .time = time },
		resolver_add_cgroup(resolver, task_shown_cgroup(task)));
}

static struct chunk_name name_row(struct resolver *resolver, const struct task_name *name,
				  uint32_t task)
{
	return (struct chunk_name){ .time = resolver_wall_time(resolver, name->time),
				    .task = task,
				    .name = chunk_add_string(resolver->chunk, name->text),
				    .exec = name->origin == NAME_EXEC };
}

void resolver_add_name(struct resolver *resolver, const struct task_name *name, uint32_t task)
{
	struct chunk_name row = name_row(resolver, name, task);

	chunk_add_row(resolver->chunk, &resolver->chunk->names.set, &row);
}

uint32_t resolver_add_life(struct resolver *resolver, const struct hc_task *task, uint32_t cgroup)
{
	struct chunk *chunk = resolver->chunk;
	uint32_t row = chunk_add(
		chunk, tasks, .start = task->start ? resolver_wall_time(resolver, task->start) : 0,
		.pid = task->pid, .tid = task->tid, .ppid = task->ppid, .cgroup = cgroup);

	if (!row)
		return 0;
	chunk->tasks.items[row].end =
		task->end == HC_TASK_ALIVE ? 0 : resolver_wall_time(resolver, task->end);
	chunk->tasks.items[row].flags = (task->rough_start ? CHUNK_TASK_ROUGH_START : 0) |
					(task->rough_end ? CHUNK_TASK_ROUGH_END : 0);
	return row;
}

/* Some threads rename themselves for every request, so look only at the names that are new. */
void resolver_add_task(struct resolver *resolver, const struct hc_task *task, uint32_t cgroup)
{
	uint32_t row = resolver_add_life(resolver, task, cgroup);
	size_t index = task->names.count;

	if (!row)
		return;
	for (; index > 0; index--) {
		struct chunk_name name = name_row(resolver, &task->names.items[index - 1], row);

		if (row_set_find(&resolver->chunk->names.set, &name) != ROW_NONE)
			break;
	}
	for (; index < task->names.count; index++)
		resolver_add_name(resolver, &task->names.items[index], row);
}

void resolver_add_named_loss(struct resolver *resolver, uint64_t service, const char *name,
			     uint64_t count, uint64_t since, uint64_t until)
{
	if (!count || (service && service_is_outside_scope(resolver->cgroups, service)))
		return;

	struct chunk *chunk = resolver->chunk;
	struct chunk_loss loss = { resolver_wall_time(resolver, since),
				   resolver_wall_time(resolver, until), count,
				   chunk_add_string(chunk, name),
				   service ? resolver_add_cgroup(resolver, service) : 0 };

	for (uint32_t row = chunk->losses.count; row-- > 0;) {
		struct chunk_loss *earlier = &chunk->losses.items[row];

		if (earlier->kind != loss.kind || earlier->cgroup != loss.cgroup)
			continue;
		if (earlier->until < loss.since - LOSS_JOINING_GAP)
			break;
		earlier->since = MIN(earlier->since, loss.since);
		earlier->until = MAX(earlier->until, loss.until);
		earlier->count += count;
		return;
	}
	chunk_add_row(chunk, &chunk->losses.set, &loss);
}

void resolver_add_loss_of(struct resolver *resolver, uint64_t service, enum loss_kind kind,
			  uint64_t count, uint64_t since, uint64_t until)
{
	resolver_add_named_loss(resolver, service, loss_name(kind), count, since, until);
}

void resolver_add_loss(struct resolver *resolver, enum loss_kind kind, uint64_t count,
		       uint64_t since, uint64_t until)
{
	resolver_add_loss_of(resolver, 0, kind, count, since, until);
}

void resolver_add_losses(struct resolver *resolver, enum loss_kind kind, struct shares *counts,
			 uint64_t since, uint64_t until)
{
	shares_for_each(count, counts)
		resolver_add_loss_of(resolver, count.service, kind, count.used, since, until);
	shares_clear(counts);
}
