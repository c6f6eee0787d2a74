/* What the way that runtimes and systemd name their cgroups gives away. */
#include "host/containers.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/macros.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	ID_LENGTH = 64,
	SHORT_ID_LENGTH = 12,
};

/* Containers that are named in the path: PARENT/PREFIX NAME SUFFIX. */
static const struct named_layout {
	const char *parent; /* or NULL for any */
	const char *prefix;
	const char *suffix;
} named_layouts[] = {
	{ NULL, "lxc.payload.", "" },
	{ "lxc.payload", "", "" },
	{ "lxc", "", "" },
	{ "machine.slice", "machine-", ".scope" },
	{ "machine.slice", "systemd-nspawn@", ".service" },
};

static const char *const unit_suffixes[] = { ".service", ".scope", ".socket", ".mount", ".swap" };

static bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length > strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

void systemd_unescape(char *output, size_t size, const char *text, size_t length)
{
	for (const char *end = text + length; text < end && size > 1; size--) {
		bool escaped = end - text >= 4 && text[0] == '\\' && text[1] == 'x' &&
			       isxdigit((unsigned char)text[2]) && isxdigit((unsigned char)text[3]);
		long byte = escaped ? strtol((char[]){ text[2], text[3], '\0' }, NULL, 16) : 0;

		*output++ = byte ? (char)byte : *text;
		text += byte ? 4 : 1;
	}
	*output = '\0';
}

static void find_unit(const char *part, struct container_names *names)
{
	/* systemd puts "_" before a name that might clash with one of the kernel's files. */
	part += *part == '_';
	for (size_t index = 0; index < LENGTH(unit_suffixes); index++)
		if (ends_with(part, unit_suffixes[index]))
			systemd_unescape(names->unit, sizeof(names->unit), part, strlen(part));
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. A conmon only watches its container. */
static bool find_id(const char *part, struct container_names *names)
{
	size_t end = strlen(part) - (ends_with(part, ".scope") ? strlen(".scope") : 0);

	if (end < ID_LENGTH || strstr(part, "conmon-"))
		return false;

	const char *id = part + end - ID_LENGTH;

	if (strspn(id, HEX_DIGITS) != ID_LENGTH || (id > part && id[-1] != '-' && id[-1] != ':'))
		return false;
	snprintf(names->id, sizeof(names->id), "%.*s", ID_LENGTH, id);
	snprintf(names->container, sizeof(names->container), "%.*s", SHORT_ID_LENGTH, id);
	return true;
}

static void find_name(const char *parent, const char *part, struct container_names *names)
{
	for (size_t index = 0; index < LENGTH(named_layouts); index++) {
		const struct named_layout *layout = &named_layouts[index];
		size_t skipped = strlen(layout->prefix);

		if ((!layout->parent || strcmp(parent, layout->parent) == 0) &&
		    strncmp(part, layout->prefix, skipped) == 0 &&
		    ends_with(part + skipped, layout->suffix))
			systemd_unescape(names->container, sizeof(names->container), part + skipped,
					 strlen(part + skipped) - strlen(layout->suffix));
	}
}

/* podUID, or PARENTS-podUID.slice with "_" for each "-". A static pod's UID has no dashes. */
static bool find_pod(const char *part, struct container_names *names)
{
	const char *marker = has_prefix(part, "pod") ? part : strstr(part, "-pod");

	if (!marker)
		return false;

	const char *uid = strchr(marker, 'd') + 1;
	size_t length = strspn(uid, HEX_DIGITS "-_");

	if (length != 32 && length != 36)
		return false;
	for (size_t index = 0; index < length; index++)
		names->pod[index] = uid[index] == '_' ? '-' : uid[index];
	names->pod[length] = '\0';
	return true;
}

void container_names_from_path(const char *cgroup, struct container_names *names)
{
	char path[PATH_MAX];
	const char *parent = "";
	bool in_kubernetes = false;
	char *rest;

	*names = (struct container_names){ 0 };
	snprintf(path, sizeof(path), "%s", cgroup);
	for (char *part = strtok_r(path, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
		in_kubernetes = in_kubernetes || strstr(part, "kubepods");
		/* What lies below a container is its own, unless it is a node that runs pods. */
		if (in_kubernetes && !*names->pod && find_pod(part, names))
			*names->id = *names->container = '\0';
		if (!*names->container) {
			find_unit(part, names);
			if (!find_id(part, names))
				find_name(parent, part, names);
		}
		parent = part;
	}
}

bool cgroup_path_ends_in_service(const char *cgroup)
{
	const char *slash = strrchr(cgroup, '/');

	if (!slash)
		return false;

	const char *part = slash + 1;
	const char *above = memrchr(cgroup, '/', (size_t)(slash - cgroup)) ?: slash;
	struct container_names names = { 0 };
	char parent[NAME_MAX + 1];

	snprintf(parent, sizeof(parent), "%.*s", (int)MAX(slash - above - 1, 0), above + 1);
	find_unit(part, &names);
	find_name(parent, part, &names);
	/* A user can start any number of sessions and units. */
	return *names.unit || *names.container || find_id(part, &names) ||
	       (strcmp(parent, "user.slice") == 0 && ends_with(part, ".slice"));
}
