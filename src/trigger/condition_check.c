#include "trigger/condition_check.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "capture/cpu_watch.h"
#include "collect/cgroups/cgroup_files.h"
#include "host/cgroup_pattern.h"
#include "host/procfs.h"
#include "trigger/trigger_cycle.h"

/* A share of less time than this says little, and a reload can bring two looks close together. */
#define SHORTEST_WINDOW_NS (500 * MILLISECOND)

/* As the kernel gives a counter. A cgroup file's value has no times. */
struct count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct checked_cgroup {
	struct cgroup_node *cgroup; /* in no tree */
	struct hc_events *events;   /* or NULL */
	struct count count;
	uint64_t counted; /* when; 0 if the last try failed */
	int64_t held_ns;  /* for how long the condition has held without a break */
	bool found;
};

struct condition_check {
	const struct trigger_rule *rule;
	struct hierarchy hierarchy; /* only its mount */
	struct cgroup_files files;
	struct map cgroups; /* by cgroup id */
	size_t descriptors;
	struct cpu_watch cpus; /* if it counts events */
	char worst_cgroup[PATH_MAX];

	/* During a look. */
	struct condition_check_verdict *verdict;
	size_t descriptor_limit;
	size_t left_out;
};

static bool counts_events(const struct condition_check *check)
{
	return check->rule->condition.subject == SUBJECT_EVENT;
}

struct condition_check *condition_check_new(const struct trigger_rule *rule)
{
	struct condition_check *check = calloc(1, sizeof(*check));

	if (check)
		check->rule = rule;
	return check;
}

static size_t count_descriptors(const struct hc_events *events)
{
	return events ? events->list.count * events->cpus.count : 0;
}

static void close_events(struct condition_check *check, struct checked_cgroup *checked)
{
	check->descriptors -= count_descriptors(checked->events);
	hc_events_free(TAKE(checked->events));
	checked->counted = 0;
}

static bool drop_unless_found(void *value, void *context)
{
	struct checked_cgroup *checked = value;
	struct condition_check *check = context;

	if (checked->found)
		return false;
	close_events(check, checked);
	free(checked->cgroup);
	free(checked);
	return true;
}

static void clear_found(struct condition_check *check)
{
	map_for_each(entry, &check->cgroups)
		((struct checked_cgroup *)entry->value)->found = false;
}

void condition_check_free(struct condition_check *check)
{
	if (!check)
		return;
	clear_found(check);
	map_remove_if(&check->cgroups, drop_unless_found, check);
	map_free(&check->cgroups);
	cpu_watch_free(&check->cpus);
	cgroup_files_close(&check->files);
	free(check);
}

static bool read_events(const struct hc_events *events, struct count *sum)
{
	array_for_each(event, &events->list)
		array_for_each(open, &(*event)->descriptors) {
			uint64_t fields[5]; /* the id and the losses may follow */

			if (read(open->descriptor, fields, sizeof(fields)) < (ssize_t)sizeof(*sum))
				return false;
			sum->value += fields[0];
			sum->enabled_ns += fields[1];
			sum->running_ns += fields[2];
		}
	return true;
}

static void recount(struct condition_check *check, struct checked_cgroup *checked)
{
	checked->count = (struct count){ 0 };

	bool known = counts_events(check)
			     ? checked->events && read_events(checked->events, &checked->count)
			     : cgroup_files_read_one(&check->files, checked->cgroup,
						     check->rule->condition.subject,
						     &checked->count.value);

	checked->counted = known ? clock_monotonic() : 0;
}

/* False if it is unknown. A counter that had to take turns is scaled up. */
static bool measure(struct condition_check *check, struct checked_cgroup *checked,
		    struct rise *rise)
{
	const struct checked_cgroup before = *checked;

	recount(check, checked);

	uint64_t enabled_ns = checked->count.enabled_ns - before.count.enabled_ns;
	uint64_t running_ns = checked->count.running_ns - before.count.running_ns;

	if (!before.counted || !checked->counted || checked->count.value < before.count.value ||
	    (enabled_ns && !running_ns))
		return false;
	rise->amount = (double)(checked->count.value - before.count.value);
	if (running_ns < enabled_ns && check->rule->condition.relation)
		rise->amount *= (double)enabled_ns / (double)running_ns;
	rise->elapsed_ns = (int64_t)(checked->counted - before.counted);
	return true;
}

static void evaluate(struct condition_check *check, struct checked_cgroup *checked)
{
	const struct condition *condition = &check->rule->condition;
	struct condition_check_verdict *verdict = check->verdict;
	struct rise rise = { 0 };

	if (checked->counted && clock_monotonic() - checked->counted < SHORTEST_WINDOW_NS)
		return;

	bool holds = measure(check, checked, &rise) && condition_holds(condition, rise);

	if (!trigger_hold(&checked->held_ns, condition, holds, rise.elapsed_ns) ||
	    (verdict->cgroup &&
	     (condition_value(condition, rise) < condition_value(condition, verdict->rise)) !=
		     (condition->relation == '<')))
		return;
	snprintf(check->worst_cgroup, sizeof(check->worst_cgroup), "%s", checked->cgroup->path);
	verdict->cgroup = check->worst_cgroup;
	verdict->rise = rise;
}

static void open_events(struct condition_check *check, struct checked_cgroup *checked)
{
	const struct trigger_rule *rule = check->rule;
	const char *path = checked->cgroup->path;
	struct hc_target target = { .size = sizeof(target), .cgroup = path[1] ? path : NULL };
	struct hc_error failure;
	struct hc_events *events = condition_make_events(&rule->condition, rule->filter, &failure);

	if (events &&
	    check->descriptors + events->list.count * (size_t)sysconf(_SC_NPROCESSORS_ONLN) >
		    check->descriptor_limit)
		check->left_out++;
	else if (events && hc_events_open(events, &target, &failure) == 0 &&
		 hc_events_enable(events, &failure) == 0)
		checked->events = TAKE(events);
	else if (cgroup_id_of(&check->hierarchy.mount, path) == checked->cgroup->id)
		check->verdict->problem = failure;
	hc_events_free(events);
	check->descriptors += count_descriptors(checked->events);
}

static struct checked_cgroup *add_checked_cgroup(struct condition_check *check, uint64_t id,
						 const char *path)
{
	AUTO_FREE struct cgroup_node *cgroup = calloc(1, sizeof(*cgroup) + strlen(path) + 1);
	AUTO_FREE struct checked_cgroup *checked = calloc(1, sizeof(*checked));

	if (!cgroup || !checked || !map_put(&check->cgroups, id, checked)) {
		error_memory(&check->verdict->problem);
		return NULL;
	}
	cgroup->id = id;
	memcpy(cgroup->path, path, strlen(path) + 1);
	checked->cgroup = TAKE(cgroup);
	return TAKE(checked);
}

static void find_checked_cgroup(uint64_t id, const char *path, void *context)
{
	struct condition_check *check = context;
	struct checked_cgroup *checked = map_get(&check->cgroups, id);

	if (!checked && check->cgroups.count == CONDITION_CHECK_CGROUP_LIMIT) {
		check->left_out++;
		return;
	}
	if (!checked && !(checked = add_checked_cgroup(check, id, path)))
		return;
	checked->found = true;
	if (counts_events(check) && !checked->events && check->left_out)
		check->left_out++;
	else if (counts_events(check) && !checked->events)
		open_events(check, checked);
	if (!checked->counted)
		recount(check, checked);
	check->verdict->watched += checked->counted != 0;
}

static int find_hierarchy(struct condition_check *check, struct hc_error *error)
{
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0 ||
	    cgroup_files_open(&check->files, &check->hierarchy, PROCFS_ROOT, error) < 0)
		return -1;
	check->hierarchy.mount =
		layout.unified.version && !counts_events(check) ? layout.unified : layout.sampled;
	if (!check->hierarchy.mount.version)
		return error_set(error, ENOENT, "no cgroups are mounted; see `hindcast doctor`");
	return 0;
}

/* Whoever finds a cgroup without events opens them again. */
static void follow_cpus(struct condition_check *check)
{
	if (check->cpus.looked)
		cpu_watch_look(&check->cpus);
	else
		cpu_watch_start(&check->cpus, false);
	if (check->cpus.missed)
		map_for_each(entry, &check->cgroups)
			close_events(check, entry->value);
}

void condition_check_look(struct condition_check *check, size_t descriptor_limit,
			  struct condition_check_verdict *verdict)
{
	*verdict = (struct condition_check_verdict){ 0 };
	check->verdict = verdict;
	check->descriptor_limit = descriptor_limit;
	check->left_out = 0;
	if (!check->hierarchy.mount.version && find_hierarchy(check, &verdict->problem) < 0)
		return;
	/* Before any is dropped, since what happened last in a cgroup may be why it has gone. */
	map_for_each(entry, &check->cgroups)
		evaluate(check, entry->value);
	if (counts_events(check))
		follow_cpus(check);
	clear_found(check);
	cgroup_pattern_expand(&check->hierarchy.mount, check->rule->cgroup, find_checked_cgroup,
			      check);
	map_remove_if(&check->cgroups, drop_unless_found, check);
	if (check->left_out)
		error_set(&verdict->problem, EMFILE,
			  "%zu cgroups are past its limit of %d cgroups or %zu descriptors; narrow "
			  "`cgroup`, or raise the daemon's `ulimit -n`",
			  check->left_out, CONDITION_CHECK_CGROUP_LIMIT, descriptor_limit);
	else if (check->cgroups.count && !verdict->watched && !counts_events(check))
		error_set(&verdict->problem, ENODATA,
			  "the files of %s do not give %s; see `hindcast doctor` for pressure, and "
			  "enable the cpu controller for throttling",
			  check->rule->cgroup, check->rule->condition.name);
}
