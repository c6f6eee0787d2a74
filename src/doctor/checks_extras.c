/* The checks of what history can do without. */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "bpf/refusal.h"
#include "doctor/checks.h"
#include "host/cgroupfs.h"
#include "host/limits.h"
#include "host/procfs.h"
#include "host/resctrl.h"
#include "host/tracefs.h"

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

void check_kernel_names(struct finding *finding, struct subject *subject UNUSED)
{
	long restriction = procfs_kernel_setting("kptr_restrict", 0);

	if (sees_kernel_addresses()) {
		finding_set(finding, VERDICT_OK, "/proc/kallsyms shows addresses");
		return;
	}
	finding_set(finding, VERDICT_LIMITED,
		    "/proc/kallsyms shows no addresses (kernel.kptr_restrict is %ld), so kernel "
		    "frames have no names",
		    restriction);
	if (restriction > 1)
		finding_advise(finding, "sudo sysctl kernel.kptr_restrict=1");
	else
		finding_advise_privileges(finding);
}

void check_binaries(struct finding *finding, struct subject *subject UNUSED)
{
	if (!has_capability(CAP_SYS_PTRACE))
		finding_set(finding, VERDICT_LIMITED,
			    "without CAP_SYS_PTRACE, other users' functions have no names");
	else if (!has_capability(CAP_SYS_ADMIN) && !has_capability(CAP_CHECKPOINT_RESTORE))
		finding_set(
			finding, VERDICT_LIMITED,
			"without CAP_CHECKPOINT_RESTORE, functions of deleted libraries have no "
			"names");
	else
		finding_set(finding, VERDICT_OK,
			    "every process's binaries can be read, deleted ones too");
	if (finding->verdict != VERDICT_OK)
		finding_advise_privileges(finding);
}

void check_tracepoints(struct finding *finding, struct subject *subject UNUSED)
{
	struct hc_error error;
	AUTO_CLOSE int root = tracefs_open(&error);
	AUTO_CLOSE int file = openat(root, "events/header_page", O_RDONLY | O_CLOEXEC);

	if (file >= 0) {
		finding_set(finding, VERDICT_OK, "tracefs can be read");
	} else if ((root >= 0 && errno == EPERM) || kernel_is_locked_down()) {
		finding_set(finding, VERDICT_LIMITED,
			    "kernel lockdown closes tracefs, so sched:* and its like are "
			    "missing; " LOCKDOWN_REMEDY);
	} else {
		finding_set(finding, VERDICT_LIMITED,
			    "tracefs cannot be read, so sched:* and its like are missing");
		finding_advise_privileges(finding);
	}
}

void check_counters(struct finding *finding, struct subject *subject UNUSED)
{
	int code = try_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false);

	if (code == 0) {
		finding_set(finding, VERDICT_OK, "the CPU counts cycles");
	} else if (code == EACCES || code == EPERM) {
		finding_set(finding, VERDICT_LIMITED, "not permitted");
		finding_advise_privileges(finding);
	} else {
		finding_set(finding, VERDICT_LIMITED,
			    "none, as in most virtual machines; cpu-clock stands in for cycles");
	}
}

void check_pressure(struct finding *finding, struct subject *subject UNUSED)
{
	AUTO_BUFFER struct buffer text = { 0 };
	struct cgroup_layout layout;

	if (file_read(AT_FDCWD, PROCFS_ROOT "/pressure/cpu", KIB, &text, NULL) < 0) {
		finding_set(finding, VERDICT_LIMITED,
			    "the kernel measures no pressure; it takes CONFIG_PSI, and on some "
			    "distributions psi=1 on the kernel's command line and a reboot");
		if (access("/usr/sbin/grubby", X_OK) == 0)
			finding_advise(finding, "sudo grubby --update-kernel=ALL --args=psi=1");
	} else if (cgroup_layout_read(PROCFS_ROOT, &layout, NULL) < 0 || !layout.unified.version) {
		finding_set(finding, VERDICT_LIMITED,
			    "only version 2 cgroups have pressure files, and none are mounted");
		finding_advise(finding, "sudo mount --mkdir -t cgroup2 none /run/cgroup2");
	} else {
		finding_set(finding, VERDICT_OK,
			    "each cgroup's stalls on CPU, memory and I/O are measured");
	}
}

void check_bpf(struct finding *finding, struct subject *subject UNUSED)
{
	static const char effect[] = "so `why` has no detail and counters cost more";
	int code = bpf_try_tracing();

	if (bpf_is_locked_down(code)) {
		finding_set(finding, VERDICT_LIMITED,
			    "kernel lockdown keeps programs from reading the kernel, "
			    "%s; " LOCKDOWN_REMEDY,
			    effect);
	} else if (code == EPERM || code == EACCES) {
		finding_set(finding, VERDICT_LIMITED,
			    "programs cannot be loaded without CAP_BPF and CAP_PERFMON, %s",
			    effect);
		finding_advise_privileges(finding);
	} else if (code) {
		finding_set(finding, VERDICT_LIMITED,
			    "the kernel loads no tracing programs (%s), %s", strerror(code),
			    effect);
	} else if (access(KERNEL_BTF, R_OK) < 0) {
		finding_set(finding, VERDICT_LIMITED,
			    "there is no " KERNEL_BTF
			    ", %s; it takes a kernel with CONFIG_DEBUG_INFO_BTF",
			    effect);
	} else {
		finding_set(finding, VERDICT_OK, "programs can be loaded, and the kernel has BTF");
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
		finding_set(finding, VERDICT_LIMITED, "%s", error.message);
	} else if (faccessat(resctrl->directory, ".", W_OK, 0) < 0) {
		finding_set(finding, VERDICT_LIMITED, "cannot make groups in %s: %s", resctrl->path,
			    strerror(errno));
		finding_advise_privileges(finding);
	} else {
		size_t spare = resctrl->id_count - MIN(resctrl->id_count, groups.count);

		finding_set(finding, spare ? VERDICT_OK : VERDICT_LIMITED,
			    "%s in %zu cache domains; %zu of %u monitoring ids are free",
			    buffer_text(&events), domains.count, spare, resctrl->id_count);
	}
	array_free(&domains);
	array_free(&groups);
}

/* The kernel makes the mount point only on a CPU that has something to put there. */
void check_resctrl(struct finding *finding, struct subject *subject)
{
	const char *path = subject->place->resctrl ?: RESCTRL_ROOT;
	AUTO_BUFFER struct buffer word = { 0 };
	struct resctrl resctrl;
	struct hc_error error;

	if (resctrl_open(&resctrl, path, &error) == 0) {
		describe_resctrl(finding, &resctrl);
		resctrl_close(&resctrl);
	} else if (error.code != ENOENT) {
		finding_set(finding, VERDICT_LIMITED, "%s", error.message);
	} else if (access(path, F_OK) == 0) {
		finding_set(finding, VERDICT_LIMITED,
			    "it is not mounted, so caches cannot be monitored");
		finding_advise(finding, "sudo mount -t resctrl resctrl %s",
			       shell_quote(&word, path));
	} else {
		finding_set(finding, VERDICT_LIMITED,
			    "there is no %s, as in most virtual machines, so caches cannot be "
			    "monitored",
			    path);
	}
}
