#include <glob.h>
#include <sys/auxv.h>

#include "symbols/binaries/binaries.h"
#include "symbols/binaries/held_files.h"
#include "unit/elf/fixture.h"
#include "unit/scratch.h"

#define MAX_FILES 8

struct scene {
	struct name_account account;
	struct binaries *binaries;
	uint64_t skew; /* added to the time that the binaries are told */
	uint64_t end;  /* of every process */
	char directory[32];
	char path[64];
	char other_path[64];
};

static __attribute__((noinline)) int marked_build_0(void)
{
	return getpid();
}

/* A copy of this program, in which the function above ends in `letter`. */
static void write_build(const char *path, char letter)
{
	static const char stem[] = "marked_build_";
	AUTO_BUFFER struct buffer image = { 0 };

	read_file("/proc/self/exe", &image);
	for (char *at = image.data, *end = at + image.size;
	     (at = memmem(at, (size_t)(end - at), stem, strlen(stem))); at++)
		if (at[strlen(stem)] == '0')
			at[strlen(stem)] = letter;
	write_file(path, image.data, image.size);
}

/* File times advance by ticks. */
static void wait_for_the_next_tick(void)
{
	for (int64_t now = clock_wall(); clock_read(CLOCK_REALTIME_COARSE) <= now;)
		usleep(1000);
}

static void update(struct scene *scene)
{
	usleep(1000);
	binaries_update(scene->binaries, clock_monotonic() + scene->skew);
}

static void finish_loads(struct scene *scene)
{
	do
		update(scene);
	while (binaries_are_loading(scene->binaries));
}

static const struct symbol_table *table_of(struct scene *scene, const struct mapping *mapping,
					   struct mapping_owner owner)
{
	uint64_t time = clock_monotonic();
	struct binary_answer answer;

	while (!binaries_find(scene->binaries, mapping, &owner, time, &answer))
		update(scene);
	return answer.table;
}

/* Asks once, and does not wait. */
static bool is_at_hand(struct scene *scene, const struct mapping *mapping,
		       struct mapping_owner owner)
{
	struct binary_answer answer;

	binaries_find(scene->binaries, mapping, &owner, mapping->time, &answer);
	return answer.state == CODE_READ;
}

static uint64_t take_failures(struct scene *scene)
{
	return name_account_take_losses(&scene->account, NULL, NULL);
}

/* A service is known by the parent's pid, which is of no other use while the process lives. */
static struct mapping_owner member_of(pid_t service)
{
	return (struct mapping_owner){ .pid = getpid(), .tid = getpid(), .ppid = service };
}

static uint64_t service_of(UNUSED void *context, const struct mapping_owner *owner,
			   UNUSED uint64_t time)
{
	return (uint64_t)owner->ppid;
}

static uint64_t end_of(void *context, UNUSED const struct mapping_owner *owner)
{
	return ((struct scene *)context)->end;
}

static void begin(struct scene *scene, struct binaries_limits limits)
{
	struct hc_error error;

	binaries_free(scene->binaries);
	scene->binaries =
		binaries_new(&(struct symbolizer_options){ 0 }, limits, &scene->account, &error);
	assert_done(scene->binaries, error);
}

static const char *name_in(struct scene *scene, const struct mapping *mapping,
			   struct mapping_owner owner)
{
	const struct symbol_table *table = table_of(scene, mapping, owner);

	return table ? table_symbol(table, offset_of(marked_build_0)) : "";
}

static size_t count_descriptors(void)
{
	AUTO_CLOSEDIR DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(directory))
		count++;
	return count;
}

static int set_up(void **state)
{
	struct scene *scene = malloc(sizeof(*scene));

	*scene = (struct scene){ .account = { NULL, service_of, end_of, .context = scene },
				 .end = UINT64_MAX,
				 .directory = "/tmp/hindcast-test-XXXXXX" };
	begin(scene, BINARIES_LIMITS);
	assert_non_null(mkdtemp(scene->directory));
	snprintf(scene->path, sizeof(scene->path), "%s/program", scene->directory);
	snprintf(scene->other_path, sizeof(scene->other_path), "%s/other", scene->directory);
	write_build(scene->path, 'a');
	*state = scene;
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct scene *scene = *state;

	binaries_free(scene->binaries);
	name_account_free(&scene->account);
	return nftw(scene->directory, scratch_remove, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_file_is_named_and_then_closed(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);
	size_t descriptors = count_descriptors();

	assert_string_equal(name_in(scene, &mapping, myself()), "marked_build_a");
	finish_loads(scene);
	assert_int_equal(count_descriptors(), descriptors);
	assert_int_equal(take_failures(scene), 0);
}

static void a_replaced_file_is_reached_through_its_process(void **state)
{
	struct scene *scene = *state;

	if (geteuid() != 0) {
		print_message("following /proc/PID/map_files needs root\n");
		skip();
	}

	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	write_build(scene->other_path, 'b');
	assert_int_equal(rename(scene->other_path, scene->path), 0);
	assert_string_equal(name_in(scene, &mapping, the_departed()), "");
	assert_int_equal(take_failures(scene), 1);
	assert_string_equal(name_in(scene, &mapping, myself()), "marked_build_a");
}

static void a_file_outlives_its_process(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	assert_string_equal(name_in(scene, &mapping, the_departed()), "marked_build_a");
}

static void a_later_build_with_the_same_inode_is_refused(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	wait_for_the_next_tick();
	write_build(scene->path, 'b');
	assert_string_equal(name_in(scene, &mapping, the_departed()), "");
}

static void each_mapping_of_an_overwritten_file_keeps_its_build(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping first = map_file(scene->path);

	assert_string_equal(name_in(scene, &first, myself()), "marked_build_a");
	wait_for_the_next_tick();
	write_build(scene->path, 'b');

	CLEANUP(unmap_file) struct mapping second = map_file(scene->path);

	assert_string_equal(name_in(scene, &second, myself()), "marked_build_b");
	assert_string_equal(name_in(scene, &first, myself()), "marked_build_a");
}

static void another_device_alone_does_not_refuse_a_file(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	mapping.file->device++;
	assert_string_equal(name_in(scene, &mapping, the_departed()), "");
	assert_string_equal(name_in(scene, &mapping, myself()), "marked_build_a");
}

static void a_fifo_is_not_opened(void **state)
{
	struct scene *scene = *state;
	struct stat status;

	assert_int_equal(mkfifo(scene->other_path, 0600), 0);
	assert_int_equal(stat(scene->other_path, &status), 0);

	AUTO_FREE struct mapped_file *file =
		describe_file(scene->other_path, status.st_dev, status.st_ino);
	struct mapping mapping = { 0x1000, 0x2000, 0, clock_monotonic(), file };

	assert_null(table_of(scene, &mapping, myself()));
}

static void a_malformed_file_costs_only_its_own_names(void **state)
{
	struct scene *scene = *state;

	write_file(scene->other_path, ELFMAG, SELFMAG);

	CLEANUP(unmap_file) struct mapping bad = map_file(scene->other_path);
	CLEANUP(unmap_file) struct mapping good = map_file(scene->path);

	assert_null(table_of(scene, &bad, myself()));
	assert_null(table_of(scene, &bad, myself()));
	assert_string_equal(name_in(scene, &good, myself()), "marked_build_a");
	assert_int_equal(take_failures(scene), 1);
}

static void copies_share_a_table_and_a_service_with_many_forgets_its_own(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	begin(scene, (struct binaries_limits){ GIB, GIB, MAX_FILES });
	mapping.file->key = 0;

	const struct symbol_table *shared = table_of(scene, &mapping, member_of(1));

	for (mapping.file->key = 1; mapping.file->key <= 2 * MAX_FILES; mapping.file->key++) {
		scene->skew += BINARIES_IN_USE / 2;
		update(scene);
		assert_ptr_equal(table_of(scene, &mapping, member_of(2)), shared);
	}
	mapping.file->key = 0;
	assert_true(is_at_hand(scene, &mapping, member_of(1)));
	mapping.file->key = 1;
	assert_false(is_at_hand(scene, &mapping, member_of(2)));
}

static void tables_in_use_stay_and_idle_ones_go(void **state)
{
	struct scene *scene = *state;

	write_build(scene->other_path, 'b');

	CLEANUP(unmap_file) struct mapping one = map_file(scene->path);
	CLEANUP(unmap_file) struct mapping other = map_file(scene->other_path);

	begin(scene, (struct binaries_limits){ 1, GIB, MAX_FILES });
	assert_non_null(table_of(scene, &one, myself()));
	assert_non_null(table_of(scene, &other, myself()));
	for (int round = 0; round < 4; round++) {
		scene->skew += BINARIES_IN_USE / 2;
		update(scene);
		assert_true(is_at_hand(scene, &one, myself()));
		assert_true(round > 1 || is_at_hand(scene, &other, myself()));
	}
	assert_false(is_at_hand(scene, &other, myself()));
}

static void a_service_over_its_share_of_memory_waits_and_others_do_not(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping first = map_file(scene->path);
	uint64_t size = table_of(scene, &first, myself())->size;
	char letter = 'b';

	begin(scene, (struct binaries_limits){ GIB, 4 * size, 100 });
	for (bool is_named = true; is_named; letter++) {
		assert_true(letter < 'h');
		scene->other_path[strlen(scene->other_path) - 1] = letter;
		write_build(scene->other_path, letter);

		CLEANUP(unmap_file) struct mapping mapping = map_file(scene->other_path);

		is_named = *name_in(scene, &mapping, member_of(2));
	}
	assert_string_equal(name_in(scene, &first, member_of(1)), "marked_build_a");
	assert_int_equal(scene->account.postponed.total, 1);
	assert_int_equal(shares_used(&scene->account.postponed, 2), 1);
}

static void a_service_over_its_budget_gets_only_the_build_id_until_it_has_paid(void **state)
{
	struct scene *scene = *state;
	CLEANUP(cpu_budget_free) struct cpu_budget budget;

	write_build(scene->other_path, 'b');

	CLEANUP(unmap_file) struct mapping own = map_file(scene->path);
	CLEANUP(unmap_file) struct mapping other = map_file(scene->other_path);

	cpu_budget_begin(&budget, 1, 0, 0);
	scene->account.budget = &budget;
	name_account_update(&scene->account, 0);
	cpu_budget_charge(&budget, 2, MINUTE);
	name_account_charge(&scene->account, 2, WORK_LIGHT, MINUTE);

	const struct symbol_table *header = table_of(scene, &own, member_of(2));

	assert_int_equal(strlen(header->header->build_id), 40);
	assert_non_null(table_segment(header, offset_of(marked_build_0)));
	assert_string_equal(name_in(scene, &own, member_of(2)), "");
	assert_string_equal(name_in(scene, &other, member_of(1)), "marked_build_b");
	assert_true(shares_used(&budget.debts, 1) > 0);
	assert_int_equal(shares_used(&scene->account.postponed, 2), 1);

	cpu_budget_review(&budget, HOUR, 0);
	assert_string_equal(name_in(scene, &own, member_of(2)), "marked_build_a");
	finish_loads(scene);
	scene->account.budget = NULL;
}

static void notice(struct scene *scene, const struct mapping *mapping, struct mapping_owner owner)
{
	binaries_notice(scene->binaries, mapping, &owner);
	finish_loads(scene);
}

static void a_noticed_file_is_named_after_it_has_gone(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	notice(scene, &mapping, the_departed());
	wait_for_the_next_tick();
	unlink(scene->path);
	assert_false(is_at_hand(scene, &mapping, the_departed()));
	assert_string_equal(name_in(scene, &mapping, the_departed()), "marked_build_a");
}

static void a_noticed_file_that_is_overwritten_gives_no_names(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);

	notice(scene, &mapping, the_departed());
	wait_for_the_next_tick();
	write_build(scene->path, 'b');
	unlink(scene->path);
	assert_string_equal(name_in(scene, &mapping, the_departed()), "");
}

static void a_noticed_file_is_closed_after_its_process(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);
	size_t descriptors = count_descriptors();

	notice(scene, &mapping, myself());
	assert_true(count_descriptors() > descriptors);
	scene->end = clock_monotonic();
	scene->skew = HELD_AFTER_END + SECOND;
	finish_loads(scene);
	assert_int_equal(count_descriptors(), descriptors);
}

static void a_service_that_holds_too_much_closes_its_own_oldest(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping small = map_file(scene->path);
	size_t descriptors = count_descriptors();

	notice(scene, &small, member_of(1));
	write_build(scene->other_path, 'b');
	assert_int_equal(truncate(scene->other_path, HELD_MAX_BYTES / 4), 0);

	CLEANUP(unmap_file) struct mapping large = map_file(scene->other_path);

	for (large.file->key = 1; large.file->key <= 10; large.file->key++)
		binaries_notice(scene->binaries, &large,
				&(struct mapping_owner){ getpid(), getpid(), .ppid = 2 });
	finish_loads(scene);
	scene->skew = 300 * MILLISECOND;
	finish_loads(scene);
	/* Each comes with its process's root. */
	assert_int_equal(count_descriptors(), descriptors + 2 * (1 + 3));
}

static void a_large_binary_gives_its_names_first_and_is_parsed_once(void **state)
{
	struct scene *scene = *state;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping first = map_file(compilers.gl_pathv[0]);
	CLEANUP(unmap_file) struct mapping second = map_file(compilers.gl_pathv[0]);
	const struct mapping_owner owner = myself();
	struct binary_answer answer = { 0 };

	second.file->key++;
	assert_false(is_at_hand(scene, &first, owner));
	while (!answer.table || answer.table->header->symbol_count <= 1) {
		update(scene);
		assert_false(binaries_find(scene->binaries, &second, &owner, second.time, &answer));
	}

	struct table_header preview = *answer.table->header;
	const struct symbol_table *table = table_of(scene, &second, owner);

	assert_int_equal(table->header->symbol_count, preview.symbol_count);
	assert_true(table->header->step_count > 10 * preview.step_count);
	assert_ptr_equal(table_of(scene, &first, owner), table);
}

static void a_service_in_debt_gets_one_large_binary_that_stays_in_use(void **state)
{
	struct scene *scene = *state;
	CLEANUP(cpu_budget_free) struct cpu_budget budget;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping compiler = map_file(compilers.gl_pathv[0]);

	cpu_budget_begin(&budget, 0.01, 0, 0);
	scene->account.budget = &budget;
	name_account_update(&scene->account, 0);
	cpu_budget_charge(&budget, 2, HOUR);
	for (int second = 1; second <= 3; second++) {
		/* Whatever the machine's speed, the light work on the way is allowed. */
		scene->account.allowances[WORK_LIGHT].bound = HOUR;
		scene->account.allowances[WORK_CAPTURE].bound = HOUR;

		const struct symbol_table *table = table_of(scene, &compiler, member_of(2));

		assert_int_equal(table->header->symbol_count > 1, second == 3);
		take_failures(scene);
	}
	assert_false(name_account_allows(&scene->account, 2, WORK_OVERDUE));
	finish_loads(scene);
	scene->account.budget = NULL;
}

static void the_vdso_has_a_table(void **state)
{
	AUTO_FREE struct mapped_file *file = describe_file("[vdso]", 0, 0);
	uint64_t start = getauxval(AT_SYSINFO_EHDR);
	struct mapping mapping = { start, start + 8192, 0, clock_monotonic(), file };
	const struct symbol_table *table = table_of(*state, &mapping, myself());
	bool found = false;

	assert_non_null(table);
	for (uint64_t offset = 0; offset < 8192; offset++)
		found |= strstr(table_symbol(table, offset), "clock_gettime") != NULL;
	assert_true(found);
}

#define scene_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_file_is_named_and_then_closed),
		scene_test(a_replaced_file_is_reached_through_its_process),
		scene_test(a_file_outlives_its_process),
		scene_test(a_later_build_with_the_same_inode_is_refused),
		scene_test(each_mapping_of_an_overwritten_file_keeps_its_build),
		scene_test(another_device_alone_does_not_refuse_a_file),
		scene_test(a_fifo_is_not_opened),
		scene_test(a_malformed_file_costs_only_its_own_names),
		scene_test(copies_share_a_table_and_a_service_with_many_forgets_its_own),
		scene_test(tables_in_use_stay_and_idle_ones_go),
		scene_test(a_service_over_its_share_of_memory_waits_and_others_do_not),
		scene_test(a_service_over_its_budget_gets_only_the_build_id_until_it_has_paid),
		scene_test(a_noticed_file_is_named_after_it_has_gone),
		scene_test(a_noticed_file_that_is_overwritten_gives_no_names),
		scene_test(a_noticed_file_is_closed_after_its_process),
		scene_test(a_service_that_holds_too_much_closes_its_own_oldest),
		scene_test(a_large_binary_gives_its_names_first_and_is_parsed_once),
		scene_test(a_service_in_debt_gets_one_large_binary_that_stays_in_use),
		scene_test(the_vdso_has_a_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
