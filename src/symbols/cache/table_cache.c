#include "symbols/cache/table_cache.h"

#include <sys/stat.h>

#include "base/worker.h"
#include "symbols/cache/table_directory.h"

#define MAX_DISK_BYTES (4 * GIB)
#define MAX_PAGE_BYTES (64 * MIB)
#define HANG (3 * SECOND)
#define TIDY_INTERVAL (10 * SECOND)

/* With more pages than this in memory, those that no sample can be waiting with are dropped. */
#define KEPT_PAGE_BYTES (8 * MIB)
#define PAGE_IDLE (2 * SECOND)

enum {
	MAX_REQUESTS = 64
};

struct table_cache {
	struct table_directory directory;
	struct name_account *account;
	int64_t max_age_ns;
	struct worker *reader;
	struct worker *writer; /* no name should wait behind a table that is being written */
	struct page_pool pool;
	struct map open;       /* the name_pages of each table in use, by content */
	stored_tables evicted; /* whose files are still to be removed */
	uint64_t next_trim;
	uint64_t next_tidy;
	bool hangs;
	bool is_stopping;
};

/* Each kind of request uses the members that it needs. */
struct request {
	struct job job;
	struct table_cache *cache;
	struct stored_table file;
	uint64_t service;
	table_receiver *receive; /* NULL once it has been called */
	void *context;
	const struct symbol_table *source;
	stored_tables evicted;
	struct name_pages *pages;
	page_list wanted;

	struct symbol_table *index;
	bool succeeded;
};

static void remove_evicted(struct request *request)
{
	array_for_each(file, &request->evicted)
		table_directory_remove_file(&request->cache->directory, file);
}

static void read_index(struct job *job)
{
	struct request *request = (struct request *)job;
	AUTO_CLOSE int file = table_directory_open_file(&request->cache->directory, &request->file);

	if (file >= 0 && (request->index = table_file_read_index(file, request->file.content)))
		futimens(file, NULL);
}

static void write_table(struct job *job)
{
	struct request *request = (struct request *)job;

	remove_evicted(request);

	AUTO_CLOSE int file =
		table_directory_create_file(&request->cache->directory, &request->file);
	bool is_written =
		file >= 0 && table_file_write(file, request->file.content, request->source);

	if (is_written)
		read_index(job);
	else
		table_directory_remove_file(&request->cache->directory, &request->file);
}

static void read_pages(struct job *job)
{
	struct request *request = (struct request *)job;
	AUTO_CLOSE int file = table_directory_open_file(&request->cache->directory, &request->file);

	request->succeeded = file >= 0;
	array_for_each(page, &request->wanted)
		request->succeeded =
			request->succeeded && table_file_read_page(file, &request->pages->layout,
								   (*page)->number, &(*page)->page);
}

static void tidy_disk(struct job *job)
{
	struct request *request = (struct request *)job;

	remove_evicted(request);
	request->succeeded = table_directory_has_space(&request->cache->directory, 0);
}

static void free_request(struct request *request)
{
	cpu_budget_spend(request->cache->account->budget, request->service, request->job.cpu_ns);
	symbol_table_free(request->index);
	array_free(&request->evicted);
	array_free(&request->wanted);
	free(request);
}

static void stop_using(struct table_cache *cache, uint64_t content, bool is_damaged)
{
	struct stored_table *file = table_directory_find(&cache->directory, content);

	map_remove(&cache->open, content);
	file->is_in_use = false;
	file->used = clock_wall();
	if (is_damaged)
		table_directory_evict(&cache->directory, file, &cache->evicted);
}

static struct symbol_table *begin_using(struct table_cache *cache, struct request *request)
{
	AUTO_FREE struct name_pages *pages = malloc(sizeof(*pages));

	if (!pages || !map_put(&cache->open, request->file.content, pages))
		return NULL;
	*pages = (struct name_pages){
		.pool = &cache->pool,
		.layout = table_file_layout(request->file.content, request->index),
		.service = request->service,
	};
	request->index->pages = TAKE(pages);
	return TAKE(request->index);
}

static void finish_table(struct job *job)
{
	struct request *request = (struct request *)job;
	struct table_cache *cache = request->cache;
	struct symbol_table *table =
		request->index && request->receive ? begin_using(cache, request) : NULL;

	if (!table)
		stop_using(cache, request->file.content, job->ran && !request->index);
	if (request->receive)
		request->receive(request->context, table);
	free_request(request);
}

static void fail_pages(struct table_cache *cache, struct name_pages *pages, bool is_damaged)
{
	if (!pages->has_failed)
		stop_using(cache, pages->layout.content, is_damaged);
	pages->has_failed = true;
}

static void finish_pages(struct job *job)
{
	struct request *request = (struct request *)job;
	struct name_pages *pages = request->pages;

	pages->is_reading = false;
	if (!request->succeeded)
		fail_pages(request->cache, pages, job->ran);
	array_for_each(page, &request->wanted) {
		(*page)->is_read = request->succeeded;
		(*page)->used = pages->pool->now;
	}
	if (pages->is_released)
		name_pages_free(pages);
	free_request(request);
}

/* History needs a disk that is filling up more than tables do that nobody uses. */
static void finish_tidying(struct job *job)
{
	struct request *request = (struct request *)job;
	struct table_cache *cache = request->cache;

	if (job->ran && !request->succeeded)
		table_directory_expire(&cache->directory, INT64_MAX, &cache->evicted);
	free_request(request);
}

/* NULL if the worker could not take it. */
static struct request *new_request(struct table_cache *cache, const struct worker *worker,
				   struct request model)
{
	if (cache->is_stopping || cache->hangs || worker_held(worker) == MAX_REQUESTS)
		return NULL;

	struct request *request = malloc(sizeof(*request));

	if (request) {
		*request = model;
		request->cache = cache;
	}
	return request;
}

static void submit_to_writer(struct table_cache *cache, struct request *request)
{
	request->evicted = cache->evicted;
	cache->evicted = (stored_tables){ 0 };
	worker_submit(cache->writer, &request->job);
}

bool table_cache_has(const struct table_cache *cache, uint64_t content)
{
	const struct stored_table *file = table_directory_find(&cache->directory, content);

	return file && !file->is_in_use && !cache->hangs;
}

bool table_cache_read(struct table_cache *cache, uint64_t content, uint64_t service,
		      table_receiver *receive, void *context)
{
	if (!table_cache_has(cache, content))
		return false;

	struct stored_table *file = table_directory_find(&cache->directory, content);
	struct request *request =
		new_request(cache, cache->reader,
			    (struct request){ .job = { .run = read_index, .finish = finish_table },
					      .file = *file,
					      .service = service,
					      .receive = receive,
					      .context = context });

	file->is_in_use = request != NULL;
	return request && worker_submit(cache->reader, &request->job);
}

bool table_cache_write(struct table_cache *cache, uint64_t content, uint64_t service,
		       const struct symbol_table *table, table_receiver *receive, void *context)
{
	if (table_directory_find(&cache->directory, content))
		return table_cache_read(cache, content, service, receive, context);

	struct stored_table file = { content, service, table_file_size(table), .is_in_use = true };
	struct request *request =
		new_request(cache, cache->writer,
			    (struct request){ .job = { .run = write_table, .finish = finish_table },
					      .file = file,
					      .service = service,
					      .receive = receive,
					      .context = context,
					      .source = table });

	if (!request || !table_directory_add(&cache->directory, file, &cache->evicted)) {
		free(request);
		return false;
	}
	submit_to_writer(cache, request);
	return true;
}

void table_cache_release(struct table_cache *cache, struct symbol_table *table)
{
	struct name_pages *pages = table->pages;

	fail_pages(cache, pages, false);
	pages->is_released = true;
	if (!pages->is_reading)
		name_pages_free(pages);
	symbol_table_free(table);
}

static void ask_for_pages(struct table_cache *cache, struct name_pages *pages)
{
	struct request *request =
		new_request(cache, cache->reader,
			    (struct request){ .job = { .run = read_pages, .finish = finish_pages },
					      .file = *table_directory_find(&cache->directory,
									    pages->layout.content),
					      .service = pages->service,
					      .pages = pages,
					      .wanted = pages->wanted });

	if (!request)
		return;
	pages->wanted = (page_list){ 0 };
	pages->is_reading = worker_submit(cache->reader, &request->job);
}

static struct name_pages *find_waiting_table(const struct table_cache *cache)
{
	map_for_each(entry, &cache->open) {
		struct name_pages *pages = entry->value;

		if (pages->is_reading || pages->wanted.count)
			return pages;
	}
	return NULL;
}

/* Whoever waits for a disk that hangs is better served by parsing the binary again. */
static void give_up_reading(struct table_cache *cache, struct request *stuck)
{
	if (stuck->receive)
		TAKE(stuck->receive)(stuck->context, NULL);
	for (struct job *next = worker_recall(cache->reader), *job; (job = next);) {
		next = job->next;
		job->finish(job);
	}
	for (struct name_pages *pages; (pages = find_waiting_table(cache));)
		fail_pages(cache, pages, false);
}

static void tidy(struct table_cache *cache)
{
	if (worker_held(cache->writer) ||
	    (!cache->evicted.count &&
	     (cache->pool.now < cache->next_tidy || !cache->directory.tables.count)))
		return;
	cache->next_tidy = cache->pool.now + TIDY_INTERVAL;
	table_directory_expire(&cache->directory, clock_wall() - cache->max_age_ns,
			       &cache->evicted);

	struct request *request = new_request(
		cache, cache->writer,
		(struct request){ .job = { .run = tidy_disk, .finish = finish_tidying } });

	if (request)
		submit_to_writer(cache, request);
}

void table_cache_update(struct table_cache *cache, uint64_t now)
{
	bool must_trim = now >= cache->next_trim && cache->pool.bytes.total > KEPT_PAGE_BYTES;

	cache->pool.now = now;
	worker_collect(cache->reader);
	worker_collect(cache->writer);

	const struct job *stuck = worker_slow_job(cache->reader, HANG);

	cache->hangs = stuck != NULL;
	if (stuck)
		give_up_reading(cache, (struct request *)stuck);
	map_for_each(entry, &cache->open) {
		struct name_pages *pages = entry->value;

		if (pages->wanted.count && !pages->is_reading)
			ask_for_pages(cache, pages);
		if (must_trim)
			name_pages_trim(pages, now - PAGE_IDLE);
	}
	if (must_trim)
		cache->next_trim = now + PAGE_IDLE / 2;
	tidy(cache);
}

uint64_t table_cache_seed(const struct table_cache *cache)
{
	return cache->directory.key.seed;
}

uint64_t table_cache_size(const struct table_cache *cache)
{
	return cache->directory.bytes.total;
}

struct table_cache *table_cache_open(const struct table_cache_options *options,
				     struct name_account *account, struct hc_error *error)
{
	struct table_cache *cache = allocate(sizeof(*cache), error);

	if (!cache)
		return NULL;
	*cache = (struct table_cache){ .account = account,
				       .max_age_ns = options->max_age_ns,
				       .pool.bytes.bound = MAX_PAGE_BYTES,
				       .next_tidy = clock_monotonic() + TIDY_INTERVAL };
	if (table_directory_open(&cache->directory, options->directory,
				 MIN(options->max_bytes, MAX_DISK_BYTES), error) < 0 ||
	    !(cache->reader = worker_new("tables-read", MAX_REQUESTS, error)) ||
	    !(cache->writer = worker_new("tables-write", MAX_REQUESTS, error))) {
		table_cache_stop(cache);
		table_cache_free(TAKE(cache));
	}
	return cache;
}

bool table_cache_stop(struct table_cache *cache)
{
	cache->is_stopping = true;

	bool has_no_reader = worker_free_unless_stuck(cache->reader);

	return worker_free_unless_stuck(cache->writer) && has_no_reader;
}

void table_cache_free(struct table_cache *cache)
{
	table_directory_close(&cache->directory);
	shares_free(&cache->pool.bytes);
	map_free(&cache->open);
	array_free(&cache->evicted);
	free(cache);
}
