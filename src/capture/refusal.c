#include "capture/refusal.h"

#include <limits.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "host/limits.h"
#include "host/procfs.h"

static const struct {
	int code;
	const char *cause;
} causes[] = {
	{ ENOENT, "this machine cannot sample it; cpu-clock works everywhere" },
	{ ENXIO, "this machine cannot sample it; cpu-clock works everywhere" },
	{ EOPNOTSUPP, "its PMU cannot sample, or not with this precision or with branch records" },
	{ ENOSPC, "every breakpoint register is taken; watch fewer addresses" },
	{ EBUSY, "another tool has the PMU to itself" },
	{ EOVERFLOW, "the stack depth is above kernel.perf_event_max_stack; ask for less" },
	{ E2BIG, "this kernel is too old for one of its attributes, or its group is too large" },
	{ ENOSYS, "this kernel or sandbox has no perf_event_open" },
	{ EINVAL, "the kernel refuses its attributes, its group or the CPU" },
};

static bool needs_no_pmu(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
}

/* Only software events never fire in an NMI, where the other clocks cannot be read. */
static bool has_nmi_unsafe_clock(const struct perf_event_attr *attr)
{
	return attr->use_clockid && attr->type != PERF_TYPE_SOFTWARE &&
	       attr->clockid != CLOCK_MONOTONIC && attr->clockid != CLOCK_MONOTONIC_RAW;
}

static int explain_permission(const struct hc_event *event, pid_t tid, int code,
			      struct hc_error *error)
{
	long paranoid = procfs_kernel_setting("perf_event_paranoid", 2);
	const char *remedy = geteuid() ? "run as root" : "run with CAP_PERFMON";

	/* Either lifts the setting, but Debian's level 3 yields to CAP_SYS_ADMIN alone. */
	if ((has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN)) && paranoid <= 2)
		return error_set(
			error, code,
			"cannot open %s: not permitted even with CAP_PERFMON, as under a "
			"seccomp filter, lockdown or a user namespace; see `hindcast doctor`",
			event->name);
	if (!geteuid() && paranoid > 2)
		remedy = "run with CAP_SYS_ADMIN";
	if (tid < 0)
		return error_set(error, code,
				 "cannot sample other users' tasks: kernel.perf_event_paranoid is "
				 "%ld; %s, or see `hindcast doctor`",
				 paranoid, remedy);
	return error_set(error, code,
			 "cannot open %s for thread %d: not permitted, and "
			 "kernel.perf_event_paranoid is %ld; %s, or see `hindcast doctor`",
			 event->name, tid, paranoid, remedy);
}

int explain_refusal(const struct hc_event *event, const struct place *place, int code,
		    struct hc_error *error)
{
	long highest_rate = procfs_kernel_setting("perf_event_max_sample_rate", LONG_MAX);
	struct rlimit files = { 0 };

	if (code == EACCES || code == EPERM)
		return explain_permission(event, place->tid, code, error);
	if (event->probed && (code == ENOENT || code == EINVAL || code == EILSEQ))
		return error_set(
			error, code,
			"cannot open %s: the kernel finds no such function or file, or may "
			"not probe that place; see /proc/kallsyms for its own functions",
			event->name);
	if (code == ENOENT && place->cgroup >= 0 && needs_no_pmu(&event->attr))
		return error_set(error, code,
				 "cannot open %s for the cgroup: it has gone, or its hierarchy has "
				 "never had a controller enabled; see `hindcast doctor`",
				 event->name);
	if (code == ENODEV)
		return error_set(error, code,
				 "cannot open %s on CPU %d: it is offline or lacks the event",
				 event->name, place->cpu);
	if (code == EMFILE && getrlimit(RLIMIT_NOFILE, &files) == 0)
		return error_set(error, code,
				 "cannot open %s: each event takes a descriptor for each CPU and "
				 "thread, and the limit is %ju; raise it with `ulimit -n`",
				 event->name, (uintmax_t)files.rlim_cur);
	if (code == EINVAL && event->attr.freq && event->attr.sample_freq > (uint64_t)highest_rate)
		return error_set(error, code,
				 "cannot sample %s at %llu Hz: kernel.perf_event_max_sample_rate "
				 "is %ld; ask for less",
				 event->name, event->attr.sample_freq, highest_rate);
	if (code == EINVAL && place->cpu >= sysconf(_SC_NPROCESSORS_CONF))
		return error_set(error, code, "cannot open %s: this machine has no CPU %d",
				 event->name, place->cpu);
	if (code == EINVAL && has_nmi_unsafe_clock(&event->attr))
		return error_set(error, code,
				 "cannot open %s with this clock: tracepoints and hardware events "
				 "take only monotonic and monotonic_raw",
				 event->name);
	for (size_t index = 0; index < LENGTH(causes); index++)
		if (causes[index].code == code)
			return error_set(error, code, "cannot open %s on CPU %d: %s", event->name,
					 place->cpu, causes[index].cause);
	errno = code;
	return error_system(error, "cannot open %s on CPU %d", event->name, place->cpu);
}
