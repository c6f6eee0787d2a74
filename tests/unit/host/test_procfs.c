#include <sys/resource.h>

#include "base/array.h"
#include "host/cpus.h"
#include "host/procfs.h"
#include "scratch.h"

static void write_text(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}

static int keep(const struct procfs_task *task, void *kept, UNUSED struct hc_error *error)
{
	*(struct procfs_task *)kept = *task;
	return 0;
}

static struct procfs_task read_stat(const char *name, const char *state, unsigned flags)
{
	struct procfs_task task = { 0 };
	char text[256];

	snprintf(text, sizeof(text),
		 "8 (%s) %s 41 7 7 0 -1 %u 0 0 0 0 0 0 0 0 20 0 1 0 900000000 0 0\n", name, state,
		 flags);
	write_text("proc/7/task/8/stat", text);
	assert_int_equal(procfs_walk_tasks("proc", keep, &task, NULL), 0);
	return task;
}

static void no_name_shifts_the_fields_of_stat(UNUSED void **state)
{
	static const char *const names[] = { "a b 12", "x [w]", ") R 1 (", "a;b",
					     "a\nb",   "",      ") Z 9" };

	for (size_t index = 0; index < LENGTH(names); index++) {
		struct procfs_task task = read_stat(names[index], "S", 0);

		assert_string_equal(task.name, names[index]);
		assert_true(task.pid == 7 && task.tid == 8 && task.ppid == 41 && !task.exited);
		assert_in_range(task.start + clock_offset(CLOCK_BOOTTIME),
				9000000 * SECOND - PROCFS_TICK, 9000000 * SECOND + PROCFS_TICK);
	}
	assert_true(read_stat("done", "Z", 0).exited);
}

static void a_kernel_worker_is_named_without_its_latest_job(UNUSED void **state)
{
	assert_string_equal(read_stat("kworker/u8:0-ext4-rsv-conversion", "I", 0x4208060).name,
			    "kworker/u8:0");
	assert_string_equal(read_stat("kworker/1-fake", "S", 0x400000).name, "kworker/1-fake");
}

static void running_out_of_descriptors_is_not_taken_for_an_exit(UNUSED void **state)
{
	struct procfs_task task = read_stat("alive", "S", 0);
	struct rlimit before;
	int lowest_free = open(".", O_PATH | O_CLOEXEC);

	close(lowest_free);
	getrlimit(RLIMIT_NOFILE, &before);
	for (int spare = 0; spare < 3; spare++) {
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ lowest_free + spare, before.rlim_max });

		int result = procfs_walk_tasks("proc", keep, &task, NULL);

		setrlimit(RLIMIT_NOFILE, &before);
		assert_int_equal(result, -1);
	}
}

static void only_the_first_two_colons_split_a_cgroup_line(UNUSED void **state)
{
	struct procfs_cgroups cgroups;

	write_text("proc/7/cgroup", "5:not_perf_event:/wrong\n4:cpu,perf_event:/one:a\n"
				    "0::/system.slice/a\\x2db.slice:cri-containerd:0::x\n");
	assert_int_equal(procfs_read_cgroups("proc", 7, &cgroups, NULL), 0);
	assert_string_equal(cgroups.perf_event, "/one:a");
	assert_string_equal(cgroups.unified, "/system.slice/a\\x2db.slice:cri-containerd:0::x");
}

static void maps_gives_its_mappings(UNUSED void **state)
{
	char maps[] = "55d0-55e0 r--p 00000000 fe:00 12   /bin/a\n"
		      "55e0-55f0 r-xp 00002000 fe:01 12   /bin/with a space\n"
		      "garbage\n"
		      "7f00-7f10 rwxp 00000000 00:00 0 \n";
	char *rest = maps;
	struct hc_mmap mapping;

	assert_true(procfs_next_any_mapping(&rest, &mapping) && !mapping.executable);
	assert_true(procfs_next_any_mapping(&rest, &mapping) && mapping.executable);
	assert_true(mapping.start == 0x55e0 && mapping.size == 0x10 && mapping.offset == 0x2000);
	assert_true(mapping.device == 0xfe01 && mapping.inode == 12);
	assert_string_equal(mapping.path, "/bin/with a space");
	assert_true(procfs_next_any_mapping(&rest, &mapping));
	assert_string_equal(mapping.path, "//anon");
	assert_false(procfs_next_any_mapping(&rest, &mapping));
}

static void a_cpu_list_may_have_gaps_and_nothing_else(UNUSED void **state)
{
	static const char *const wrong[] = { "", "1,", "3-1", "a", "1-", "-1", "0 1", "99999" };
	cpu_list cpus = { 0 };

	assert_int_equal(cpu_list_parse("5,0,2-3,2\n", &cpus, NULL), 0);
	assert_int_equal(cpus.count, 4);
	assert_memory_equal(cpus.items, ((int[]){ 0, 2, 3, 5 }), 4 * sizeof(int));
	for (size_t index = 0; index < LENGTH(wrong); index++)
		assert_int_equal(cpu_list_parse(wrong[index], &cpus, NULL), -1);
	array_free(&cpus);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(no_name_shifts_the_fields_of_stat),
		scratch_test(a_kernel_worker_is_named_without_its_latest_job),
		scratch_test(running_out_of_descriptors_is_not_taken_for_an_exit),
		scratch_test(only_the_first_two_colons_split_a_cgroup_line),
		scratch_test(maps_gives_its_mappings),
		scratch_test(a_cpu_list_may_have_gaps_and_nothing_else),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
