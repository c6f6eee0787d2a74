/* The container, pod and systemd unit that a cgroup belongs to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each is "" where there is none. */
struct container_names {
	char id[65];
	char container[256]; /* its name, or failing that the first 12 digits of its id */
	char pod[320];       /* "NAMESPACE/NAME", or failing that its UID */
	char unit[256];
};

/* What the cgroup's path alone tells. Touches no file. */
void container_names_from_path(const char *cgroup, struct container_names *names);

/* Whether the path's last component is a container, a systemd unit or a user's slice. */
bool cgroup_path_ends_in_service(const char *cgroup);

/*
 * Like container_names_from_path(), with what the runtimes' files under `root` ("/" outside tests)
 * add. Returns false if a name may yet appear: the path shows a container or pod whose name was not
 * found, or runc or crun is in the middle of making a container that could be this one.
 */
bool container_names_read(const char *root, const char *cgroup, struct container_names *names);

/* Copies `length` bytes, turning each of systemd's \xNN back into its byte. */
void systemd_unescape(char *output, size_t size, const char *text, size_t length);
