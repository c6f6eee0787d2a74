/* On a plain directory, where a test writes the values that the hardware would. */
#include "unit/scratch.h"

#include "collect/resctrl/cache_groups.h"

#define TOTAL_BYTES "mon_data/mon_L3_00/mbm_total_bytes"
#define AUTO_GROUPS CLEANUP(cache_groups_end)

static void put(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}

static void begin(struct cache_groups *groups)
{
	struct hc_error error;

	put("info/L3_MON/mon_features", "mbm_total_bytes\n");
	put("info/L3_MON/num_rmids", "8\n");
	put(TOTAL_BYTES, "0\n");
	mkdir("mon_groups", 0700);
	assert_done(resctrl_open(&groups->resctrl, ".", &error) == 0 &&
			    cache_groups_begin(groups, &error) == 0 &&
			    cache_groups_read(groups, &error) == 0,
		    error);
}

static const struct cache_cell *read_whole_host(struct cache_groups *groups, const char *text)
{
	put(TOTAL_BYTES, text);
	assert_int_equal(cache_groups_refresh(groups, NULL), 0);
	assert_int_equal(cache_groups_read(groups, NULL), 0);
	return cache_group_cell(groups->controls.items[0], 0, RESCTRL_TOTAL_BYTES);
}

static void a_rise_is_the_true_one_or_unknown_whatever_the_counter_does(void **state UNUSED)
{
	AUTO_GROUPS struct cache_groups groups = { 0 };
	uint64_t seed = 5;
	uint64_t counter = 0;
	bool was_sound = true;

	begin(&groups);
	for (int step = 0; step < 300; step++) {
		uint64_t moved = 1 + random_below(&seed, 1000);
		bool answers = random_below(&seed, 4) > 0;
		bool resets = counter > moved && random_below(&seed, 8) == 0;
		char text[32] = "Unavailable\n";

		/* While it is silent, it may be given to another id and come back with any count.
		 */
		counter = !answers ? random_below(&seed, 1 << 30)
			  : resets ? moved
				   : counter + moved;
		if (answers)
			snprintf(text, sizeof(text), "%ju\n", (uintmax_t)counter);

		const struct cache_cell *cell = read_whole_host(&groups, text);

		assert_int_equal(cell->known, was_sound && answers && !resets);
		assert_int_equal(cell->value, cell->known ? moved : 0);
		was_sound = answers;
	}
}

static void no_rise_is_taken_across_the_going_of_another_tools_group(void **state UNUSED)
{
	AUTO_GROUPS struct cache_groups groups = { 0 };

	put("mon_groups/other/tasks", "");
	begin(&groups);
	assert_int_equal(read_whole_host(&groups, "100\n")->value, 100);
	assert_true(unlink("mon_groups/other/tasks") == 0 && rmdir("mon_groups/other") == 0);
	assert_false(read_whole_host(&groups, "110\n")->known);
	assert_int_equal(read_whole_host(&groups, "150\n")->value, 40);
}

static void only_the_groups_of_a_dead_hindcast_are_stale(void **state UNUSED)
{
	static const char *const stale[] = { "mon_groups/hindcast-0badc0de-0",
					     "mon_groups/hindcast-0badc0de-7",
					     "gold/mon_groups/hindcast-00000001-3" };
	static const char *const others[] = { "mon_groups/hindcast-notes",
					      "mon_groups/hindcast-1-1",
					      "mon_groups/hindcast-0badc0de-1x",
					      "mon_groups/cadvisor-pods", "hindcast-0badc0de-0" };
	AUTO_GROUPS struct cache_groups living = { 0 };
	AUTO_GROUPS struct cache_groups newcomer = { 0 };

	begin(&living);

	const struct cache_group *group =
		cache_groups_make(&living, living.controls.items[0], 1, NULL);

	put("gold/mon_groups/x", "");
	for (size_t i = 0; i < LENGTH(stale); i++)
		assert_int_equal(mkdir(stale[i], 0700), 0);
	for (size_t i = 0; i < LENGTH(others); i++)
		assert_int_equal(mkdir(others[i], 0700), 0);
	begin(&newcomer);
	for (size_t i = 0; i < LENGTH(stale); i++)
		assert_int_equal(access(stale[i], F_OK), -1);
	for (size_t i = 0; i < LENGTH(others); i++)
		assert_int_equal(access(others[i], F_OK), 0);
	assert_int_equal(access(resctrl_path_of(&group->place, "").text, F_OK), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(a_rise_is_the_true_one_or_unknown_whatever_the_counter_does),
		scratch_test(no_rise_is_taken_across_the_going_of_another_tools_group),
		scratch_test(only_the_groups_of_a_dead_hindcast_are_stale),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
