/* A cgroup's path, and then one text that stands for every file of /proc and the runtimes. */
#include "fuzz.h"
#include "host/cgroupfs.h"
#include "host/containers.h"
#include "host/procfs.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const paths[] = {
	"proc/7/task/7/stat",
	"proc/7/cgroup",
	"proc/self/mountinfo",
	"proc/7/status",
	"etc/passwd",
	"run/runc/web/state.json",
	"run/crun/web/status",
	("var/lib/docker/containers/" ID "/config.v2.json"),
	("run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json"),
	"var/lib/containers/storage/overlay-containers/containers.json",
};

static int count_task(const struct procfs_task *task, void *count, UNUSED struct hc_error *error)
{
	require(strnlen(task->name, sizeof(task->name)) < sizeof(task->name));
	++*(int *)count;
	return 0;
}

bool fuzz_one(struct reader input)
{
	const char *cgroup = fuzz_text(&input);
	struct reader copy = input;
	struct container_names names;
	struct procfs_cgroups cgroups;
	struct cgroup_layout layout;
	struct hc_mmap mapping;
	struct hc_error error;
	int found = 0;

	fuzz_write_everywhere(paths, LENGTH(paths), fuzz_part(&input));
	found += container_names_read(".", cgroup, &names) && *names.container;
	found += procfs_read_cgroups("proc", 7, &cgroups, &error) == 0 && *cgroups.unified;
	found += procfs_read_ids("proc", 7, &(struct procfs_ids){ 0 }, &error) == 0;
	found += cgroup_layout_read("proc", &layout, &error) == 0 && layout.sampled.version;
	procfs_walk_threads("proc", 7, count_task, &found, &error);
	for (char *maps = fuzz_text(&copy); procfs_next_any_mapping(&maps, &mapping); found++)
		fuzz_touch(mapping.path);
	return found > 0;
}

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"/system.slice/docker-" ID ".scope" FUZZ_SEPARATOR "{\"Name\": \"/web\"}",
		"/kubepods/pod1b2c3d4e-0000-4111-8222-333344445555/" ID FUZZ_SEPARATOR
		"{\"annotations\": {\"io.kubernetes.container.name\": \"a\", "
		"\"io.kubernetes.pod.name\": \"b\", \"io.kubernetes.pod.namespace\": \"c\"}}",
		"/user.slice/user-7.slice/libpod-" ID ".scope" FUZZ_SEPARATOR "[{\"id\": \"" ID
		"\", \"names\": [\"mine\"]}]",
		"/a/b" FUZZ_SEPARATOR "{\"cgroup_paths\": {\"\": \"/sys/fs/cgroup/a\"}}",
		"/machine.slice/machine-a\\x2db.scope" FUZZ_SEPARATOR
		"7 (a) b) S 1 7 7 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 4711 0 0\n",
		"/lxc.payload.web" FUZZ_SEPARATOR "3:cpu,perf_event:/a\n0::/b\n",
		"/" FUZZ_SEPARATOR "1 0 0:1 /a\\040b c rw - cgroup none rw,perf_event\n"
		"2 0 0:2 /.. d rw - cgroup2 none rw\n",
		"/" FUZZ_SEPARATOR "Name:\ta\nUid:\t0\t0\t0\t7\nNStgid:\t7\t1\n",
		"/" FUZZ_SEPARATOR "1000-2000 r-xp 00001000 fe:01 12   /bin/a\\012b (deleted)\n",
	};

	fuzz_seed_texts(seeds, LENGTH(seeds));
}
