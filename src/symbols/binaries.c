#include "symbols/binaries.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "symbols/loader.h"

#define MAX_VERSIONS 4
#define RETRY_INTERVAL (5 * SECOND)
#define MAX_IDLE (10 * MINUTE)

/* The rest of the loader is kept for the files that samples wait for. */
#define MAX_UNASKED_LOADS (LOADER_CAPACITY * 2 / 3)

/* What a file held for the mappings made from `since` to `until`. */
struct version {
	uint64_t since;
	uint64_t until;
	struct shared_table *shared;
};

struct attempt {
	uint64_t mapping_time;
	uint64_t time;
	pid_t pid;
};

struct binary {
	struct binaries *binaries;
	uint64_t key;
	uint64_t used;
	struct version versions[MAX_VERSIONS]; /* the newest first */
	size_t version_count;
	struct file_stamp stamp; /* of the newest */
	struct attempt last;
	struct shared_table *preview; /* of the load under way, or NULL */
	bool loading;
	bool has_timed_out;
	bool counted; /* as a failure */
};

struct binaries {
	struct loader *loader;
	struct map files;
	uint64_t max_bytes;
	size_t max_files;
	uint64_t now;
	uint64_t next_sweep;
	uint64_t failures;
};

static bool is_our_vdso(const struct mapping *mapping)
{
	/* A 32-bit process has another. */
	return mapping->start > UINT32_MAX && strcmp(mapping->file->path, "[vdso]") == 0;
}

static const struct version *find_version(const struct binary *binary, uint64_t mapping_time)
{
	for (size_t i = 0; i < binary->version_count; i++)
		if (binary->versions[i].since <= mapping_time &&
		    mapping_time <= binary->versions[i].until)
			return &binary->versions[i];
	return NULL;
}

static void add_version(struct binary *binary, const struct load_result *result)
{
	struct loader *loader = binary->binaries->loader;
	struct version *newest = binary->versions;
	int64_t changed = result->stamp.changed - clock_offset(CLOCK_REALTIME);
	uint64_t since = MIN((uint64_t)MAX(changed, 0), binary->last.mapping_time);

	/* A rename or a chmod changes the stamp and leaves the contents. */
	if (binary->version_count && newest->shared == result->shared) {
		loader_release(loader, result->shared);
		newest->since = MIN(newest->since, since);
	} else {
		if (binary->version_count == MAX_VERSIONS)
			loader_release(loader, binary->versions[--binary->version_count].shared);
		memmove(newest + 1, newest, binary->version_count++ * sizeof(*newest));
		*newest = (struct version){ .since = since, .shared = result->shared };
	}
	binary->stamp = result->stamp;
}

static void receive(void *context, const struct load_result *result)
{
	struct binary *binary = context;
	struct version *newest = binary->versions;

	loader_release(binary->binaries->loader, TAKE(binary->preview));
	if (result->outcome == LOAD_PREVIEW) {
		binary->preview = result->shared;
		return;
	}
	binary->loading = false;
	binary->last.time = result->time;
	if (result->outcome == LOAD_UNREACHABLE)
		return;
	/* If its filesystem hangs, the second attempt waits for that before it begins to parse. */
	if (result->outcome == LOAD_TIMED_OUT && !binary->has_timed_out) {
		binary->has_timed_out = true;
		return;
	}
	if (result->outcome != LOAD_UNCHANGED)
		add_version(binary, result);
	newest->since = MIN(newest->since, binary->last.mapping_time);
	/* Only the vDSO has no size in its stamp, and it never changes. */
	newest->until =
		result->stamp.size ? MAX(result->time, binary->last.mapping_time) : UINT64_MAX;
}

/* Only news is worth another attempt, so asking again about the same samples soon ends. */
static bool worth_trying(const struct attempt *last, const struct mapping *mapping, pid_t pid,
			 uint64_t time)
{
	return !last->time || mapping->time > last->mapping_time ||
	       time > last->time + (pid == last->pid ? RETRY_INTERVAL : 0);
}

static void start_load(struct binary *binary, const struct mapping *mapping,
		       const struct mapping_owner *owner)
{
	binary->loading = loader_start(binary->binaries->loader, mapping, owner, binary->stamp,
				       receive, binary);
	if (binary->loading)
		binary->last = (struct attempt){ .mapping_time = mapping->time, .pid = owner->pid };
}

/* NULL if there is no room for it. */
static struct binary *get_binary(struct binaries *binaries, uint64_t key)
{
	struct binary *binary = map_get(&binaries->files, key);

	if (!binary) {
		if (binaries->files.count >= binaries->max_files)
			return NULL;
		binary = malloc(sizeof(*binary));
		if (!binary || !map_put(&binaries->files, key, binary)) {
			free(binary);
			return NULL;
		}
		*binary = (struct binary){ .binaries = binaries, .key = key, .stamp.size = -1 };
	}
	binary->used = binaries->now;
	return binary;
}

void binaries_notice(struct binaries *binaries, const struct mapping *mapping,
		     const struct mapping_owner *owner)
{
	if (!mapping->file->inode || loader_pending(binaries->loader) >= MAX_UNASKED_LOADS)
		return;

	struct binary *binary = get_binary(binaries, mapping->file->key);

	if (binary && !binary->loading && !find_version(binary, mapping->time) &&
	    worth_trying(&binary->last, mapping, owner->pid, mapping->time))
		start_load(binary, mapping, owner);
}

bool binaries_find(struct binaries *binaries, const struct mapping *mapping,
		   const struct mapping_owner *owner, uint64_t time, const struct table **table)
{
	*table = NULL;
	if (!mapping->file->inode && !is_our_vdso(mapping))
		return true;

	struct binary *binary = get_binary(binaries, mapping->file->key);

	if (!binary)
		return false;

	const struct version *version = find_version(binary, mapping->time);

	if (!version && binary->loading) {
		if (binary->preview && mapping->time >= binary->last.mapping_time)
			*table = binary->preview->table;
		return false;
	}
	if (!version && worth_trying(&binary->last, mapping, owner->pid, time)) {
		start_load(binary, mapping, owner);
		binaries->failures += !binary->loading && !binary->counted;
		binary->counted |= !binary->loading;
		return false;
	}
	/* A file that has passed out of reach is taken to be as it was last seen. */
	if (!version && binary->version_count && mapping->time > binary->versions->until)
		version = binary->versions;
	if (version && version->shared)
		*table = version->shared->table;
	binaries->failures += !*table && !binary->counted;
	binary->counted |= !*table;
	return true;
}

static void forget(struct binaries *binaries, struct binary *binary)
{
	for (size_t i = 0; i < binary->version_count; i++)
		loader_release(binaries->loader, binary->versions[i].shared);
	map_remove(&binaries->files, binary->key);
	free(binary);
}

static int compare_use(const void *left, const void *right)
{
	return COMPARE((*(struct binary *const *)left)->used,
		       (*(struct binary *const *)right)->used);
}

static bool fuller_than(const struct binaries *binaries, unsigned eighths)
{
	return loader_table_bytes(binaries->loader) * 8 > binaries->max_bytes * eighths ||
	       (binaries->files.count + 1) * 8 > binaries->max_files * eighths;
}

/* Leaves some room, so that the sorting is seldom needed. */
static void sweep(struct binaries *binaries)
{
	ARRAY(struct binary *) idle = { 0 };

	map_for_each(entry, &binaries->files) {
		struct binary *binary = entry->value;

		if (!binary->loading && !array_append(&idle, binary))
			break;
	}
	array_sort(&idle, compare_use);
	array_for_each(binary, &idle) {
		if (!fuller_than(binaries, 7) && (*binary)->used + MAX_IDLE > binaries->now)
			break;
		forget(binaries, *binary);
	}
	array_free(&idle);
	binaries->next_sweep = binaries->now + MINUTE;
}

void binaries_update(struct binaries *binaries, uint64_t now)
{
	binaries->now = now;
	loader_collect(binaries->loader);
	if (fuller_than(binaries, 8) || now >= binaries->next_sweep)
		sweep(binaries);
}

bool binaries_are_loading(const struct binaries *binaries)
{
	return loader_pending(binaries->loader) > 0;
}

uint64_t binaries_take_failures(struct binaries *binaries)
{
	uint64_t failures = binaries->failures;

	binaries->failures = 0;
	return failures;
}

const char *binaries_take_hung_path(struct binaries *binaries)
{
	return loader_take_hung_path(binaries->loader);
}

struct binaries *binaries_new(uint64_t max_bytes, size_t max_files, struct hc_error *error)
{
	AUTO_FREE struct binaries *binaries = malloc(sizeof(*binaries));

	if (!binaries) {
		error_memory(error);
		return NULL;
	}
	*binaries = (struct binaries){ .loader = loader_new(error),
				       .max_bytes = max_bytes,
				       .max_files = max_files,
				       .now = clock_monotonic() };
	return binaries->loader ? TAKE(binaries) : NULL;
}

void binaries_free(struct binaries *binaries)
{
	if (!binaries)
		return;
	loader_free(binaries->loader);
	map_for_each(entry, &binaries->files)
		free(entry->value);
	map_free(&binaries->files);
	free(binaries);
}

bool binaries_can_parse(const struct binaries *binaries)
{
	return loader_can_parse(binaries->loader);
}
