#include "trigger/condition_check.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "capture/cpu_watch.h"
#include "collect/cgroups/cgroup_files.h"
#include "host/cgroup_pattern.h"
#include "host/procfs.h"

/* A share of less time than this says little, and a reload can bring two looks close together. */
#define SHORTEST_WINDOW_NS (500 * MILLISECOND)

static const enum gauge gauge_of[] = {
	[SUBJECT_CPU] = GAUGE_CPU_USAGE,
	[SUBJECT_THROTTLED] = GAUGE_CPU_THROTTLED,
	[SUBJECT_CPU_PRESSURE] = GAUGE_CPU_PRESSURE,
	[SUBJECT_MEMORY_PRESSURE] = GAUGE_MEMORY_PRESSURE,
	[SUBJECT_IO_PRESSURE] = GAUGE_IO_PRESSURE,
};

/* As the kernel gives a counter. A cgroup file's value has no times. */
struct count {
	uint64_t value;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct ward {
	struct cgroup_node *cgroup; /* in no tree */
	struct hc_events *events;   /* or NULL */
	struct count count;
	uint64_t counted; /* when; 0 if the last try failed */
	int64_t held_ns;  /* for how long the condition has held without a break */
	bool found;
};

struct sentry {
	const struct trigger_rule *rule;
	struct hierarchy hierarchy; /* only its mount */
	struct cgroup_files files;
	struct map wards; /* by cgroup id */
	size_t descriptors;
	struct cpu_watch cpus; /* if it counts events */
	char culprit[PATH_MAX];

	/* During a look. */
	struct sentry_verdict *verdict;
	size_t descriptor_limit;
	size_t left_out;
};

static bool counts_events(const struct sentry *sentry)
{
	return sentry->rule->condition.subject == SUBJECT_EVENT;
}

struct sentry *sentry_new(const struct trigger_rule *rule)
{
	struct sentry *sentry = calloc(1, sizeof(*sentry));

	if (sentry)
		sentry->rule = rule;
	return sentry;
}

static size_t count_descriptors(const struct hc_events *events)
{
	return events ? events->list.count * events->cpus.count : 0;
}

static bool drop_unless_found(void *value, void *context)
{
	struct ward *ward = value;
	struct sentry *sentry = context;

	if (ward->found)
		return false;
	sentry->descriptors -= count_descriptors(ward->events);
	hc_events_free(ward->events);
	free(ward->cgroup);
	free(ward);
	return true;
}

static void unfind_all(struct sentry *sentry)
{
	map_for_each(entry, &sentry->wards)
		((struct ward *)entry->value)->found = false;
}

void sentry_free(struct sentry *sentry)
{
	if (!sentry)
		return;
	unfind_all(sentry);
	map_remove_if(&sentry->wards, drop_unless_found, sentry);
	map_free(&sentry->wards);
	cpu_watch_free(&sentry->cpus);
	cgroup_files_close(&sentry->files);
	free(sentry);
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

static void recount(struct sentry *sentry, struct ward *ward)
{
	ward->count = (struct count){ 0 };

	bool known = counts_events(sentry)
			     ? ward->events && read_events(ward->events, &ward->count)
			     : cgroup_files_read_one(&sentry->files, ward->cgroup,
						     gauge_of[sentry->rule->condition.subject],
						     &ward->count.value);

	ward->counted = known ? clock_monotonic() : 0;
}

/* False if it is unknown. A counter that had to take turns is scaled up. */
static bool measure(struct sentry *sentry, struct ward *ward, struct rise *rise)
{
	const struct ward before = *ward;

	recount(sentry, ward);

	uint64_t enabled_ns = ward->count.enabled_ns - before.count.enabled_ns;
	uint64_t running_ns = ward->count.running_ns - before.count.running_ns;

	if (!before.counted || !ward->counted || ward->count.value < before.count.value ||
	    (enabled_ns && !running_ns))
		return false;
	rise->amount = (double)(ward->count.value - before.count.value);
	if (running_ns < enabled_ns && sentry->rule->condition.relation)
		rise->amount *= (double)enabled_ns / (double)running_ns;
	rise->elapsed_ns = (int64_t)(ward->counted - before.counted);
	return true;
}

static void judge(struct sentry *sentry, struct ward *ward)
{
	const struct condition *condition = &sentry->rule->condition;
	struct sentry_verdict *verdict = sentry->verdict;
	struct rise rise;

	if (ward->counted && clock_monotonic() - ward->counted < SHORTEST_WINDOW_NS)
		return;
	if (!measure(sentry, ward, &rise) || !condition_holds(condition, rise)) {
		ward->held_ns = 0;
		return;
	}
	ward->held_ns += rise.elapsed_ns;
	if (ward->held_ns < condition->for_ns ||
	    (verdict->cgroup &&
	     (condition_value(condition, rise) < condition_value(condition, verdict->rise)) !=
		     (condition->relation == '<')))
		return;
	snprintf(sentry->culprit, sizeof(sentry->culprit), "%s", ward->cgroup->path);
	verdict->cgroup = sentry->culprit;
	verdict->rise = rise;
}

static void open_events(struct sentry *sentry, struct ward *ward)
{
	const struct trigger_rule *rule = sentry->rule;
	const char *path = ward->cgroup->path;
	struct hc_target target = { .size = sizeof(target), .cgroup = path[1] ? path : NULL };
	struct hc_error failure;
	struct hc_events *events = condition_make_events(&rule->condition, rule->filter, &failure);

	if (events &&
	    sentry->descriptors + events->list.count * (size_t)sysconf(_SC_NPROCESSORS_ONLN) >
		    sentry->descriptor_limit)
		sentry->left_out++;
	else if (events && hc_events_open(events, &target, &failure) == 0 &&
		 hc_events_enable(events, &failure) == 0)
		ward->events = TAKE(events);
	else if (cgroup_id_of(&sentry->hierarchy.mount, path) == ward->cgroup->id)
		sentry->verdict->problem = failure;
	hc_events_free(events);
	sentry->descriptors += count_descriptors(ward->events);
}

static struct ward *add_ward(struct sentry *sentry, uint64_t id, const char *path)
{
	AUTO_FREE struct cgroup_node *cgroup = calloc(1, sizeof(*cgroup) + strlen(path) + 1);
	AUTO_FREE struct ward *ward = calloc(1, sizeof(*ward));

	if (!cgroup || !ward || !map_put(&sentry->wards, id, ward)) {
		error_memory(&sentry->verdict->problem);
		return NULL;
	}
	cgroup->id = id;
	memcpy(cgroup->path, path, strlen(path) + 1);
	ward->cgroup = TAKE(cgroup);
	return TAKE(ward);
}

static void find_ward(uint64_t id, const char *path, void *context)
{
	struct sentry *sentry = context;
	struct ward *ward = map_get(&sentry->wards, id);

	if (!ward && sentry->wards.count == SENTRY_CGROUP_LIMIT) {
		sentry->left_out++;
		return;
	}
	if (!ward && !(ward = add_ward(sentry, id, path)))
		return;
	ward->found = true;
	if (counts_events(sentry) && !ward->events && sentry->left_out)
		sentry->left_out++;
	else if (counts_events(sentry) && !ward->events)
		open_events(sentry, ward);
	if (!ward->counted)
		recount(sentry, ward);
	sentry->verdict->watched += ward->counted != 0;
}

static int find_hierarchy(struct sentry *sentry, struct hc_error *error)
{
	struct cgroup_layout layout;

	if (cgroup_layout_read(PROCFS_ROOT, &layout, error) < 0 ||
	    cgroup_files_open(&sentry->files, &sentry->hierarchy, PROCFS_ROOT, error) < 0)
		return -1;
	sentry->hierarchy.mount =
		layout.unified.version && !counts_events(sentry) ? layout.unified : layout.sampled;
	if (!sentry->hierarchy.mount.version)
		return error_set(error, ENOENT, "no cgroups are mounted; see `hindcast doctor`");
	return 0;
}

/* Whoever finds a ward without events opens them again. */
static void follow_cpus(struct sentry *sentry)
{
	if (sentry->cpus.looked)
		cpu_watch_look(&sentry->cpus);
	else
		cpu_watch_start(&sentry->cpus, false);
	if (!sentry->cpus.missed)
		return;
	map_for_each(entry, &sentry->wards) {
		struct ward *ward = entry->value;

		sentry->descriptors -= count_descriptors(ward->events);
		hc_events_free(TAKE(ward->events));
		ward->counted = 0;
	}
}

void sentry_look(struct sentry *sentry, size_t descriptor_limit, struct sentry_verdict *verdict)
{
	*verdict = (struct sentry_verdict){ 0 };
	sentry->verdict = verdict;
	sentry->descriptor_limit = descriptor_limit;
	sentry->left_out = 0;
	if (!sentry->hierarchy.mount.version && find_hierarchy(sentry, &verdict->problem) < 0)
		return;
	/* Before any is dropped, since what happened last in a cgroup may be why it has gone. */
	map_for_each(entry, &sentry->wards)
		judge(sentry, entry->value);
	if (counts_events(sentry))
		follow_cpus(sentry);
	unfind_all(sentry);
	cgroup_pattern_expand(&sentry->hierarchy.mount, sentry->rule->cgroup, find_ward, sentry);
	map_remove_if(&sentry->wards, drop_unless_found, sentry);
	if (sentry->left_out)
		error_set(&verdict->problem, EMFILE,
			  "%zu cgroups are past its limit of %d cgroups or %zu descriptors; narrow "
			  "`cgroup`, or raise the daemon's `ulimit -n`",
			  sentry->left_out, SENTRY_CGROUP_LIMIT, descriptor_limit);
	else if (sentry->wards.count && !verdict->watched && !counts_events(sentry))
		error_set(&verdict->problem, ENODATA,
			  "the files of %s do not give %s; see `hindcast doctor` for pressure, and "
			  "enable the cpu controller for throttling",
			  sentry->rule->cgroup, sentry->rule->condition.name);
}
