/* The pages of a stored table's names that are in memory, and those that samples wait for. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "budget/shares.h"
#include "symbols/cache/table_file.h"

enum {
	NAME_PAGES_MOST_WANTED = 512
};

struct resident_page {
	struct name_pages *pages;
	uint64_t used;
	uint32_t number;
	bool is_read; /* until then, only the thread that reads it may touch `page` */
	struct name_page page;
};

typedef ARRAY(struct resident_page *) page_list;

/* What all the tables of a cache have in common. */
struct page_pool {
	struct shares bytes;
	uint64_t now;
};

struct name_pages {
	struct page_pool *pool;
	struct table_layout layout;
	uint64_t service;
	struct map resident; /* by number */
	page_list wanted;    /* those that are still to be given to a reader */
	bool is_reading;
	bool has_failed; /* no more pages will come */
	bool is_released;
};

/* The name at an offset in the names, borrowed until the next trim; or NULL while it is on disk. */
const char *name_pages_find(struct name_pages *pages, uint32_t name);

/* Drops the pages that have been read and were last used before `time`. */
void name_pages_trim(struct name_pages *pages, uint64_t time);

void name_pages_free(struct name_pages *pages);
