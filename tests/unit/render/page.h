/* A stream whose contents a test can read. */
#pragma once

#include <stdio.h>

#include "unit/unit.h"

struct page {
	FILE *stream;
	char *text;
	size_t size;
};

static inline void page_free(struct page *page)
{
	fclose(page->stream);
	free(page->text);
}

#define PAGE(name)                                                \
	CLEANUP(page_free) struct page name = { .stream = NULL }; \
	(name).stream = open_memstream(&(name).text, &(name).size)

static inline const char *page_text(struct page *page)
{
	fflush(page->stream);
	return page->text;
}
