/* The checks of what history cannot start without. */
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sched.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include "doctor/checks.h"
#include "host/limits.h"
#include "host/namespaces.h"
#include "host/procfs.h"
#include "identity/tracker.h"

#define OLDEST_KERNEL "5.10"

enum {
	DEFAULT_MLOCK_KIB = 516
};

void check_kernel(struct finding *finding, struct subject *subject UNUSED)
{
	struct utsname system;

	uname(&system);
	if (strverscmp(system.release, OLDEST_KERNEL) >= 0)
		finding_set(finding, VERDICT_OK, "Linux %s on %s", system.release, system.machine);
	else
		finding_set(finding, VERDICT_FAILED,
			    "Linux %s is older than " OLDEST_KERNEL "; upgrade it", system.release);
}

void check_config(struct finding *finding, struct subject *subject)
{
	struct config *config = &subject->config;
	struct hc_error error;
	char path[PATH_MAX];

	if (place_find_config(subject->place, path, &error) < 0 ||
	    config_load(config, path, &error) < 0) {
		finding_set(finding, VERDICT_FAILED, "%s", error.message);
		config->history = history_defaults;
	} else if (config->warnings.size) {
		finding_set(finding, VERDICT_LIMITED, "%s", config_next_warning(config, NULL));
	} else {
		finding_set(finding, VERDICT_OK, "%s",
			    path[0] ? path : "none, so the whole host is kept");
	}
}

static void check_room(struct finding *finding, const char *base, const char *existing,
		       uint64_t max_size)
{
	struct statvfs disk;

	if (statvfs(existing, &disk) < 0) {
		finding_set(finding, VERDICT_FAILED, "%s: %s", existing, strerror(errno));
		return;
	}

	uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;

	finding_set(finding, room < max_size ? VERDICT_LIMITED : VERDICT_OK,
		    "%s has %s free, and max-size is %s", base, size_format(room).text,
		    size_format(max_size).text);
}

void check_base(struct finding *finding, struct subject *subject)
{
	AUTO_BUFFER struct buffer word = { 0 };
	struct hc_error error;
	char base[PATH_MAX];
	char copy[PATH_MAX];
	char *existing = copy;

	if (place_find_base(subject->place, base, &error) < 0) {
		finding_set(finding, VERDICT_FAILED, "unknown until the config is mended");
		return;
	}
	memcpy(copy, base, sizeof(copy));
	while (access(existing, F_OK) < 0 && errno == ENOENT)
		existing = dirname(existing);

	AUTO_CLOSE int directory = open(existing, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (directory >= 0 && access(existing, W_OK | X_OK) == 0) {
		check_room(finding, base, existing, subject->config.history.max_size);
		return;
	}

	int code = errno;

	finding_set(finding, VERDICT_FAILED, "cannot write to %s: %s", base, strerror(code));
	if (code == EACCES)
		finding_advise(finding, AS_ROOT);
	else if (code == EROFS)
		finding_advise(finding, "sudo mount -o remount,rw \"$(findmnt -no TARGET -T %s)\"",
			       shell_quote(&word, existing));
}

void check_sampling(struct finding *finding, struct subject *subject UNUSED)
{
	int code = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
	long paranoid = procfs_kernel_setting("perf_event_paranoid", LONG_MIN);

	if (code == 0) {
		finding_set(finding, VERDICT_OK, "every task can be sampled, in the kernel too");
	} else if (paranoid == LONG_MIN) {
		finding_set(finding, VERDICT_FAILED,
			    "the kernel was built without CONFIG_PERF_EVENTS");
	} else if (code == EACCES && paranoid > 0 && geteuid() != 0) {
		finding_set(finding, VERDICT_FAILED,
			    "kernel.perf_event_paranoid is %ld, so only root may sample every "
			    "task; the setting below opens that to all users",
			    paranoid);
		finding_advise(finding, "sudo sysctl kernel.perf_event_paranoid=0");
	} else {
		finding_set(
			finding, VERDICT_FAILED,
			"perf_event_open: %s; it takes CAP_PERFMON (CAP_SYS_ADMIN on Debian), and "
			"a seccomp profile that allows it",
			strerror(code));
		finding_advise_privileges(finding);
	}
}

void check_rate(struct finding *finding, struct subject *subject)
{
	uint64_t wanted = subject->config.history.frequency;
	long most = procfs_kernel_setting("perf_event_max_sample_rate", 0);

	finding_set(finding, wanted <= (uint64_t)most ? VERDICT_OK : VERDICT_FAILED,
		    "%" PRIu64 " samples a second, of the %ld that the kernel allows", wanted,
		    most);
	if (finding->verdict != VERDICT_OK)
		finding_advise(finding, "sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64,
			       wanted);
}

void check_locked_memory(struct finding *finding, struct subject *subject UNUSED)
{
	size_t each = allowance_for_rings();
	bool enough = allowance_fit_ring(TRACKER_RING_SIZE) == TRACKER_RING_SIZE;

	if (each == SIZE_MAX)
		finding_set(finding, VERDICT_OK, "rings may be of any size");
	else
		finding_set(finding, enough ? VERDICT_OK : VERDICT_LIMITED,
			    "rings may take %s a CPU in all", size_format(each).text);
	if (!enough)
		finding_advise(finding, "sudo sysctl kernel.perf_event_mlock_kb=%d",
			       4 * DEFAULT_MLOCK_KIB);
}

void check_namespaces(struct finding *finding, struct subject *subject UNUSED)
{
	struct cgroup_layout layout;
	struct hc_error error;

	if (namespaces_check(&error) < 0 || cgroup_layout_read(PROCFS_ROOT, &layout, &error) < 0)
		finding_set(finding, VERDICT_FAILED, "%s", error.message);
	else if (namespaces_warning(&layout))
		finding_set(finding, VERDICT_LIMITED, "%s", namespaces_warning(&layout));
	else
		finding_set(finding, VERDICT_OK, "the host's tasks and cgroups are in view");
}

/* On a bare version 2 hierarchy, children lack perf_event until some controller is delegated. */
static bool lacks_controller(const struct cgroup_hierarchy *hierarchy, const char *path)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .disabled = 1 };
	AUTO_CLOSE int cgroup = cgroup_open(hierarchy, path, NULL);

	return cgroup >= 0 &&
	       try_attributes(&attributes, cgroup, sched_getcpu(), PERF_FLAG_PID_CGROUP) == ENOENT;
}

void check_cgroups(struct finding *finding, struct subject *subject)
{
	const char *scope = subject->config.history.cgroup;
	AUTO_BUFFER struct buffer word = { 0 };
	struct cgroup_layout layout;
	struct hc_error error;
	char path[2 * PATH_MAX];

	if (cgroup_layout_read(PROCFS_ROOT, &layout, &error) < 0) {
		finding_set(finding, VERDICT_FAILED, "%s", error.message);
	} else if (!layout.sampled.version) {
		finding_set(
			finding, strcmp(scope, "/") == 0 ? VERDICT_LIMITED : VERDICT_FAILED,
			"no mounted hierarchy holds perf_event, so samples have no cgroup's name");
		finding_advise(finding, "sudo mount -t cgroup2 none /sys/fs/cgroup");
	} else if (!strpbrk(scope, "*?[") && !cgroup_id_of(&layout.sampled, scope) &&
		   !cgroup_id_of(&layout.unified, scope)) {
		finding_set(finding, VERDICT_FAILED, "the config's cgroup %s does not exist",
			    scope);
		snprintf(path, sizeof(path), "%s/%s", layout.sampled.mount,
			 scope + (*scope == '/'));
		finding_advise(finding, "sudo mkdir -p %s", shell_quote(&word, path));
	} else if (lacks_controller(&layout.sampled, scope)) {
		finding_set(finding, VERDICT_FAILED,
			    "%s cannot be sampled until its hierarchy has had a controller enabled",
			    scope);
		snprintf(path, sizeof(path), "%s/cgroup.subtree_control", layout.sampled.mount);
		finding_advise(finding, "echo +pids | sudo tee %s", shell_quote(&word, path));
	} else {
		finding_set(finding, VERDICT_OK, "perf_event is on version %d, at %s",
			    layout.sampled.version, layout.sampled.mount);
	}
}
