#include "symbols/binaries/loader.h"

#include "symbols/binaries/load_threads.h"

/* In bytes that the parser reads. A large binary is parsed for its names first. */
#define LARGE_WORK MIB
#define HUGE_WORK (16 * MIB) /* but not this one, whose names would be late all the same */

/* A parse that has begun is seen through, so a service may have only two of the largest. */
#define MOST_WORK_COUNTED (8 * MIB)
#define MOST_WORK_UNDER_WAY (2 * MOST_WORK_COUNTED)

enum {
	MOST_JOBS = 192, /* loads that are not parked, and files that are being closed */
	/* A program that runs once, for under a second, is sampled in two at most. */
	OVERDUE_PERIODS = 3,
};

enum step {
	STEP_OUTLINE,
	STEP_HEADER,
	STEP_SHARE,  /* a table that is in memory */
	STEP_FOLLOW, /* another load of the same contents */
	STEP_CACHE,
	STEP_PARSE,
	STEP_WAIT, /* for other loads of its service */
	STEP_POSTPONE,
};

struct loader {
	struct sandbox *sandbox;
	struct name_account *account;
	struct load_threads threads;
	uint64_t seed; /* secret, so that no file can be made to hash like another */
	struct table_set tables;
	struct held_files held;
	struct map leaders; /* the load that is making each table, by content */
	struct shares work; /* of the large binaries that are being parsed */
	bool has_stuck_thread;
};

static void proceed(struct load *load);

static void end_load(struct load *load)
{
	if (!load->is_parked)
		shares_remove(&load->loader->threads.jobs, load->service, 1);
	load_threads_close(&load->loader->threads, load);
	shared_table_release(load->preview);
	load_free(load);
}

static void complete(struct load *load, enum load_outcome outcome, struct shared_table *shared)
{
	load->result.outcome = load->loader->threads.is_stopping ? LOAD_ABANDONED : outcome;
	load->result.shared = shared;
	load->receive(load->context, &load->result);
	end_load(load);
}

static void park(struct load *load)
{
	shares_remove(&load->loader->threads.jobs, load->service, 1);
	load->is_parked = true;
	load->is_wanted = false;
	load->hold = (struct held_file){ .owner = load->owner,
					 .service = load->service,
					 .size = (uint64_t)load->status.st_size,
					 .since = load->result.time,
					 .may_block_unmount = load->may_block_unmount };
	held_files_add(&load->loader->held, &load->hold);
}

/* One that was postponed keeps what it has found, so that it is not outlined over and over. */
static void release_held_file(struct held_file *file)
{
	struct load *load = (struct load *)((char *)file - offsetof(struct load, hold));

	if (load->has_outline || load->preview)
		load_threads_close(&load->loader->threads, load);
	else
		complete(load, LOAD_ABANDONED, NULL);
}

static bool is_large(const struct load *load)
{
	return load->outline.work >= LARGE_WORK;
}

static enum cpu_priority priority_to_begin(const struct load *load)
{
	if (!is_large(load))
		return PRIORITY_SMALL;
	return load->missed_periods >= OVERDUE_PERIODS ? PRIORITY_LARGE : PRIORITY_SPARE;
}

static uint64_t counted_work(const struct load *load)
{
	return is_large(load) ? MIN(load->outline.work, MOST_WORK_COUNTED) : 0;
}

static bool take_preview(struct load *load)
{
	struct shared_table *shared =
		table_set_add(&load->loader->tables, TAKE(load->table), 0, load->service);

	if (!shared)
		return false;
	shared->is_header = load->request.header_only;
	shared_table_release(load->preview);
	load->preview = shared;
	return true;
}

static void read_header(struct load *load, load_finisher *finish)
{
	load->tried_header = true;
	load->request.header_only = true;
	load_threads_parse(&load->loader->threads, load, THREAD_SMALL, load_parse, finish);
}

static void finish_early_header(struct load *load)
{
	if (take_preview(load) || load->result.outcome == LOAD_READ)
		proceed(load);
	else
		complete(load, load->result.outcome, NULL);
}

static void finish_last_header(struct load *load)
{
	take_preview(load);
	complete(load, load->failure, load->preview);
}

/* With the build id, a query can still find the names. */
static void fail(struct load *load, enum load_outcome outcome)
{
	load->failure = outcome;
	if (outcome != LOAD_READ && outcome != LOAD_TIMED_OUT)
		complete(load, outcome, NULL);
	else if (load->tried_header)
		complete(load, outcome, load->preview);
	else
		read_header(load, finish_last_header);
}

/* Returns the first of its followers. */
static struct load *stop_leading(struct load *load)
{
	map_remove(&load->loader->leaders, load->outline.content);
	for (struct load *other = load->follower; other; other = other->follower)
		other->leader = NULL;
	return TAKE(load->follower);
}

/* Each finds the table by its contents, or else takes its own turn. */
static void proceed_each(struct load *first)
{
	for (struct load *load; (load = first); proceed(load))
		first = TAKE(load->follower);
}

static void finish_table(struct load *load, struct symbol_table *table)
{
	struct load *followers = stop_leading(load);
	struct shared_table *shared =
		table_set_add(&load->loader->tables, table, load->outline.content, load->service);

	if (shared)
		complete(load, LOAD_READ, shared);
	else if (load->job.run == load_parse)
		fail(load, load->result.outcome);
	else
		proceed(load);
	proceed_each(followers);
	shared_table_release(shared);
}

static void finish_parse(struct load *load)
{
	shares_remove(&load->loader->work, load->service, counted_work(load));
	finish_table(load, TAKE(load->table));
}

static void finish_names(struct load *load)
{
	if (!take_preview(load)) {
		finish_parse(load);
		return;
	}
	load->request.names_only = false;
	load_threads_parse(&load->loader->threads, load, THREAD_RULES, load_parse, finish_parse);
}

static void start_parse(struct load *load)
{
	shares_add(&load->loader->work, load->service, counted_work(load));
	load->request.header_only = false;
	load->request.names_only = is_large(load) && load->outline.work < HUGE_WORK;
	if (load->request.names_only)
		load_threads_parse(&load->loader->threads, load, THREAD_NAMES, load_parse,
				   finish_names);
	else
		load_threads_parse(&load->loader->threads, load,
				   is_large(load) ? THREAD_RULES : THREAD_SMALL, load_parse,
				   finish_parse);
}

static void take_cached_table(void *context, struct symbol_table *table)
{
	finish_table(context, table);
}

static void start_cache_read(struct load *load)
{
	load->tried_cache = true;
	load->job.run = NULL;
	if (!table_cache_read(load->loader->tables.cache, load->outline.content, load->service,
			      take_cached_table, load))
		finish_table(load, NULL);
}

static void finish_outline(struct load *load)
{
	if (load->has_outline)
		proceed(load);
	else
		fail(load, load->result.outcome);
}

static enum step postpone(const struct load *load, uint64_t service)
{
	return !load->tried_header &&
			       name_account_allows(load->loader->account, service, PRIORITY_HEADER)
		       ? STEP_HEADER
		       : STEP_POSTPONE;
}

static enum step next_step(const struct load *load, uint64_t service, bool is_minor)
{
	const struct loader *loader = load->loader;
	const struct table_set *tables = &loader->tables;
	uint64_t content = load->outline.content;
	/* Samples that cannot wait for a step keep the build id. */
	bool needs_header = !load->tried_header &&
			    (is_large(load) || !load_threads_have_room(&loader->threads, service));

	if (!load->has_outline && !name_account_allows(loader->account, service, PRIORITY_SMALL))
		return postpone(load, service);
	if (!load->has_outline)
		return needs_header ? STEP_HEADER : STEP_OUTLINE;
	if (table_set_find(tables, content))
		return STEP_SHARE;
	if (map_get(&loader->leaders, content))
		return STEP_FOLLOW;
	/* A table is seldom larger than what it is made from. */
	if (!shares_allow(&tables->bytes, service,
			  MIN(load->outline.work, tables->bytes.bound / 4)))
		return postpone(load, service);
	if (tables->cache && !load->tried_cache && table_cache_has(tables->cache, content))
		return STEP_CACHE;
	if ((is_minor && load->outline.work >= HUGE_WORK) ||
	    !name_account_allows(loader->account, service, priority_to_begin(load)))
		return postpone(load, service);
	if (needs_header)
		return STEP_HEADER;
	/* Where parsing is at once, no sample would come to end a wait. */
	if (!loader->account->parses_at_once &&
	    shares_used(&loader->work, service) + counted_work(load) > MOST_WORK_UNDER_WAY)
		return load_threads_are_behind(&loader->threads, service) ? STEP_POSTPONE
									  : STEP_WAIT;
	return STEP_PARSE;
}

static void follow(struct load *load, struct load *leader)
{
	load->leader = leader;
	load->follower = leader->follower;
	leader->follower = load;
}

static void proceed(struct load *load)
{
	struct loader *loader = load->loader;
	uint64_t content = load->outline.content;
	enum step step = next_step(load, load->service, load->is_minor);
	bool leads = step == STEP_CACHE || step == STEP_PARSE;

	if (loader->threads.is_stopping || (leads && !map_put(&loader->leaders, content, load)))
		complete(load, LOAD_UNREACHABLE, NULL);
	else if (step == STEP_OUTLINE)
		load_threads_parse(&loader->threads, load,
				   (uint64_t)load->status.st_size < LARGE_WORK ? THREAD_SMALL
									       : THREAD_OUTLINE,
				   load_outline, finish_outline);
	else if (step == STEP_HEADER)
		read_header(load, finish_early_header);
	else if (step == STEP_SHARE)
		complete(load, LOAD_READ, table_set_find(&loader->tables, content));
	else if (step == STEP_FOLLOW)
		follow(load, map_get(&loader->leaders, content));
	else if (step == STEP_CACHE)
		start_cache_read(load);
	else if (step == STEP_PARSE)
		start_parse(load);
	else
		park(load);
}

static void finish_open(struct load *load)
{
	if (load->is_another || !load->preview)
		load->preview_since = load->result.since;
	if (load->is_another) {
		shared_table_release(TAKE(load->preview));
		load->tried_header = load->tried_cache = false;
		load->missed_periods = 0;
	}
	if (!load->job.ran || !load->files.count || load->loader->threads.is_stopping)
		complete(load, load->result.outcome, NULL);
	else if (load->is_wanted)
		proceed(load);
	else
		park(load);
}

/* Some room is kept for the files that samples wait for. */
static bool may_open(const struct loader *loader, const struct load_cause *cause)
{
	return shares_allow(&loader->threads.jobs, cause->service,
			    cause->is_sampled ? 1 : MOST_JOBS / 8);
}

static bool start_open(struct load *load, const struct load_cause *cause)
{
	struct loader *loader = load->loader;

	/* An older mapping may be of an earlier build than is open. */
	if (cause->mapping->time >= load->mapping.time) {
		struct mapped_file *file = load->mapping.file;

		load->mapping = *cause->mapping;
		load->mapping.file = file;
		load->owner = *cause->owner;
	}
	if (!load_threads_open(&loader->threads, load, finish_open))
		return false;
	load->service = cause->service;
	load->is_wanted = cause->is_sampled;
	load->is_minor = cause->is_minor || !cause->is_sampled;
	shares_add(&loader->threads.jobs, load->service, 1);
	return true;
}

struct load *loader_start(struct loader *loader, const struct load_cause *cause,
			  struct file_stamp known, load_receiver *receive, void *context)
{
	struct load *load = may_open(loader, cause) ? load_new(cause->mapping) : NULL;

	if (!load)
		return NULL;
	load->known = known;
	load->sandbox = loader->sandbox;
	load->seed = loader->seed;
	load->loader = loader;
	load->receive = receive;
	load->context = context;
	if (!start_open(load, cause))
		load_free(TAKE(load));
	return load;
}

static void count_miss(struct load *load)
{
	uint64_t mark = load->loader->account->period + 1;

	load->missed_periods += load->last_missed != mark;
	load->last_missed = mark;
}

bool loader_resume(struct load *load, const struct load_cause *cause)
{
	load->is_wanted |= cause->is_sampled && !load->is_parked;
	load->is_minor &= cause->is_minor || !cause->is_sampled;
	if (!load->is_parked)
		return !load_is_behind(load->leader ?: load);
	if (cause->is_sampled && !cause->is_minor)
		count_miss(load);

	enum step step =
		cause->is_sampled ? next_step(load, cause->service, cause->is_minor) : STEP_WAIT;
	bool is_held = load->files.count;

	if ((step == STEP_WAIT || step == STEP_POSTPONE) &&
	    cause->mapping->time <= load->mapping.time)
		return step == STEP_WAIT;
	if (!name_account_allows(load->loader->account, cause->service,
				 cause->is_sampled ? PRIORITY_HEADER : PRIORITY_CAPTURE) ||
	    !may_open(load->loader, cause) || !start_open(load, cause))
		return step != STEP_POSTPONE;
	if (is_held)
		held_files_remove(&load->loader->held, &load->hold);
	load->is_parked = false;
	return true;
}

const struct shared_table *loader_preview(const struct load *load, const struct mapping *mapping)
{
	const struct shared_table *preview =
		load->leader && load->leader->preview ? load->leader->preview : load->preview;

	return preview && mapping->time >= load->preview_since ? preview : NULL;
}

bool loader_drop(struct load *load)
{
	if (!load->is_parked)
		return false;
	if (load->files.count)
		held_files_remove(&load->loader->held, &load->hold);
	end_load(load);
	return true;
}

void loader_collect(struct loader *loader, uint64_t now)
{
	if (loader->tables.cache)
		table_cache_update(loader->tables.cache, now);
	load_threads_collect(&loader->threads);
	held_files_review(&loader->held, now);
}

const char *loader_take_hung_path(struct loader *loader)
{
	return load_threads_take_hung_path(&loader->threads);
}

bool loader_is_busy(const struct loader *loader)
{
	return loader->threads.jobs.total > 0;
}

const struct table_set *loader_tables(const struct loader *loader)
{
	return &loader->tables;
}

struct loader *loader_new(const struct table_cache_options *cache, uint64_t max_bytes,
			  struct name_account *account, struct hc_error *error)
{
	struct loader *loader = allocate(sizeof(*loader), error);

	if (!loader)
		return NULL;
	*loader = (struct loader){ .account = account,
				   .tables.bytes.bound = max_bytes,
				   .threads = { account->budget, .jobs.bound = MOST_JOBS } };
	held_files_begin(&loader->held, account, release_held_file);
	arc4random_buf(&loader->seed, sizeof(loader->seed));
	if (!(loader->sandbox = sandbox_new(error)) ||
	    !load_threads_start(&loader->threads, error)) {
		loader_stop(loader);
		loader_free(loader);
		return NULL;
	}
	if (cache->directory)
		loader->tables.cache = table_cache_open(cache, account, cache->failure);
	if (loader->tables.cache)
		loader->seed = table_cache_seed(loader->tables.cache);
	return loader;
}

void loader_stop(struct loader *loader)
{
	sandbox_stop(loader->sandbox);
	loader->has_stuck_thread = !load_threads_stop(&loader->threads);
	if (loader->tables.cache)
		loader->has_stuck_thread |= !table_cache_stop(loader->tables.cache);
}

void loader_free(struct loader *loader)
{
	if (loader->has_stuck_thread)
		return;
	sandbox_free(loader->sandbox);
	if (loader->tables.cache)
		table_cache_free(loader->tables.cache);
	table_set_free(&loader->tables);
	held_files_free(&loader->held);
	map_free(&loader->leaders);
	shares_free(&loader->threads.jobs);
	shares_free(&loader->work);
	free(loader);
}

bool loader_can_parse(const struct loader *loader)
{
	return !sandbox_has_died(loader->sandbox);
}
