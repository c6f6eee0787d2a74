#include "process/confine.h"

#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"

enum {
	NOBODY = 65534
};

static bool set_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return false;
	limit.rlim_cur = limit.rlim_max = MIN(value, limit.rlim_max);
	return setrlimit(resource, &limit) == 0;
}

static bool limit_resources(const struct confinement *limits)
{
	AUTO_BUFFER struct buffer statm = { 0 };
	struct hc_error error;

	if (file_read(AT_FDCWD, "/proc/self/statm", 4096, &statm, &error) < 0)
		return false;

	uint64_t mapped_bytes = strtoull(statm.data, NULL, 10) * (uint64_t)getpagesize();

	return set_limit(RLIMIT_AS, mapped_bytes + limits->memory_bytes) &&
	       set_limit(RLIMIT_FSIZE, limits->output_bytes) &&
	       set_limit(RLIMIT_CPU, limits->cpu_s) && set_limit(RLIMIT_CORE, 0);
}

static bool drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
			       setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return false;
	return syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0;
}

static bool die_with(pid_t parent)
{
	return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

/* Loading the filter also sets no_new_privs. */
static bool filter_system_calls(void)
{
	static const int allowed[] = {
		SCMP_SYS(brk),     SCMP_SYS(mmap),    SCMP_SYS(mremap),     SCMP_SYS(munmap),
		SCMP_SYS(write),   SCMP_SYS(madvise), SCMP_SYS(exit_group), SCMP_SYS(futex),
		SCMP_SYS(sysinfo), /* qsort() asks how much memory there is */
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	bool good = filter != NULL;

	for (size_t i = 0; good && i < LENGTH(allowed); i++)
		good = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0) == 0;
	good = good && seccomp_load(filter) == 0;
	seccomp_release(filter);
	return good;
}

bool confine(const struct confinement *limits)
{
	pid_t parent = getppid();

	/* A change of user clears the parent-death signal, so that is set afterwards. */
	return limit_resources(limits) && drop_privileges() && die_with(parent) &&
	       filter_system_calls();
}
