/*
 * A table on disk: a header, the table, and a checksum for each page of its names. The file is read
 * and never mapped, so nothing that happens to it can raise a signal. Every function may block.
 */
#pragma once

#include <stdbool.h>

#include "base/units.h"
#include "elf/symbol_table.h"

#define NAME_PAGE_SIZE (8 * KIB)

/* A page runs on into the next, so that each name which begins in it is whole. */
struct name_page {
	char text[NAME_PAGE_SIZE + TABLE_NAME_ROOM];
};

/* Where a table's names lie in its file. */
struct table_layout {
	uint64_t content; /* the table's key, which seeds its checksums */
	uint64_t names_offset;
	uint64_t names_size;
};

static inline size_t name_page_count(uint64_t names_size)
{
	return howmany(names_size, NAME_PAGE_SIZE);
}

uint64_t table_file_size(const struct symbol_table *table);

/* `table` must be one from symbol_table_map(). */
bool table_file_write(int file, uint64_t content, const struct symbol_table *table);

/* The table without its names; NULL if the file is damaged, or is that of another key. */
struct symbol_table *table_file_read_index(int file, uint64_t content);

struct table_layout table_file_layout(uint64_t content, const struct symbol_table *index);

/* False if the page is damaged. */
bool table_file_read_page(int file, const struct table_layout *layout, size_t number,
			  struct name_page *page);
