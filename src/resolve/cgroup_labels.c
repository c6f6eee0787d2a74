#include "resolve/cgroup_labels.h"

#include "base/clock.h"
#include "base/map.h"
#include "host/containers.h"

/* A runtime may write its files well after it makes the cgroup, so look again, ever less often. */
#define FIRST_RETRY (100 * MILLISECOND)
#define YOUTH (10 * SECOND)
/* A cgroup that no chunk has named for this long is forgotten. Each checkpoint names all in use. */
#define IDLE_LIMIT (6 * MINUTE)

/* Past this many labels, the limit for those that are idle is one second. */
enum {
	LABEL_LIMIT = 8192
};

struct label {
	struct job job;
	struct container_names names;
	struct container_names found; /* the worker's while `busy` */
	bool found_all;
	bool busy;
	uint64_t first_used;
	uint64_t last_used;
	uint64_t next_look; /* UINT64_MAX once there is no more to find */
	char path[];
};

struct cgroup_labels {
	struct worker *worker;
	struct map by_cgroup;
};

static void fill_in(struct chunk *chunk, uint32_t row, const struct container_names *names)
{
	struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	cgroup->container_id = chunk_add_string(chunk, names->id);
	cgroup->container = chunk_add_string(chunk, names->container);
	cgroup->pod = chunk_add_string(chunk, names->pod);
	cgroup->unit = chunk_add_string(chunk, names->unit);
}

static void fill_in_from_path(struct chunk *chunk, uint32_t row)
{
	struct container_names names;

	container_names_from_path(chunk_text(chunk, chunk->cgroups.items[row].path), &names);
	fill_in(chunk, row, &names);
}

void cgroup_labels_from_paths(struct chunk *chunk)
{
	for (uint32_t row = 1; row < chunk->cgroups.count; row++)
		fill_in_from_path(chunk, row);
}

struct cgroup_labels *cgroup_labels_new(struct worker *worker, struct hc_error *error)
{
	struct cgroup_labels *labels = calloc(1, sizeof(*labels));

	if (labels)
		labels->worker = worker;
	else
		error_memory(error);
	return labels;
}

void cgroup_labels_free(struct cgroup_labels *labels)
{
	if (!labels)
		return;
	map_free_with_values(&labels->by_cgroup);
	free(labels);
}

static void look(struct job *job)
{
	struct label *label = (struct label *)job;

	label->found_all = container_names_read("/", label->path, &label->found);
}

static void finish_looking(struct job *job)
{
	struct label *label = (struct label *)job;
	uint64_t now = clock_monotonic();
	uint64_t age = now - label->first_used;

	label->busy = false;
	if (!job->ran)
		return;
	label->names = label->found;
	/* A path that shows no container may still turn out to be a bare runc's. */
	if (label->found_all && (label->names.container[0] || age > YOUTH))
		label->next_look = UINT64_MAX;
	else
		label->next_look = now + MAX(age, FIRST_RETRY);
}

static uint64_t key_of(const struct chunk_cgroup *cgroup)
{
	return cgroup->id * 2 + (cgroup->hierarchy == 2);
}

static struct label *label_for(struct cgroup_labels *labels, const struct chunk *chunk,
			       uint32_t row, uint64_t now)
{
	const struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];
	struct label *label = map_get(&labels->by_cgroup, key_of(cgroup));

	if (label)
		return label;

	const char *path = chunk_text(chunk, cgroup->path);
	size_t size = strlen(path) + 1;

	label = calloc(1, sizeof(*label) + size);
	if (!label || !map_put(&labels->by_cgroup, key_of(cgroup), label)) {
		free(label);
		return NULL;
	}
	label->job = (struct job){ .run = look, .finish = finish_looking };
	label->first_used = now;
	memcpy(label->path, path, size);
	container_names_from_path(path, &label->names);
	return label;
}

void cgroup_labels_prepare(struct cgroup_labels *labels, const struct chunk *chunk, uint64_t now)
{
	for (uint32_t row = 1; row < chunk->cgroups.count; row++) {
		struct label *label = label_for(labels, chunk, row, now);

		if (!label)
			continue;
		label->last_used = now;
		if (!label->busy && now >= label->next_look)
			label->busy = worker_submit(labels->worker, &label->job);
	}
}

static bool free_if_idle(void *value, void *cutoff)
{
	struct label *label = value;

	if (label->busy || label->last_used >= *(const uint64_t *)cutoff)
		return false;
	free(label);
	return true;
}

void cgroup_labels_finish(struct cgroup_labels *labels, struct chunk *chunk, uint64_t now)
{
	for (uint32_t row = 1; row < chunk->cgroups.count; row++) {
		const struct label *label =
			map_get(&labels->by_cgroup, key_of(&chunk->cgroups.items[row]));

		if (label)
			fill_in(chunk, row, &label->names);
		else
			fill_in_from_path(chunk, row);
	}

	uint64_t cutoff =
		now - MIN(now, labels->by_cgroup.count > LABEL_LIMIT ? SECOND : IDLE_LIMIT);

	map_remove_if(&labels->by_cgroup, free_if_idle, &cutoff);
}
