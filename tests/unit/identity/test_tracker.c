/* On the real kernel. The tracker follows this process and its children. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "identity/tracker.h"
#include "unit/identity/records.h"

static struct hc_tracker *track_ourselves(size_t pages)
{
	pid_t self = getpid();
	struct hc_target target = { .size = sizeof(target), .threads = &self, .thread_count = 1 };
	struct hc_error error;
	struct hc_tracker *tracker =
		tracker_new(&(struct tracker_options){ .target = &target, .pages = pages }, &error);

	if (!tracker && (error.code == EACCES || error.code == EPERM)) {
		print_message("%s\n", error.message);
		skip();
	}
	assert_done(tracker, error);
	return tracker;
}

static int take_name(void *name)
{
	return prctl(PR_SET_NAME, name);
}

/* A child that takes this name and exits. It shares our memory: under ASan a fork takes 5 ms. */
static pid_t run_child(const char *name)
{
	static char stack[1 << 16];
	pid_t child = clone(take_name, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
			    (void *)name);

	assert_int_equal(waitpid(child, NULL, 0), child);
	return child;
}

/* One that has taken its name when this returns, and waits to be killed. */
static pid_t start_child(const char *name)
{
	pid_t child = fork();

	if (child == 0)
		_exit(prctl(PR_SET_NAME, name) || raise(SIGSTOP));
	assert_int_equal(waitpid(child, NULL, WUNTRACED), child);
	return child;
}

struct meeting {
	pthread_barrier_t barrier;
	pid_t tid;
};

static void *wait_at(void *argument)
{
	struct meeting *meeting = argument;

	pthread_setname_np(pthread_self(), ") R 1 (\n");
	meeting->tid = gettid();
	pthread_barrier_wait(&meeting->barrier);
	pthread_barrier_wait(&meeting->barrier);
	return NULL;
}

static void it_starts_with_every_thread_in_proc(UNUSED void **state)
{
	struct meeting shared;
	pthread_t thread;

	pthread_barrier_init(&shared.barrier, NULL, 2);
	pthread_create(&thread, NULL, wait_at, &shared);
	pthread_barrier_wait(&shared.barrier);

	struct hc_tracker *tracker = track_ourselves(0);
	const struct hc_task *task = hc_tasks_find(tracker->tasks, shared.tid, clock_monotonic());

	pthread_barrier_wait(&shared.barrier);
	pthread_join(thread, NULL);
	assert_string_equal(hc_task_name(task, clock_monotonic()), ") R 1 (\n");
	assert_int_equal(hc_task_tid(hc_task_process(task)), getpid());
	assert_string_equal(hc_cgroups_path(tracker->cgroups, CGROUP_ROOT_ID), "/");
	hc_tracker_free(tracker);
}

static void a_miss_drains_the_pending_records(UNUSED void **state)
{
	struct hc_tracker *tracker = track_ourselves(0);
	pid_t child = run_child("gone");

	assert_string_equal(name_at(tracker->tasks, child, clock_monotonic()), "gone");
	hc_tracker_free(tracker);
}

static void count_short_ones(void *count, const struct hc_task *task)
{
	*(size_t *)count += strncmp(hc_task_name(task, hc_task_end(task)), "short-", 6) == 0;
}

static void four_thousand_short_processes_are_named_and_then_freed(UNUSED void **state)
{
	enum {
		COUNT = 4000
	};
	struct hc_tracker *tracker = track_ourselves(0);
	size_t freed = 0;
	struct hc_consumer *consumer =
		hc_consumer_new(tracker->tasks, count_short_ones, &freed, NULL);
	size_t before = hc_tasks_count(tracker->tasks);
	static pid_t children[COUNT];
	static uint64_t reaped[COUNT];
	char name[32];

	for (int index = 0; index < COUNT; index++) {
		snprintf(name, sizeof(name), "short-%d", index);
		children[index] = run_child(name);
		reaped[index] = clock_monotonic();
		assert_int_equal(hc_tracker_update(tracker, NULL), 0);
	}
	for (int index = 0; index < COUNT; index++) {
		snprintf(name, sizeof(name), "short-%d", index);
		assert_string_equal(name_at(tracker->tasks, children[index], reaped[index]), name);
	}
	assert_int_equal(freed, 0);
	hc_consumer_advance(consumer, clock_monotonic() + TASK_EXIT_GRACE);
	assert_int_equal(freed, COUNT);
	assert_in_range(hc_tasks_count(tracker->tasks), 1, before);
	hc_consumer_free(consumer);
	hc_tracker_free(tracker);
}

static void after_a_loss_proc_is_read_again(UNUSED void **state)
{
	struct hc_tracker *tracker = track_ourselves(1);
	cpu_set_t before;
	cpu_set_t one;

	/* On one CPU, so that the ring that overflows is the one that reports it. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_getaffinity(0, sizeof(before), &before);
	sched_setaffinity(0, sizeof(one), &one);
	for (int index = 0; index < 100; index++)
		run_child("filler");

	pid_t unseen = start_child("unseen");

	assert_string_equal(name_at(tracker->tasks, unseen, clock_monotonic()), "(none)");
	run_child("filler");
	for (uint64_t first = tracker->scanned_at; tracker->scanned_at == first; usleep(10000)) {
		assert_int_equal(hc_tracker_update(tracker, NULL), 0);
		assert_true(tracker->tasks->last_loss > 0);
	}
	assert_string_equal(name_at(tracker->tasks, unseen, clock_monotonic()), "unseen");
	kill(unseen, SIGKILL);
	waitpid(unseen, NULL, 0);
	sched_setaffinity(0, sizeof(before), &before);
	hc_tracker_free(tracker);
}

static void a_cgroup_is_known_after_its_removal(UNUSED void **state)
{
	struct hc_tracker *tracker = track_ourselves(0);
	char directory[2 * PATH_MAX];
	char path[64];

	snprintf(path, sizeof(path), "/hindcast-test-unit-%d", getpid());
	snprintf(directory, sizeof(directory), "%s%s", tracker->layout.sampled.mount, path);
	if (!tracker->layout.sampled.version || mkdir(directory, 0755) < 0) {
		hc_tracker_free(tracker);
		print_message("cannot make a cgroup; that takes root\n");
		skip();
	}

	uint64_t id = cgroup_id_of(&tracker->layout.sampled, path);

	assert_int_equal(rmdir(directory), 0);
	assert_string_equal(hc_cgroups_path(tracker->cgroups, id), path);
	hc_tracker_free(tracker);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_starts_with_every_thread_in_proc),
		cmocka_unit_test(a_miss_drains_the_pending_records),
		cmocka_unit_test(four_thousand_short_processes_are_named_and_then_freed),
		cmocka_unit_test(after_a_loss_proc_is_read_again),
		cmocka_unit_test(a_cgroup_is_known_after_its_removal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
