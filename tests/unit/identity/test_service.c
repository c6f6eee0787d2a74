#include "unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "identity/service.h"
#include "unit/identity/records.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "/kubepods/burstable/pod01234567-0123-0123-0123-0123456789ab"

static const struct {
	const char *scope;
	const char *top;
	const char *below;
} cases[] = {
	{ "/", "/", "" },
	{ "/", "/init.scope", "" },
	{ "/", "/system.slice", "" },
	{ "/", "/system.slice/db.service", "/a/b.service" },
	{ "/", "/system.slice/system-getty.slice/getty@tty1.service", "" },
	{ "/", "/user.slice/user-1000.slice", "/user@1000.service/app.slice/x.scope" },
	{ "/", "/docker/" ID, "/docker/" ID },
	{ "/", POD "/" ID, "/init.scope" },
	{ "/", "/lxc.payload.web", "/system.slice/db.service" },
	{ "/", "/batch", "" },
	{ "/", "/batch/job", "/step/task" },
	{ "/batch/job", "/batch/job/step", "/task" },
	{ "/batch/job", "/batch/other", "/step" },
	{ "/system.slice/ci.service", "/system.slice/ci.service/job", "/step" },
	{ "/system.slice/*.service", "/system.slice/ci.service", "/job" },
};

static void child_cgroups_belong_to_the_service_above_them(void **state UNUSED)
{
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct hc_cgroups *cgroups = hc_cgroups_new(NULL);
		uint64_t leaf = *cases[i].below ? 3 : 2;
		char path[512];

		cgroups->scope = cases[i].scope;
		snprintf(path, sizeof(path), "%s%s", cases[i].top, cases[i].below);
		assert_int_equal(cgroups_observe(cgroups, 2, cases[i].top, 1, NULL), 0);
		assert_int_equal(cgroups_observe(cgroups, leaf, path, 2, NULL), 0);
		if (service_of_cgroup(cgroups, leaf) != 2)
			fail_msg("%s is not of %s", path, cases[i].top);
		assert_int_equal(service_of_cgroup(cgroups, 99), 0);
		hc_cgroups_free(cgroups);
	}
}

static void a_top_that_is_learnt_late_or_made_anew_is_found(void **state UNUSED)
{
	struct hc_cgroups *cgroups = hc_cgroups_new(NULL);

	cgroups_observe(cgroups, 3, "/a.service/x", 1, NULL);
	assert_int_equal(service_of_cgroup(cgroups, 3), 3);
	cgroups_observe(cgroups, 2, "/a.service", 1, NULL);
	assert_int_equal(service_of_cgroup(cgroups, 3), 2);
	cgroups_observe(cgroups, 4, "/a.service", 10, NULL);
	cgroups_observe(cgroups, 5, "/a.service/x", 10, NULL);
	cgroups_finish_walk(cgroups, 9, 11);
	cgroups_collect(cgroups, 12);
	assert_int_equal(service_of_cgroup(cgroups, 5), 4);
	hc_cgroups_free(cgroups);
}

static void a_cgroup_that_a_user_may_add_to_is_one_service(void **state UNUSED)
{
	struct cgroup_layout layout = { .sampled = { 2, "/tmp/hindcast-XXXXXX", "/" } };
	struct hc_cgroups *cgroups = hc_cgroups_new(NULL);
	char jobs[PATH_MAX + 8];

	assert_non_null(mkdtemp(layout.sampled.mount));
	snprintf(jobs, sizeof(jobs), "%s/jobs", layout.sampled.mount);
	assert_int_equal(mkdir(jobs, 0755) | chmod(jobs, 0757), 0);
	cgroups->layout = &layout;
	cgroups_observe(cgroups, 2, "/jobs", 1, NULL);
	cgroups_observe(cgroups, 3, "/jobs/made-up.service", 1, NULL);
	assert_int_equal(service_of_cgroup(cgroups, 3), 2);
	assert_int_equal(rmdir(jobs) | rmdir(layout.sampled.mount), 0);
	hc_cgroups_free(cgroups);
}

enum {
	NEIGHBOUR = 2,
	TENANT = 3,
};

static struct hc_cgroups *two_services(void)
{
	struct hc_cgroups *cgroups = hc_cgroups_new(NULL);

	cgroups_observe(cgroups, NEIGHBOUR, "/neighbour.service", 1, NULL);
	cgroups_observe(cgroups, TENANT, "/tenant.service", 1, NULL);
	return cgroups;
}

static void assert_only_the_tenant_lost(struct shares *evicted, uint64_t count)
{
	assert_int_equal(shares_used(evicted, TENANT), count);
	assert_int_equal(evicted->total, count);
	shares_free(evicted);
}

/* The neighbour's are the oldest, which the table's own limit would evict first. */
static void a_flood_of_ended_tasks_evicts_only_its_own(void **state)
{
	struct hc_tasks *tasks = *state;
	struct hc_cgroups *cgroups = two_services();
	struct shares evicted = { 0 };
	const pid_t last = ENDED_TASK_LIMIT + 500;

	for (pid_t pid = 2; pid <= last; pid++) {
		apply(tasks, FORK(1, pid, 10));
		tasks_lookup(tasks, pid, 10)->place.cgroup = pid < 1000 ? NEIGHBOUR : TENANT;
		apply(tasks, EXIT(pid, pid, 11));
	}
	service_evict_excess(tasks, cgroups, &evicted);
	for (pid_t pid = 2; pid < 1000; pid++)
		assert_non_null(tasks_lookup(tasks, pid, 10));
	assert_null(tasks_lookup(tasks, 1000, 10));
	assert_non_null(tasks_lookup(tasks, last, 10));
	assert_only_the_tenant_lost(&evicted, (uint64_t)last - 1 - ENDED_TASK_LIMIT / 2);
	hc_cgroups_free(cgroups);
}

static void a_flood_of_removed_cgroups_evicts_only_its_own_and_not_its_top(void **state UNUSED)
{
	struct hc_tasks *tasks = hc_tasks_new(NULL);
	struct hc_cgroups *cgroups = two_services();
	struct shares evicted = { 0 };
	char path[64];

	for (uint64_t key = 4; key < REMOVED_CGROUP_LIMIT + 500; key++) {
		snprintf(path, sizeof(path), "/%s.service/%d", key < 1000 ? "neighbour" : "tenant",
			 (int)key);
		cgroups_observe(cgroups, key, path, 100, NULL);
	}
	cgroups_finish_walk(cgroups, 200, 300);
	service_evict_excess(tasks, cgroups, &evicted);
	cgroups_collect(cgroups, 0);
	for (uint64_t key = NEIGHBOUR; key < 1000; key++)
		assert_non_null(cgroups_lookup(cgroups, key));
	assert_only_the_tenant_lost(&evicted, REMOVED_CGROUP_LIMIT / 2 + 498);
	hc_cgroups_free(cgroups);
	hc_tasks_unref(tasks);
}

static void mappings_count_with_their_paths_for_as_long_as_they_are_held(void **state)
{
	char path[2000] = "/";

	memset(path + 1, 'a', sizeof(path) - 2);
	for (uint64_t time = 10; time < 1000; time++) {
		apply(*state, MMAP(1, time, 0x1000, 0x1000, path));
		tasks_collect(*state);
	}

	const struct space *space = task_program_at(tasks_lookup(*state, 1, 1000), 1000)->space;

	assert_in_range(space->entries.count, 1, 100);
	assert_int_equal(space->bytes,
			 space->entries.count * (sizeof(struct space_entry) + strlen(path)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(child_cgroups_belong_to_the_service_above_them),
		cmocka_unit_test(a_top_that_is_learnt_late_or_made_anew_is_found),
		cmocka_unit_test(a_cgroup_that_a_user_may_add_to_is_one_service),
		tasks_test(a_flood_of_ended_tasks_evicts_only_its_own),
		cmocka_unit_test(a_flood_of_removed_cgroups_evicts_only_its_own_and_not_its_top),
		tasks_test(mappings_count_with_their_paths_for_as_long_as_they_are_held),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
