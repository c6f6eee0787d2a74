#include <ftw.h>
#include <glob.h>
#include <sys/auxv.h>

#include "fixture.h"
#include "symbols/binaries.h"

#define MAX_FILES 8

struct scene {
	struct binaries *binaries;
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

static const struct table *table_of(struct scene *scene, const struct mapping *mapping,
				    struct mapping_owner owner)
{
	uint64_t time = clock_monotonic();
	const struct table *table;

	while (!binaries_find(scene->binaries, mapping, &owner, time, &table)) {
		usleep(1000);
		binaries_update(scene->binaries, clock_monotonic());
	}
	return table;
}

static const char *name_in(struct scene *scene, const struct mapping *mapping,
			   struct mapping_owner owner)
{
	const struct table *table = table_of(scene, mapping, owner);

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
	struct hc_error error;

	*scene = (struct scene){ .binaries = binaries_new(BINARIES_MAX_BYTES, MAX_FILES, &error),
				 .directory = "/tmp/hindcast-test-XXXXXX" };
	assert_done(scene->binaries, error);
	assert_non_null(mkdtemp(scene->directory));
	snprintf(scene->path, sizeof(scene->path), "%s/program", scene->directory);
	snprintf(scene->other_path, sizeof(scene->other_path), "%s/other", scene->directory);
	write_build(scene->path, 'a');
	*state = scene;
	return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
			UNUSED struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	AUTO_FREE struct scene *scene = *state;

	binaries_free(scene->binaries);
	return nftw(scene->directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_file_is_named_and_then_closed(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);
	size_t descriptors = count_descriptors();

	assert_string_equal(name_in(scene, &mapping, myself()), "marked_build_a");
	assert_int_equal(count_descriptors(), descriptors);
	assert_int_equal(binaries_take_failures(scene->binaries), 0);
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
	assert_int_equal(binaries_take_failures(scene->binaries), 1);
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
	assert_int_equal(binaries_take_failures(scene->binaries), 1);
}

static void copies_share_a_table_and_the_least_used_is_forgotten(void **state)
{
	struct scene *scene = *state;
	CLEANUP(unmap_file) struct mapping mapping = map_file(scene->path);
	const struct table *shared = table_of(scene, &mapping, myself());
	const struct mapping_owner owner = myself();
	const struct table *table;

	for (uint64_t key = 1; key <= 2 * MAX_FILES; key++) {
		mapping.file->key = key;
		assert_ptr_equal(table_of(scene, &mapping, owner), shared);
		mapping.file->key = 1;
		assert_true(binaries_find(scene->binaries, &mapping, &owner, mapping.time, &table));
	}
	mapping.file->key = 2;
	assert_false(binaries_find(scene->binaries, &mapping, &owner, mapping.time, &table));
}

static void a_large_binary_gives_its_names_first_and_is_parsed_once(void **state)
{
	struct scene *scene = *state;
	CLEANUP(globfree) glob_t compilers;

	assert_int_equal(glob("/usr/lib/gcc/*/*/cc1", 0, NULL, &compilers), 0);

	CLEANUP(unmap_file) struct mapping first = map_file(compilers.gl_pathv[0]);
	CLEANUP(unmap_file) struct mapping second = map_file(compilers.gl_pathv[0]);
	const struct mapping_owner owner = myself();
	const struct table *table = NULL;

	second.file->key++;
	binaries_notice(scene->binaries, &first, &owner);
	while (!table) {
		usleep(1000);
		binaries_update(scene->binaries, clock_monotonic());
		assert_false(binaries_find(scene->binaries, &second, &owner, second.time, &table));
	}

	struct table_header preview = *table->header;

	table = table_of(scene, &second, owner);
	assert_int_equal(table->header->symbol_count, preview.symbol_count);
	assert_true(table->header->step_count > 10 * preview.step_count);
	assert_ptr_equal(table_of(scene, &first, owner), table);
}

static void the_vdso_has_a_table(void **state)
{
	AUTO_FREE struct mapped_file *file = describe_file("[vdso]", 0, 0);
	uint64_t start = getauxval(AT_SYSINFO_EHDR);
	struct mapping mapping = { start, start + 8192, 0, clock_monotonic(), file };
	const struct table *table = table_of(*state, &mapping, myself());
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
		scene_test(copies_share_a_table_and_the_least_used_is_forgotten),
		scene_test(a_large_binary_gives_its_names_first_and_is_parsed_once),
		scene_test(the_vdso_has_a_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
