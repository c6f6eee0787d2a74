#include "sampling/identity_quota.h"

#include "identity/service.h"
#include "unit/identity/records.h"

enum {
	TENANT = 2,
	NEIGHBOUR = 3,
};

static void feed(struct identity_quota *quota, struct hc_record record)
{
	if (!identity_quota_screen(quota, &record))
		apply(quota->resolver->tasks, record);
}

/* Process 10 is the tenant, which is over its share of CPU time, and 20 is its neighbour. */
static void only_the_tasks_that_a_flood_merely_begins_and_ends_are_never_made(void **state)
{
	struct hc_tasks *tasks = *state;
	struct resolver resolver = { .tasks = tasks,
				     .cgroups = hc_cgroups_new(NULL),
				     .budget = &(struct cpu_budget){ .cpus = 0.05 } };
	struct identity_quota quota;

	cgroups_observe(resolver.cgroups, TENANT, "/tenant.service", 1, NULL);
	cgroups_observe(resolver.cgroups, NEIGHBOUR, "/neighbour.service", 1, NULL);
	for (pid_t pid = 10; pid <= 20; pid += 10) {
		apply(tasks, FORK(1, pid, 5));
		tasks_lookup(tasks, pid, 5)->place.cgroup = pid == 10 ? TENANT : NEIGHBOUR;
	}
	identity_quota_begin(&quota, &resolver);
	quota_charge(&quota.cpu_ns, TENANT, 100 * SECOND);

	feed(&quota, CLONE(20, 11, 10));
	feed(&quota, EXIT(20, 11, 11));
	feed(&quota, CLONE(10, 11, 20));
	feed(&quota, EXIT(10, 11, 21));
	feed(&quota, CLONE(10, 12, 30));
	feed(&quota, FORK(10, 13, 40));
	feed(&quota, EXEC(13, 41, "true"));
	feed(&quota, EXIT(13, 13, 42));
	feed(&quota, FORK(10, 14, 50));
	feed(&quota, FORK(14, 15, 51));
	feed(&quota, EXIT(14, 14, 52));
	identity_quota_screen(&quota, NULL);

	assert_int_equal(tasks_lookup(tasks, 11, 10)->pid, 20);
	assert_null(tasks_lookup(tasks, 11, 20)); /* and so is not taken for the neighbour's */
	assert_int_equal(tasks_lookup(tasks, 12, 30)->start, 30);
	assert_string_equal(name_at(tasks, 13, 40), "init");
	assert_string_equal(name_at(tasks, 13, 41), "true");
	assert_int_equal(tasks_lookup(tasks, 14, 50)->end, 52);
	assert_int_equal(tasks_lookup(tasks, 15, 51)->place.cgroup, TENANT);
	assert_int_equal(shares_used(&quota.shed_tasks, TENANT), 1);
	assert_int_equal(quota.shed_tasks.total, 1);
	identity_quota_free(&quota);
	cpu_budget_free(resolver.budget);
	hc_cgroups_free(resolver.cgroups);
}

static void only_services_that_reach_into_the_scope_have_losses(void **state UNUSED)
{
	static const char *const paths[] = { "/", "/a/x", "/a/x/web", "/a/y", "/b/z.service" };
	static const struct {
		const char *scope;
		const char *named;
	} cases[] = {
		{ "/b/z.service", "/b/z.service" },
		{ "/a/x/web", "/a/x/web" },
		{ "/a/*/web", "/a/x" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct chunk *chunk = chunk_new();
		struct resolver resolver = { .cgroups = hc_cgroups_new(NULL), .chunk = chunk };

		resolver.cgroups->scope = cases[i].scope;
		for (uint64_t key = 1; key <= LENGTH(paths); key++)
			cgroups_observe(resolver.cgroups, key, paths[key - 1], 1, NULL);
		for (uint64_t key = 1; key <= LENGTH(paths); key++)
			resolver_add_loss_of(&resolver, service_of_cgroup(resolver.cgroups, key),
					     LOSS_SHED_RENAMES, 1, 1, 2);

		assert_int_equal(chunk->losses.count, 1);
		assert_int_equal(chunk->cgroups.count, 2);
		assert_string_equal(chunk_text(chunk, chunk->cgroups.items[1].path),
				    cases[i].named);
		chunk_free(chunk);
		hc_cgroups_free(resolver.cgroups);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		tasks_test(only_the_tasks_that_a_flood_merely_begins_and_ends_are_never_made),
		cmocka_unit_test(only_services_that_reach_into_the_scope_have_losses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
