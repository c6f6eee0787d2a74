#include <glob.h>
#include <sys/auxv.h>

#include "symbols/binaries/binaries.h"
#include "symbols/binaries/load.h"
#include "symbols/binaries/loader.h"
#include "unit/elf/fixture.h"
#include "unit/scratch.h"

#define MAX_FILES 8

struct fixture {
	struct name_account account;
	struct cpu_budget budget;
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

static void update(struct fixture *fixture)
{
	usleep(1000);
	binaries_update(fixture->binaries, clock_monotonic() + fixture->skew);
}

static void finish_loads(struct fixture *fixture)
{
	do
		update(fixture);
	while (loader_is_busy(binaries_loader(fixture->binaries)));
}

static const struct symbol_table *table_of(struct fixture *fixture, const struct mapping *mapping,
					   struct mapping_owner owner)
{
	uint64_t time = clock_monotonic();
	struct binary_answer answer;

	while (!binaries_find(fixture->binaries, mapping, &owner, time, &answer))
		update(fixture);
	return answer.table;
}

/* Asks once, and does not wait. */
static bool is_loaded(struct fixture *fixture, const struct mapping *mapping,
		      struct mapping_owner owner)
{
	struct binary_answer answer;

	binaries_find(fixture->binaries, mapping, &owner, mapping->time, &answer);
	return answer.state == CODE_READ;
}

static uint64_t take_failures(struct fixture *fixture)
{
	return name_account_take_losses(&fixture->account, NULL, NULL);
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
	return ((struct fixture *)context)->end;
}

static void begin(struct fixture *fixture, struct binaries_limits limits)
{
	struct hc_error error;

	binaries_free(fixture->binaries);
	fixture->binaries =
		binaries_new(&(struct table_cache_options){ 0 }, limits, &fixture->account, &error);
	assert_done(fixture->binaries, error);
}

static const char *name_in(struct fixture *fixture, const struct mapping *mapping,
			   struct mapping_owner owner)
{
	const struct symbol_table *table = table_of(fixture, mapping, owner);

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
	struct fixture *fixture = malloc(sizeof(*fixture));

	*fixture = (struct fixture){ .account = { NULL, service_of, end_of, .context = fixture },
				     .end = UINT64_MAX,
				     .directory = "/tmp/hindcast-test-XXXXXX" };
	begin(fixture, BINARIES_LIMITS);
	assert_non_null(mkdtemp(fixture->directory));
	snprintf(fixture->path, sizeof(fixture->path), "%s/program", fixture->directory);
	snprintf(fixture->other_path, sizeof(fixture->other_path), "%s/other", fixture->directory);
	write_build(fixture->path, 'a');
	*state = fixture;
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct fixture *fixture = *state;

	binaries_free(fixture->binaries);
	name_account_free(&fixture->account);
	cpu_budget_free(&fixture->budget);
	return nftw(fixture->directory, scratch_remove, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_file_is_named_and_then_closed(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);
	size_t descriptors = count_descriptors();

	assert_string_equal(name_in(fixture, &mapping, myself()), "marked_build_a");
	finish_loads(fixture);
	assert_int_equal(count_descriptors(), descriptors);
	assert_int_equal(take_failures(fixture), 0);
}

static void a_replaced_file_is_reached_through_its_process(void **state)
{
	struct fixture *fixture = *state;

	if (geteuid() != 0) {
		print_message("following /proc/PID/map_files needs root\n");
		skip();
	}

	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	write_build(fixture->other_path, 'b');
	assert_int_equal(rename(fixture->other_path, fixture->path), 0);
	assert_string_equal(name_in(fixture, &mapping, the_departed()), "");
	assert_int_equal(take_failures(fixture), 1);
	assert_string_equal(name_in(fixture, &mapping, myself()), "marked_build_a");
}

static void a_file_outlives_its_process(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	assert_string_equal(name_in(fixture, &mapping, the_departed()), "marked_build_a");
}

static void a_later_build_with_the_same_inode_is_refused(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	wait_for_the_next_tick();
	write_build(fixture->path, 'b');
	assert_string_equal(name_in(fixture, &mapping, the_departed()), "");
}

static void each_mapping_of_an_overwritten_file_keeps_its_build(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping first = map_file(fixture->path);

	assert_string_equal(name_in(fixture, &first, myself()), "marked_build_a");
	wait_for_the_next_tick();
	write_build(fixture->path, 'b');

	CLEANUP(unmap_file) struct mapping second = map_file(fixture->path);

	assert_string_equal(name_in(fixture, &second, myself()), "marked_build_b");
	assert_string_equal(name_in(fixture, &first, myself()), "marked_build_a");
}

static void another_device_alone_does_not_refuse_a_file(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	mapping.file->device++;
	assert_string_equal(name_in(fixture, &mapping, the_departed()), "");
	assert_string_equal(name_in(fixture, &mapping, myself()), "marked_build_a");
}

static void a_fifo_is_not_opened(void **state)
{
	struct fixture *fixture = *state;
	struct stat status;

	assert_int_equal(mkfifo(fixture->other_path, 0600), 0);
	assert_int_equal(stat(fixture->other_path, &status), 0);

	AUTO_FREE struct mapped_file *file =
		describe_file(fixture->other_path, status.st_dev, status.st_ino);
	struct mapping mapping = { 0x1000, 0x2000, 0, clock_monotonic(), file };

	assert_null(table_of(fixture, &mapping, myself()));
}

static void a_malformed_file_costs_only_its_own_names(void **state)
{
	struct fixture *fixture = *state;

	write_file(fixture->other_path, ELFMAG, SELFMAG);

	CLEANUP(unmap_file) struct mapping bad = map_file(fixture->other_path);
	CLEANUP(unmap_file) struct mapping good = map_file(fixture->path);

	assert_null(table_of(fixture, &bad, myself()));
	assert_null(table_of(fixture, &bad, myself()));
	assert_string_equal(name_in(fixture, &good, myself()), "marked_build_a");
	assert_int_equal(take_failures(fixture), 1);
}

static void copies_share_a_table_and_a_service_with_many_forgets_its_own(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	begin(fixture, (struct binaries_limits){ GIB, GIB, MAX_FILES });
	mapping.file->key = 0;

	const struct symbol_table *shared = table_of(fixture, &mapping, member_of(1));

	for (mapping.file->key = 1; mapping.file->key <= 2 * MAX_FILES; mapping.file->key++) {
		fixture->skew += BINARIES_IN_USE / 2;
		update(fixture);
		assert_ptr_equal(table_of(fixture, &mapping, member_of(2)), shared);
	}
	mapping.file->key = 0;
	assert_true(is_loaded(fixture, &mapping, member_of(1)));
	mapping.file->key = 1;
	assert_false(is_loaded(fixture, &mapping, member_of(2)));
}

static void tables_in_use_stay_and_idle_ones_go(void **state)
{
	struct fixture *fixture = *state;

	write_build(fixture->other_path, 'b');

	CLEANUP(unmap_file) struct mapping one = map_file(fixture->path);
	CLEANUP(unmap_file) struct mapping other = map_file(fixture->other_path);

	begin(fixture, (struct binaries_limits){ 1, GIB, MAX_FILES });
	assert_non_null(table_of(fixture, &one, myself()));
	assert_non_null(table_of(fixture, &other, myself()));
	for (int round = 0; round < 4; round++) {
		fixture->skew += BINARIES_IN_USE / 2;
		update(fixture);
		assert_true(is_loaded(fixture, &one, myself()));
		assert_true(round > 1 || is_loaded(fixture, &other, myself()));
	}
	assert_false(is_loaded(fixture, &other, myself()));
}

static void a_service_over_its_share_of_memory_waits_and_others_do_not(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping first = map_file(fixture->path);
	uint64_t size = table_of(fixture, &first, myself())->size;
	char letter = 'b';

	begin(fixture, (struct binaries_limits){ GIB, 4 * size, 100 });
	for (bool is_named = true; is_named; letter++) {
		assert_true(letter < 'h');
		fixture->other_path[strlen(fixture->other_path) - 1] = letter;
		write_build(fixture->other_path, letter);

		CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->other_path);

		is_named = *name_in(fixture, &mapping, member_of(2));
	}
	assert_string_equal(name_in(fixture, &first, member_of(1)), "marked_build_a");
	assert_int_equal(fixture->account.postponed.total, 1);
	assert_int_equal(shares_used(&fixture->account.postponed, 2), 1);
}

/* Time pays no debt here, and service 2 has no room left for work of this priority. */
static void begin_in_debt(struct fixture *fixture, double cpus, enum cpu_priority priority)
{
	cpu_budget_begin(&fixture->budget, cpus, 0, 0);
	cpu_budget_spend(&fixture->budget, 2, cpu_budget_room(&fixture->budget, 2, priority) + 1);
	fixture->account.budget = &fixture->budget;
	begin(fixture, BINARIES_LIMITS);
}

static void a_service_over_its_budget_gets_only_the_build_id_until_it_has_paid(void **state)
{
	struct fixture *fixture = *state;

	write_build(fixture->other_path, 'b');

	CLEANUP(unmap_file) struct mapping own = map_file(fixture->path);
	CLEANUP(unmap_file) struct mapping other = map_file(fixture->other_path);

	begin_in_debt(fixture, 1, PRIORITY_SMALL);

	const struct symbol_table *header = table_of(fixture, &own, member_of(2));

	assert_int_equal(strlen(header->header->build_id), 40);
	assert_non_null(table_segment(header, offset_of(marked_build_0)));
	assert_string_equal(name_in(fixture, &own, member_of(2)), "");
	assert_string_equal(name_in(fixture, &other, member_of(1)), "marked_build_b");
	assert_true(shares_used(&fixture->budget.debts, 1) > 0);
	assert_int_equal(shares_used(&fixture->account.postponed, 2), 1);

	cpu_budget_advance(&fixture->budget, HOUR);
	assert_string_equal(name_in(fixture, &own, member_of(2)), "marked_build_a");
}

static void notice(struct fixture *fixture, const struct mapping *mapping,
		   struct mapping_owner owner)
{
	binaries_notice(fixture->binaries, mapping, &owner);
	finish_loads(fixture);
}

static void a_noticed_file_is_named_after_it_has_gone(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	notice(fixture, &mapping, the_departed());
	wait_for_the_next_tick();
	unlink(fixture->path);
	assert_false(is_loaded(fixture, &mapping, the_departed()));
	assert_string_equal(name_in(fixture, &mapping, the_departed()), "marked_build_a");
}

static void a_noticed_file_that_is_overwritten_gives_no_names(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);

	notice(fixture, &mapping, the_departed());
	wait_for_the_next_tick();
	write_build(fixture->path, 'b');
	unlink(fixture->path);
	assert_string_equal(name_in(fixture, &mapping, the_departed()), "");
}

static void a_noticed_file_is_closed_after_its_process(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);
	size_t descriptors = count_descriptors();

	notice(fixture, &mapping, myself());
	assert_true(count_descriptors() > descriptors);
	fixture->end = clock_monotonic();
	fixture->skew = HELD_AFTER_END + SECOND;
	finish_loads(fixture);
	assert_int_equal(count_descriptors(), descriptors);
}

static void a_service_that_holds_too_much_closes_its_own_oldest(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping small = map_file(fixture->path);
	size_t descriptors = count_descriptors();

	notice(fixture, &small, member_of(1));
	write_build(fixture->other_path, 'b');
	assert_int_equal(truncate(fixture->other_path, HELD_MAX_BYTES / 4), 0);

	CLEANUP(unmap_file) struct mapping large = map_file(fixture->other_path);

	for (large.file->key = 1; large.file->key <= 10; large.file->key++)
		binaries_notice(fixture->binaries, &large,
				&(struct mapping_owner){ getpid(), getpid(), .ppid = 2 });
	finish_loads(fixture);
	fixture->skew = 300 * MILLISECOND;
	finish_loads(fixture);
	/* Each comes with its process's root. */
	assert_int_equal(count_descriptors(), descriptors + 2 * (1 + 3));
}

static void a_large_binary_gives_its_names_first_and_is_parsed_once(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping first = map_file(compilers.gl_pathv[0]);
	CLEANUP(unmap_file) struct mapping second = map_file(compilers.gl_pathv[0]);
	const struct mapping_owner owner = myself();
	struct binary_answer answer = { 0 };

	second.file->key++;
	assert_false(is_loaded(fixture, &first, owner));
	while (!answer.table || answer.table->header->symbol_count <= 1) {
		update(fixture);
		assert_false(
			binaries_find(fixture->binaries, &second, &owner, second.time, &answer));
	}

	struct table_header preview = *answer.table->header;
	const struct symbol_table *table = table_of(fixture, &second, owner);

	assert_int_equal(table->header->symbol_count, preview.symbol_count);
	assert_true(table->header->step_count > 10 * preview.step_count);
	assert_ptr_equal(table_of(fixture, &first, owner), table);
}

static void a_service_in_debt_gets_one_large_binary_that_stays_in_use(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping compiler = map_file(compilers.gl_pathv[0]);

	begin_in_debt(fixture, 10, PRIORITY_SPARE);
	for (int second = 1; second <= 3; second++) {
		const struct symbol_table *table = table_of(fixture, &compiler, member_of(2));

		assert_int_equal(table->header->symbol_count > 1, second == 3);
		take_failures(fixture);
	}
}

static void a_parse_pauses_when_the_budget_is_spent_and_holds_up_nobody(void **state)
{
	struct fixture *fixture = *state;
	struct cpu_budget *budget = &fixture->budget;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping compiler = map_file(compilers.gl_pathv[0]);
	CLEANUP(unmap_file) struct mapping small = map_file(fixture->path);
	const struct mapping_owner owner = member_of(2);
	struct binary_answer answer = { 0 };

	begin_in_debt(fixture, 1, PRIORITY_SPARE);
	cpu_budget_advance(budget, HOUR);
	/* Once it has its names, it is left room for far less than its rules take. */
	while (!answer.table || answer.table->header->symbol_count <= 1) {
		if (answer.table)
			budget->debts.bound = shares_used(&budget->debts, 2) * 2 + 60 * MILLISECOND;
		update(fixture);
		binaries_find(fixture->binaries, &compiler, &owner, compiler.time, &answer);
	}
	cpu_budget_spend(budget, 2, cpu_budget_room(budget, 2, PRIORITY_LARGE));
	while (!binaries_find(fixture->binaries, &compiler, &owner, compiler.time, &answer))
		update(fixture);
	assert_int_equal(answer.state, CODE_LATE);
	assert_true(answer.table->header->symbol_count > 1);
	assert_int_equal(shares_used(&fixture->account.postponed, 2), 1);

	budget->debts.bound = MINUTE;
	cpu_budget_spend(budget, 2, cpu_budget_room(budget, 2, PRIORITY_LARGE));
	assert_string_equal(name_in(fixture, &small, member_of(1)), "marked_build_a");
	assert_false(is_loaded(fixture, &compiler, owner));

	cpu_budget_advance(budget, 2 * HOUR);
	finish_loads(fixture);
	assert_true(is_loaded(fixture, &compiler, owner));
}

static void a_file_that_is_overwritten_is_given_up_at_the_next_pause(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(fixture->path);
	struct load *load = load_new(&mapping);

	/* No thread may be running at the fork. */
	binaries_free(TAKE(fixture->binaries));

	struct sandbox *sandbox = sandbox_new(NULL);

	load->sandbox = sandbox;
	load->owner = myself();
	load->slice_ns = 1;
	load_open(&load->job);
	wait_for_the_next_tick();
	write_build(fixture->path, 'b');
	load_parse(&load->job);
	assert_false(load->process.is_paused);
	assert_int_equal(load->result.outcome, LOAD_ABANDONED);
	load_free(load);
	sandbox_free(sandbox);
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

#define fixture_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		fixture_test(a_file_is_named_and_then_closed),
		fixture_test(a_replaced_file_is_reached_through_its_process),
		fixture_test(a_file_outlives_its_process),
		fixture_test(a_later_build_with_the_same_inode_is_refused),
		fixture_test(each_mapping_of_an_overwritten_file_keeps_its_build),
		fixture_test(another_device_alone_does_not_refuse_a_file),
		fixture_test(a_fifo_is_not_opened),
		fixture_test(a_malformed_file_costs_only_its_own_names),
		fixture_test(copies_share_a_table_and_a_service_with_many_forgets_its_own),
		fixture_test(tables_in_use_stay_and_idle_ones_go),
		fixture_test(a_service_over_its_share_of_memory_waits_and_others_do_not),
		fixture_test(a_service_over_its_budget_gets_only_the_build_id_until_it_has_paid),
		fixture_test(a_noticed_file_is_named_after_it_has_gone),
		fixture_test(a_noticed_file_that_is_overwritten_gives_no_names),
		fixture_test(a_noticed_file_is_closed_after_its_process),
		fixture_test(a_service_that_holds_too_much_closes_its_own_oldest),
		fixture_test(a_large_binary_gives_its_names_first_and_is_parsed_once),
		fixture_test(a_service_in_debt_gets_one_large_binary_that_stays_in_use),
		fixture_test(a_parse_pauses_when_the_budget_is_spent_and_holds_up_nobody),
		fixture_test(a_file_that_is_overwritten_is_given_up_at_the_next_pause),
		fixture_test(the_vdso_has_a_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
