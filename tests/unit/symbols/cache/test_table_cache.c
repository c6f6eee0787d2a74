#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "elf/table_builder.h"
#include "symbols/cache/table_cache.h"
#include "unit/elf/fixture.h"
#include "unit/scratch.h"

enum {
	FUNCTIONS = 2000,
	ROOM = 3, /* for so many tables */
};

struct scene {
	char directory[32];
	struct name_account account;
	struct symbol_table *source;
	struct table_cache *cache;
};

struct delivery {
	struct symbol_table *table;
	bool has_come;
};

static _Atomic bool disk_hangs;

/* Stands in for a disk that does not answer, since nothing on a real one can be made to. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t pread(int file, void *bytes, size_t size, off_t offset)
{
	while (disk_hangs)
		usleep(1000);
	return syscall(SYS_pread64, file, bytes, size, offset);
}

static void name_function(char name[256], uint64_t number)
{
	snprintf(name, 256, "f%0*d", (int)(number * 7 % 200) + 1, (int)number);
}

static struct symbol_table *make_table(void)
{
	AUTO_TABLE_BUILDER struct table_builder builder = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	char name[256];

	for (uint64_t number = 0; number < FUNCTIONS; number++) {
		name_function(name, number);
		table_builder_add_symbol(
			&builder, &(struct symbol){ table_builder_printf(&builder, "%s", name),
						    number, .end = number + 1 });
	}
	table_builder_finish(&builder, &bytes);
	return symbol_table_copy(bytes.data, bytes.size);
}

static void close_cache(struct scene *scene)
{
	assert_true(table_cache_stop(scene->cache));
	table_cache_free(TAKE(scene->cache));
}

static void restart(struct scene *scene)
{
	struct hc_error error;
	struct table_cache_options options = { scene->directory,
					       ROOM * (table_file_size(scene->source) + 4 * KIB),
					       DAY, NULL };

	if (scene->cache)
		close_cache(scene);
	scene->cache = table_cache_open(&options, &scene->account, &error);
	assert_done(scene->cache, error);
}

static int set_up(void **state)
{
	struct scene *scene = *state = malloc(sizeof(*scene));

	*scene = (struct scene){ "/tmp/hindcast-test-XXXXXX", .source = make_table() };
	assert_non_null(mkdtemp(scene->directory));
	restart(scene);
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct scene *scene = *state;

	close_cache(scene);
	symbol_table_free(scene->source);
	return nftw(scene->directory, scratch_remove, 4, FTW_DEPTH | FTW_PHYS);
}

static void deliver(void *context, struct symbol_table *table)
{
	*(struct delivery *)context = (struct delivery){ table, true };
}

static void step(struct scene *scene)
{
	usleep(100);
	table_cache_update(scene->cache, clock_monotonic());
}

static struct symbol_table *await(struct scene *scene, bool is_coming,
				  const struct delivery *delivery)
{
	while (is_coming && !delivery->has_come)
		step(scene);
	return delivery->table;
}

static struct symbol_table *store(struct scene *scene, uint64_t content, uint64_t service)
{
	struct delivery delivery = { 0 };

	return await(scene,
		     table_cache_write(scene->cache, content, service, scene->source, deliver,
				       &delivery),
		     &delivery);
}

static struct symbol_table *fetch(struct scene *scene, uint64_t content)
{
	struct delivery delivery = { 0 };

	return await(scene, table_cache_read(scene->cache, content, 0, deliver, &delivery),
		     &delivery);
}

/* Returns whether all its names could be had. None may be wrong. Releases the table. */
static bool has_all_names(struct scene *scene, struct symbol_table *table)
{
	bool has_all = table != NULL;

	for (uint64_t number = 0; has_all && number < FUNCTIONS; number++) {
		uint32_t place = symbol_table_look_up(table, number)->name;
		const char *name;
		char expected[256];

		while (!(name = name_pages_find(table->pages, place)) && !table->pages->has_failed)
			step(scene);
		name_function(expected, number);
		assert_string_equal(name ?: expected, expected);
		has_all = name != NULL;
	}
	if (table)
		table_cache_release(scene->cache, table);
	return has_all;
}

static const char *path_of(const struct scene *scene, const char *name, struct buffer *room)
{
	buffer_clear(room);
	buffer_printf(room, "%s/%s", scene->directory, name);
	return buffer_text(room);
}

#define FIRST_FILE "0000000000000001-0.table"

static void a_table_survives_a_restart_with_its_seed(void **state)
{
	struct scene *scene = *state;
	uint64_t seed = table_cache_seed(scene->cache);

	assert_true(has_all_names(scene, store(scene, 1, 0)));
	restart(scene);
	assert_int_equal(table_cache_seed(scene->cache), seed);
	assert_true(has_all_names(scene, fetch(scene, 1)));
	assert_null(fetch(scene, 2));
}

static void the_tables_of_another_program_are_removed(void **state)
{
	struct scene *scene = *state;
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer key = { 0 };
	uint64_t seed = table_cache_seed(scene->cache);

	table_cache_release(scene->cache, store(scene, 1, 0));
	read_file(path_of(scene, "key", &path), &key);
	key.data[0] ^= 1;
	write_file(path.data, key.data, key.size);
	restart(scene);
	assert_int_not_equal(table_cache_seed(scene->cache), seed);
	assert_int_equal(access(path_of(scene, FIRST_FILE, &path), F_OK), -1);
}

static void any_damage_is_noticed_and_the_table_can_be_stored_again(void **state)
{
	struct scene *scene = *state;
	AUTO_BUFFER struct buffer path = { 0 };
	AUTO_BUFFER struct buffer bytes = { 0 };
	uint64_t seed = 1;

	for (int round = 0; round < 40; round++) {
		struct symbol_table *table = store(scene, 1, 0);

		assert_non_null(table);
		read_file(path_of(scene, FIRST_FILE, &path), &bytes);

		bool is_cut = round % 2;
		size_t place = random_below(&seed, round % 8 < 2 ? 200 : bytes.size);

		bytes.data[place] ^= (char)(1 << random_below(&seed, 7));
		write_file(path.data, bytes.data, is_cut ? place : bytes.size);
		/* What is in memory already cannot be spoilt. */
		if (has_all_names(scene, table))
			assert_false(is_cut || has_all_names(scene, fetch(scene, 1)));
		assert_false(table_cache_has(scene->cache, 1));
	}
}

static void a_file_does_not_pass_for_that_of_another_key(void **state)
{
	struct scene *scene = *state;
	AUTO_BUFFER struct buffer from = { 0 };
	AUTO_BUFFER struct buffer to = { 0 };

	table_cache_release(scene->cache, store(scene, 1, 0));
	rename(path_of(scene, FIRST_FILE, &from), path_of(scene, "0000000000000002-0.table", &to));
	restart(scene);
	assert_true(table_cache_has(scene->cache, 2));
	assert_null(fetch(scene, 2));
}

static void a_service_with_many_tables_evicts_its_own_and_none_in_use(void **state)
{
	struct scene *scene = *state;
	AUTO_BUFFER struct buffer path = { 0 };
	CLEANUP(globfree) glob_t files;
	struct symbol_table *in_use[ROOM] = { store(scene, 1, 7) };

	table_cache_release(scene->cache, store(scene, 2, 8));
	for (uint64_t content = 3; content < 10; content++)
		table_cache_release(scene->cache, store(scene, content, 7));
	assert_int_equal(glob(path_of(scene, "*.table", &path), 0, NULL, &files), 0);
	assert_int_equal(files.gl_pathc, ROOM);
	in_use[1] = fetch(scene, 2);
	in_use[2] = fetch(scene, 9);
	assert_null(store(scene, 10, 9));
	for (size_t i = 0; i < ROOM; i++)
		assert_true(has_all_names(scene, in_use[i]));
}

static void a_disk_that_hangs_fails_those_who_wait_and_loses_no_table(void **state)
{
	struct scene *scene = *state;
	struct symbol_table *table = store(scene, 1, 0);
	struct delivery delivery = { 0 };

	table_cache_release(scene->cache, store(scene, 2, 0));
	disk_hangs = true;
	assert_true(table_cache_read(scene->cache, 2, 0, deliver, &delivery));
	assert_false(has_all_names(scene, table));
	assert_true(delivery.has_come && !delivery.table);
	assert_null(store(scene, 3, 0));

	disk_hangs = false;
	while (!table_cache_has(scene->cache, 2))
		step(scene);
	assert_true(has_all_names(scene, fetch(scene, 1)));
	assert_true(has_all_names(scene, fetch(scene, 2)));
}

static void a_write_that_fails_leaves_no_file(void **state)
{
	struct scene *scene = *state;
	AUTO_BUFFER struct buffer path = { 0 };
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 64 * KIB, limit.rlim_max });

	struct symbol_table *table = store(scene, 1, 0);

	setrlimit(RLIMIT_FSIZE, &limit);
	assert_null(table);
	assert_int_equal(access(path_of(scene, FIRST_FILE, &path), F_OK), -1);
	assert_int_equal(table_cache_size(scene->cache), 0);
}

#define scene_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_table_survives_a_restart_with_its_seed),
		scene_test(the_tables_of_another_program_are_removed),
		scene_test(any_damage_is_noticed_and_the_table_can_be_stored_again),
		scene_test(a_disk_that_hangs_fails_those_who_wait_and_loses_no_table),
		scene_test(a_write_that_fails_leaves_no_file),
		scene_test(a_file_does_not_pass_for_that_of_another_key),
		scene_test(a_service_with_many_tables_evicts_its_own_and_none_in_use),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
