#include "perfrecord/task_records.h"

#include "base/units.h"

void task_records_free(struct task_records *task_records)
{
	row_set_free(&task_records->tasks.set);
	map_free(&task_records->cgroups);
	buffer_free(&task_records->records);
}

static void note_task(struct task_records *task_records, const struct hc_task *task, uint64_t time)
{
	uint32_t row = row_set_intern(&task_records->tasks.set,
				      &(struct sampled_task){ task, time, time });

	if (row == ROW_NONE) {
		task_records->records.failed = true;
		return;
	}

	struct sampled_task *sampled = &task_records->tasks.items[row];

	sampled->first = MIN(sampled->first, time);
	sampled->last = MAX(sampled->last, time);
}

/* An id has one path for good, so its record needs no time. */
static bool note_cgroup(struct task_records *task_records, uint64_t id)
{
	if (!id || map_get(&task_records->cgroups, id))
		return true;

	const struct cgroup *cgroup = cgroups_lookup(task_records->task_log->tracker->cgroups, id);

	if (!cgroup)
		return false;
	synthesise_cgroup(&task_records->records, &task_records->stamp, id, cgroup->path);
	task_records->records.failed |= !map_put(&task_records->cgroups, id, task_records);
	return true;
}

void task_records_note(struct task_records *task_records, const struct hc_record *record)
{
	bool has_task = record->tid > 0; /* not the idle task, nor one that has given up its id */
	const struct hc_task *task = has_task ? tasks_lookup(task_records->task_log->tracker->tasks,
							     record->tid, record->time)
					      : NULL;

	task_records->since = MIN(task_records->since, record->time);
	if (record->kind == HC_RECORD_SAMPLE)
		task_records->unnamed +=
			!note_cgroup(task_records, record->sample.cgroup_id) || (has_task && !task);
	if (!task)
		return;
	note_task(task_records, task->process, record->time);
	note_task(task_records, task, record->time);
}

static uint64_t start_of(const struct sampled_task *sampled)
{
	const struct hc_task *task = sampled->task;

	return MIN(MAX(task->start, task->process->start), sampled->first);
}

static struct stamp stamp_at(const struct task_records *task_records,
			     const struct sampled_task *sampled, uint64_t time)
{
	struct stamp stamp = task_records->stamp;

	stamp.pid = sampled->task->pid;
	stamp.tid = sampled->task->tid;
	time = MAX(time, start_of(sampled));
	stamp.time = time < task_records->since ? 0 : time + (uint64_t)task_records->clock_offset;
	return stamp;
}

/* The earliest known name stands for the time before it, too. */
static void write_names(struct task_records *task_records, const struct sampled_task *sampled)
{
	const struct hc_task *task = sampled->task;
	uint64_t start = MAX(start_of(sampled), task_records->since);
	struct stamp stamp = stamp_at(task_records, sampled, 0);

	if (task->names.count)
		synthesise_comm(&task_records->records, &stamp, hc_task_name(task, start), false);
	array_for_each(name, &task->names) {
		stamp = stamp_at(task_records, sampled, name->time);
		if (name->time > start && name->time <= sampled->last)
			synthesise_comm(&task_records->records, &stamp, name->text,
					name->origin == NAME_EXEC);
	}
}

/*
 * perf unwinds with the tables that lie around a binary's code, and we follow only the code. So
 * suppose that the file is mapped in one piece, which reaches to where the next binary begins.
 */
static void write_surroundings(struct task_records *task_records, const struct stamp *stamp,
			       const struct space *space, struct hc_mmap code)
{
	struct hc_mmap before = code;
	struct hc_mmap after = code;

	before.start -= code.offset;
	before.size = code.offset;
	before.offset = 0;
	if (before.size && before.start < code.start)
		synthesise_data_mmap(&task_records->records, stamp, &before);
	after.start += code.size;
	after.offset += code.size;
	after.size = GIB;
	array_for_each(entry, &space->entries) {
		const struct mapping *next = &entry->mapping;
		uint64_t begins = next->start - (next->file->inode ? next->offset : 0);

		if (next->start >= after.start)
			after.size = MIN(after.size, begins - MIN(begins, after.start));
	}
	if (after.size)
		synthesise_data_mmap(&task_records->records, stamp, &after);
}

/* A reader cannot compare moved code with its file, so what was proven is written as that file. */
static struct mapping as_proven(struct task_records *task_records,
				const struct sampled_task *sampled, const struct mapping *mapping)
{
	const struct mapping *origin = &mapping->file->origin;
	struct mapping_owner owner = mapping_owner_of(sampled->task);
	uint64_t size = mapping->end - mapping->start;
	struct location location;

	/* The code need reach neither end of the memory. */
	for (uint64_t within = 0; origin->file && within < size; within += size / 16 + 1) {
		symbolizer_locate(task_records->task_log->symbolizer, mapping, &owner,
				  mapping->start + within, sampled->first, &location);

		uint64_t before = MIN(within, location.offset);

		if (location.binary == origin->file->path)
			return (struct mapping){ mapping->start + within - before, mapping->end,
						 location.offset - before, origin->time,
						 origin->file };
	}
	return *mapping;
}

/* With a build id, no reader takes names from some other file that has the path by then. */
static void write_mapping(struct task_records *task_records, const struct sampled_task *sampled,
			  const struct space *space, const struct mapping *recorded, uint64_t time)
{
	const struct mapping proven = as_proven(task_records, sampled, recorded);
	const struct mapping *mapping = &proven;
	const struct mapped_file *file = mapping->file;
	struct mapping_owner owner = mapping_owner_of(sampled->task);
	struct stamp stamp = stamp_at(task_records, sampled, time);
	uint8_t build_id[BUILD_ID_ROOM];
	struct location location;
	struct hc_mmap mmap = { .start = mapping->start,
				.size = mapping->end - mapping->start,
				.offset = mapping->offset,
				.device = file->device,
				.inode = file->inode,
				.generation = file->generation,
				.build_id = build_id,
				.path = file->path };

	if (file->inode) {
		symbolizer_locate(task_records->task_log->symbolizer, mapping, &owner,
				  mapping->start, sampled->first, &location);
		if (location.binary == file->path)
			mmap.build_id_size = build_id_parse(location.build_id, build_id);
	}
	synthesise_mmap(&task_records->records, &stamp, &mmap);
	if (task_records->with_data && mmap.build_id_size)
		write_surroundings(task_records, &stamp, space, mmap);
}

static int compare_time(const void *left, const void *right)
{
	return COMPARE(((const struct mapping *)left)->time, ((const struct mapping *)right)->time);
}

/* A mapping seen in /proc stands for the time before, too, wherever no record says otherwise. */
static void write_program(struct task_records *task_records, const struct sampled_task *sampled,
			  const struct task_program *program)
{
	AUTO_ARRAY ARRAY(struct mapping) dated = { 0 };

	array_for_each(entry, &program->space->entries) {
		if (entry->observed && entry->mapping.time > sampled->first)
			write_mapping(task_records, sampled, program->space, &entry->mapping,
				      program->since);
		if (entry->mapping.time <= sampled->last && !array_append(&dated, entry->mapping))
			task_records->records.failed = true;
	}
	array_sort(&dated, compare_time);
	array_for_each(mapping, &dated)
		write_mapping(task_records, sampled, program->space, mapping,
			      MAX(mapping->time, program->since));
}

static void write_task(struct task_records *task_records, const struct sampled_task *sampled)
{
	const struct hc_task *task = sampled->task;
	pid_t maker = task->process == task ? task->ppid : task->pid;
	struct hc_parent parent = { maker, maker };
	struct stamp stamp = stamp_at(task_records, sampled, 0);

	synthesise_fork(&task_records->records, &stamp, parent);
	write_names(task_records, sampled);
	if (task->process == task)
		for (const struct task_program *program = task_program_at(task, sampled->first);
		     program <= task_program_at(task, sampled->last); program++)
			write_program(task_records, sampled, program);
	if (task->end == HC_TASK_ALIVE)
		return;
	stamp = stamp_at(task_records, sampled, MAX(task->end, sampled->last + 1));
	synthesise_exit(&task_records->records, &stamp, parent);
}

void task_records_write(struct task_records *task_records)
{
	array_for_each(sampled, &task_records->tasks)
		write_task(task_records, sampled);
}
