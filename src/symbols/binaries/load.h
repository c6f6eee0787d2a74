/* One file on its way through the loader, and the steps that its threads take with it. */
#pragma once

#include <sys/stat.h>

#include "base/worker.h"
#include "symbols/binaries/held_files.h"
#include "symbols/cache/table_set.h"
#include "symbols/process_files.h"

struct load;

enum load_outcome {
	LOAD_UNREACHABLE, /* for now; also if descriptors ran out */
	LOAD_TIMED_OUT,   /* in the sandbox, by the fault of the file or of its filesystem */
	LOAD_UNCHANGED,   /* the file still has the stamp that the caller knew */
	LOAD_READ,
	LOAD_ABANDONED, /* no sample needed it, or it changed while it was read */
};

struct load_result {
	enum load_outcome outcome;
	uint64_t since; /* the time of the mapping through which the file was opened */
	uint64_t time;  /* just before the file was last looked at */
	struct file_stamp stamp;
	/* Borrowed. After a failure, as much as was had before it, or NULL. */
	struct shared_table *shared;
};

typedef void load_receiver(void *context, const struct load_result *result);

/* O_PATH handles. */
struct load_files {
	int root;
	int handles[1 + MAX_DEBUG_FILES]; /* the binary first */
	size_t count;                     /* 0 while it is not open */
	uint64_t device;
};

/* What load_threads.c keeps of the step that is under way. */
struct load_step {
	struct load_threads *threads;
	void (*finish)(struct load *load);
	TAILQ_ENTRY(load) link;
	unsigned thread;
	bool is_waiting;     /* for a slice */
	uint64_t since;      /* when it was last offered a slice, or came back from one */
	uint64_t waited_ns;  /* by then, while the budget had no room */
	uint64_t granted_ns; /* that others must leave room for */
	uint64_t cpu_ns;     /* so far */
};

struct load {
	struct job job;
	struct mapping mapping; /* with a copy of its file */
	struct mapping_owner owner;
	struct file_stamp known;
	const struct sandbox *sandbox;
	uint64_t seed;
	uint64_t slice_ns; /* how long a step may run in the sandbox this time */
	struct load_step step;

	/* What the steps find. */
	struct load_result result;
	struct load_files files;
	struct stat status; /* of the binary, when it was opened */
	bool is_another;    /* than was opened before, so what was found in that is void */
	bool may_block_unmount;
	bool has_outline;
	struct sandbox_process process;
	struct table_request request;
	struct outline outline;
	struct symbol_table *table;
	uint64_t cpu_ns; /* in the sandbox, and not charged yet */

	/* The loader's own. */
	struct loader *loader;
	load_receiver *receive;
	void *context;
	uint64_t service;
	struct held_file hold;
	bool is_parked; /* no thread has it, and none will until it is asked for */
	bool is_wanted; /* by a sample, since it was last parked */
	bool is_minor;  /* as were all its causes since then */
	bool tried_header;
	bool tried_cache;
	unsigned missed_periods;      /* of the account, in which a sample found it parked */
	uint64_t last_missed;         /* one more than the last of them */
	enum load_outcome failure;    /* while its header is read as a last resort */
	uint64_t preview_since;       /* a copy of `result.since`, which a thread may be writing */
	struct shared_table *preview; /* its header, or its names as well; or NULL */
	struct load *leader;          /* that is making the table which it waits for */
	struct load *follower;        /* the next that waits for the same table */
};

/* Fills in what comes from `mapping`. NULL when memory runs out. */
struct load *load_new(const struct mapping *mapping);
void load_free(struct load *load);

/* The last close of a deleted file frees its blocks, which takes time and may wait for a disk. */
void load_close_files(struct load_files *files);

/*
 * The steps. Each may block, and sets the outcome unless it is worth trying again. The last two are
 * to be run again while `process` is paused.
 */
void load_open(struct job *job); /* or checks that what is open has not changed */
void load_outline(struct job *job);
void load_parse(struct job *job);
