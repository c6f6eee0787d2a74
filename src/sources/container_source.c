#include "sources/container_source.h"

#include "base/clock.h"
#include "chunk/overlay.h"
#include "scan/spool.h"
#include "store/block.h"

/* How far past the end of the range to look for the names of those that began within it. */
#define LOOK_AHEAD_NS (30 * SECOND)
#define MOST_HELD (SPOOL_MEMORY / 2)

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
	struct string_pool ids;
	ARRAY(struct container) containers; /* by the number of the id, less one */
	struct string_pool names;

	/* Of the read at hand. */
	struct relay relay;
	struct spool held;
	struct string_pool nameless; /* the ids that were met without a name */
	uint32_t first_awaited;      /* those before it have a name, or were waited for in vain */
};

static bool add_container(struct container_source *self, const struct chunk *chunk,
			  const struct chunk_cgroup *cgroup)
{
	const char *id = chunk_text(chunk, cgroup->container_id);

	if (string_pool_lookup(&self->ids, id) != ROW_NONE)
		return true;
	if (self->containers.count == MOST_CONTAINERS) {
		string_pool_printf(&self->source.warnings,
				   "of more than %d containers, some may show under their ids; ask "
				   "for a shorter range",
				   MOST_CONTAINERS);
		return true;
	}

	struct container container = {
		string_pool_add(&self->names, chunk_text(chunk, cgroup->container)),
		string_pool_add(&self->names, chunk_text(chunk, cgroup->pod))
	};

	return container.name != ROW_NONE && container.pod != ROW_NONE &&
	       array_append(&self->containers, container) &&
	       string_pool_add(&self->ids, id) != ROW_NONE;
}

static bool lacks_name(const struct chunk *chunk, const struct chunk_cgroup *cgroup)
{
	return *chunk_text(chunk, cgroup->container_id) && !cgroup->container;
}

static bool learn(struct container_source *self, const struct chunk *chunk, bool is_wanted)
{
	array_for_each(cgroup, &chunk->cgroups) {
		const char *id = chunk_text(chunk, cgroup->container_id);

		if (cgroup->container_id && cgroup->container &&
		    !add_container(self, chunk, cgroup))
			return false;
		if (is_wanted && lacks_name(chunk, cgroup) &&
		    string_pool_count(&self->nameless) <= MOST_CONTAINERS &&
		    string_pool_add(&self->nameless, id) == ROW_NONE)
			return false;
	}
	return true;
}

static bool awaits_a_name(struct container_source *self)
{
	for (; self->first_awaited < string_pool_count(&self->nameless); self->first_awaited++) {
		const char *id = string_pool_get(&self->nameless, self->first_awaited);

		if (string_pool_lookup(&self->ids, id) == ROW_NONE)
			return true;
	}
	return false;
}

static void name_cgroup(struct container_source *self, struct overlay *overlay, uint32_t row)
{
	struct chunk *chunk = &overlay->chunk;
	const char *id = chunk_text(chunk, chunk->cgroups.items[row].container_id);
	uint32_t number = string_pool_lookup(&self->ids, id);

	if (number == ROW_NONE || !overlay_own(overlay, &chunk->cgroups.set))
		return;

	const struct container *known = &self->containers.items[number - 1];
	struct chunk_cgroup *cgroup = &chunk->cgroups.items[row];

	cgroup->container = overlay_add_string(overlay, string_pool_get(&self->names, known->name));
	if (known->pod)
		cgroup->pod =
			overlay_add_string(overlay, string_pool_get(&self->names, known->pod));
}

static int name_containers(const struct selected *held, void *context, struct hc_error *error)
{
	struct container_source *self = context;
	const struct chunk *chunk = held->chunk;
	AUTO_OVERLAY struct overlay overlay = { .chunk = *chunk };

	for (uint32_t row = 1; row < chunk->cgroups.count; row++)
		if (lacks_name(chunk, &chunk->cgroups.items[row]))
			name_cgroup(self, &overlay, row);
	return overlay_visit(&overlay, self->relay.visit, self->relay.context, error);
}

static int release(struct container_source *self, struct hc_error *error)
{
	int result = spool_visit_all(&self->held, name_containers, self, error);

	spool_free(&self->held);
	self->first_awaited = string_pool_count(&self->nameless);
	return result;
}

static int add_chunk(const struct chunk *chunk, void *context, struct hc_error *error)
{
	struct container_source *self = context;
	struct selected whole = { .chunk = chunk };
	struct extent extent = block_extent(chunk);
	bool is_wanted = request_touches(self->relay.request, &extent);

	if (!learn(self, chunk, is_wanted))
		return error_memory(error);
	if (!is_wanted)
		return 0;
	if (awaits_a_name(self) && self->held.size + schema_weigh(chunk) <= MOST_HELD)
		return spool_add(&self->held, &whole, error);
	return release(self, error) ?: name_containers(&whole, self, error);
}

static int read_named(struct source *source, const struct request *request, chunk_visitor *visit,
		      void *context, struct hc_error *error)
{
	struct container_source *self = (struct container_source *)source;
	struct request further = *request;

	further.look_ahead_ns = LOOK_AHEAD_NS;
	self->relay = (struct relay){ self, request, visit, context };
	self->first_awaited = 1;

	int result = source_read(source->inner, &further, add_chunk, self, error)
			     ?: release(self, error);

	spool_free(&self->held);
	string_pool_free(&self->nameless);
	return result;
}

static void close_named(struct source *source)
{
	struct container_source *self = (struct container_source *)source;

	string_pool_free(&self->ids);
	array_free(&self->containers);
	string_pool_free(&self->names);
}

int container_source_wrap(struct source **source, struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_named,
							     .close = close_named };

	return source_wrap(source, sizeof(struct container_source), &operations, error) ? 0 : -1;
}
