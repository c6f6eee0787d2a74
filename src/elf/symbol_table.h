/*
 * All that is kept of a binary, in one flat piece of memory, by offset in the file. A table is made
 * in the sandbox, so a lookup trusts nothing in it: a bad table gives bad answers and no more.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "elf/symbol_name.h"
#include "unwind/rule.h"

#define BUILD_ID_TEXT_SIZE 72
#define TABLE_PAGE_BITS 16
#define TABLE_SEGMENTS 4
#define TABLE_NAME_ROOM (SYMBOL_NAME_LIMIT + sizeof("@plt"))

/* A name that holds from `start` up to the next symbol's. */
struct table_symbol {
	uint32_t start;
	uint32_t name; /* an offset in the names */
};

/* A rule that holds likewise. These are several times as many, so they are kept by page. */
struct table_step {
	uint16_t start; /* within its page */
	uint16_t rule;  /* counting from 1; 0 for none */
};

/* A stretch of code in the file, and what its offsets lack of being addresses. */
struct table_segment {
	uint32_t start;
	uint32_t size;
	uint64_t bias;
};

/* The parts follow the header in the order of their counts. */
struct table_header {
	char build_id[BUILD_ID_TEXT_SIZE];
	struct table_segment segments[TABLE_SEGMENTS];
	uint32_t symbol_count;
	uint32_t page_count;
	uint32_t step_count;
	uint32_t rule_count;
	uint32_t names_size;
};

/* All that a table says of one place. */
struct table_answer {
	uint64_t offset;
	const char *symbol; /* "" in a table without its names */
	const struct rule *rule;
	uint32_t name; /* where the symbol lies in the names, or 0 */
};

struct symbol_table {
	const struct table_header *header;
	const struct table_symbol *symbols;
	const uint32_t *page_ends; /* how many steps there are up to the end of each page */
	const struct table_step *steps;
	const struct rule *rules;
	const char *names;           /* NULL if they were left on disk */
	struct name_pages *pages;    /* then, those that have been read; see table_cache.h */
	size_t size;                 /* in memory */
	struct table_answer *recent; /* by a hash of the offset */
	unsigned recent_bits;
};

/* Maps a file that can no longer change. NULL if it is not a table. */
struct symbol_table *symbol_table_map(int descriptor);

/* Takes over a mapping of all that comes before a table's names, even if it returns NULL. */
struct symbol_table *symbol_table_adopt_index(void *bytes, size_t size);

/* The same as symbol_table_map() for a copy of `bytes`. */
struct symbol_table *symbol_table_copy(const void *bytes, size_t size);
void symbol_table_free(struct symbol_table *table);

/* The name of the function at `offset`, or "". */
const char *table_symbol(const struct symbol_table *table, uint64_t offset);

/* The name that begins at `text`, or "" if it does not end within bounds. */
const char *symbol_table_checked_name(const char *text);

/* The segment that holds `offset`, or NULL. */
const struct table_segment *table_segment(const struct symbol_table *table, uint64_t offset);

/* How to unwind from `offset`, or NULL. Its fields may hold anything. */
const struct rule *table_rule(const struct symbol_table *table, uint64_t offset);

/* Both at once, from a cache if the place was asked about lately. Borrowed until the next call. */
const struct table_answer *symbol_table_look_up(const struct symbol_table *table, uint64_t offset);
