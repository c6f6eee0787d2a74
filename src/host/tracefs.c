#include "host/tracefs.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "base/file.h"

static int mount_detached(void)
{
	AUTO_CLOSE int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int tracefs_open(struct hc_error *error)
{
	int root = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root >= 0 && faccessat(root, "events", R_OK | X_OK, AT_EACCESS) == 0)
		return root;
	close_descriptor(&root);
	root = mount_detached();
	if (root < 0)
		return error_set(
			error, errno,
			"cannot list tracepoints: /sys/kernel/tracing is not mounted or not "
			"readable; %ssee `hindcast doctor`",
			geteuid() ? "run as root, or " : "");
	return root;
}

/* `path` ends in SYSTEM/EVENT/id, and `system` points at that part of it. */
static int visit_tracepoint(const char *path, const char *system, tracepoint_visitor *visit,
			    void *context, struct hc_error *error)
{
	AUTO_BUFFER struct buffer id = { 0 };
	const char *event = strchrnul(system, '/') + 1;
	char name[2 * NAME_MAX + 2];

	if (file_read(AT_FDCWD, path, 32, &id, error) < 0)
		return -1;
	snprintf(name, sizeof(name), "%.*s:%.*s", (int)strcspn(system, "/"), system,
		 (int)strcspn(event, "/"), event);
	return visit(name, strtoull(id.data, NULL, 10), context, error);
}

int tracefs_find(const char *system_glob, const char *event_glob, tracepoint_visitor *visit,
		 void *context, struct hc_error *error)
{
	CLEANUP(globfree) glob_t found = { 0 };
	AUTO_CLOSE int root = tracefs_open(error);
	char pattern[PATH_MAX];

	if (root < 0)
		return -1;
	if (strchr(system_glob, '/') || strchr(event_glob, '/'))
		return 0;

	int prefix = snprintf(pattern, sizeof(pattern), "/proc/self/fd/%d/events/", root);

	snprintf(pattern + prefix, sizeof(pattern) - (size_t)prefix, "%s/%s/id", system_glob,
		 event_glob);
	if (glob(pattern, 0, NULL, &found) == GLOB_NOSPACE)
		return error_memory(error);
	for (size_t index = 0; index < found.gl_pathc; index++) {
		const char *path = found.gl_pathv[index];

		if (visit_tracepoint(path, path + prefix, visit, context, error) < 0)
			return -1;
	}
	return (int)found.gl_pathc;
}
