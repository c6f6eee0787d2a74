/* Made-up records, for telling a task table a story. */
#pragma once

#include "identity/tasks.h"
#include "unit.h"

static inline void apply(struct hc_tasks *tasks, struct hc_record record)
{
	struct hc_error error;

	assert_done(hc_tasks_apply(tasks, &record, &error) == 0, error);
}

#define RECORD(record_kind, process, thread, when, ...)       \
	((struct hc_record){ .kind = HC_RECORD_##record_kind, \
			     .pid = (process),                \
			     .tid = (thread),                 \
			     .time = (when),                  \
			     __VA_ARGS__ })
#define FORK(parent_pid, pid, time) \
	RECORD(FORK, pid, pid, time, .parent = { parent_pid, parent_pid })
#define CLONE(pid, tid, time) RECORD(FORK, pid, tid, time, .parent = { pid, pid })
#define RENAME(pid, tid, time, name) RECORD(COMM, pid, tid, time, .comm = { name, false })
#define EXEC(pid, time, name) RECORD(COMM, pid, pid, time, .comm = { name, true })
#define EXIT(pid, tid, time) RECORD(EXIT, pid, tid, time)
#define MMAP(pid, time, address, length, file)         \
	RECORD(MMAP, pid, pid, time,                   \
	       .mmap = { .start = (address),           \
			 .size = (length),             \
			 .inode = (uint64_t)(file)[1], \
			 .path = (file),               \
			 .executable = true })

/* A table in which process 1 has been "init" since time 1. */
static inline int make_tasks(void **state)
{
	*state = hc_tasks_new(NULL);
	apply(*state, EXEC(1, 1, "init"));
	return 0;
}

static inline int free_tasks(void **state)
{
	hc_tasks_unref(*state);
	return 0;
}

#define tasks_test(test) cmocka_unit_test_setup_teardown(test, make_tasks, free_tasks)

static inline const char *name_at(struct hc_tasks *tasks, pid_t tid, uint64_t time)
{
	const struct hc_task *task = hc_tasks_find(tasks, tid, time);

	return task ? hc_task_name(task, time) : "(none)";
}
