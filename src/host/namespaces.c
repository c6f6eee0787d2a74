#include "host/namespaces.h"

#include <string.h>

#include "base/file.h"
#include "host/procfs.h"

#define NO_PIDS "tasks outside this pid namespace have no names or ids"
#define NO_CGROUPS "cgroups outside this cgroup namespace have no paths, and / is its root"

static bool proc_is_ours(void)
{
	char shown[16] = "";

	return readlink(PROCFS_ROOT "/self", shown, sizeof(shown) - 1) > 0 &&
	       strtol(shown, NULL, 10) == getpid();
}

/* "monotonic SECONDS NANOSECONDS", and the same for boottime. Older kernels have no such file. */
static bool clock_is_shifted(void)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return file_read(AT_FDCWD, PROCFS_ROOT "/self/timens_offsets", 256, &text, NULL) == 0 &&
	       strpbrk(text.data, "123456789");
}

int namespaces_check(struct hc_error *error)
{
	if (!proc_is_ours())
		return error_set(error, ESRCH,
				 "/proc does not show this pid namespace, so names would be wrong; "
				 "mount its own, or share the host's namespace");
	if (clock_is_shifted())
		return error_set(error, ENOTSUP,
				 "this time namespace shifts the clock that the kernel stamps "
				 "samples with; share the host's");
	return 0;
}

const char *namespaces_warning(const struct cgroup_layout *layout)
{
	bool lacks_cgroups = layout->sampled.is_namespaced;

	if (procfs_has_host_pids())
		return lacks_cgroups ? NO_CGROUPS "; run the container with --cgroupns=host" : NULL;
	return lacks_cgroups ? NO_PIDS "; " NO_CGROUPS
				       "; run the container with --pid=host --cgroupns=host"
			     : NO_PIDS "; run the container with --pid=host";
}
