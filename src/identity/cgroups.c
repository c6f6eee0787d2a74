#include "identity/cgroups.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* How many cgroups may be made between walks, at the least. */
enum {
	WALK_SLACK = 1024
};

struct hc_cgroups *hc_cgroups_new(struct hc_error *error)
{
	struct hc_cgroups *cgroups = calloc(1, sizeof(*cgroups));

	if (cgroups)
		cgroups->walk_at = WALK_SLACK;
	else
		error_memory(error);
	return cgroups;
}

void hc_cgroups_free(struct hc_cgroups *cgroups)
{
	if (!cgroups)
		return;
	map_free_with_values(&cgroups->by_key);
	map_free(&cgroups->by_path);
	free(cgroups);
}

/* The seed sets the hierarchies apart. */
static uint64_t hash_path(uint64_t key, const char *path)
{
	return XXH64(path, strlen(path), key & CGROUP_KEY_UNIFIED);
}

uint64_t cgroups_find_path(const struct hc_cgroups *cgroups, uint64_t unified, const char *path)
{
	const struct cgroup *cgroup = map_get(&cgroups->by_path, hash_path(unified, path));

	return cgroup && strcmp(cgroup->path, path) == 0 ? cgroup->key : 0;
}

static void free_cgroup(struct hc_cgroups *cgroups, struct cgroup *cgroup)
{
	uint64_t hash = hash_path(cgroup->key, cgroup->path);

	if (map_get(&cgroups->by_path, hash) == cgroup)
		map_remove(&cgroups->by_path, hash);
	free(cgroup);
}

static bool index_path(struct hc_cgroups *cgroups, struct cgroup *cgroup)
{
	uint64_t hash = hash_path(cgroup->key, cgroup->path);
	const struct cgroup *same_path = map_get(&cgroups->by_path, hash);

	return (same_path && same_path->seen > cgroup->seen) ||
	       map_put(&cgroups->by_path, hash, cgroup);
}

int cgroups_observe(struct hc_cgroups *cgroups, uint64_t key, const char *path, uint64_t time,
		    struct hc_error *error)
{
	struct cgroup *known = map_get(&cgroups->by_key, key);

	if (known && known->seen >= time)
		return 0;
	if (known && strcmp(known->path, path) == 0) {
		known->seen = time;
		known->removed = known->removed > time ? known->removed : 0;
		return 0;
	}

	/* It is new, or renamed, which version 1 allows. */
	size_t size = strlen(path) + 1;
	struct cgroup *cgroup = malloc(sizeof(*cgroup) + size);

	if (!cgroup || !map_put(&cgroups->by_key, key, cgroup)) {
		free(cgroup);
		return error_memory(error);
	}
	*cgroup = (struct cgroup){ .key = key, .seen = time };
	memcpy(cgroup->path, path, size);
	if (known)
		free_cgroup(cgroups, known);
	return index_path(cgroups, cgroup) ? 0 : error_memory(error);
}

int hc_cgroups_apply(struct hc_cgroups *cgroups, const struct hc_record *record,
		     struct hc_error *error)
{
	if (record->kind != HC_RECORD_CGROUP)
		return 0;
	/* The kernel may have had no memory for the path. A walk will find it. */
	if (cgroups->walks_only || strcmp(record->cgroup.path, "//enomem") == 0) {
		cgroups->pathless = MAX(record->time, 1);
		return 0;
	}
	return cgroups_observe(cgroups, record->cgroup.id, record->cgroup.path, record->time,
			       error);
}

const char *hc_cgroups_path(struct hc_cgroups *cgroups, uint64_t id)
{
	if (!cgroups_lookup(cgroups, id) && cgroups->drain)
		cgroups->drain(cgroups->drain_context);

	const struct cgroup *cgroup = cgroups_lookup(cgroups, id);

	return cgroup ? cgroup->path : NULL;
}

static void count_removed(struct hc_cgroups *cgroups)
{
	cgroups->removed_count = 0;
	cgroups->oldest_removal = UINT64_MAX;
	map_for_each(entry, &cgroups->by_key) {
		const struct cgroup *cgroup = entry->value;

		if (cgroup->removed) {
			cgroups->removed_count++;
			cgroups->oldest_removal = MIN(cgroups->oldest_removal, cgroup->removed);
		}
	}

	size_t living = cgroups->by_key.count - cgroups->removed_count;

	cgroups->walk_at = cgroups->by_key.count + MAX(living, WALK_SLACK);
}

void cgroups_finish_walk(struct hc_cgroups *cgroups, uint64_t began, uint64_t ended)
{
	map_for_each(entry, &cgroups->by_key) {
		struct cgroup *cgroup = entry->value;

		if (cgroup->seen < began && !cgroup->removed)
			cgroup->removed = ended;
	}
	if (cgroups->pathless < began)
		cgroups->pathless = 0;
	count_removed(cgroups);
}

struct collection {
	struct hc_cgroups *cgroups;
	uint64_t horizon;
};

static bool free_if_removed_before(void *value, void *context)
{
	const struct collection *collection = context;
	struct cgroup *cgroup = value;

	if (!cgroup->removed || cgroup->removed >= collection->horizon)
		return false;
	free_cgroup(collection->cgroups, cgroup);
	return true;
}

void cgroups_free_removed(struct hc_cgroups *cgroups, uint64_t horizon)
{
	map_remove_if(&cgroups->by_key, free_if_removed_before,
		      &(struct collection){ cgroups, horizon });
	count_removed(cgroups);
}

void cgroups_collect(struct hc_cgroups *cgroups, uint64_t horizon)
{
	if (cgroups->removed_count > REMOVED_CGROUP_LIMIT) {
		cgroups->evictions += cgroups->removed_count;
		horizon = UINT64_MAX;
	}
	if (cgroups->removed_count && cgroups->oldest_removal < horizon)
		cgroups_free_removed(cgroups, horizon);
}
