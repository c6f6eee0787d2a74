#include "symbols/jit/jit.h"

#include <sys/queue.h>
#include <xxhash.h>

#include "base/worker.h"
#include "symbols/jit/jit_file.h"

#define READ_INTERVAL (40 * MILLISECOND)
#define SEARCH_INTERVAL (500 * MILLISECOND) /* at the most, for a process that has no file */

/* The same as JIT_FRESHNESS, while a service's readings are put off. */
#define MAX_STALENESS SECOND

#define MAX_IDLE (30 * MINUTE)
#define MAX_IDLE_WHEN_NEARLY_FULL (5 * SECOND)

/* Lines are added by the thread that drains the rings, so a service gets only so many at once. */
#define BYTES_OF_FIRST_READING (512 * KIB)
#define BYTES_OF_OTHERS JIT_FILE_MAX_LINE

enum {
	MAX_READINGS = 256,
	MAX_READINGS_OF_SERVICE = 32,
	PAGE_BITS = 12,
	NAMELESS_PAGES = 64,
};

struct process {
	uint64_t key;
	uint64_t service;
	TAILQ_ENTRY(process) by_use;
	uint64_t used;
	uint64_t first_sample;
	struct code_map names;
	uint64_t counted_bytes;            /* of the names, in the service's share */
	uint64_t nameless[NAMELESS_PAGES]; /* pages for which a sample has waited in vain */

	/* What `names` has is up to date. If `wanted` is set, the file may name other code too. */
	struct jit_regions *wanted; /* for the next search */
	uint64_t search_failed;     /* when, or 0 */
	bool has_searched;          /* since the last reading */

	struct jit_file file;
	uint64_t read_at;   /* every line written by this time is known; 0 at first */
	uint64_t postponed; /* for name_account_postpone() */
	bool has_file;
	bool behind;
	bool reading; /* or searching */
	bool counted; /* as a failure */
};

struct jit {
	struct name_account *account;
	struct worker *reader;
	struct worker *searcher;
	struct map processes;
	TAILQ_HEAD(, process) by_use; /* the longest unused first */
	struct shares bytes;
	struct shares process_counts;
	struct shares readings;
	struct shares searches;
	uint64_t now;
	uint64_t horizon;
	uint64_t next_sweep;
	uint64_t refused; /* for name_account_postpone() */
};

struct reading {
	struct job job;
	struct jit *jit;
	struct process *process;
	struct mapping_owner owner;
	struct jit_file file;
	uint64_t service;
	size_t limit;
	uint64_t began;
	struct jit_news news;

	/* Of a search. */
	struct jit_regions regions;
	struct code_map found;
	enum jit_search_outcome outcome;
};

bool jit_may_own(const struct mapped_file *file)
{
	static const char *const prefixes[] = {
		"//anon",  "[anon",          "[heap]", "[stack",
		"/memfd:", "/anon_hugepage", "/SYSV",  "/dev/zero"
	};

	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (has_prefix(file->path, prefixes[i]))
			return true;
	return false;
}

uint64_t jit_key(const struct mapping_owner *owner)
{
	const uint64_t identity[] = { (uint64_t)owner->pid, owner->since };

	return XXH3_64bits(identity, sizeof(identity));
}

static void run_reading(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	reading->began = clock_monotonic();
	jit_file_read(&reading->file, &reading->owner, reading->limit, &reading->news);
}

static void run_search(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	reading->outcome = jit_file_search(&reading->file, &reading->owner, &reading->regions,
					   &reading->found);
}

/*
 * Lines bear no times. These came after the last reading and by the file's last change, and the
 * samples that prompted this reading are more likely to have followed them than not.
 */
static uint64_t date_lines(const struct reading *reading)
{
	int64_t changed = reading->news.changed - clock_offset(CLOCK_REALTIME);
	int64_t guess = MIN(changed, (int64_t)reading->began) - READ_INTERVAL;
	uint64_t previous = reading->process->read_at;

	return previous ? (uint64_t)MAX(guess, (int64_t)previous) : 0;
}

static void count_bytes(struct jit *jit, struct process *process)
{
	shares_remove(&jit->bytes, process->service, process->counted_bytes);
	process->counted_bytes = process->names.bytes;
	shares_add(&jit->bytes, process->service, process->counted_bytes);
}

static void count_failure(struct jit *jit, struct process *process)
{
	if (!process->counted)
		shares_add(&jit->account->unreadable, process->service, 1);
	process->counted = true;
}

/* From now on, the file is searched for whatever is not in memory. */
static void expect_gaps(struct jit *jit, struct process *process)
{
	if (process->wanted)
		return;
	process->wanted = calloc(1, sizeof(*process->wanted));
	if (process->wanted)
		process->wanted->bits = JIT_SEARCH_REGION_BITS;
	else
		count_failure(jit, process);
}

static void take_news(struct jit *jit, struct process *process, struct reading *reading)
{
	struct jit_news *news = &reading->news;

	if (news->skipped) {
		code_map_trim(&process->names, UINT64_MAX);
		expect_gaps(jit, process);
	}
	if ((news->lines.size && !jit_news_apply(news, date_lines(reading), &process->names)) ||
	    news->incomplete)
		count_failure(jit, process);
	code_map_collect(&process->names, jit->horizon);
	process->file = reading->file;
	process->has_file = news->exists;
	process->behind = news->more;
	if (!news->more)
		process->read_at = reading->began;
}

static void take_found(struct jit *jit, struct process *process, struct reading *reading)
{
	struct jit_regions *wanted = process->wanted;

	wanted->count = 0;
	if (reading->outcome == JIT_SEARCH_TOO_WIDE && wanted->bits)
		wanted->bits -= MIN(wanted->bits, 4);
	else if (reading->outcome != JIT_SEARCH_DONE ||
		 !code_map_fill_from(&process->names, &reading->found))
		process->search_failed = jit->now;
}

static void finish_reading(struct job *job)
{
	AUTO_FREE struct reading *reading = (struct reading *)job;
	struct process *process = reading->process;
	struct jit *jit = reading->jit;
	bool is_search = job->run == run_search;
	bool is_slow = is_search || reading->news.lines.size;
	uint64_t began = is_slow ? thread_cpu_ns() : 0;

	process->reading = false;
	process->has_searched = is_search;
	if (job->ran)
		(is_search ? take_found : take_news)(jit, process, reading);
	buffer_free(&reading->news.lines);
	code_map_free(&reading->found);
	count_bytes(jit, process);
	shares_remove(is_search ? &jit->searches : &jit->readings, reading->service, 1);
	cpu_budget_spend(jit->account->budget, reading->service,
			 job->cpu_ns + (is_slow ? thread_cpu_ns() - began : 0));
}

static void start_reading(struct jit *jit, struct process *process,
			  const struct mapping_owner *owner)
{
	/* They take turns, so that neither new lines nor old ones wait for ever. */
	bool is_search = process->wanted && process->wanted->count && !process->has_searched &&
			 !shares_used(&jit->searches, process->service);
	struct shares *jobs = is_search ? &jit->searches : &jit->readings;
	uint64_t others = shares_used(jobs, process->service);

	if (others >= MAX_READINGS_OF_SERVICE || !shares_allow(jobs, process->service, 1))
		return;

	struct reading *reading = malloc(sizeof(*reading));

	if (!reading)
		return;
	*reading = (struct reading){
		.job = { .run = is_search ? run_search : run_reading, .finish = finish_reading },
		.jit = jit,
		.process = process,
		.owner = *owner,
		.file = process->file,
		.service = process->service,
		.limit = others ? BYTES_OF_OTHERS : BYTES_OF_FIRST_READING,
	};
	if (is_search)
		reading->regions = *process->wanted;
	process->reading = worker_submit(is_search ? jit->searcher : jit->reader, &reading->job);
	if (process->reading)
		shares_add(jobs, process->service, 1);
	else
		free(reading);
}

static void move_to_service(struct jit *jit, struct process *process, uint64_t service)
{
	shares_remove(&jit->process_counts, process->service, 1);
	shares_remove(&jit->bytes, process->service, process->counted_bytes);
	process->service = service;
	shares_add(&jit->process_counts, service, 1);
	shares_add(&jit->bytes, service, process->counted_bytes);
}

static struct process *add_process(struct jit *jit, uint64_t key, uint64_t service)
{
	AUTO_FREE struct process *process =
		shares_allow(&jit->process_counts, service, 1) ? malloc(sizeof(*process)) : NULL;

	if (!process || !map_put(&jit->processes, key, process))
		return NULL;
	*process =
		(struct process){ .key = key, .service = service, .names.max_bytes = UINT64_MAX };
	shares_add(&jit->process_counts, service, 1);
	return TAKE(process);
}

/* NULL if its service has its share of them. */
static struct process *get_process(struct jit *jit, const struct mapping_owner *owner,
				   uint64_t time)
{
	uint64_t key = jit_key(owner);
	struct process *process = map_get(&jit->processes, key);

	if (process && process->used == jit->now && process->first_sample)
		return process;

	uint64_t service = name_account_service(jit->account, owner, time);

	if (process)
		TAILQ_REMOVE(&jit->by_use, process, by_use);
	else if (!(process = add_process(jit, key, service)))
		return NULL;
	if (process->service != service)
		move_to_service(jit, process, service);
	process->used = jit->now;
	TAILQ_INSERT_TAIL(&jit->by_use, process, by_use);
	return process;
}

void jit_notice(struct jit *jit, const struct mapping_owner *owner)
{
	struct process *process = get_process(jit, owner, jit->now);

	if (process && !process->reading && !process->read_at && !process->behind &&
	    name_account_allows(jit->account, process->service, PRIORITY_SMALL))
		start_reading(jit, process, owner);
}

/* A runtime that writes a file at all usually begins soon after it starts. */
static uint64_t interval_of(const struct process *process)
{
	uint64_t watched = process->read_at - MIN(process->read_at, process->first_sample);

	if (process->has_file)
		return READ_INTERVAL;
	return MIN(MAX(watched / 4, READ_INTERVAL), SEARCH_INTERVAL);
}

/* Whether a sample in code that the file does not list has waited for long enough. */
static bool gives_up(struct process *process, uint64_t address, uint64_t time)
{
	uint64_t page = address >> PAGE_BITS;
	uint64_t *nameless = &process->nameless[page % NAMELESS_PAGES];

	if (process->read_at >= time + JIT_GRACE)
		*nameless = page;
	return *nameless == page && process->read_at >= time;
}

static bool is_settled(struct process *process, bool is_named, uint64_t address, uint64_t time)
{
	if (process->read_at < process->first_sample)
		return false;
	if (!process->has_file)
		return time <= process->read_at + 2 * SEARCH_INTERVAL;
	return is_named ? time <= process->read_at + JIT_FRESHNESS
			: gives_up(process, address, time);
}

/* Whether the file may have a line for an address that is not in memory. If so, it is wanted. */
static bool needs_search(struct jit *jit, struct process *process, uint64_t address, uint64_t time)
{
	if (!process->wanted)
		return false;
	if (!process->has_file ||
	    (process->search_failed && time <= process->search_failed + SEARCH_INTERVAL)) {
		count_failure(jit, process);
		return false;
	}
	jit_regions_add(process->wanted, address);
	return true;
}

/* Returns false if that is put off, because the service is over its share. */
static bool keep_up(struct jit *jit, struct process *process, const struct mapping_owner *owner)
{
	if (process->reading)
		return true;
	if (!name_account_allows(jit->account, process->service, PRIORITY_SMALL))
		return false;
	start_reading(jit, process, owner);
	return true;
}

bool jit_find(struct jit *jit, const struct mapping_owner *owner, uint64_t address, uint64_t time,
	      struct location *location)
{
	struct process *process = get_process(jit, owner, time);

	location->state = CODE_LATE;
	if (!process) {
		name_account_postpone(jit->account, name_account_service(jit->account, owner, time),
				      &jit->refused);
		return true;
	}
	if (!process->first_sample)
		process->first_sample = time;

	const struct code *code = code_map_find(&process->names, address, time);
	bool settled = (code || !needs_search(jit, process, address, time)) &&
		       is_settled(process, code && *code->name, address, time);
	/* Reading ahead of need spares the samples of a busy process from waiting. */
	bool is_due =
		!settled || process->behind || jit->now >= process->read_at + interval_of(process);
	bool is_put_off =
		is_due && !keep_up(jit, process, owner) && !settled && jit->now >= time + JIT_GRACE;

	if (code)
		code_map_use(code, jit->now);
	/* Until the end of the file has been reached, a later line may overrule this one. */
	if (code && (process->read_at || !process->behind) &&
	    (!is_put_off || time <= process->read_at + MAX_STALENESS))
		location->symbol = code->name;
	if (*location->symbol)
		location->state = CODE_READ;
	else if (is_put_off)
		name_account_postpone(jit->account, process->service, &process->postponed);
	else if (settled && process->counted)
		location->state = CODE_UNREADABLE;
	else if (settled)
		location->state = process->has_file ? CODE_READ : CODE_UNLISTED;
	return settled || is_put_off;
}

static void free_process(struct process *process)
{
	code_map_free(&process->names);
	free(process->wanted);
	free(process);
}

static void forget(struct jit *jit, struct process *process)
{
	shares_remove(&jit->bytes, process->service, process->counted_bytes);
	shares_remove(&jit->process_counts, process->service, 1);
	TAILQ_REMOVE(&jit->by_use, process, by_use);
	map_remove(&jit->processes, process->key);
	free_process(process);
}

/* Over its share once a quarter of the bound is left free, so that this is seldom needed. */
static bool holds_too_much(const struct shares *shares, uint64_t service)
{
	return shares_exceed(shares, service, shares->bound / 4 * 3);
}

static void forget_idle_processes(struct jit *jit)
{
	bool is_nearly_full = jit->process_counts.total > JIT_MAX_PROCESSES / 4 * 3;
	uint64_t least_idle = is_nearly_full ? MAX_IDLE_WHEN_NEARLY_FULL : MAX_IDLE;

	for (struct process *next = TAILQ_FIRST(&jit->by_use), *process;
	     (process = next) && jit->now >= process->used + least_idle;) {
		next = TAILQ_NEXT(process, by_use);
		if (!process->reading && (jit->now >= process->used + MAX_IDLE ||
					  holds_too_much(&jit->process_counts, process->service)))
			forget(jit, process);
	}
}

/* Drops the names that no sample has needed since `time`, of the services that have too many. */
static void trim_names(struct jit *jit, uint64_t time)
{
	struct process *process;

	TAILQ_FOREACH(process, &jit->by_use, by_use)
	{
		if (!process->names.bytes || !holds_too_much(&jit->bytes, process->service))
			continue;

		uint64_t began = thread_cpu_ns();

		if (code_map_trim(&process->names, time))
			expect_gaps(jit, process);
		code_map_collect(&process->names, MAX(jit->horizon, time));
		count_bytes(jit, process);
		cpu_budget_spend(jit->account->budget, process->service, thread_cpu_ns() - began);
	}
}

void jit_update(struct jit *jit, uint64_t now, uint64_t horizon)
{
	jit->now = now;
	jit->horizon = horizon;
	/* Before more come, so that the samples which wait for those find them. */
	if (jit->bytes.total > jit->bytes.bound) {
		trim_names(jit, MAX(now - MIN(now, MINUTE), 1));
		trim_names(jit, now - MIN(now, SECOND));
		trim_names(jit, UINT64_MAX);
	}
	worker_collect(jit->reader);
	worker_collect(jit->searcher);
	if (now >= jit->next_sweep) {
		forget_idle_processes(jit);
		jit->next_sweep = now + SECOND;
	}
}

struct jit *jit_new(struct name_account *account, uint64_t max_bytes, struct hc_error *error)
{
	struct jit *jit = allocate(sizeof(*jit), error);

	if (!jit)
		return NULL;
	*jit = (struct jit){ .account = account,
			     .bytes.bound = max_bytes,
			     .process_counts.bound = JIT_MAX_PROCESSES,
			     .readings.bound = MAX_READINGS / 2,
			     .searches.bound = MAX_READINGS,
			     .now = clock_monotonic() };
	TAILQ_INIT(&jit->by_use);
	if (!(jit->reader = worker_new("jit-maps", MAX_READINGS, error)) ||
	    !(jit->searcher = worker_new("jit-search", MAX_READINGS, error)))
		jit_free(TAKE(jit));
	return jit;
}

void jit_free(struct jit *jit)
{
	if (!jit || !worker_free_unless_stuck(jit->reader) ||
	    !worker_free_unless_stuck(jit->searcher))
		return;
	map_for_each(entry, &jit->processes)
		free_process(entry->value);
	map_free(&jit->processes);
	shares_free(&jit->bytes);
	shares_free(&jit->process_counts);
	shares_free(&jit->readings);
	shares_free(&jit->searches);
	free(jit);
}
