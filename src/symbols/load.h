/* One file on its way through the loader, and the steps that its threads take with it. */
#pragma once

#include "base/worker.h"
#include "symbols/loader.h"

struct load {
	struct job job;
	struct mapping mapping; /* with a copy of its file */
	struct mapping_owner owner;
	struct file_stamp known;
	const struct sandbox *sandbox;
	uint64_t seed;

	/* What the steps find. */
	struct load_result result;
	int root;
	int files[1 + MAX_DEBUG_FILES]; /* O_PATH handles, the binary first */
	size_t file_count;              /* 0 once there is nothing more to do with them */
	struct table_request request;
	struct survey survey;
	struct table *table;

	/* The loader's own. */
	struct loader *loader;
	load_receiver *receive;
	void *context;
	struct load *follower; /* the next that waits for the same table */
};

/* Fills in what comes from `mapping`. NULL when memory runs out. */
struct load *load_new(const struct mapping *mapping);
void load_close_files(struct load *load);
void load_free(struct load *load);

/* The steps, in order. Each may block, and sets the outcome unless it is worth trying again. */
void load_open(struct job *job);
void load_survey(struct job *job);
void load_parse(struct job *job);
