#include "host/resctrl.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"

#define DOMAIN_PREFIX "mon_L3_"
#define LINE_LIMIT KIB
#define LIST_LIMIT (64 * MIB)

enum {
	LOCK_ATTEMPTS = 20,
	LOCK_PAUSE_US = 10000,
	GROUP_LIMIT = 16384,
	DOMAIN_LIMIT = 256,
};

const char *const resctrl_event_names[] = {
	[RESCTRL_OCCUPANCY] = "llc_occupancy",
	[RESCTRL_TOTAL_BYTES] = "mbm_total_bytes",
	[RESCTRL_LOCAL_BYTES] = "mbm_local_bytes",
};

/* Digits, with nothing but a newline after them. */
static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && errno == 0 && (!*end || strcmp(end, "\n") == 0);
}

static int read_info(struct resctrl *resctrl, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	bool has_any = false;
	uint64_t id_count;

	if (file_read(resctrl->directory, "info/L3_MON/mon_features", LINE_LIMIT, &text, NULL) == 0)
		for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
			for (int event = 0; event < RESCTRL_EVENT_COUNT; event++)
				if (strcmp(line, resctrl_event_names[event]) == 0)
					has_any = resctrl->has_event[event] = true;
	if (!has_any)
		return error_set(error, ENOTSUP,
				 "resctrl at %s monitors neither cache nor bandwidth on this CPU",
				 resctrl->path);
	if (file_read(resctrl->directory, "info/L3_MON/num_rmids", LINE_LIMIT, &text, NULL) < 0 ||
	    !parse_number(text.data, &id_count) || id_count > UINT_MAX)
		return error_set(error, EINVAL, "%s/info/L3_MON/num_rmids holds no number",
				 resctrl->path);
	resctrl->id_count = (unsigned)id_count;
	if (file_read(resctrl->directory, "info/L3_MON/max_threshold_occupancy", LINE_LIMIT, &text,
		      NULL) < 0 ||
	    !parse_number(text.data, &resctrl->limbo_bytes))
		resctrl->limbo_bytes = UINT64_MAX;
	return 0;
}

int resctrl_open(struct resctrl *resctrl, const char *path, struct hc_error *error)
{
	*resctrl = (struct resctrl){ .path = path,
				     .directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	if (resctrl->directory < 0 && errno != ENOENT)
		return error_system(error, "cannot open resctrl at %s", path);
	if (resctrl->directory < 0 || faccessat(resctrl->directory, "info", F_OK, 0) < 0)
		error_set(error, ENOENT, "resctrl is not mounted at %s; see `hindcast doctor`",
			  path);
	else if (read_info(resctrl, error) == 0)
		return 0;
	resctrl_close(resctrl);
	return -1;
}

void resctrl_close(struct resctrl *resctrl)
{
	close_descriptor(&resctrl->directory);
}

int resctrl_lock(const struct resctrl *resctrl, bool to_change, struct hc_error *error)
{
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (flock(resctrl->directory, (to_change ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
			return 0;
		if (errno != EAGAIN)
			return error_system(error, "cannot lock %s", resctrl->path);
		usleep(LOCK_PAUSE_US);
	}
	return error_set(error, EAGAIN, "another program holds the lock on %s; see `lslocks`",
			 resctrl->path);
}

void resctrl_unlock(const struct resctrl *resctrl)
{
	flock(resctrl->directory, LOCK_UN);
}

struct resctrl_path resctrl_path_of(const struct resctrl_group *group, const char *file)
{
	struct resctrl_path path;

	snprintf(path.text, sizeof(path.text), "%s%s%s%s%s%s", group->control,
		 group->control[0] ? "/" : "", group->name[0] ? "mon_groups/" : "", group->name,
		 group->name[0] && file[0] ? "/" : "", file);
	return path;
}

static int add_group(resctrl_groups *groups, const struct resctrl_group *group,
		     struct hc_error *error)
{
	if (groups->count == GROUP_LIMIT)
		return error_set(error, E2BIG, "resctrl has more than %d groups", GROUP_LIMIT);
	return array_append(groups, *group) ? 0 : error_memory(error);
}

/* Such a group has given up its id, and its files show another's values. */
static bool is_pseudo_locked(const struct resctrl *resctrl, const struct resctrl_group *group)
{
	AUTO_BUFFER struct buffer mode = { 0 };

	return file_read(resctrl->directory, resctrl_path_of(group, "mode").text, LINE_LIMIT, &mode,
			 NULL) == 0 &&
	       strstr(mode.data, "pseudo-lock");
}

static int add_control_group(const struct resctrl *resctrl, const char *control,
			     resctrl_groups *groups, struct hc_error *error)
{
	struct resctrl_group group = { 0 };

	snprintf(group.control, sizeof(group.control), "%s", control);
	if (is_pseudo_locked(resctrl, &group))
		return 0;
	if (add_group(groups, &group, error) < 0)
		return -1;

	AUTO_CLOSEDIR DIR *listing =
		directory_open(resctrl->directory, resctrl_path_of(&group, "mon_groups").text);

	if (!listing && errno != ENOENT)
		return error_system(error, "cannot list %s/%s", resctrl->path,
				    resctrl_path_of(&group, "mon_groups").text);
	for (const struct dirent *entry; (entry = directory_next_child(listing));) {
		snprintf(group.name, sizeof(group.name), "%s", entry->d_name);
		if (add_group(groups, &group, error) < 0)
			return -1;
	}
	return 0;
}

int resctrl_list_groups(const struct resctrl *resctrl, resctrl_groups *groups,
			struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(resctrl->directory, ".");

	groups->count = 0;
	if (!listing)
		return error_system(error, "cannot list %s", resctrl->path);
	if (add_control_group(resctrl, "", groups, error) < 0)
		return -1;
	for (const struct dirent *entry; (entry = directory_next_child(listing));)
		if (strcmp(entry->d_name, "info") != 0 && strcmp(entry->d_name, "mon_data") != 0 &&
		    strcmp(entry->d_name, "mon_groups") != 0 &&
		    add_control_group(resctrl, entry->d_name, groups, error) < 0)
			return -1;
	return 0;
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

int resctrl_list_domains(const struct resctrl *resctrl, resctrl_numbers *domains,
			 struct hc_error *error)
{
	AUTO_CLOSEDIR DIR *listing = directory_open(resctrl->directory, "mon_data");
	uint64_t id;

	domains->count = 0;
	if (!listing)
		return error_system(error, "cannot list %s/mon_data", resctrl->path);
	for (const struct dirent *entry; (entry = directory_next_child(listing));) {
		if (!has_prefix(entry->d_name, DOMAIN_PREFIX) ||
		    !parse_number(entry->d_name + strlen(DOMAIN_PREFIX), &id) || id > INT32_MAX)
			continue;
		if (domains->count == DOMAIN_LIMIT)
			return error_set(error, E2BIG, "%s has more than %d cache domains",
					 resctrl->path, DOMAIN_LIMIT);
		if (!array_append(domains, (uint32_t)id))
			return error_memory(error);
	}
	array_sort(domains, compare_numbers);
	return 0;
}

int resctrl_list_threads(const struct resctrl *resctrl, const struct resctrl_group *group,
			 resctrl_numbers *threads, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	uint64_t tid;

	threads->count = 0;
	if (file_read(resctrl->directory, resctrl_path_of(group, "tasks").text, LIST_LIMIT, &text,
		      error) < 0)
		return error_prefix(error, "%s", resctrl->path);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (parse_number(line, &tid) && tid > 0 && tid <= INT32_MAX &&
		    !array_append(threads, (uint32_t)tid))
			return error_memory(error);
	return 0;
}

/* The kernel's reason is in a slot that anyone's next command overwrites, so it is only a hint. */
static int refuse(const struct resctrl *resctrl, const char *action, const char *path,
		  struct hc_error *error)
{
	AUTO_BUFFER struct buffer status = { 0 };
	int code = errno;
	const char *reason = strerror(code);

	if ((code == EACCES || code == EPERM) && geteuid())
		return error_set(error, code, "cannot %s %s/%s: %s; run as root", action,
				 resctrl->path, path, reason);
	if (file_read(resctrl->directory, "info/last_cmd_status", LINE_LIMIT, &status, NULL) < 0 ||
	    has_prefix(status.data, "ok"))
		return error_set(error, code, "cannot %s %s/%s: %s", action, resctrl->path, path,
				 reason);
	return error_set(error, code, "cannot %s %s/%s: %s (%.*s)", action, resctrl->path, path,
			 reason, (int)strcspn(status.data, "\n"), status.data);
}

static int check_monitoring(const struct resctrl_group *group, struct hc_error *error)
{
	return group->name[0] ? 0 : error_set(error, EPERM, "a control group is never changed");
}

int resctrl_make_group(const struct resctrl *resctrl, const struct resctrl_group *group,
		       struct hc_error *error)
{
	struct resctrl_path path = resctrl_path_of(group, "");

	if (check_monitoring(group, error) < 0)
		return -1;
	if (mkdirat(resctrl->directory, path.text, 0755) == 0)
		return 0;
	if (errno == ENOSPC)
		return error_set(error, ENOSPC,
				 "all %u of resctrl's monitoring ids are in use; monitor fewer "
				 "cgroups, or remove groups from %s",
				 resctrl->id_count, resctrl->path);
	if (errno == EBUSY)
		return error_set(
			error, EBUSY,
			"resctrl's free monitoring ids are in limbo until their cache lines "
			"are evicted; wait, or raise %s/info/L3_MON/max_threshold_occupancy",
			resctrl->path);
	return refuse(resctrl, "make", path.text, error);
}

int resctrl_remove_group(const struct resctrl *resctrl, const struct resctrl_group *group,
			 struct hc_error *error)
{
	struct resctrl_path path = resctrl_path_of(group, "");

	if (check_monitoring(group, error) < 0)
		return -1;
	if (unlinkat(resctrl->directory, path.text, AT_REMOVEDIR) < 0 && errno != ENOENT)
		return refuse(resctrl, "remove", path.text, error);
	return 0;
}

int resctrl_move_thread(const struct resctrl *resctrl, const struct resctrl_group *group, pid_t tid,
			struct hc_error *error)
{
	struct resctrl_path path = resctrl_path_of(group, "tasks");
	char line[16];

	if (check_monitoring(group, error) < 0)
		return -1;
	/* To the kernel, 0 is the writer. It is how a thread of another pid namespace is listed. */
	if (tid <= 0)
		return error_set(error, ESRCH, "there is no thread %d", tid);

	AUTO_CLOSE int tasks = openat(resctrl->directory, path.text,
				      O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	int length = snprintf(line, sizeof(line), "%d\n", tid);

	if (tasks < 0 || file_write(tasks, line, (size_t)length) < 0)
		return refuse(resctrl, "add a thread to", path.text, error);
	return 0;
}

enum resctrl_answer resctrl_read(const struct resctrl *resctrl, const struct resctrl_group *group,
				 uint32_t domain, enum resctrl_event event, uint64_t *bytes)
{
	static const char *const words[] = {
		[RESCTRL_UNAVAILABLE] = "Unavailable",
		[RESCTRL_REJECTED] = "Error",
		[RESCTRL_UNASSIGNED] = "Unassigned",
	};
	AUTO_BUFFER struct buffer text = { 0 };
	char file[64];
	uint64_t number;

	snprintf(file, sizeof(file), "mon_data/" DOMAIN_PREFIX "%02" PRIu32 "/%s", domain,
		 resctrl_event_names[event]);
	if (file_read(resctrl->directory, resctrl_path_of(group, file).text, LINE_LIMIT, &text,
		      NULL) < 0)
		return RESCTRL_ABSENT;
	if (parse_number(text.data, &number)) {
		*bytes = number;
		return RESCTRL_NUMBER;
	}
	for (size_t answer = RESCTRL_UNAVAILABLE; answer < LENGTH(words); answer++)
		if (has_prefix(text.data, words[answer]))
			return (enum resctrl_answer)answer;
	return RESCTRL_ABSENT;
}
