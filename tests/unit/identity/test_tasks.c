#include <stdio.h>

#include "unit/identity/records.h"

static void observe(struct hc_tasks *tasks, struct procfs_task seen)
{
	assert_int_equal(tasks_observe(tasks, &seen, NULL), 0);
}

static void count_forgotten(void *count, UNUSED const struct hc_task *task)
{
	++*(size_t *)count;
}

static void the_idle_task_is_known(void **state)
{
	assert_string_equal(name_at(*state, 0, 5), "swapper");
}

static void every_name_is_kept_with_its_time(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, EXEC(7, 200, "server"));
	apply(*state, CLONE(7, 8, 300));
	apply(*state, RENAME(7, 8, 400, "worker"));

	assert_string_equal(name_at(*state, 7, 99), "(none)");
	assert_string_equal(name_at(*state, 7, 199), "init");
	assert_string_equal(name_at(*state, 7, 200), "server");
	assert_string_equal(name_at(*state, 8, 399), "server");
	assert_string_equal(name_at(*state, 8, 400), "worker");
	assert_int_equal(hc_task_tid(hc_task_process(hc_tasks_find(*state, 8, 400))), 7);
}

static void the_time_of_an_evicted_name_has_none(void **state)
{
	apply(*state, FORK(1, 7, 100));
	for (uint64_t time = 200; time < 200 + TASK_HISTORY_LIMIT; time++)
		apply(*state, RENAME(7, 7, time, "later"));

	assert_true(hc_tasks_evictions(*state) > 0);
	assert_string_equal(name_at(*state, 7, 150), "");
	assert_string_equal(name_at(*state, 7, 199 + TASK_HISTORY_LIMIT), "later");
}

static void a_reused_id_is_another_task_even_if_the_exit_was_lost(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, EXEC(7, 110, "first"));
	apply(*state, FORK(1, 7, 200));

	assert_string_equal(name_at(*state, 7, 199), "first");
	assert_string_equal(name_at(*state, 7, 200), "init");
	assert_int_equal(hc_task_end(hc_tasks_find(*state, 7, 199)), 200);
	assert_int_equal(hc_task_end(hc_tasks_find(*state, 7, 200)), HC_TASK_ALIVE);
}

static void a_reused_id_is_another_task_even_if_the_fork_was_lost(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, EXIT(7, 7, 150));
	apply(*state, EXEC(7, 300, "second"));

	assert_int_equal(hc_task_end(hc_tasks_find(*state, 7, 120)), 150);
	assert_ptr_not_equal(hc_tasks_find(*state, 7, 120), hc_tasks_find(*state, 7, 300));
}

static void a_stale_reading_of_proc_does_not_undo_a_rename(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, RENAME(7, 7, 300, "new"));
	observe(*state, (struct procfs_task){
				.pid = 7, .tid = 7, .name = "init", .start = 90, .seen = 200 });

	assert_string_equal(name_at(*state, 7, 400), "new");
	assert_int_equal(hc_tasks_count(*state), 3);
}

static void a_task_seen_in_proc_before_its_records_is_one_task(void **state)
{
	observe(*state,
		(struct procfs_task){ .pid = 7, .tid = 7, .name = "cc", .start = 90, .seen = 500 });
	apply(*state, FORK(1, 7, 100));
	apply(*state, EXEC(7, 200, "cc"));

	assert_int_equal(hc_tasks_count(*state), 3);
	assert_int_equal(hc_task_start(hc_tasks_find(*state, 7, 600)), 100);
	assert_string_equal(name_at(*state, 7, 150), "init");
	assert_int_equal(hc_tasks_find(*state, 7, 600)->names.count, 2);
}

static void a_later_start_in_proc_shows_that_the_id_was_reused(void **state)
{
	apply(*state, FORK(1, 7, 100));
	observe(*state,
		(struct procfs_task){
			.pid = 7, .tid = 7, .name = "other", .start = SECOND, .seen = 2 * SECOND });

	assert_string_equal(name_at(*state, 7, SECOND - 1), "init");
	assert_string_equal(name_at(*state, 7, SECOND), "other");
}

static void threads_seen_under_a_leader_that_exited_keep_its_name(void **state)
{
	observe(*state, (struct procfs_task){
				.pid = 7, .tid = 7, .name = "main", .exited = true, .seen = 100 });
	observe(*state, (struct procfs_task){ .pid = 7, .tid = 8, .name = "rest", .seen = 101 });

	assert_string_equal(hc_task_name(hc_task_process(hc_tasks_find(*state, 8, 200)), 200),
			    "main");
}

static void a_thread_that_execs_takes_its_leaders_id(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, CLONE(7, 8, 110));
	apply(*state, EXIT(7, 7, 120));
	apply(*state, EXEC(7, 130, "next"));

	assert_ptr_equal(hc_tasks_find(*state, 7, 100), hc_tasks_find(*state, 7, 140));
	assert_int_equal(hc_task_end(hc_tasks_find(*state, 7, 140)), HC_TASK_ALIVE);
	assert_int_equal(hc_task_end(hc_tasks_find(*state, 8, 115)), 130);
}

static void the_exit_that_a_set_id_exec_reports_is_taken_back(void **state)
{
	apply(*state, FORK(1, 7, 100));
	apply(*state, EXEC(7, 110, "sudo"));
	apply(*state, EXIT(7, 7, 111));
	apply(*state, MMAP(7, 112, 0x1000, 0x1000, "/sudo"));

	assert_string_equal(name_at(*state, 7, 200), "sudo");
	assert_int_equal(hc_task_end(hc_tasks_find(*state, 7, 200)), HC_TASK_ALIVE);
}

static void a_task_is_freed_only_when_every_clock_has_passed_it(void **state)
{
	size_t told_quick = 0;
	size_t told_slow = 0;
	struct hc_consumer *quick = hc_consumer_new(*state, count_forgotten, &told_quick, NULL);
	struct hc_consumer *slow = hc_consumer_new(*state, count_forgotten, &told_slow, NULL);

	apply(*state, FORK(1, 7, 100));
	apply(*state, EXIT(7, 7, 200));
	hc_consumer_advance(quick, HOUR);
	hc_consumer_advance(slow, 300);
	assert_string_equal(name_at(*state, 7, 300), "init");
	assert_int_equal(told_quick, 0);

	hc_consumer_advance(slow, HOUR);
	assert_string_equal(name_at(*state, 7, 300), "(none)");
	assert_true(told_quick == 1 && told_slow == 1);
	hc_consumer_free(quick);
	hc_consumer_free(slow);
}

static void a_task_stays_while_it_is_still_sampled_after_its_exit(void **state)
{
	struct hc_consumer *consumer = hc_consumer_new(*state, NULL, NULL, NULL);

	apply(*state, FORK(1, 7, 100));
	apply(*state, EXIT(7, 7, 200));
	for (uint64_t time = 200; time < 10 * SECOND; time += SECOND / 2) {
		hc_consumer_advance(consumer, time);
		assert_string_equal(name_at(*state, 7, time), "init");
	}
	hc_consumer_advance(consumer, 12 * SECOND);
	assert_int_equal(hc_tasks_count(*state), 2);
	hc_consumer_free(consumer);
}

static void a_leader_outlasts_its_threads(void **state)
{
	struct hc_consumer *consumer = hc_consumer_new(*state, NULL, NULL, NULL);

	apply(*state, FORK(1, 7, 100));
	apply(*state, CLONE(7, 8, 110));
	apply(*state, EXIT(7, 7, 120));
	hc_consumer_advance(consumer, MINUTE);
	assert_string_equal(hc_task_name(hc_task_process(hc_tasks_find(*state, 8, MINUTE)), MINUTE),
			    "init");

	apply(*state, EXIT(7, 8, MINUTE));
	hc_consumer_advance(consumer, HOUR);
	assert_int_equal(hc_tasks_count(*state), 2);
	hc_consumer_free(consumer);
}

static void a_consumer_keeps_the_table_alive(UNUSED void **state)
{
	struct hc_tasks *tasks = hc_tasks_new(NULL);
	struct hc_consumer *consumer = hc_consumer_new(tasks, NULL, NULL, NULL);

	hc_tasks_unref(tasks);
	assert_string_equal(name_at(consumer->tasks, 0, 1), "swapper");
	hc_consumer_free(consumer);
}

static void a_stuck_consumer_costs_evictions_and_not_memory(void **state)
{
	struct hc_consumer *stuck = hc_consumer_new(*state, NULL, NULL, NULL);

	for (uint64_t number = 0; number < ENDED_TASK_LIMIT + 500; number++) {
		pid_t pid = (pid_t)(2 + number % 30000);

		apply(*state, FORK(1, pid, 10 + 2 * number));
		apply(*state, EXIT(pid, pid, 11 + 2 * number));
	}
	hc_consumer_advance(stuck, 5);
	assert_int_equal(hc_tasks_count(*state), ENDED_TASK_LIMIT + 2);
	assert_int_equal(hc_tasks_evictions(*state), 500);
	hc_consumer_free(stuck);
}

enum {
	STEPS = 600,
	IDS = 6
};

/* The naive model: what each id was called after each step, "(none)" before its first fork. */
struct story {
	char names[STEPS][IDS][TASK_NAME_SIZE];
	struct hc_record records[STEPS];
};

static void invent(struct story *story, uint64_t *seed)
{
	bool alive[IDS] = { 0 };

	for (size_t step = 0; step < STEPS; step++) {
		size_t index = random_below(seed, IDS);
		pid_t pid = (pid_t)index + 2;
		char *name = story->names[step][index];

		for (size_t other = 0; other < IDS; other++)
			snprintf(story->names[step][other], TASK_NAME_SIZE, "%.15s",
				 step ? story->names[step - 1][other] : "(none)");
		if (!alive[index]) {
			snprintf(name, TASK_NAME_SIZE, "init");
			story->records[step] = FORK(1, pid, step + 10);
			alive[index] = true;
		} else if (random_below(seed, 5) == 0) {
			story->records[step] = EXIT(pid, pid, step + 10);
			alive[index] = false;
		} else {
			snprintf(name, TASK_NAME_SIZE, "n%d", (int)random_below(seed, 4));
			story->records[step] = random_below(seed, 3)
						       ? RENAME(pid, pid, step + 10, name)
						       : EXEC(pid, step + 10, name);
		}
	}
}

static void late_and_repeated_records_give_the_same_names(UNUSED void **state)
{
	static struct story story;

	for (uint64_t round = 1; round <= 20; round++) {
		uint64_t seed = round;
		size_t late[STEPS];
		size_t late_count = 0;
		void *tasks;

		make_tasks(&tasks);
		invent(&story, &seed);
		for (size_t step = 0; step < STEPS; step++) {
			uint64_t listing = story.records[step].kind == HC_RECORD_FORK
						   ? 0
						   : random_below(&seed, 4);

			if (listing != 1)
				apply(tasks, story.records[step]);
			if (listing == 1 || listing == 2)
				late[late_count++] = step;
		}
		while (late_count > 0) {
			size_t *pick = &late[random_below(&seed, late_count)];

			apply(tasks, story.records[*pick]);
			*pick = late[--late_count];
		}
		for (size_t step = 0; step < STEPS; step++)
			for (size_t index = 0; index < IDS; index++)
				assert_string_equal(name_at(tasks, (pid_t)index + 2, step + 10),
						    story.names[step][index]);
		free_tasks(&tasks);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tasks_test(the_idle_task_is_known),
		tasks_test(every_name_is_kept_with_its_time),
		tasks_test(the_time_of_an_evicted_name_has_none),
		tasks_test(a_reused_id_is_another_task_even_if_the_exit_was_lost),
		tasks_test(a_reused_id_is_another_task_even_if_the_fork_was_lost),
		tasks_test(a_stale_reading_of_proc_does_not_undo_a_rename),
		tasks_test(a_task_seen_in_proc_before_its_records_is_one_task),
		tasks_test(a_later_start_in_proc_shows_that_the_id_was_reused),
		tasks_test(threads_seen_under_a_leader_that_exited_keep_its_name),
		tasks_test(a_thread_that_execs_takes_its_leaders_id),
		tasks_test(the_exit_that_a_set_id_exec_reports_is_taken_back),
		tasks_test(a_task_is_freed_only_when_every_clock_has_passed_it),
		tasks_test(a_task_stays_while_it_is_still_sampled_after_its_exit),
		tasks_test(a_leader_outlasts_its_threads),
		tasks_test(a_stuck_consumer_costs_evictions_and_not_memory),
		cmocka_unit_test(a_consumer_keeps_the_table_alive),
		cmocka_unit_test(late_and_repeated_records_give_the_same_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
