#include "unit/scan/recording.h"

#include "analysis/profile/profile.h"
#include "analysis/tasks/task_list.h"
#include "scan/loss_effect.h"

/* A minute with 1,000 whole samples of "app", and 20 of "new" whose binary was read too late. */
static struct chunk *record(struct recording *recording)
{
	struct chunk *chunk = add_chunk(recording, 0, 60);

	for (int i = 0; i < 1000; i++)
		add_sample(chunk, 1, .stack = "main;work");
	for (int i = 0; i < 20; i++)
		add_sample(chunk, 1, .comm = "new", .stack = "+", .flags = CHUNK_SAMPLE_TRUNCATED);
	return chunk;
}

static void lose(struct chunk *chunk, const char *kind, uint64_t count, double seconds)
{
	chunk_add(chunk, losses, AT(10), AT(10 + seconds), count,
		  .kind = chunk_add_string(chunk, kind));
}

static bool matters(struct recording *recording, const char *kind, const char *keys,
		    enum profile_mode mode, const char *comm)
{
	AUTO_PROFILE struct profile profile = { .mode = mode };
	struct selection selection = everything();

	selection.off_cpu_on_request = true;
	selection.comms = (struct patterns){ { comm }, .count = 1 };
	assert_int_equal(keys_parse(keys, &profile.keys, NULL), 0);
	assert_int_equal(scan_alone(&recording->source, NULL, profile_scan, &profile, &selection),
			 0);
	return loss_matters(&profile.coverage, kind);
}

static void missing_samples_are_weighed_against_those_selected(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = record(&recording);

	lose(chunk, "lost-records", 5, 30);
	assert_false(matters(&recording, "lost-records", "comm", PROFILE_LEAVES, "*"));
	assert_true(matters(&recording, "lost-records", "comm", PROFILE_LEAVES, "new"));
	assert_true(matters(&recording, "lost-records", "comm", PROFILE_LEAVES, "nobody"));
	lose(chunk, "lost-records", 6, 0);
	assert_true(matters(&recording, "lost-records", "comm", PROFILE_LEAVES, "*"));
}

static void names_and_callers_matter_where_they_are_shown_and_lacking(void **state UNUSED)
{
	RECORDING(recording);

	lose(record(&recording), "late-names", 20, 30);
	assert_true(matters(&recording, "late-names", "symbol", PROFILE_LEAVES, "*"));
	assert_false(matters(&recording, "late-names", "symbol", PROFILE_LEAVES, "app"));
	assert_false(matters(&recording, "late-names", "comm", PROFILE_LEAVES, "*"));
	assert_true(matters(&recording, "truncated-stacks", "symbol", PROFILE_CHILDREN, "*"));
	assert_false(matters(&recording, "truncated-stacks", "symbol", PROFILE_CHILDREN, "app"));
	assert_false(matters(&recording, "truncated-stacks", "symbol", PROFILE_LEAVES, "*"));
}

static void a_debt_of_cpu_time_is_not_blamed_for_missing_names(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = record(&recording);

	lose(chunk, "over-cpu-budget", 30, 30);
	lose(chunk, "postponed-binaries", 30, 30);
	assert_false(matters(&recording, "over-cpu-budget", "symbol", PROFILE_LEAVES, "*"));
	assert_true(matters(&recording, "postponed-binaries", "symbol", PROFILE_LEAVES, "*"));
}

static void a_stretch_is_weighed_against_the_range(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = record(&recording);

	lose(chunk, "scope-replaced", 1, 0.02);
	lose(chunk, "throttled", 1, 1);
	lose(chunk, "unexplained-waits", 9000, 30);
	lose(chunk, "from-a-later-release", 1, 0);
	assert_false(matters(&recording, "scope-replaced", "comm", PROFILE_LEAVES, "*"));
	assert_true(matters(&recording, "throttled", "comm", PROFILE_LEAVES, "*"));
	assert_false(matters(&recording, "unexplained-waits", "comm", PROFILE_LEAVES, "*"));
	assert_true(matters(&recording, "from-a-later-release", "comm", PROFILE_LEAVES, "*"));
}

static void one_missing_task_matters_to_a_list_of_them(void **state UNUSED)
{
	struct selection selection = everything();
	AUTO_TASK_LIST struct task_list lives = { 0 };
	RECORDING(recording);
	struct chunk *chunk = record(&recording);

	lose(chunk, "lost-task-records", 1, 0);
	lose(chunk, "lost-records", 9000, 30);
	assert_int_equal(scan_alone(&recording.source, NULL, task_list_scan, &lives, &selection),
			 0);
	assert_true(loss_matters(&lives.coverage, "lost-task-records"));
	assert_false(loss_matters(&lives.coverage, "lost-records"));
}

static size_t losses_shown(struct recording *recording, enum selector selector, const char *name)
{
	AUTO_PROFILE struct profile profile = { 0 };
	struct selection selection = everything();
	struct hc_error error;

	*selection_patterns(&selection, selector) = (struct patterns){ { name }, 1 };
	assert_done(keys_parse("comm", &profile.keys, &error) == 0, error);
	assert_done(scan_alone(&recording->source, &error, profile_scan, &profile, &selection) == 0,
		    error);
	array_for_each(loss, &profile.coverage.losses)
		assert_string_equal(loss->cgroup, "/ci/tenant");
	return profile.coverage.losses.count;
}

static void a_loss_of_one_cgroup_shows_only_where_that_is_selected(void **state UNUSED)
{
	RECORDING(recording);
	struct chunk *chunk = add_chunk(&recording, 0, 60);

	add_sample(chunk, 1, .comm = "quiet", .cgroup = "/ci/tenant2");
	add_sample(chunk, 1, .comm = "noisy", .cgroup = "/ci/tenant/child");
	chunk_add(chunk, losses, AT(1), AT(2), 5, .kind = chunk_add_string(chunk, "lost-records"),
		  .cgroup = add_cgroup(chunk, "/ci/tenant"));
	assert_int_equal(losses_shown(&recording, SELECTOR_CGROUP, "/ci"), 1);
	assert_int_equal(losses_shown(&recording, SELECTOR_CGROUP, "/*/*/child"), 1);
	assert_int_equal(losses_shown(&recording, SELECTOR_CGROUP, "ci/tenant/unlisted"), 1);
	assert_int_equal(losses_shown(&recording, SELECTOR_COMM, "noisy"), 1);
	assert_int_equal(losses_shown(&recording, SELECTOR_CGROUP, "/ci/tenant2"), 0);
	assert_int_equal(losses_shown(&recording, SELECTOR_COMM, "quiet"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(missing_samples_are_weighed_against_those_selected),
		cmocka_unit_test(names_and_callers_matter_where_they_are_shown_and_lacking),
		cmocka_unit_test(a_debt_of_cpu_time_is_not_blamed_for_missing_names),
		cmocka_unit_test(a_stretch_is_weighed_against_the_range),
		cmocka_unit_test(one_missing_task_matters_to_a_list_of_them),
		cmocka_unit_test(a_loss_of_one_cgroup_shows_only_where_that_is_selected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
