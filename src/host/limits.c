#include "host/limits.h"

#include <linux/capability.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host/procfs.h"

enum {
	LEAST_RING_SIZE = 64 * 1024,
	RINGS_A_CPU = 3,
	SPARE_PAGES = 5, /* their control pages, and one ring of a page */
};

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

size_t allowance_for_rings(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (has_capability(CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY ||
	    procfs_kernel_setting("perf_event_paranoid", 0) < 0)
		return SIZE_MAX;
	return (size_t)procfs_kernel_setting("perf_event_mlock_kb", 0) * 1024 +
	       limit.rlim_cur / (size_t)sysconf(_SC_NPROCESSORS_ONLN);
}

size_t allowance_fit_ring(size_t wanted)
{
	size_t allowance = allowance_for_rings();

	while (wanted > LEAST_RING_SIZE &&
	       RINGS_A_CPU * wanted + SPARE_PAGES * (size_t)getpagesize() > allowance)
		wanted /= 2;
	return wanted;
}
