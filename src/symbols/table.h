/*
 * All that is kept of a binary, in one flat piece of memory, by offset in the file. A table is made
 * in the sandbox, so a lookup trusts nothing in it: a bad table gives bad answers and no more.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "symbols/rule.h"

#define BUILD_ID_TEXT_SIZE 72

/* A value that holds from `start` up to the next range's. 0 stands for none. */
struct table_range {
	uint32_t start;
	uint32_t value;
};

/* The parts follow the header in the order of their counts. */
struct table_header {
	char build_id[BUILD_ID_TEXT_SIZE];
	uint32_t symbol_count; /* ranges, whose values are offsets in the names */
	uint32_t code_count;   /* ranges, whose values number the rules from 1 */
	uint32_t rule_count;
	uint32_t names_size;
};

struct table {
	const struct table_header *header;
	const struct table_range *symbols;
	const struct table_range *code;
	const struct rule *rules;
	const char *names;
	size_t size;
};

/* Maps a file that can no longer change. NULL if it is not a table. */
struct table *table_map(int descriptor);

/* The same for a copy of `bytes`. */
struct table *table_copy(const void *bytes, size_t size);
void table_free(struct table *table);

/* The name of the function at `offset`, or "". */
const char *table_symbol(const struct table *table, uint64_t offset);

/* How to unwind from `offset`, or NULL. Its fields may hold anything. */
const struct rule *table_rule(const struct table *table, uint64_t offset);
