#include "unit/identity/records.h"

static const char *file_at(struct hc_tasks *tasks, pid_t pid, uint64_t address, uint64_t time)
{
	const struct space *space = task_program_at(hc_tasks_find(tasks, pid, time), time)->space;
	const struct mapping *mapping = space_find(space, address, time);

	return mapping ? mapping->file->path : "(none)";
}

static void a_child_has_its_parents_mappings_as_of_the_fork(void **state)
{
	apply(*state, MMAP(1, 10, 0x1000, 0x1000, "/a"));
	apply(*state, FORK(1, 7, 20));
	apply(*state, MMAP(1, 30, 0x1000, 0x1000, "/b"));
	apply(*state, MMAP(7, 40, 0x5000, 0x1000, "/c"));

	assert_string_equal(file_at(*state, 7, 0x1800, 50), "/a");
	assert_string_equal(file_at(*state, 1, 0x1800, 50), "/b");
	assert_string_equal(file_at(*state, 1, 0x5800, 50), "(none)");
}

static void an_exec_starts_afresh_and_the_past_stays(void **state)
{
	apply(*state, MMAP(1, 10, 0x1000, 0x1000, "/a"));
	apply(*state, EXEC(1, 20, "next"));

	assert_string_equal(file_at(*state, 1, 0x1800, 19), "/a");
	assert_string_equal(file_at(*state, 1, 0x1800, 20), "(none)");
}

static void proc_fills_in_the_past_and_yields_to_records(void **state)
{
	char maps[] = "1000-2000 r-xp 00000000 08:01 97 /a (deleted)\n"
		      "3000-4000 rw-p 00000000 08:01 98 /data\n";

	apply(*state, MMAP(1, 200, 0x1000, 0x1000, "/b"));
	assert_int_equal(tasks_observe_maps(*state, tasks_find(*state, 1, 100), maps, 100, NULL),
			 0);

	assert_string_equal(file_at(*state, 1, 0x1800, 50), "/a");
	assert_string_equal(file_at(*state, 1, 0x1800, 200), "/b");
	assert_string_equal(file_at(*state, 1, 0x3800, 200), "(none)");
}

static void a_loss_of_records_ends_the_trust_in_a_space(void **state)
{
	struct hc_tasks *tasks = *state;
	struct hc_task *init = tasks_find(tasks, 1, 10);

	assert_true(tasks_trust(tasks, task_program_at(init, 10)->space));
	tasks->last_loss = 20;
	assert_false(tasks_trust(tasks, task_program_at(init, 10)->space));
	tasks_observe_maps(tasks, init, NULL, 30, NULL);
	assert_true(tasks_trust(tasks, task_program_at(init, 10)->space));
}

static void code_that_is_replaced_for_ever_takes_no_more_room(void **state)
{
	struct hc_consumer *consumer = hc_consumer_new(*state, NULL, NULL, NULL);

	for (uint64_t time = 10; time < 20000; time++) {
		apply(*state, MMAP(1, time, 0x1000 * (time % 8), 0x1000, "//anon"));
		hc_consumer_advance(consumer, time);
	}
	assert_in_range(task_program_at(tasks_find(*state, 1, 10), 10)->space->entries.count, 8,
			64);
	assert_int_equal(hc_tasks_evictions(*state), 0);
	hc_consumer_free(consumer);
}

static void too_many_mappings_are_evicted_oldest_first_and_counted(void **state)
{
	uint64_t count = SPACE_MAPPING_LIMIT + 100;

	for (uint64_t number = 0; number < count; number++)
		apply(*state, MMAP(1, 10 + number, 0x1000 * number, 0x1000, "/a"));

	size_t kept = task_program_at(tasks_find(*state, 1, 10), 10)->space->entries.count;

	assert_in_range(kept, 1, SPACE_MAPPING_LIMIT);
	assert_int_equal(kept + hc_tasks_evictions(*state), count);
	assert_string_equal(file_at(*state, 1, 0x1000 * (count - 1), HOUR), "/a");
}

static void overlapping_mappings_in_any_order_agree_with_a_naive_search(void **state)
{
	enum {
		COUNT = 300,
		PAGES = 200
	};
	static const char *const files[] = { "/a", "/b", "/c", "/d" };
	struct hc_record made[COUNT];
	uint64_t seed = 7;

	for (size_t index = 0; index < COUNT; index++) {
		uint64_t start = random_below(&seed, PAGES);
		uint64_t length = 1 + random_below(&seed, 20);
		const char *file = files[random_below(&seed, LENGTH(files))];

		made[index] = MMAP(1, 10 + index, start, length, file);
	}
	for (size_t index = 0; index < COUNT; index++)
		apply(*state, made[index * 7 % COUNT]);
	for (size_t count = 0; count < COUNT; count++) {
		for (uint64_t address = 0; address < PAGES; address++) {
			const char *expected = "(none)";

			for (size_t index = 0; index <= count; index++)
				if (address - made[index].mmap.start < made[index].mmap.size)
					expected = made[index].mmap.path;
			assert_string_equal(file_at(*state, 1, address, 10 + count), expected);
		}
	}
}

/* Whatever is repeated or shed, an address has the file that it had then, or none. */
static void a_flood_never_gives_an_address_the_wrong_file(void **state)
{
	enum {
		PAGES = 24,
		STEPS = 6000,
		LAG = 30,
	};
	static const char *const files[] = { "/a", "/b", "/c" };
	static const char *truth[STEPS][PAGES];
	struct hc_consumer *consumer = hc_consumer_new(*state, NULL, NULL, NULL);
	struct hc_task *task = tasks_find(*state, 1, 10);
	struct hc_record record = MMAP(1, 0, 0, 0x1000, "/a");
	uint64_t seed = 15;
	size_t repeats = 0;

	for (uint64_t time = 10; time < STEPS; time++) {
		bool may_shed = time > STEPS / 2;

		if (random_below(&seed, 4) == 0) {
			record.mmap.start = 0x1000 * random_below(&seed, PAGES - 3);
			record.mmap.size = 0x1000 * (1 + random_below(&seed, 3));
			record.mmap.path = files[random_below(&seed, LENGTH(files))];
		}
		record.time = time;
		memcpy(truth[time], truth[time - 1], sizeof(truth[time]));
		for (uint64_t at = 0; at < record.mmap.size; at += 0x1000)
			truth[time][(record.mmap.start + at) / 0x1000] = record.mmap.path;
		if (tasks_repeat_mapping(*state, task, &record))
			repeats++;
		else if (may_shed && random_below(&seed, 8) == 0)
			assert_true(tasks_shed_mapping(*state, task, &record));
		else
			apply(*state, record);
		hc_consumer_advance(consumer, time - MIN(time, LAG));

		uint64_t then = time - random_below(&seed, MIN(time, LAG));

		for (uint64_t page = 0; page < PAGES; page++) {
			const char *file = file_at(*state, 1, page * 0x1000, then);

			if (!may_shed || strcmp(file, "(none)") != 0)
				assert_string_equal(file, truth[then][page] ?: "(none)");
		}
	}
	assert_in_range(repeats, STEPS / 4, STEPS);
	hc_consumer_free(consumer);
}

static void a_shed_run_of_renames_is_unknown_but_for_its_last(void **state)
{
	struct hc_task *task = tasks_find(*state, 1, 10);

	assert_false(tasks_shed_rename(*state, task, &RENAME(1, 1, 20, "one")));
	assert_true(tasks_shed_rename(*state, task, &RENAME(1, 1, 30, "two")));
	assert_string_equal(task_name_at(task, 19), "init");
	assert_null(task_name_at(task, 25));
	assert_string_equal(task_name_at(task, 30), "two");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tasks_test(a_child_has_its_parents_mappings_as_of_the_fork),
		tasks_test(a_flood_never_gives_an_address_the_wrong_file),
		tasks_test(a_shed_run_of_renames_is_unknown_but_for_its_last),
		tasks_test(an_exec_starts_afresh_and_the_past_stays),
		tasks_test(proc_fills_in_the_past_and_yields_to_records),
		tasks_test(a_loss_of_records_ends_the_trust_in_a_space),
		tasks_test(code_that_is_replaced_for_ever_takes_no_more_room),
		tasks_test(too_many_mappings_are_evicted_oldest_first_and_counted),
		tasks_test(overlapping_mappings_in_any_order_agree_with_a_naive_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
