#include "symbols/cache/name_pages.h"

static void free_page(struct resident_page *page)
{
	shares_remove(&page->pages->pool->bytes, page->pages->service, sizeof(*page));
	free(page);
}

static void want(struct name_pages *pages, uint32_t number)
{
	struct shares *bytes = &pages->pool->bytes;

	if (pages->has_failed || pages->wanted.count == NAME_PAGES_MOST_WANTED ||
	    !shares_allow(bytes, pages->service, sizeof(struct resident_page)))
		return;

	struct resident_page *page = calloc(1, sizeof(*page));

	if (!page || !array_reserve(&pages->wanted, pages->wanted.count + 1) ||
	    !map_put(&pages->resident, number, page)) {
		free(page);
		return;
	}
	page->pages = pages;
	page->number = number;
	pages->wanted.items[pages->wanted.count++] = page;
	shares_add(bytes, pages->service, sizeof(*page));
}

const char *name_pages_find(struct name_pages *pages, uint32_t name)
{
	struct resident_page *page = map_get(&pages->resident, name / NAME_PAGE_SIZE);

	if (!page)
		want(pages, name / NAME_PAGE_SIZE);
	if (!page || !page->is_read)
		return NULL;
	page->used = pages->pool->now;
	return symbol_table_checked_name(page->page.text + name % NAME_PAGE_SIZE);
}

static bool drop_if_older(void *value, void *time)
{
	struct resident_page *page = value;

	if (!page->is_read || page->used >= *(uint64_t *)time)
		return false;
	free_page(page);
	return true;
}

void name_pages_trim(struct name_pages *pages, uint64_t time)
{
	map_remove_if(&pages->resident, drop_if_older, &time);
}

void name_pages_free(struct name_pages *pages)
{
	map_for_each(entry, &pages->resident)
		free_page(entry->value);
	map_free(&pages->resident);
	array_free(&pages->wanted);
	free(pages);
}
