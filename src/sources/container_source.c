#include "sources/container_source.h"

#include "base/clock.h"
#include "chunk/overlay.h"

/* How far past the end of the range to look for the names of those that began within it. */
#define FORESIGHT_NS (30 * SECOND)

enum {
	MOST_CONTAINERS = 1 << 18
};

/* Numbers in the source's pool. */
struct container {
	uint32_t name;
	uint32_t pod;
};

struct container_source {
	struct source source;
	struct store_span learned; /* the range whose names are known */
	struct string_pool ids;
	ARRAY(struct container) containers; /* by the number of the id, less one */
	struct string_pool names;

	chunk_visitor *visit;
	void *context;
};

static uint32_t keep(struct container_source *self, const struct chunk *chunk, chunk_string name)
{
	return string_pool_intern(&self->names, chunk_text(chunk, name),
				  string_pool_length(&chunk->strings, name));
}

static bool add_container(struct container_source *self, const struct chunk *chunk,
			  const struct chunk_cgroup *cgroup)
{
	const char *id = chunk_text(chunk, cgroup->container_id);

	if (string_pool_find(&self->ids, id, strlen(id)) != ROW_NONE)
		return true;
	if (self->containers.count == MOST_CONTAINERS) {
		string_pool_printf(&self->source.warnings,
				   "of more than %d containers, some may show under their ids; ask "
				   "for a shorter range",
				   MOST_CONTAINERS);
		return true;
	}

	struct container container = { keep(self, chunk, cgroup->container),
				       keep(self, chunk, cgroup->pod) };

	return container.name != ROW_NONE && container.pod != ROW_NONE &&
	       array_append(&self->containers, container) &&
	       string_pool_intern(&self->ids, id, strlen(id)) != ROW_NONE;
}

static int learn(const struct chunk *chunk, void *self, struct hc_error *error)
{
	array_for_each(cgroup, &chunk->cgroups)
		if (cgroup->container_id && cgroup->container &&
		    !add_container(self, chunk, cgroup))
			return error_memory(error);
	return 0;
}

static void name_cgroup(struct container_source *self, struct overlay *overlay, uint32_t row)
{
	struct chunk *chunk = &overlay->chunk;
	const char *id = chunk_text(chunk, chunk->cgroups.items[row].container_id);
	uint32_t number = string_pool_find(&self->ids, id, strlen(id));

	if (number == ROW_NONE || !overlay_own(overlay, &chunk->cgroups.set))
		return;

	const struct container *known = &self->containers.items[number - 1];
	struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	cgroup->container = overlay_add_string(overlay, string_pool_get(&self->names, known->name));
	if (known->pod)
		cgroup->pod =
			overlay_add_string(overlay, string_pool_get(&self->names, known->pod));
}

static int name_containers(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct container_source *self = context;
	AUTO_OVERLAY struct overlay overlay = { .chunk = *chunk };

	for (uint32_t row = 1; row < chunk->cgroups.count; row++)
		if (*chunk_text(chunk, chunk->cgroups.items[row].container_id) &&
		    !chunk->cgroups.items[row].container)
			name_cgroup(self, &overlay, row);
	return overlay_visit(&overlay, self->visit, self->context, error);
}

static int read_named(struct source *source, int64_t since, int64_t until, unsigned flags,
		      chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct container_source *self = (struct container_source *)source;
	struct source *inner = source->inner;
	int64_t later = until + MIN(FORESIGHT_NS, INT64_MAX - until);
	struct store_span wanted = {
		since, MIN(later, inner->span_count ? inner->spans[inner->span_count - 1].until : 0)
	};

	if (wanted.since < self->learned.since || wanted.until > self->learned.until) {
		if (inner->operations->read(inner, since, later, flags & ~SOURCE_OFF_CPU, learn,
					    self, error) < 0)
			return -1;
		self->learned = wanted;
	}
	self->visit = visit;
	self->context = context;
	return inner->operations->read(inner, since, until, flags, name_containers, self, error);
}

static void close_named(struct source *source)
{
	struct container_source *self = (struct container_source *)source;

	string_pool_free(&self->ids);
	array_free(&self->containers);
	string_pool_free(&self->names);
	free(self);
}

int container_source_wrap(struct source **source, struct hc_error *error)
{
	static const struct source_operations operations = { read_named, close_named };
	struct container_source *self = calloc(1, sizeof(*self));

	if (!self)
		return error_memory(error);
	source_wrap(source, &self->source, &operations);
	return 0;
}
