#include "host/cgroup_pattern.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"

#define USUAL_MOUNT "/sys/fs/cgroup"

bool cgroup_pattern_matches(const char *pattern, const char *path)
{
	char glob[PATH_MAX];

	pattern += strspn(pattern, "/");
	path += strspn(path, "/");

	size_t length = strlen(pattern);

	while (length > 0 && pattern[length - 1] == '/')
		length--;
	if (length == 0)
		return true;
	if (strncmp(pattern, path, length) == 0 && (path[length] == '\0' || path[length] == '/'))
		return true;
	snprintf(glob, sizeof(glob), "%.*s", (int)length, pattern);
	return *path && fnmatch(glob, path, FNM_PATHNAME | FNM_NOESCAPE | FNM_LEADING_DIR) == 0;
}

bool cgroup_pattern_reaches(const char *pattern, const char *path)
{
	const char *end = pattern;
	char start[PATH_MAX];

	for (unsigned depth = cgroup_path_depth(path); depth > 0; depth--)
		end = strchrnul(end + strspn(end, "/"), '/');
	snprintf(start, sizeof(start), "%.*s", (int)(end - pattern), pattern);
	return cgroup_pattern_matches(start, path);
}

/* Whether that is where a hierarchy is mounted unless v2 is alone: "memory", "cpu,cpuacct". */
static bool names_hierarchy(const char *name)
{
	static const char known[] = " blkio cpu cpuacct cpuset devices freezer hugetlb memory misc "
				    "net_cls net_prio perf_event pids rdma systemd unified ";
	char word[32];

	snprintf(word, sizeof(word), " %.*s ", (int)MIN(strcspn(name, ",/"), 16), name);
	return strstr(known, word);
}

/* `path` follows the mount point. On a host with v2 alone, a cgroup may be called "memory". */
static const char *skip_hierarchy(const char *path)
{
	const char *rest = strchrnul(path + 1, '/');
	struct path_text directory = path_format(USUAL_MOUNT "%.*s", (int)(rest - path), path);

	if (!names_hierarchy(path + 1) ||
	    (access(USUAL_MOUNT "/cgroup.controllers", F_OK) == 0 &&
	     (!rest[strspn(rest, "/")] || access(directory.text, F_OK) == 0)))
		return path;
	return *rest ? rest : "/";
}

const char *cgroup_pattern_from_pasted(const char *text)
{
	size_t digits = strspn(text, "0123456789");
	const char *colon = digits && text[digits] == ':' ? strchr(text + digits + 1, ':') : NULL;

	if (colon && colon[1] == '/')
		return colon + 1;
	if (strcmp(text, USUAL_MOUNT) == 0)
		return "/";
	if (has_prefix(text, USUAL_MOUNT "/"))
		return skip_hierarchy(text + strlen(USUAL_MOUNT));
	return text;
}

unsigned cgroup_path_depth(const char *path)
{
	unsigned depth = 0;

	for (const char *next = path; *next; next++)
		depth += *next != '/' && (next == path || next[-1] == '/');
	return depth;
}

struct expansion {
	const struct cgroup_hierarchy *hierarchy;
	const char *pattern;
	cgroup_finder *found;
	void *context;
	char path[PATH_MAX];
};

static const char *skip_component(const char *path)
{
	return strchrnul(path + strspn(path, "/"), '/');
}

static void expand_below(struct expansion *expansion, size_t length, const char *rest);

static void expand_child(struct expansion *expansion, size_t length, const char *name,
			 const char *rest)
{
	length += (size_t)snprintf(expansion->path + length, PATH_MAX - length, "/%s", name);
	if (length < PATH_MAX)
		expand_below(expansion, length, rest);
}

/* The first `length` bytes of the path have matched all of the pattern but `rest`. */
static void expand_below(struct expansion *expansion, size_t length, const char *rest)
{
	const char *path = length ? expansion->path : "/";
	char part[PATH_MAX];

	rest += strspn(rest, "/");
	if (!*rest) {
		uint64_t id = cgroup_id_of(expansion->hierarchy, path);

		if (id && cgroup_pattern_matches(expansion->pattern, path))
			expansion->found(id, path, expansion->context);
		return;
	}
	snprintf(part, sizeof(part), "%.*s", (int)strcspn(rest, "/"), rest);
	rest = skip_component(rest);
	if (!strpbrk(part, "*?[")) {
		expand_child(expansion, length, part, rest);
		return;
	}

	AUTO_CLOSE int directory = cgroup_open(expansion->hierarchy, path, NULL);
	AUTO_CLOSEDIR DIR *listing = directory < 0 ? NULL : directory_open(directory, ".");

	for (const struct dirent *entry; (entry = directory_next_child(listing));)
		if (cgroup_pattern_matches(part, entry->d_name))
			expand_child(expansion, length, entry->d_name, rest);
}

void cgroup_pattern_expand(const struct cgroup_hierarchy *hierarchy, const char *pattern,
			   cgroup_finder *found, void *context)
{
	struct expansion expansion = { hierarchy, pattern, found, context, "" };
	unsigned depth = cgroup_path_depth(hierarchy->top);

	memcpy(expansion.path, hierarchy->top, sizeof(expansion.path));
	for (unsigned level = 0; level < depth; level++)
		pattern = skip_component(pattern);
	expand_below(&expansion, depth ? strlen(hierarchy->top) : 0, pattern);
}

int cgroup_pattern_check(const char *pattern, struct hc_error *error)
{
	const char *relative = pattern + strspn(pattern, "/");
	const char *doubled = strstr(relative, "//");
	char bounded[PATH_MAX];

	if (snprintf(bounded, sizeof(bounded), "/%s/", relative) >= (int)sizeof(bounded))
		return error_set(error, EINVAL, "the cgroup's path is longer than %d bytes",
				 PATH_MAX - 3);
	if (strstr(bounded, "/../") || strstr(bounded, "/./"))
		return error_set(error, EINVAL,
				 "the cgroup %s has . or .. in it; give its plain path", pattern);
	if (doubled && doubled[strspn(doubled, "/")])
		return error_set(error, EINVAL, "the cgroup %s has // in it; give its plain path",
				 pattern);
	return 0;
}
