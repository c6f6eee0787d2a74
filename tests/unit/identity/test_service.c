#include "unit/unit.h"

#include <stdio.h>
#include <sys/stat.h>

#include "identity/service.h"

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(child_cgroups_belong_to_the_service_above_them),
		cmocka_unit_test(a_top_that_is_learnt_late_or_made_anew_is_found),
		cmocka_unit_test(a_cgroup_that_a_user_may_add_to_is_one_service),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
