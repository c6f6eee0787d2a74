/* One text that stands for every file of a cgroup, on either version, and of resctrl. */
#include <sys/stat.h>

#include "collect/cgroups/cgroup_files.h"
#include "fuzz.h"
#include "host/resctrl.h"

static const char *const paths[] = {
	"cpu.stat",
	"cpu.pressure",
	"cpuacct.usage",
	"memory.current",
	"memory.events.local",
	"memory.stat",
	"io.stat",
	"blkio.throttle.io_service_bytes_recursive",
	"diskstats",
	"self/mountinfo",
	"dev/block/8:0/slaves/lower/dev",
	"dev/block/8:0/loop/backing_file",
	"tasks",
	"info/L3_MON/max_threshold_occupancy",
	"mon_data/mon_L3_00/llc_occupancy",
};

static bool read_cgroup(int version)
{
	static const struct cgroup_hierarchy here = { 1, ".", .top = "/" };
	struct hierarchy hierarchy = { .mount = here };
	struct cgroup_files files = { &hierarchy, { here, here, here, here }, "." };
	struct block_devices devices = { .sys = ".", .proc = "." };
	struct io_count count = { 0 };
	struct gauge_values values;
	struct stat status;
	uint64_t sum = 0;

	hierarchy.mount.version = version;
	require(stat(".", &status) == 0 && hierarchy_add(&hierarchy, NULL, status.st_ino, "/"));
	require(cgroup_files_read(&files, hierarchy.root, ALL_GAUGES, &values));
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++)
		sum |= values.of[gauge];
	require(io_count_update(&count, &files.devices, &devices, 0));
	cgroup_files_count_all_io(&files, &devices);
	io_count_free(&count);
	block_devices_free(&devices);
	cgroup_files_close(&files);
	hierarchy_free(&hierarchy);
	return sum != 0;
}

static void read_resctrl(void)
{
	struct resctrl_group group = { 0 };
	resctrl_numbers threads = { 0 };
	struct resctrl resctrl;
	struct hc_error error;

	if (resctrl_open(&resctrl, ".", &error) < 0)
		return;
	resctrl_read(&resctrl, &group, 0, RESCTRL_OCCUPANCY, &(uint64_t){ 0 });
	resctrl_list_threads(&resctrl, &group, &threads, &error);
	array_for_each(tid, &threads)
		require((pid_t)*tid > 0);
	array_free(&threads);
	resctrl_close(&resctrl);
}

/* The two files that resctrl_open() insists on are parts of their own. */
bool fuzz_one(struct reader input)
{
	fuzz_write_everywhere(paths, LENGTH(paths), fuzz_part(&input));
	fuzz_write("info/L3_MON/num_rmids", fuzz_part(&input));
	fuzz_write("info/L3_MON/mon_features", fuzz_part(&input));
	read_resctrl();
	return read_cgroup(1) + read_cgroup(2) > 0;
}

#define RESCTRL_INFO FUZZ_SEPARATOR "128\n" FUZZ_SEPARATOR "llc_occupancy\nmbm_total_bytes\n"

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"4096\n" RESCTRL_INFO,
		"Unavailable\n7\n8\n" RESCTRL_INFO,
		"usage_usec 30\nuser_usec 20\nnr_throttled 1\nthrottled_time 9\n",
		"some avg10=0.00 avg60=0.00 avg300=0.00 total=12\nfull avg10=0.00 total=3\n",
		"8:0 rbytes=512 wbytes=1024 rios=1\n8:16 Read 512\n8:16 Write 0\nTotal 512\n",
		"8:0 Read 512\n 8 16 sdb 1 0 8 0 0 0 0\n",
		"1 1 8:1 / /a\\040b rw - ext4 /dev/sda1 rw\n8:0 rbytes=512\n",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
