#include "query/inventory.h"

#include "base/clock.h"
#include "host/cgroup_pattern.h"

static bool note(struct string_pool *names, const struct chunk *chunk, chunk_string name)
{
	const char *text = chunk_text(chunk, name);

	return string_pool_count(names) > INVENTORY_LIMIT ||
	       string_pool_intern(names, text, strlen(text)) != ROW_NONE;
}

static int visit(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct inventory *inventory = context;
	bool noted = note(&inventory->scopes, chunk, chunk->scope);

	/* A cgroup outside the scope is there only as a waker or as the holder of a CPU. */
	array_for_each(cgroup, &chunk->cgroups)
		if (cgroup_pattern_matches(chunk_text(chunk, chunk->scope),
					   chunk_text(chunk, cgroup->path)))
			noted = noted && note(&inventory->cgroups, chunk, cgroup->path) &&
				note(&inventory->containers, chunk, cgroup->container);
	array_for_each(event, &chunk->events)
		noted = noted && note(&inventory->events, chunk, event->name);
	return noted ? 0 : error_memory(error);
}

int inventory_take(struct inventory *inventory, struct source *source, int64_t since, int64_t until,
		   struct hc_error *error)
{
	if (source->span_count == 0)
		return 0;
	for (size_t i = 0; i < source->span_count; i++)
		inventory->in_range |=
			source->spans[i].since < until && source->spans[i].until > since;
	if (!inventory->in_range) {
		until = source->spans[source->span_count - 1].until;
		since = MAX(until, MINUTE) - MINUTE;
	}
	return source->operations->read(source, since, until, 0, visit, inventory, error);
}

void inventory_free(struct inventory *inventory)
{
	string_pool_free(&inventory->scopes);
	string_pool_free(&inventory->cgroups);
	string_pool_free(&inventory->containers);
	string_pool_free(&inventory->events);
}
