/* Against the public trees of HINDCAST_CORPUS, which are only read, and against made-up ones. */
#include "unit/scratch.h"

#include <sys/file.h>

#include "host/resctrl.h"

#define AUTO_RESCTRL CLEANUP(resctrl_close)

static const struct resctrl_group whole_host = { 0 };

static void open_corpus(struct resctrl *resctrl, const char *tree)
{
	static char path[PATH_MAX];
	const char *corpus = getenv("HINDCAST_CORPUS");
	struct hc_error error;

	if (!corpus) {
		print_message("HINDCAST_CORPUS is not set\n");
		skip();
	}
	snprintf(path, sizeof(path), "%s/resctrl/%s", corpus, tree);
	assert_done(resctrl_open(resctrl, path, &error) == 0, error);
}

static uint64_t number(const struct resctrl *resctrl, const struct resctrl_group *group,
		       uint32_t domain, enum resctrl_event event)
{
	uint64_t bytes = 0;

	assert_int_equal(resctrl_read(resctrl, group, domain, event, &bytes), RESCTRL_NUMBER);
	return bytes;
}

static void a_full_tree_gives_its_groups_threads_and_values(void **state UNUSED)
{
	const struct resctrl_group example = { .name = "example" };
	AUTO_RESCTRL struct resctrl resctrl = { .directory = -1 };
	resctrl_numbers numbers = { 0 };
	resctrl_groups groups = { 0 };

	open_corpus(&resctrl, "resctrl.full");
	assert_int_equal(resctrl.id_count, 192);
	assert_int_equal(resctrl_list_groups(&resctrl, &groups, NULL), 0);
	assert_int_equal(groups.count, 5 + 7);
	assert_memory_equal(&groups.items[0], &whole_host, sizeof(whole_host));
	for (size_t i = 1; i < groups.count; i++)
		if (groups.items[i].name[0])
			assert_string_equal(groups.items[i].control, groups.items[i - 1].control);
	assert_int_equal(resctrl_list_domains(&resctrl, &numbers, NULL), 0);
	assert_int_equal(numbers.count, 4);
	assert_memory_equal(numbers.items, ((uint32_t[]){ 0, 1, 2, 3 }), 4 * sizeof(uint32_t));
	assert_int_equal(number(&resctrl, &whole_host, 2, RESCTRL_TOTAL_BYTES), 974782464);
	assert_int_equal(number(&resctrl, &example, 3, RESCTRL_OCCUPANCY), 31);
	assert_int_equal(number(&resctrl, &example, 1, RESCTRL_LOCAL_BYTES), 12);
	assert_int_equal(resctrl_list_threads(&resctrl, &whole_host, &numbers, NULL), 0);
	assert_int_equal(numbers.count, 92);
	assert_int_equal(*array_last(&numbers), 99);
	/* It lists a 0, which is no thread. */
	assert_int_equal(resctrl_list_threads(&resctrl, &example, &numbers, NULL), 0);
	assert_int_equal(numbers.count, 0);
	array_free(&numbers);
	array_free(&groups);
}

static void monitoring_needs_no_cache_allocation(void **state UNUSED)
{
	AUTO_RESCTRL struct resctrl resctrl = { .directory = -1 };
	resctrl_groups groups = { 0 };

	open_corpus(&resctrl, "resctrl.nol3");
	for (int event = 0; event < RESCTRL_EVENT_COUNT; event++)
		assert_true(resctrl.has_event[event]);
	assert_int_equal(resctrl_list_groups(&resctrl, &groups, NULL), 0);
	assert_int_equal(groups.count, 1);
	array_free(&groups);
}

static void put(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}

static void open_scratch(struct resctrl *resctrl)
{
	struct hc_error error;

	put("info/L3_MON/mon_features", "llc_occupancy\nmbm_total_bytes_config\n");
	put("info/L3_MON/num_rmids", "8\n");
	assert_done(resctrl_open(resctrl, ".", &error) == 0, error);
}

static void a_lack_of_the_mount_is_told_from_a_lack_of_the_hardware(void **state UNUSED)
{
	struct resctrl resctrl;
	struct hc_error error;

	assert_int_equal(resctrl_open(&resctrl, ".", &error), -1);
	assert_int_equal(error.code, ENOENT);
	put("info/L3/num_closids", "16\n");
	assert_int_equal(resctrl_open(&resctrl, ".", &error), -1);
	assert_int_equal(error.code, ENOTSUP);
}

static void nothing_but_a_number_is_taken_for_one(void **state UNUSED)
{
	static const struct {
		const char *text;
		enum resctrl_answer answer;
	} cases[] = {
		{ "0\n", RESCTRL_NUMBER },       { "Unavailable\n", RESCTRL_UNAVAILABLE },
		{ "Error\n", RESCTRL_REJECTED }, { "Unassigned\n", RESCTRL_UNASSIGNED },
		{ "", RESCTRL_ABSENT },          { "-1\n", RESCTRL_ABSENT },
		{ "1.5\n", RESCTRL_ABSENT },     { "99999999999999999999\n", RESCTRL_ABSENT },
	};
	AUTO_RESCTRL struct resctrl resctrl;
	uint64_t bytes;

	open_scratch(&resctrl);
	assert_false(resctrl.has_event[RESCTRL_TOTAL_BYTES]);
	for (size_t i = 0; i < LENGTH(cases); i++) {
		put("mon_data/mon_L3_07/llc_occupancy", cases[i].text);
		assert_int_equal(resctrl_read(&resctrl, &whole_host, 7, RESCTRL_OCCUPANCY, &bytes),
				 cases[i].answer);
	}
	assert_int_equal(resctrl_read(&resctrl, &whole_host, 8, RESCTRL_OCCUPANCY, &bytes),
			 RESCTRL_ABSENT);
}

static void only_caches_are_domains_and_a_pseudo_locked_group_is_passed_over(void **state UNUSED)
{
	AUTO_RESCTRL struct resctrl resctrl;
	resctrl_numbers domains = { 0 };
	resctrl_groups groups = { 0 };

	open_scratch(&resctrl);
	put("mon_data/mon_L3_128/mon_sub_L3_01/llc_occupancy", "1\n");
	put("mon_data/mon_L3_08/llc_occupancy", "1\n");
	put("mon_data/mon_PERF_PKG_00/core_energy", "1.5\n");
	put("locked/mode", "pseudo-locked\n");
	assert_int_equal(resctrl_list_domains(&resctrl, &domains, NULL), 0);
	assert_int_equal(domains.count, 2);
	assert_memory_equal(domains.items, ((uint32_t[]){ 8, 128 }), 2 * sizeof(uint32_t));
	assert_int_equal(resctrl_list_groups(&resctrl, &groups, NULL), 0);
	assert_int_equal(groups.count, 1);
	array_free(&domains);
	array_free(&groups);
}

static void a_control_group_is_never_changed(void **state UNUSED)
{
	const struct resctrl_group gold = { .control = "gold" };
	AUTO_RESCTRL struct resctrl resctrl;
	struct stat status;

	open_scratch(&resctrl);
	put("tasks", "");
	assert_int_equal(resctrl_move_thread(&resctrl, &whole_host, 1, NULL), -1);
	assert_true(stat("tasks", &status) == 0 && status.st_size == 0);
	assert_int_equal(resctrl_make_group(&resctrl, &gold, NULL), -1);
	assert_int_equal(mkdir("gold", 0700), 0);
	assert_int_equal(resctrl_remove_group(&resctrl, &gold, NULL), -1);
}

static void readers_share_the_lock_and_a_writer_gives_up(void **state UNUSED)
{
	AUTO_CLOSE int other = open(".", O_RDONLY | O_CLOEXEC);
	AUTO_RESCTRL struct resctrl resctrl;
	struct hc_error error;

	open_scratch(&resctrl);
	assert_int_equal(flock(other, LOCK_SH), 0);
	assert_int_equal(resctrl_lock(&resctrl, false, &error), 0);
	assert_int_equal(resctrl_lock(&resctrl, true, &error), -1);
	assert_contains(error.message, "another program holds the lock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_full_tree_gives_its_groups_threads_and_values),
		cmocka_unit_test(monitoring_needs_no_cache_allocation),
		scratch_test(a_lack_of_the_mount_is_told_from_a_lack_of_the_hardware),
		scratch_test(nothing_but_a_number_is_taken_for_one),
		scratch_test(only_caches_are_domains_and_a_pseudo_locked_group_is_passed_over),
		scratch_test(a_control_group_is_never_changed),
		scratch_test(readers_share_the_lock_and_a_writer_gives_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
