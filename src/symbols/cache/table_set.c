#include "symbols/cache/table_set.h"

static void free_table(struct table_set *set, struct symbol_table *table)
{
	if (table && table->pages)
		table_cache_release(set->cache, table);
	else
		symbol_table_free(table);
}

static void set_table(struct shared_table *shared, struct symbol_table *table)
{
	struct table_set *set = shared->set;

	if (shared->table)
		shares_remove(&set->bytes, shared->service, shared->table->size);
	free_table(set, shared->table);
	shared->table = table;
	if (table)
		shares_add(&set->bytes, shared->service, table->size);
}

static void take_stored_table(void *context, struct symbol_table *table)
{
	if (table)
		set_table(context, table);
	shared_table_release(context);
}

struct shared_table *table_set_add(struct table_set *set, struct symbol_table *table,
				   uint64_t content, uint64_t service)
{
	struct shared_table *shared = table ? malloc(sizeof(*shared)) : NULL;

	if (!shared || (content && !map_put(&set->by_content, content, shared))) {
		free_table(set, table);
		free(shared);
		return NULL;
	}
	*shared = (struct shared_table){
		.set = set, .content = content, .service = service, .references = 1
	};
	set_table(shared, table);
	if (content && set->cache && table->names && table->size >= TABLE_CACHE_MIN_TABLE)
		shared->references += table_cache_write(set->cache, content, service, table,
							take_stored_table, shared);
	return shared;
}

struct shared_table *table_set_find(const struct table_set *set, uint64_t content)
{
	struct shared_table *shared = map_get(&set->by_content, content);

	return shared_table_has_failed(shared) ? NULL : shared;
}

void table_set_free(struct table_set *set)
{
	map_free(&set->by_content);
	shares_free(&set->bytes);
}

struct shared_table *shared_table_hold(struct shared_table *shared)
{
	if (shared)
		shared->references++;
	return shared;
}

void shared_table_release(struct shared_table *shared)
{
	if (!shared || --shared->references)
		return;
	/* One that has failed may have a successor. */
	if (map_get(&shared->set->by_content, shared->content) == shared)
		map_remove(&shared->set->by_content, shared->content);
	set_table(shared, NULL);
	free(shared);
}
