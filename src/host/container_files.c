/*
 * The names that container runtimes keep on disk. Their formats are private and some belong to
 * ordinary users, so a file that is missing, odd or huge simply gives no name.
 */
#include "host/containers.h"

#include <json.h>
#include <limits.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"

#define FILE_LIMIT (2 * MIB)
#define ENTRY_LIMIT 16384
#define CONTAINERD_TASKS "/run/containerd/io.containerd.runtime.v2.task"
#define AUTO_JSON CLEANUP(release_json)

struct search {
	int root;
	const char *cgroup;
	long user; /* whose slice the cgroup is in, or -1 */
	struct container_names *names;
	bool container_named;
	bool pod_named;
	bool unsettled; /* runc and crun make a state directory, then the cgroup, then the state */
};

/* Returns true to stop. */
typedef bool entry_visitor(struct search *search, const char *directory, const char *name);

static void release_json(json_object **object)
{
	json_object_put(*object);
}

/* No link leads out of `root`. */
static int open_in(int root, const char *path, int flags)
{
	return file_open_resolving(root, path, flags | O_RDONLY | O_NONBLOCK,
				   RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

static bool read_text(int root, const char *path, struct buffer *text)
{
	AUTO_CLOSE int file = open_in(root, path, O_NOCTTY);
	struct stat status;

	return file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
	       file_read_rest(file, path, FILE_LIMIT, text, NULL) == 0;
}

static json_object *read_json_at(int root, const char *path)
{
	AUTO_BUFFER struct buffer text = { 0 };

	return read_text(root, path, &text) ? json_tokener_parse(text.data) : NULL;
}

#define read_json(root, ...) read_json_at(root, path_format(__VA_ARGS__).text)

static void visit_entries(struct search *search, const char *directory, entry_visitor *visit)
{
	AUTO_CLOSE int file = open_in(search->root, directory, O_DIRECTORY);
	AUTO_CLOSEDIR DIR *listing = file < 0 ? NULL : directory_open(file, ".");
	const struct dirent *entry;

	for (int count = 0; listing && count < ENTRY_LIMIT && (entry = readdir(listing)); count++)
		if (*entry->d_name != '.' && visit(search, directory, entry->d_name))
			return;
}

static json_object *member(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static const char *text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static json_object *item(json_object *array, size_t index)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index)
							   : NULL;
}

static bool name_container(struct search *search, const char *name)
{
	if (*name && !search->container_named) {
		snprintf(search->names->container, sizeof(search->names->container), "%s", name);
		search->container_named = true;
	}
	return search->container_named;
}

static bool name_pod(struct search *search, const char *namespace, const char *name)
{
	if (*namespace && *name && !search->pod_named) {
		snprintf(search->names->pod, sizeof(search->names->pod), "%.63s/%.253s", namespace,
			 name);
		search->pod_named = true;
	}
	return search->pod_named;
}

/* Docker's labels and the annotations of an OCI config say the same things under several keys. */
static bool take_labels(struct search *search, json_object *labels)
{
	static const struct {
		const char *container, *namespace, *pod;
	} dialects[] = {
		{ "io.kubernetes.cri.container-name", "io.kubernetes.cri.sandbox-namespace",
		  "io.kubernetes.cri.sandbox-name" },
		{ "io.kubernetes.container.name", "io.kubernetes.pod.namespace",
		  "io.kubernetes.pod.name" },
	};

	for (size_t index = 0; index < LENGTH(dialects); index++) {
		name_container(search, text_of(member(labels, dialects[index].container)));
		name_pod(search, text_of(member(labels, dialects[index].namespace)),
			 text_of(member(labels, dialects[index].pod)));
	}
	/* containerd leaves the pause container nameless; the other runtimes call it POD. */
	if (strcmp(text_of(member(labels, "io.kubernetes.cri.container-type")), "sandbox") == 0)
		name_container(search, "POD");
	return name_container(search, text_of(member(labels, "nerdctl/name")));
}

static void ask_docker(struct search *search)
{
	AUTO_JSON json_object *settings = read_json(search->root, "/etc/docker/daemon.json");
	const char *data = text_of(member(settings, "data-root"));
	AUTO_JSON json_object *config =
		read_json(search->root, "%s/containers/%s/config.v2.json",
			  *data ? data : "/var/lib/docker", search->names->id);
	const char *name = text_of(member(config, "Name"));

	take_labels(search, member(member(config, "Config"), "Labels"));
	name_container(search, name + (*name == '/'));
}

static bool ask_namespace(struct search *search, const char *directory, const char *namespace)
{
	AUTO_JSON json_object *config = read_json(search->root, "%s/%s/%s/config.json", directory,
						  namespace, search->names->id);

	return take_labels(search, member(config, "annotations"));
}

static void ask_containerd(struct search *search)
{
	visit_entries(search, CONTAINERD_TASKS, ask_namespace);
}

static void ask_crio(struct search *search)
{
	AUTO_JSON json_object *config = read_json(
		search->root, "/run/containers/storage/overlay-containers/%s/userdata/config.json",
		search->names->id);

	take_labels(search, member(config, "annotations"));
}

static void ask_storage(struct search *search, int root, const char *storage)
{
	static const char *const lists[] = { "containers", "volatile-containers" };

	for (size_t list = 0; list < LENGTH(lists) && !search->container_named; list++) {
		AUTO_JSON json_object *all =
			read_json(root, "%s/overlay-containers/%s.json", storage, lists[list]);
		json_object *one;

		for (size_t index = 0; (one = item(all, index)); index++)
			if (strcmp(text_of(member(one, "id")), search->names->id) == 0)
				name_container(search, text_of(item(member(one, "names"), 0)));
	}
}

/* From the file alone, since the name service may load modules and wait on the network. */
static int open_home(const struct search *search)
{
	AUTO_BUFFER struct buffer text = { 0 };
	FILE *users = search->user >= 0 && read_text(search->root, "/etc/passwd", &text)
			      ? fmemopen(text.data, text.size, "r")
			      : NULL;
	struct passwd user, *found;
	char line[4096];
	int home = -1;

	if (!users)
		return -1;
	while (home < 0 && fgetpwent_r(users, &user, line, sizeof(line), &found) == 0)
		if (user.pw_uid == search->user && user.pw_dir)
			home = open_in(search->root, user.pw_dir, O_DIRECTORY);
	fclose(users);
	return home;
}

static void ask_podman(struct search *search)
{
	AUTO_CLOSE int home = open_home(search);

	if (home >= 0)
		ask_storage(search, home, ".local/share/containers/storage");
	ask_storage(search, search->root, "/var/lib/containers/storage");
}

/* POD_NAMESPACE_CONTAINER-ID.log. Cutting it to 255 bytes may take the end of the id. */
static bool ask_log_link(struct search *search, UNUSED const char *directory, const char *name)
{
	char pod[NAME_MAX + 1], namespace[NAME_MAX + 1], container[NAME_MAX + 1];

	if (sscanf(name, "%255[^_]_%255[^_]_%255[^.]", pod, namespace, container) != 3)
		return false;

	char *dash = strrchr(container, '-');
	const char *id = search->names->id;

	if (!dash || strlen(dash + 1) < 12 || strstr(id, dash + 1) != id)
		return false;
	*dash = '\0';
	name_pod(search, namespace, pod);
	return name_container(search, container);
}

static void ask_kubelet(struct search *search)
{
	visit_entries(search, "/var/log/containers", ask_log_link);
}

/* NAMESPACE_POD_UID. Until it is named, the pod is known by its UID. */
static bool ask_pod_logs(struct search *search, UNUSED const char *directory, const char *name)
{
	char namespace[NAME_MAX + 1], pod[NAME_MAX + 1], uid[NAME_MAX + 1];

	return sscanf(name, "%255[^_]_%255[^_]_%255s", namespace, pod, uid) == 3 &&
	       strcmp(uid, search->names->pod) == 0 && name_pod(search, namespace, pod);
}

/* Whether the cgroup is `owned` or lies below it. The root is nobody's. */
static bool lies_in(const char *cgroup, const char *owned)
{
	cgroup += strspn(cgroup, "/");
	owned += strspn(owned, "/");

	size_t length = strlen(owned);

	return length && strncmp(cgroup, owned, length) == 0 &&
	       (cgroup[length] == '\0' || cgroup[length] == '/');
}

/* runc lists a directory for each hierarchy. Unless v2 is alone, each has a mount of its own. */
static bool ask_runc(struct search *search, const char *directory, const char *name)
{
	static const char *const hierarchies[] = { "", "perf_event" };
	static const char mounts[] = "/sys/fs/cgroup/";
	AUTO_JSON json_object *state = read_json(search->root, "%s/%s/state.json", directory, name);
	json_object *paths = member(state, "cgroup_paths");

	search->unsettled |= !state;
	for (size_t index = 0; index < LENGTH(hierarchies); index++) {
		const char *path = text_of(member(paths, hierarchies[index]));

		if (!has_prefix(path, mounts))
			continue;
		path += strlen(mounts);
		if (*hierarchies[index] || json_object_object_length(paths) > 1)
			path = strchrnul(path, '/');
		if (lies_in(search->cgroup, path))
			return name_container(search, name);
	}
	return false;
}

static bool ask_crun(struct search *search, const char *directory, const char *name)
{
	AUTO_JSON json_object *status = read_json(search->root, "%s/%s/status", directory, name);

	search->unsettled |= !status;
	return lies_in(search->cgroup, text_of(member(status, "cgroup-path"))) &&
	       name_container(search, name);
}

/* Outside Kubernetes, containerd's cgroup is /NAMESPACE/NAME. */
static void ask_containerd_by_path(struct search *search)
{
	char namespace[NAME_MAX + 1], name[NAME_MAX + 1];

	if (sscanf(search->cgroup, "/%255[^/]/%255[^/]", namespace, name) != 2)
		return;

	AUTO_CLOSE int task =
		open_in(search->root, path_format(CONTAINERD_TASKS "/%s/%s", namespace, name).text,
			O_DIRECTORY);

	if (task >= 0)
		name_container(search, name);
}

static void ask_bare_runtimes(struct search *search, const char *run)
{
	visit_entries(search, path_format("%s/runc", run).text, ask_runc);
	visit_entries(search, path_format("%s/crun", run).text, ask_crun);
}

static void search_by_id(struct search *search)
{
	static void (*const runtimes[])(struct search *) = { ask_containerd, ask_docker, ask_crio,
							     ask_podman, ask_kubelet };

	for (size_t index = 0; index < LENGTH(runtimes) && !search->container_named; index++)
		runtimes[index](search);
}

static void search_by_cgroup(struct search *search)
{
	ask_containerd_by_path(search);
	ask_bare_runtimes(search, "/run");
	if (search->user >= 0)
		ask_bare_runtimes(search, path_format("/run/user/%ld", search->user).text);
}

static long user_of(const char *cgroup)
{
	static const char slice[] = "/user.slice/user-";

	return has_prefix(cgroup, slice) ? strtol(cgroup + strlen(slice), NULL, 10) : -1;
}

bool container_names_read(const char *root, const char *cgroup, struct container_names *names)
{
	AUTO_CLOSE int top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct search search = { top, cgroup, user_of(cgroup), .names = names };

	container_names_from_path(cgroup, names);
	if (*names->id)
		search_by_id(&search);
	else if (!*names->container && !*names->pod)
		search_by_cgroup(&search);
	if (*names->pod && !search.pod_named)
		visit_entries(&search, "/var/log/pods", ask_pod_logs);
	return (search.container_named || !(*names->id || search.unsettled)) &&
	       (search.pod_named || !*names->pod);
}
