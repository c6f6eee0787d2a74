/* The second half of a tally: from the sums of single series to the tree. */
#pragma once

#include "analysis/readings/tally.h"

/* The strings of these three are numbers in the pool of the tally. */
struct sum_measure {
	uint32_t name;
	uint32_t unit;
	uint32_t flags;
};

/* A cgroup, or a task in one. */
struct sum_owner {
	uint64_t id;
	uint32_t boot_id;
	uint32_t hierarchy;
	uint32_t path;
	int32_t pid;
	/* Not part of the key. */
	uint32_t host;
	uint32_t container_id;
	uint32_t container;
	uint32_t pod;
	uint32_t unit;
	uint32_t node; /* in the tree being built */
};

struct sum {
	int64_t since;
	uint32_t owner;
	uint32_t measure;
	uint64_t domain;
	/* Not part of the key. */
	int64_t until; /* when it ended, or else the latest that it can live unlisted */
	bool ended;
	bool missing;   /* its last reading was */
	uint32_t flags; /* of its readings */
	uint64_t value;
	uint64_t peak; /* of a level */
};

struct sums {
	ROW_SET(struct sum_measure) measures;
	ROW_SET(struct sum_owner) owners;
	ROW_SET(struct sum) series;
};

/* Replaces the tally's tree with that of the series alive in its range. False without memory. */
bool tally_make_tree(struct tally *tally, struct sums *sums);

/* Folds the cgroups below `levels` into their ancestors' `self`. False without memory. */
bool tally_cut_tree(struct tally *tally, unsigned levels);
