#include "symbols/loader.h"

#include "base/clock.h"
#include "base/lane.h"
#include "base/map.h"
#include "symbols/load.h"

#define LARGE_WORK MIB
#define HANG (3 * SECOND)

/* Each is a thread. Opening never waits for parsing, nor a small binary for a large one. */
enum lane_kind {
	LANE_OPEN,
	LANE_SMALL,
	LANE_NAMES, /* of large binaries, like the next */
	LANE_RULES,
	LANE_COUNT
};

struct loader {
	struct sandbox *sandbox;
	struct lane *lanes[LANE_COUNT];
	uint64_t seed;      /* secret, so that no file can be made to hash like another */
	struct map tables;  /* by content, like the next */
	struct map parsing; /* the load that is making each table */
	uint64_t table_bytes;
	size_t pending;
	bool stopping;
};

static void tell(const struct load *load, struct load_result result, struct shared_table *shared)
{
	if (load->loader->stopping)
		return;
	result.shared = shared;
	if (shared)
		shared->references++;
	load->receive(load->context, &result);
}

static void complete(struct load *first, struct shared_table *shared)
{
	for (struct load *load; (load = first); load_free(load)) {
		first = load->follower;
		if (first)
			first->result.outcome = load->result.outcome;
		load->loader->pending--;
		tell(load, load->result, shared);
	}
}

/* A lane has room for every load, unless its filesystem hangs. */
static void advance(struct load *load, enum lane_kind lane, void (*run)(struct job *),
		    void (*finish)(struct job *))
{
	load->job = (struct job){ .run = run, .finish = finish };
	load->result.outcome = LOAD_UNREACHABLE;
	table_free(TAKE(load->table));
	if (load->loader->stopping || !lane_submit(load->loader->lanes[lane], &load->job))
		finish(&load->job);
}

/* The caller gets the first reference. */
static struct shared_table *share_table(struct load *load, uint64_t content)
{
	AUTO_FREE struct shared_table *shared = load->table ? malloc(sizeof(*shared)) : NULL;

	if (!shared || map_get(&load->loader->tables, content) ||
	    !map_put(&load->loader->tables, content, shared))
		return NULL;
	*shared = (struct shared_table){ TAKE(load->table), content, 1 };
	load->loader->table_bytes += shared->table->size;
	return TAKE(shared);
}

static void finish_parse(struct job *job)
{
	struct load *load = (struct load *)job;
	struct loader *loader = load->loader;
	struct shared_table *shared = share_table(load, load->survey.content);

	map_remove(&loader->parsing, load->survey.content);
	complete(load, shared);
	loader_release(loader, shared);
}

static void finish_preview(struct job *job)
{
	struct load *load = (struct load *)job;
	struct shared_table *shared = share_table(load, ~load->survey.content);

	if (!shared) {
		finish_parse(job);
		return;
	}
	for (const struct load *waiting = load; waiting; waiting = waiting->follower)
		tell(waiting, (struct load_result){ .outcome = LOAD_PREVIEW }, shared);
	loader_release(load->loader, shared);
	load->request.names_only = false;
	advance(load, LANE_RULES, load_parse, finish_parse);
}

static void start_parse(struct load *load)
{
	load->request.names_only = load->survey.work >= LARGE_WORK;
	if (!map_put(&load->loader->parsing, load->survey.content, load))
		complete(load, NULL);
	else if (load->request.names_only)
		advance(load, LANE_NAMES, load_parse, finish_preview);
	else
		advance(load, LANE_SMALL, load_parse, finish_parse);
}

static void finish_survey(struct job *job)
{
	struct load *load = (struct load *)job;
	struct loader *loader = load->loader;

	if (!job->ran || !load->file_count || loader->stopping) {
		complete(load, NULL);
		return;
	}

	struct shared_table *known = map_get(&loader->tables, load->survey.content);
	struct load *leader = map_get(&loader->parsing, load->survey.content);

	if (known) {
		complete(load, known);
	} else if (leader) {
		load_close_files(load);
		load->follower = leader->follower;
		leader->follower = load;
	} else {
		start_parse(load);
	}
}

static void finish_open(struct job *job)
{
	struct load *load = (struct load *)job;

	if (load->file_count)
		advance(load, LANE_SMALL, load_survey, finish_survey);
	else
		complete(load, NULL);
}

bool loader_start(struct loader *loader, const struct mapping *mapping,
		  const struct mapping_owner *owner, struct file_stamp known,
		  load_receiver *receive, void *context)
{
	struct load *load = loader->pending < LOADER_CAPACITY ? load_new(mapping) : NULL;

	if (!load)
		return false;
	load->owner = *owner;
	load->known = known;
	load->sandbox = loader->sandbox;
	load->seed = loader->seed;
	load->loader = loader;
	load->receive = receive;
	load->context = context;
	load->job = (struct job){ .run = load_open, .finish = finish_open };
	/* Not advance(), whose refusal would reach `receive` before the caller expects it. */
	if (!lane_submit(loader->lanes[LANE_OPEN], &load->job)) {
		load_free(load);
		return false;
	}
	loader->pending++;
	return true;
}

void loader_collect(struct loader *loader)
{
	for (size_t i = 0; i < LANE_COUNT; i++)
		lane_collect(loader->lanes[i]);
}

const char *loader_take_hung_path(struct loader *loader)
{
	/* Parsing has reasons of its own to be slow. */
	const struct job *job = lane_take_stuck(loader->lanes[LANE_OPEN], HANG);

	return job ? ((const struct load *)job)->mapping.file->path : NULL;
}

void loader_release(struct loader *loader, struct shared_table *shared)
{
	if (!shared || --shared->references)
		return;
	map_remove(&loader->tables, shared->content);
	loader->table_bytes -= shared->table->size;
	table_free(shared->table);
	free(shared);
}

size_t loader_pending(const struct loader *loader)
{
	return loader->pending;
}

uint64_t loader_table_bytes(const struct loader *loader)
{
	return loader->table_bytes;
}

static uint64_t device_of(const struct job *job)
{
	return ((const struct load *)job)->mapping.file->device;
}

struct loader *loader_new(struct hc_error *error)
{
	static const struct lane_options lanes[LANE_COUNT] = {
		[LANE_OPEN] = { "open", LOADER_CAPACITY, 250 * MILLISECOND, device_of },
		[LANE_SMALL] = { "parse", LOADER_CAPACITY, 500 * MILLISECOND, device_of },
		[LANE_NAMES] = { "parse-names", LOADER_CAPACITY, 10 * SECOND, device_of },
		[LANE_RULES] = { "parse-rules", LOADER_CAPACITY, 10 * SECOND, device_of },
	};
	struct loader *loader = calloc(1, sizeof(*loader));

	if (!loader) {
		error_memory(error);
		return NULL;
	}
	arc4random_buf(&loader->seed, sizeof(loader->seed));
	loader->sandbox = sandbox_new(error);

	bool good = loader->sandbox != NULL;

	for (size_t i = 0; good && i < LANE_COUNT; i++) {
		loader->lanes[i] = lane_new(&lanes[i], error);
		good = loader->lanes[i] != NULL;
	}
	if (!good)
		loader_free(TAKE(loader));
	return loader;
}

void loader_free(struct loader *loader)
{
	bool has_no_thread = true;

	if (!loader)
		return;
	loader->stopping = true;
	sandbox_stop(loader->sandbox);
	for (size_t i = 0; i < LANE_COUNT; i++)
		has_no_thread &= lane_free(loader->lanes[i]);
	if (has_no_thread)
		sandbox_free(loader->sandbox);
	map_for_each(entry, &loader->tables) {
		struct shared_table *shared = entry->value;

		table_free(shared->table);
		free(shared);
	}
	map_free(&loader->tables);
	map_free(&loader->parsing);
	free(loader);
}

bool loader_can_parse(const struct loader *loader)
{
	return !sandbox_has_died(loader->sandbox);
}
