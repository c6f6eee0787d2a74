/* The test and a child of it are two compilers, each a service of its own. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "symbols/jit/jit.h"
#include "unit/elf/fixture.h"

#define MAX_BYTES (2 * MIB)

struct compiler {
	struct mapping_owner owner;
	char path[32];
};

struct scene {
	struct name_account account;
	struct jit *jit;
	struct compiler tenant;
	struct compiler neighbour;
};

static uint64_t service_of(UNUSED void *context, const struct mapping_owner *owner,
			   UNUSED uint64_t time)
{
	return (uint64_t)owner->pid;
}

static void begin_compiler(struct compiler *compiler, pid_t pid)
{
	compiler->owner = (struct mapping_owner){ pid, pid, .until = UINT64_MAX };
	snprintf(compiler->path, sizeof(compiler->path), "/tmp/perf-%d.map", pid);
}

static int set_up(void **state)
{
	struct scene *scene = *state = calloc(1, sizeof(*scene));
	struct hc_error error;
	pid_t child = fork();

	if (child == 0)
		_exit(pause());
	begin_compiler(&scene->tenant, getpid());
	begin_compiler(&scene->neighbour, child);
	scene->account.service_of = service_of;
	scene->jit = jit_new(&scene->account, MAX_BYTES, &error);
	return scene->jit && child > 0 ? 0 : -1;
}

static int tear_down(void **state)
{
	AUTO_FREE struct scene *scene = *state;

	jit_free(scene->jit);
	name_account_free(&scene->account);
	unlink(scene->tenant.path);
	unlink(scene->neighbour.path);
	kill(scene->neighbour.owner.pid, SIGKILL);
	return waitpid(scene->neighbour.owner.pid, NULL, 0) < 0;
}

/* Function N lies at 16 times N, and its name is N, padded to `width` digits. */
static void compile(const struct compiler *compiler, uint64_t count, int width)
{
	AUTO_BUFFER struct buffer text = { 0 };

	for (uint64_t number = 0; number < count; number++)
		buffer_printf(&text, "%" PRIx64 " 10 %0*" PRIu64 "\n", number * 16, width, number);
	write_file(compiler->path, text.data, text.size);
}

static void expect_function(struct scene *scene, const struct compiler *compiler, uint64_t number)
{
	uint64_t time = clock_monotonic();
	struct location location = { .symbol = "" };

	while (!jit_find(scene->jit, &compiler->owner, number * 16 + 5, time, &location)) {
		usleep(1000);
		jit_update(scene->jit, clock_monotonic(), time);
	}
	assert_int_equal(location.state, CODE_READ);
	assert_true(*location.symbol);
	assert_int_equal(strtoull(location.symbol, NULL, 10), number);
}

static void a_service_with_too_many_names_drops_its_own_and_finds_them_again(void **state)
{
	struct scene *scene = *state;
	struct location location = { .symbol = "" };
	uint64_t time = clock_monotonic();

	compile(&scene->neighbour, 100, 1);
	expect_function(scene, &scene->neighbour, 1);
	/* So that its names are nowhere but in memory. */
	unlink(scene->neighbour.path);
	compile(&scene->tenant, 60000, 20);
	for (uint64_t number = 0; number < 60000; number += 9999)
		expect_function(scene, &scene->tenant, number);

	jit_find(scene->jit, &scene->neighbour.owner, 99 * 16, time, &location);
	assert_string_equal(location.symbol, "99");
	assert_int_equal(name_account_take_losses(&scene->account, NULL, NULL), 0);
}

static void names_that_are_too_dense_for_one_search_are_found_by_a_narrower(void **state)
{
	struct scene *scene = *state;

	compile(&scene->tenant, 9000, 900);
	expect_function(scene, &scene->tenant, 0);
	expect_function(scene, &scene->tenant, 8999);
}

static void names_that_were_skipped_and_are_gone_are_counted(void **state)
{
	struct scene *scene = *state;
	struct location location = { .symbol = "" };

	compile(&scene->tenant, 9000, 900);
	expect_function(scene, &scene->tenant, 8999);
	unlink(scene->tenant.path);
	for (uint64_t time = clock_monotonic();
	     !jit_find(scene->jit, &scene->tenant.owner, 5, time, &location); usleep(1000))
		jit_update(scene->jit, clock_monotonic(), time);
	assert_int_equal(location.state, CODE_UNREADABLE);
	assert_int_equal(shares_used(&scene->account.unreadable, (uint64_t)getpid()), 1);
}

#define scene_test(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(a_service_with_too_many_names_drops_its_own_and_finds_them_again),
		scene_test(names_that_are_too_dense_for_one_search_are_found_by_a_narrower),
		scene_test(names_that_were_skipped_and_are_gone_are_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
