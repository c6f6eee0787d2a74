/*
 * Named stretches of code that come and go while we record: a JIT's functions, BPF programs and
 * modules. What is replaced is kept for a while, so a lookup is by time. A zeroed map is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#define CODE_RETIRED_LIMIT 16384
#define CODE_PRESENT UINT64_MAX

struct code {
	uint64_t start;
	uint64_t end;
	uint64_t since;
	uint64_t until;     /* CODE_PRESENT until any part of it is replaced or removed */
	const char *binary; /* a constant, or NULL */
	const char *name;   /* "" where there is known to be no code */
	uint64_t used;      /* as of code_map_use() */
};

struct code_map {
	void *present;                /* a search tree of code that does not overlap */
	ARRAY(struct code *) retired; /* by `until` */
	uint64_t latest;              /* nothing is replaced or removed before this any more */
	uint64_t bytes;
	uint64_t max_bytes; /* the owner's to set */
};

/*
 * Copies `code`, with its name shortened. From its `since` on it hides whatever it overlaps.
 * Returns false if a name was lost for want of room; what it overlaps is hidden even then.
 */
bool code_map_add(struct code_map *map, const struct code *code);
bool code_map_remove(struct code_map *map, uint64_t start, uint64_t end, uint64_t time);

/* Copies `code` to those parts of its place where there is nothing. False for want of room. */
bool code_map_fill(struct code_map *map, const struct code *code);

/* The same for all that is present in `source`. */
bool code_map_fill_from(struct code_map *map, const struct code_map *source);

/*
 * What lay at `address` at `time`; failing that, the first to come there later; or NULL. Borrowed
 * until the next code_map_collect().
 */
const struct code *code_map_find(const struct code_map *map, uint64_t address, uint64_t time);

/* Notes that code which was found is needed at `time`. */
static inline void code_map_use(const struct code *code, uint64_t time)
{
	((struct code *)code)->used = time;
}

/* Forgets the present code that has not been used since `time`. Returns whether there was any. */
bool code_map_trim(struct code_map *map, uint64_t time);

/* Forgets what had gone by `horizon`, and all but the last CODE_RETIRED_LIMIT to go. */
void code_map_collect(struct code_map *map, uint64_t horizon);

void code_map_free(struct code_map *map);
