#include "symbols/loader.h"

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/worker.h"

#define LARGE_WORK MIB
#define SURVEY_TIMEOUT_S 5
#define PARSE_TIMEOUT_S 30

/* Each is a thread. Opening never waits for parsing, nor a small binary for a large one. */
enum lane {
	LANE_OPEN,
	LANE_SMALL,
	LANE_LARGE,
	LANE_COUNT
};

struct loader {
	struct sandbox *sandbox;
	struct worker *lanes[LANE_COUNT];
	uint64_t seed; /* secret, so that no file can be made to hash like another */
	struct map tables;
	uint64_t table_bytes;
	size_t pending;
	bool stopping;
};

struct load {
	struct job job;
	struct loader *loader;
	load_receiver *receive;
	void *context;
	struct mapping mapping; /* with a copy of its file */
	struct mapping_owner owner;
	struct file_stamp known;

	struct load_result result;
	int root;
	int files[1 + MAX_DEBUG_FILES]; /* the binary first */
	size_t file_count;
	char name[NAME_MAX + 1];
	struct survey survey;
	struct table *table;
};

static void close_files(struct load *load)
{
	close_descriptor(&load->root);
	while (load->file_count)
		close(load->files[--load->file_count]);
}

static void free_load(struct load *load)
{
	close_files(load);
	table_free(load->table);
	free(load->mapping.file);
	free(load);
}

static void complete(struct load *load)
{
	load->loader->pending--;
	if (!load->loader->stopping)
		load->receive(load->context, &load->result);
	free_load(load);
}

/* Every lane has room for every load. */
static void advance(struct load *load, enum lane lane, void (*run)(struct job *),
		    void (*finish)(struct job *))
{
	load->job = (struct job){ .run = run, .finish = finish };
	if (load->loader->stopping || !worker_submit(load->loader->lanes[lane], &load->job))
		complete(load);
}

static bool share_known_table(struct load *load)
{
	load->result.shared = map_get(&load->loader->tables, load->survey.content);
	if (load->result.shared)
		load->result.shared->references++;
	return load->result.shared != NULL;
}

static void share_new_table(struct load *load)
{
	AUTO_FREE struct shared_table *shared = malloc(sizeof(*shared));

	if (!shared || !map_put(&load->loader->tables, load->survey.content, shared))
		return;
	*shared = (struct shared_table){ TAKE(load->table), load->survey.content, 1 };
	load->loader->table_bytes += shared->table->size;
	load->result.shared = TAKE(shared);
}

static void run_parse(struct job *job)
{
	struct load *load = (struct load *)job;
	struct sandbox_call call = { parse_table, load->name,       sizeof(load->name),
				     load->files, load->file_count, PARSE_TIMEOUT_S };
	AUTO_CLOSE int output = sandbox_run(load->loader->sandbox, &call);

	close_files(load);
	load->table = output < 0 ? NULL : table_map(output);
}

static void finish_parse(struct job *job)
{
	struct load *load = (struct load *)job;

	if (!share_known_table(load) && load->table)
		share_new_table(load);
	complete(load);
}

/* The table also depends on the binary's name, and on which debug files there are. */
static void add_surroundings(struct load *load)
{
	struct survey *survey = &load->survey;
	struct stat status;

	survey->build_id[sizeof(survey->build_id) - 1] = '\0';
	survey->debug_link[sizeof(survey->debug_link) - 1] = '\0';
	if (survey->stripped && load->root >= 0)
		load->file_count += reach_debug_files(load->root, load->mapping.file->path, survey,
						      load->files + 1);
	close_descriptor(&load->root);
	survey->content = XXH3_64bits_withSeed(load->name, strlen(load->name), survey->content);
	for (size_t i = 1; i < load->file_count && fstat(load->files[i], &status) == 0; i++) {
		uint64_t identity[] = { status.st_dev, status.st_ino,
					(uint64_t)status.st_ctim.tv_sec,
					(uint64_t)status.st_ctim.tv_nsec };

		survey->content = XXH3_64bits_withSeed(identity, sizeof(identity), survey->content);
	}
}

static void run_survey(struct job *job)
{
	struct load *load = (struct load *)job;
	const struct loader *loader = load->loader;
	struct sandbox_call call = {
		parse_survey, &loader->seed, sizeof(loader->seed), load->files, 1, SURVEY_TIMEOUT_S
	};
	AUTO_CLOSE int output = sandbox_run(loader->sandbox, &call);

	if (output >= 0 &&
	    pread(output, &load->survey, sizeof(load->survey), 0) == (ssize_t)sizeof(load->survey))
		add_surroundings(load);
	else
		close_files(load);
}

static void finish_survey(struct job *job)
{
	struct load *load = (struct load *)job;

	if (!load->file_count || share_known_table(load))
		complete(load);
	else
		advance(load, load->survey.work < LARGE_WORK ? LANE_SMALL : LANE_LARGE, run_parse,
			finish_parse);
}

static int open_mapped_file(struct load *load)
{
	struct load_result *result = &load->result;
	AUTO_CLOSE int handle = reach_mapped_file(&load->mapping, &load->owner, &result->stamp);

	if (handle < 0)
		return -1;
	if (result->stamp.changed == load->known.changed &&
	    result->stamp.size == load->known.size) {
		result->outcome = LOAD_UNCHANGED;
		return -1;
	}
	load->root = reach_root(&load->owner);
	return reach_contents(handle);
}

static void run_open(struct job *job)
{
	struct load *load = (struct load *)job;

	load->result.time = clock_monotonic();
	load->files[0] = load->mapping.file->inode ? open_mapped_file(load) : reach_vdso();
	if (load->files[0] >= 0) {
		load->file_count = 1;
		load->result.outcome = LOAD_READ;
	}
}

static void finish_open(struct job *job)
{
	struct load *load = (struct load *)job;

	if (load->file_count)
		advance(load, LANE_SMALL, run_survey, finish_survey);
	else
		complete(load);
}

static void set_name(struct load *load, const char *path)
{
	snprintf(load->name, sizeof(load->name), "%s", basename(path));

	char *mark = strstr(load->name, " (deleted)");

	if (mark)
		*mark = '\0';
}

bool loader_start(struct loader *loader, const struct mapping *mapping,
		  const struct mapping_owner *owner, struct file_stamp known,
		  load_receiver *receive, void *context)
{
	if (loader->pending >= LOADER_CAPACITY)
		return false;

	size_t file_size = offsetof(struct mapped_file, path) + strlen(mapping->file->path) + 1;
	AUTO_FREE struct mapped_file *file = malloc(MAX(file_size, sizeof(*file)));
	struct load *load = file ? malloc(sizeof(*load)) : NULL;

	if (!load)
		return false;
	memcpy(file, mapping->file, file_size);
	*load = (struct load){ .loader = loader,
			       .receive = receive,
			       .context = context,
			       .mapping = *mapping,
			       .owner = *owner,
			       .known = known,
			       .root = -1 };
	load->mapping.file = TAKE(file);
	set_name(load, mapping->file->path);
	loader->pending++;
	advance(load, LANE_OPEN, run_open, finish_open);
	return true;
}

void loader_collect(struct loader *loader)
{
	for (size_t i = 0; i < LANE_COUNT; i++)
		worker_collect(loader->lanes[i]);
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

struct loader *loader_new(struct hc_error *error)
{
	static const char *const names[LANE_COUNT] = { "open", "parse", "parse-large" };
	struct loader *loader = calloc(1, sizeof(*loader));

	if (!loader) {
		error_memory(error);
		return NULL;
	}
	arc4random_buf(&loader->seed, sizeof(loader->seed));
	loader->sandbox = sandbox_new(error);

	bool good = loader->sandbox != NULL;

	for (size_t i = 0; good && i < LANE_COUNT; i++) {
		loader->lanes[i] = worker_new(names[i], LOADER_CAPACITY, error);
		good = loader->lanes[i] != NULL;
	}
	if (!good)
		loader_free(TAKE(loader));
	return loader;
}

void loader_free(struct loader *loader)
{
	if (!loader)
		return;
	loader->stopping = true;
	sandbox_stop(loader->sandbox);
	for (size_t i = 0; i < LANE_COUNT; i++)
		worker_free(loader->lanes[i]);
	sandbox_free(loader->sandbox);
	map_for_each(entry, &loader->tables) {
		struct shared_table *shared = entry->value;

		table_free(shared->table);
		free(shared);
	}
	map_free(&loader->tables);
	free(loader);
}
