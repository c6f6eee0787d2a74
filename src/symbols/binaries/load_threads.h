/*
 * The threads on which loads take their steps. A step in the sandbox runs in slices, each of which
 * the CPU budget has room for. In between its process is stopped, and it holds up no thread.
 */
#pragma once

#include "base/timed_worker.h"
#include "symbols/binaries/load.h"

/* Opening never waits for parsing, nor a small binary for a large one. */
enum load_thread {
	THREAD_OPEN,
	THREAD_SMALL,
	THREAD_OUTLINE, /* of large files, like the next two */
	THREAD_NAMES,
	THREAD_RULES,
	THREAD_CLOSE,
	THREAD_COUNT
};

/* Set `budget` and the bound of `jobs` in a zeroed one. */
struct load_threads {
	struct cpu_budget *budget; /* borrowed, or NULL */
	struct shares jobs;        /* closings, and the loads that the owner adds */
	struct timed_worker *workers[THREAD_COUNT];
	TAILQ_HEAD(, load) parsing; /* those with a step in the sandbox, the oldest first */
	struct shares paused;       /* processes, which keep their memory */
	uint64_t granted_ns;        /* in slices that have not been charged yet */
	bool is_stopping;
};

typedef void load_finisher(struct load *load);

/* It needs stopping even after a failure. */
bool load_threads_start(struct load_threads *threads, struct hc_error *error);

/* Finishes every step. False if a thread is stuck, and nothing that it uses may be freed. */
bool load_threads_stop(struct load_threads *threads);

/* Runs load_open(). False if there is no room, and then `finish` is not called. */
bool load_threads_open(struct load_threads *threads, struct load *load, load_finisher *finish);

/* Runs a step in the sandbox to its end. If there is no room, `finish` is called at once. */
void load_threads_parse(struct load_threads *threads, struct load *load, enum load_thread thread,
			void (*step)(struct job *job), load_finisher *finish);

/* Takes the load's files from it. */
void load_threads_close(struct load_threads *threads, struct load *load);

/* Finishes the steps that have ended, and continues those for which the budget has room. */
void load_threads_collect(struct load_threads *threads);

/* Whether a small step of the service would begin at once. */
bool load_threads_have_room(const struct load_threads *threads, uint64_t service);

/* Whether a step of the service has waited for the budget for longer than samples should. */
bool load_threads_are_behind(const struct load_threads *threads, uint64_t service);
bool load_is_behind(const struct load *load);

/* A file that has just been found to hang, or NULL. Borrowed until the next collection. */
const char *load_threads_take_hung_path(struct load_threads *threads);
