/*
 * Finds the names of a few stretches of code in a map file that is too large to keep. The file is
 * read from its end, since the last line for an address is the one that holds.
 */
#pragma once

#include "base/units.h"
#include "symbols/code_map.h"

#define JIT_SEARCH_MAX_BYTES (256 * MIB) /* of a file's end */

enum {
	JIT_SEARCH_MAX_REGIONS = 64,
	JIT_SEARCH_REGION_BITS = 17, /* at first */
};

/* Aligned stretches of addresses. Set `bits` in a zeroed one. */
struct jit_regions {
	uint64_t numbers[JIT_SEARCH_MAX_REGIONS]; /* ascending: each is an address >> `bits` */
	size_t count;
	unsigned bits;
};

enum jit_search_outcome {
	JIT_SEARCH_FAILED,
	JIT_SEARCH_TOO_WIDE, /* the regions have too many lines; ask for smaller ones */
	JIT_SEARCH_DONE,
};

/* Adds the region that holds `address`, if there is room. */
void jit_regions_add(struct jit_regions *regions, uint64_t address);

/*
 * Looks through the lines from `start` to `end` of an open file. When it is done, `found`, which
 * must be empty, covers the regions exactly, with the name "" wherever no line does. Blocks.
 */
enum jit_search_outcome jit_search(int file, uint64_t start, uint64_t end,
				   const struct jit_regions *regions, struct code_map *found);

/* Parses "START SIZE NAME", which ends in a NUL. The name is borrowed, and may end in a CR. */
bool jit_line_parse(const char *line, struct code *code);
