#include "host/cgroupfs.h"
#include "scratch.h"

#define V1_CPU "30 1 0:3 / /cg/cpu rw shared:4 - cgroup cgroup rw,cpu,cpuacct\n"
#define V1_PERF "31 1 0:4 / /cg/perf\\040event rw - cgroup cgroup rw,perf_event\n"
#define V2 "32 1 0:5 / /cg/unified rw - cgroup2 cgroup2 rw,nsdelegate\n"
#define V2_PART "33 1 0:5 /a /mnt/part rw - cgroup2 cgroup2 rw\n"

static const struct cgroup_layout *layout_of(const char *mounts, const char *own_cgroups)
{
	static struct cgroup_layout layout;
	char path[64];

	snprintf(path, sizeof(path), "proc/%d/cgroup", getpid());
	scratch_write(path, own_cgroups, strlen(own_cgroups));
	scratch_write("proc/self/mountinfo", mounts, strlen(mounts));
	assert_int_equal(cgroup_layout_read("proc", &layout, NULL), 0);
	return &layout;
}

static void perf_event_is_on_version_2_unless_version_1_has_it(UNUSED void **state)
{
	const struct cgroup_layout *layout =
		layout_of(V2_PART V1_CPU V2, "1:cpu,cpuacct:/\n0::/\n");

	assert_string_equal(layout->sampled.mount, "/cg/unified");
	assert_false(cgroup_layout_is_split(layout));

	layout = layout_of(V1_CPU V1_PERF V2, "2:perf_event:/\n0::/\n");
	assert_string_equal(layout->sampled.mount, "/cg/perf event");
	assert_true(cgroup_layout_is_split(layout));

	layout = layout_of(V1_PERF, "2:perf_event:/\n");
	assert_true(layout->sampled.version == 1 && layout->unified.version == 0);
}

static void version_2_is_not_taken_for_a_version_1_that_is_out_of_sight(UNUSED void **state)
{
	assert_int_equal(layout_of(V2, "2:perf_event:/\n0::/\n")->sampled.version, 0);
}

static int describe(UNUSED uint64_t id, const char *path, const char *threads, void *text,
		    UNUSED struct hc_error *error)
{
	buffer_printf(text, "%s=%s;", path, threads);
	return 0;
}

static void paths_count_from_the_root_even_if_the_mount_does_not(UNUSED void **state)
{
	struct cgroup_hierarchy part = { .version = 2, .mount = "cg", .top = "/pod" };
	AUTO_BUFFER struct buffer seen = { 0 };
	struct hc_error error;

	scratch_write("cg/a/b/cgroup.threads", "7\n8\n", 4);
	assert_int_equal(cgroup_walk(&part, describe, &seen, NULL), 0);
	assert_string_equal(buffer_text(&seen), "/pod=;/pod/a=;/pod/a/b=7\n8\n;");
	assert_int_not_equal(cgroup_id_of(&part, "/pod/a"), 0);
	assert_int_equal(cgroup_open(&part, "/poda", &error), -1);
	assert_contains(error.message, "only /pod is visible");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(perf_event_is_on_version_2_unless_version_1_has_it),
		scratch_test(version_2_is_not_taken_for_a_version_1_that_is_out_of_sight),
		scratch_test(paths_count_from_the_root_even_if_the_mount_does_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
