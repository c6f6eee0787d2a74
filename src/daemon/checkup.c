#include "daemon/checkup.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/capability.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "host/cgroupfs.h"
#include "host/procfs.h"
#include "host/resctrl.h"
#include "host/tracefs.h"

#define OLDEST_KERNEL "5.10"
#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define AS_ROOT "sudo hindcast daemon start"
#define CONTAINER_AS_ROOT "docker run --privileged --pid=host --cgroupns=host IMAGE"

enum {
	DEFAULT_MLOCK_KIB = 516
};

/* What the checks are about. `config` holds the defaults where the file is at fault. */
struct subject {
	const struct place *place;
	struct config config;
};

PRINTF(3) static void find(struct finding *finding, enum verdict verdict, const char *format, ...)
{
	va_list values;

	finding->verdict = verdict;
	va_start(values, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, values);
	va_end(values);
}

PRINTF(2) static void advise(struct finding *finding, const char *format, ...)
{
	va_list values;

	va_start(values, format);
	vsnprintf(finding->remedy, sizeof(finding->remedy), format, values);
	va_end(values);
}

/* Root that lacks a privilege is in a container. */
static void advise_privileges(struct finding *finding)
{
	advise(finding, "%s", geteuid() == 0 ? CONTAINER_AS_ROOT : AS_ROOT);
}

/* `text` as one word of a shell command. It lies in `word`. */
static const char *quote(struct buffer *word, const char *text)
{
	buffer_put(word, "'", 1);
	for (; *text; text++)
		buffer_put(word, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	buffer_put(word, "'", 1);
	return buffer_text(word);
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Opens an event and closes it again. Returns 0, or an errno value. */
static int try_attributes(struct perf_event_attr *attributes, int target, int cpu,
			  unsigned long flags)
{
	AUTO_CLOSE int event = (int)syscall(SYS_perf_event_open, attributes, target, cpu, -1,
					    flags | PERF_FLAG_FD_CLOEXEC);

	return event < 0 ? errno : 0;
}

/* An event that is never enabled, on this task or on all. */
static int try_event(uint32_t type, uint64_t config, bool all_tasks)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = type,
		.config = config,
		.disabled = 1,
		.exclude_kernel = !all_tasks,
		.exclude_hv = !all_tasks,
	};

	return try_attributes(&attributes, all_tasks ? -1 : 0, all_tasks ? sched_getcpu() : -1, 0);
}

static void check_kernel(struct finding *finding, struct subject *subject UNUSED)
{
	struct utsname system;

	uname(&system);
	if (strverscmp(system.release, OLDEST_KERNEL) >= 0)
		find(finding, VERDICT_OK, "Linux %s on %s", system.release, system.machine);
	else
		find(finding, VERDICT_FAILED,
		     "Linux %s is older than " OLDEST_KERNEL "; upgrade it", system.release);
}

static void check_config(struct finding *finding, struct subject *subject)
{
	struct config *config = &subject->config;
	struct hc_error error;
	char path[PATH_MAX];

	if (place_find_config(subject->place, path, &error) < 0 ||
	    config_load(config, path, &error) < 0) {
		find(finding, VERDICT_FAILED, "%s", error.message);
		config->history = history_defaults;
	} else if (config->warnings.size) {
		find(finding, VERDICT_LIMITED, "%s", config_next_warning(config, NULL));
	} else {
		find(finding, VERDICT_OK, "%s", path[0] ? path : "none, so the whole host is kept");
	}
}

static void check_room(struct finding *finding, const char *base, const char *existing,
		       uint64_t max_size)
{
	struct statvfs disk;

	if (statvfs(existing, &disk) < 0) {
		find(finding, VERDICT_FAILED, "%s: %s", existing, strerror(errno));
		return;
	}

	uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;

	find(finding, room < max_size ? VERDICT_LIMITED : VERDICT_OK,
	     "%s has %s free, and max-size is %s", base, size_format(room).text,
	     size_format(max_size).text);
}

static void check_base(struct finding *finding, struct subject *subject)
{
	AUTO_BUFFER struct buffer word = { 0 };
	struct hc_error error;
	char base[PATH_MAX];
	char copy[PATH_MAX];
	char *existing = copy;

	if (place_find_base(subject->place, base, &error) < 0) {
		find(finding, VERDICT_FAILED, "unknown until the config is mended");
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

	find(finding, VERDICT_FAILED, "cannot write to %s: %s", base, strerror(code));
	if (code == EACCES)
		advise(finding, AS_ROOT);
	else if (code == EROFS)
		advise(finding, "sudo mount -o remount,rw \"$(findmnt -no TARGET -T %s)\"",
		       quote(&word, existing));
}

static void check_sampling(struct finding *finding, struct subject *subject UNUSED)
{
	int code = try_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, true);
	long paranoid = procfs_kernel_setting("perf_event_paranoid", LONG_MIN);

	if (code == 0) {
		find(finding, VERDICT_OK, "every task can be sampled, in the kernel too");
	} else if (paranoid == LONG_MIN) {
		find(finding, VERDICT_FAILED, "the kernel was built without CONFIG_PERF_EVENTS");
	} else if (code == EACCES && paranoid > 0 && geteuid() != 0) {
		find(finding, VERDICT_FAILED,
		     "kernel.perf_event_paranoid is %ld, so only root may sample every task; the "
		     "setting below opens that to all users",
		     paranoid);
		advise(finding, "sudo sysctl kernel.perf_event_paranoid=0");
	} else {
		find(finding, VERDICT_FAILED,
		     "perf_event_open: %s; it takes CAP_PERFMON (CAP_SYS_ADMIN on Debian), and "
		     "a seccomp profile that allows it",
		     strerror(code));
		advise_privileges(finding);
	}
}

static void check_rate(struct finding *finding, struct subject *subject)
{
	uint64_t wanted = subject->config.history.frequency;
	long most = procfs_kernel_setting("perf_event_max_sample_rate", 0);

	find(finding, wanted <= (uint64_t)most ? VERDICT_OK : VERDICT_FAILED,
	     "%" PRIu64 " samples a second, of the %ld that the kernel allows", wanted, most);
	if (finding->verdict != VERDICT_OK)
		advise(finding, "sudo sysctl kernel.perf_event_max_sample_rate=%" PRIu64, wanted);
}

static void check_locked_memory(struct finding *finding, struct subject *subject UNUSED)
{
	long allowance = procfs_kernel_setting("perf_event_mlock_kb", 0);
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (has_capability(CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY ||
	    procfs_kernel_setting("perf_event_paranoid", 0) < 0) {
		find(finding, VERDICT_OK, "rings may be of any size");
		return;
	}

	/* History has two rings a CPU. */
	uint64_t each = (uint64_t)allowance * KIB + limit.rlim_cur / sysconf(_SC_NPROCESSORS_ONLN);
	bool enough = each >= 2 * DEFAULT_MLOCK_KIB * KIB;

	find(finding, enough ? VERDICT_OK : VERDICT_LIMITED, "rings may take %s a CPU in all",
	     size_format(each).text);
	if (!enough)
		advise(finding, "sudo sysctl kernel.perf_event_mlock_kb=%d", 4 * DEFAULT_MLOCK_KIB);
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

static void check_cgroups(struct finding *finding, struct subject *subject)
{
	const char *scope = subject->config.history.cgroup;
	AUTO_BUFFER struct buffer word = { 0 };
	struct cgroup_layout layout;
	struct hc_error error;
	char path[2 * PATH_MAX];

	if (cgroup_layout_read(PROCFS_ROOT, &layout, &error) < 0) {
		find(finding, VERDICT_FAILED, "%s", error.message);
	} else if (!layout.sampled.version) {
		find(finding, strcmp(scope, "/") == 0 ? VERDICT_LIMITED : VERDICT_FAILED,
		     "no mounted hierarchy holds perf_event, so samples have no cgroup's name");
		advise(finding, "sudo mount -t cgroup2 none /sys/fs/cgroup");
	} else if (!strpbrk(scope, "*?[") && !cgroup_id_of(&layout.sampled, scope) &&
		   !cgroup_id_of(&layout.unified, scope)) {
		find(finding, VERDICT_FAILED, "the config's cgroup %s does not exist", scope);
		snprintf(path, sizeof(path), "%s/%s", layout.sampled.mount,
			 scope + (*scope == '/'));
		advise(finding, "sudo mkdir -p %s", quote(&word, path));
	} else if (lacks_controller(&layout.sampled, scope)) {
		find(finding, VERDICT_FAILED,
		     "%s cannot be sampled until its hierarchy has had a controller enabled",
		     scope);
		snprintf(path, sizeof(path), "%s/cgroup.subtree_control", layout.sampled.mount);
		advise(finding, "echo +pids | sudo tee %s", quote(&word, path));
	} else {
		find(finding, VERDICT_OK, "perf_event is on version %d, at %s",
		     layout.sampled.version, layout.sampled.mount);
	}
}

/* Hidden addresses read as zero, but so do those of the per-CPU symbols that may come first. */
static bool sees_kernel_addresses(void)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	bool found = false;
	char line[1024];

	while (symbols && !found && fgets(line, sizeof(line), symbols))
		found = strtoull(line, NULL, 16) != 0;
	if (symbols)
		fclose(symbols);
	return found;
}

static void check_kernel_names(struct finding *finding, struct subject *subject UNUSED)
{
	long restriction = procfs_kernel_setting("kptr_restrict", 0);

	if (sees_kernel_addresses()) {
		find(finding, VERDICT_OK, "/proc/kallsyms shows addresses");
		return;
	}
	find(finding, VERDICT_LIMITED,
	     "/proc/kallsyms shows no addresses (kernel.kptr_restrict is %ld), so kernel "
	     "frames have no names",
	     restriction);
	if (restriction > 1)
		advise(finding, "sudo sysctl kernel.kptr_restrict=1");
	else
		advise_privileges(finding);
}

static void check_binaries(struct finding *finding, struct subject *subject UNUSED)
{
	if (!has_capability(CAP_SYS_PTRACE))
		find(finding, VERDICT_LIMITED,
		     "without CAP_SYS_PTRACE, other users' functions have no names");
	else if (!has_capability(CAP_SYS_ADMIN) && !has_capability(CAP_CHECKPOINT_RESTORE))
		find(finding, VERDICT_LIMITED,
		     "without CAP_CHECKPOINT_RESTORE, functions of deleted binaries have no names");
	else
		find(finding, VERDICT_OK, "every process's binaries can be read, deleted ones too");
	if (finding->verdict != VERDICT_OK)
		advise_privileges(finding);
}

static void check_tracepoints(struct finding *finding, struct subject *subject UNUSED)
{
	struct hc_error error;
	AUTO_CLOSE int root = tracefs_open(&error);

	if (root >= 0 && faccessat(root, "events/sched/sched_switch/id", R_OK, 0) == 0) {
		find(finding, VERDICT_OK, "tracefs can be read");
		return;
	}
	find(finding, VERDICT_LIMITED,
	     "tracefs cannot be read, so sched:* and its like are missing");
	advise_privileges(finding);
}

static void check_counters(struct finding *finding, struct subject *subject UNUSED)
{
	int code = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);

	if (code == 0) {
		find(finding, VERDICT_OK, "the CPU counts cycles");
	} else if (code == EACCES || code == EPERM) {
		find(finding, VERDICT_LIMITED, "not permitted");
		advise_privileges(finding);
	} else {
		find(finding, VERDICT_LIMITED,
		     "none, as in most virtual machines; cpu-clock stands in for cycles");
	}
}

static void check_pressure(struct finding *finding, struct subject *subject UNUSED)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct cgroup_layout layout;

	if (file_read(AT_FDCWD, PROCFS_ROOT "/pressure/cpu", KIB, &text, NULL) < 0) {
		find(finding, VERDICT_LIMITED,
		     "the kernel measures no pressure; it takes CONFIG_PSI, and on some "
		     "distributions psi=1 on the kernel's command line and a reboot");
		if (access("/usr/sbin/grubby", X_OK) == 0)
			advise(finding, "sudo grubby --update-kernel=ALL --args=psi=1");
	} else if (cgroup_layout_read(PROCFS_ROOT, &layout, NULL) < 0 || !layout.unified.version) {
		find(finding, VERDICT_LIMITED,
		     "only version 2 cgroups have pressure files, and none are mounted");
		advise(finding, "sudo mount --mkdir -t cgroup2 none /run/cgroup2");
	} else {
		find(finding, VERDICT_OK,
		     "each cgroup's stalls on CPU, memory and I/O are measured");
	}
}

/* Loads a tracing program that does nothing, and attaches it nowhere. Returns 0, or an errno value.
 */
static int try_program(void)
{
	const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL",
					       return_zero, LENGTH(return_zero), NULL);

	return program < 0 ? -program : 0;
}

static void check_bpf(struct finding *finding, struct subject *subject UNUSED)
{
	static const char effect[] = "so `why` has no detail and counters cost more";
	int code = try_program();

	if (code == EPERM || code == EACCES) {
		find(finding, VERDICT_LIMITED,
		     "programs cannot be loaded without CAP_BPF and CAP_PERFMON, %s", effect);
		advise_privileges(finding);
	} else if (code) {
		find(finding, VERDICT_LIMITED, "the kernel loads no tracing programs (%s), %s",
		     strerror(code), effect);
	} else if (access(KERNEL_BTF, R_OK) < 0) {
		find(finding, VERDICT_LIMITED,
		     "there is no " KERNEL_BTF ", %s; it takes a kernel with CONFIG_DEBUG_INFO_BTF",
		     effect);
	} else {
		find(finding, VERDICT_OK, "programs can be loaded, and the kernel has BTF");
	}
}

static void describe_resctrl(struct finding *finding, const struct resctrl *resctrl)
{
	AUTO_BUFFER struct buffer events = { 0 };
	resctrl_numbers domains = { 0 };
	resctrl_groups groups = { 0 };
	struct hc_error error;

	for (int event = 0; event < RESCTRL_EVENT_COUNT; event++)
		if (resctrl->has_event[event])
			buffer_printf(&events, "%s%s", events.size ? ", " : "",
				      resctrl_event_names[event]);
	if (resctrl_list_groups(resctrl, &groups, &error) < 0 ||
	    resctrl_list_domains(resctrl, &domains, &error) < 0) {
		find(finding, VERDICT_LIMITED, "%s", error.message);
	} else if (faccessat(resctrl->directory, ".", W_OK, 0) < 0) {
		find(finding, VERDICT_LIMITED, "cannot make groups in %s: %s", resctrl->path,
		     strerror(errno));
		advise_privileges(finding);
	} else {
		size_t spare = resctrl->id_count - MIN(resctrl->id_count, groups.count);

		find(finding, spare ? VERDICT_OK : VERDICT_LIMITED,
		     "%s in %zu cache domains; %zu of %u monitoring ids are free",
		     buffer_text(&events), domains.count, spare, resctrl->id_count);
	}
	array_free(&domains);
	array_free(&groups);
}

/* The kernel makes the mount point only on a CPU that has something to put there. */
static void check_resctrl(struct finding *finding, struct subject *subject)
{
	const char *path = subject->place->resctrl ?: RESCTRL_ROOT;
	AUTO_BUFFER struct buffer word = { 0 };
	struct resctrl resctrl;
	struct hc_error error;

	if (resctrl_open(&resctrl, path, &error) == 0) {
		describe_resctrl(finding, &resctrl);
		resctrl_close(&resctrl);
	} else if (error.code != ENOENT) {
		find(finding, VERDICT_LIMITED, "%s", error.message);
	} else if (access(path, F_OK) == 0) {
		find(finding, VERDICT_LIMITED, "it is not mounted, so caches cannot be monitored");
		advise(finding, "sudo mount -t resctrl resctrl %s", quote(&word, path));
	} else {
		find(finding, VERDICT_LIMITED,
		     "there is no %s, as in most virtual machines, so caches cannot be monitored",
		     path);
	}
}

/* The config comes before those that depend on it. */
static const struct {
	const char *name;
	void (*run)(struct finding *finding, struct subject *subject);
} checks[] = {
	{ "kernel", check_kernel },
	{ "config", check_config },
	{ "base", check_base },
	{ "sampling", check_sampling },
	{ "rate", check_rate },
	{ "locked-memory", check_locked_memory },
	{ "cgroups", check_cgroups },
	{ "kernel-names", check_kernel_names },
	{ "binaries", check_binaries },
	{ "tracepoints", check_tracepoints },
	{ "hardware-counters", check_counters },
	{ "pressure", check_pressure },
	{ "bpf", check_bpf },
	{ "resctrl", check_resctrl },
};

int checkup_run(struct checkup *checkup, const struct place *place, struct hc_error *error)
{
	struct subject subject = { .place = place };

	if (!array_reserve(&checkup->findings, LENGTH(checks)))
		return error_memory(error);
	for (size_t i = 0; i < LENGTH(checks); i++) {
		struct finding *finding = &checkup->findings.items[checkup->findings.count++];

		*finding = (struct finding){ .check = checks[i].name };
		checks[i].run(finding, &subject);
	}
	config_free(&subject.config);
	return 0;
}
