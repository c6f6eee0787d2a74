#include "symbols/jit.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>
#include <xxhash.h>

#include "base/worker.h"
#include "symbols/jit_file.h"

#define READ_INTERVAL (40 * MILLISECOND)
#define SEARCH_INTERVAL (500 * MILLISECOND) /* at the most, for a process that has no file */

#define MAX_IDLE (30 * MINUTE)
#define MAX_IDLE_WHEN_CROWDED (5 * SECOND)

/* Lines are added by the thread that drains the rings, so only this many bytes at each update. */
#define BYTES_PER_UPDATE (512 * KIB)

enum {
	MAX_READINGS = 256,
	PAGE_BITS = 12,
	NAMELESS_PAGES = 64,
};

struct process {
	uint64_t key;
	TAILQ_ENTRY(process) by_use;
	uint64_t used;
	uint64_t first_sample;
	struct code_map names;
	uint64_t nameless[NAMELESS_PAGES]; /* pages for which a sample has waited in vain */

	struct jit_file file;
	uint64_t read_at; /* every line written by this time is known; 0 at first */
	bool has_file;
	bool behind;
	bool reading;
	bool counted; /* as a failure */
};

struct jit {
	struct worker *worker;
	_Atomic size_t allowance; /* of bytes, until the next update */
	struct map processes;
	TAILQ_HEAD(, process) by_use; /* the longest unused first */
	uint64_t bytes;
	uint64_t now;
	uint64_t horizon;
	uint64_t failures;
	uint64_t last_refused; /* the key of a process for which there was no room */
};

struct reading {
	struct job job;
	struct jit *jit;
	struct process *process;
	struct mapping_owner owner;
	struct jit_file file;
	uint64_t began;
	struct jit_news news;
};

bool jit_may_own(const struct mapped_file *file)
{
	static const char *const prefixes[] = {
		"//anon",  "[anon",          "[heap]", "[stack",
		"/memfd:", "/anon_hugepage", "/SYSV",  "/dev/zero"
	};

	for (size_t i = 0; i < LENGTH(prefixes); i++)
		if (strncmp(file->path, prefixes[i], strlen(prefixes[i])) == 0)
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
	size_t allowance = atomic_exchange(&reading->jit->allowance, 0);

	reading->began = clock_monotonic();
	jit_file_read(&reading->file, &reading->owner, MIN(allowance, BYTES_PER_UPDATE),
		      &reading->news);
	reading->jit->allowance += allowance - reading->news.lines.size;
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

static void take_news(struct jit *jit, struct process *process, struct reading *reading)
{
	struct code_map *names = &process->names;
	struct jit_news *news = &reading->news;

	jit->bytes -= names->bytes;
	names->max_bytes = MIN(JIT_MAX_PROCESS_BYTES, JIT_MAX_BYTES - jit->bytes);
	if (news->lines.size && !jit_news_apply(news, date_lines(reading), names))
		news->incomplete = true;
	code_map_collect(names, jit->horizon);
	jit->bytes += names->bytes;

	jit->failures += news->incomplete && !process->counted;
	process->counted |= news->incomplete;
	process->file = reading->file;
	process->has_file = news->exists;
	process->behind = news->more;
	if (!news->more)
		process->read_at = reading->began;
}

static void finish_reading(struct job *job)
{
	struct reading *reading = (struct reading *)job;

	reading->process->reading = false;
	if (job->ran)
		take_news(reading->jit, reading->process, reading);
	buffer_free(&reading->news.lines);
	free(reading);
}

static void start_reading(struct jit *jit, struct process *process,
			  const struct mapping_owner *owner)
{
	struct reading *reading = process->reading ? NULL : malloc(sizeof(*reading));

	if (!reading)
		return;
	*reading = (struct reading){ .job = { .run = run_reading, .finish = finish_reading },
				     .jit = jit,
				     .process = process,
				     .owner = *owner,
				     .file = process->file };
	process->reading = worker_submit(jit->worker, &reading->job);
	if (!process->reading)
		free(reading);
}

/* NULL if there is no room for it. */
static struct process *get_process(struct jit *jit, const struct mapping_owner *owner)
{
	uint64_t key = jit_key(owner);
	struct process *process = map_get(&jit->processes, key);

	if (process) {
		TAILQ_REMOVE(&jit->by_use, process, by_use);
	} else {
		if (jit->processes.count < JIT_MAX_PROCESSES)
			process = calloc(1, sizeof(*process));
		if (!process || !map_put(&jit->processes, key, process)) {
			jit->failures += key != jit->last_refused;
			jit->last_refused = key;
			free(process);
			return NULL;
		}
		process->key = key;
	}
	process->used = jit->now;
	TAILQ_INSERT_TAIL(&jit->by_use, process, by_use);
	return process;
}

void jit_notice(struct jit *jit, const struct mapping_owner *owner)
{
	struct process *process = get_process(jit, owner);

	if (process && !process->read_at)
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

bool jit_find(struct jit *jit, const struct mapping_owner *owner, uint64_t address, uint64_t time,
	      struct location *location)
{
	struct process *process = get_process(jit, owner);

	location->state = CODE_UNREADABLE;
	if (!process)
		return true;
	if (!process->first_sample)
		process->first_sample = time;

	const struct code *code = code_map_find(&process->names, address, time);
	bool settled = is_settled(process, code, address, time);

	/* Reading ahead of need spares the samples of a busy process from waiting. */
	if (!settled || process->behind || jit->now >= process->read_at + interval_of(process))
		start_reading(jit, process, owner);
	/* Until the end of the file has been reached, a later line may overrule this one. */
	if (code && (process->read_at || !process->behind))
		location->symbol = code->name;
	if (!*location->symbol && !settled)
		location->state = CODE_LATE;
	else if (*location->symbol || !process->counted)
		location->state =
			*location->symbol || process->has_file ? CODE_READ : CODE_UNLISTED;
	return settled;
}

static void forget(struct jit *jit, struct process *process)
{
	jit->bytes -= process->names.bytes;
	code_map_free(&process->names);
	TAILQ_REMOVE(&jit->by_use, process, by_use);
	map_remove(&jit->processes, process->key);
	free(process);
}

void jit_update(struct jit *jit, uint64_t now, uint64_t horizon)
{
	jit->now = now;
	jit->horizon = horizon;
	worker_collect(jit->worker);
	jit->allowance = BYTES_PER_UPDATE;
	for (struct process *idlest; (idlest = TAILQ_FIRST(&jit->by_use)) && !idlest->reading;) {
		bool crowded = jit->bytes > JIT_MAX_BYTES / 4 * 3 ||
			       jit->processes.count > JIT_MAX_PROCESSES / 4 * 3;

		if (now < idlest->used + (crowded ? MAX_IDLE_WHEN_CROWDED : MAX_IDLE))
			break;
		forget(jit, idlest);
	}
}

uint64_t jit_take_failures(struct jit *jit)
{
	uint64_t failures = jit->failures;

	jit->failures = 0;
	return failures;
}

struct jit *jit_new(struct hc_error *error)
{
	AUTO_FREE struct jit *jit = calloc(1, sizeof(*jit));

	if (!jit) {
		error_memory(error);
		return NULL;
	}
	TAILQ_INIT(&jit->by_use);
	jit->now = clock_monotonic();
	jit->allowance = BYTES_PER_UPDATE;
	jit->worker = worker_new("jit-maps", MAX_READINGS, error);
	return jit->worker ? TAKE(jit) : NULL;
}

void jit_free(struct jit *jit)
{
	if (!jit || !worker_free_unless_stuck(jit->worker))
		return;
	map_for_each(entry, &jit->processes) {
		code_map_free(&((struct process *)entry->value)->names);
		free(entry->value);
	}
	map_free(&jit->processes);
	free(jit);
}
