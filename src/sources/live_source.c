#include "sources/live_source.h"

#include "chunk/schema.h"

/* What the tables of even an empty chunk take up. */
#define CHUNK_OVERHEAD (4 * KIB)

struct live_source {
	struct source source;
	struct live *live;
	struct store_span span;

	ARRAY(struct chunk *) kept; /* oldest first */
	size_t weight;
	size_t limit;
};

static int step(struct live_source *self, int wait_ms, struct chunk **chunk, struct hc_error *error)
{
	int going = live_step(self->live, wait_ms, chunk, error);

	if (*chunk)
		self->span.until = MAX(self->span.until, (*chunk)->until);
	return going;
}

static int read_stream(struct source *source, const struct request *request UNUSED,
		       chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct live_source *self = (struct live_source *)source;
	int going;

	do {
		struct chunk *chunk;

		going = step(self, INT32_MAX, &chunk, error);
		if (!chunk)
			continue;
		if (visit(chunk, context, error) < 0)
			going = -1;
		live_recycle(self->live, chunk);
	} while (going > 0);
	return going;
}

static int read_kept(struct source *source, const struct request *request, chunk_visitor *visit,
		     void *context, struct hc_error *error)
{
	array_for_each(chunk, &((struct live_source *)source)->kept)
		if (request_touches(request, &(struct extent){ .earliest = (*chunk)->since,
							       .latest = (*chunk)->until }) &&
		    visit(*chunk, context, error) < 0)
			return -1;
	return 0;
}

/* The next chunk takes over its losses, summed by kind, so that none is forgotten. */
static void drop_oldest(struct live_source *self)
{
	struct chunk *oldest = self->kept.items[0];
	struct chunk *next = self->kept.items[1];

	self->weight -= schema_weigh(oldest) + schema_weigh(next);
	chunk_add_loss(oldest, LOSS_MEMORY_LIMIT, oldest->samples.count);
	array_for_each(loss, &oldest->losses) {
		struct chunk_loss moved = *loss;
		struct chunk_loss *sum = NULL;

		moved.kind = chunk_add_string(next, chunk_text(oldest, loss->kind));
		moved.cgroup = 0;
		array_for_each(candidate, &next->losses)
			if (candidate->kind == moved.kind && !candidate->cgroup)
				sum = candidate;
		if (sum)
			*sum = (struct chunk_loss){ MIN(sum->since, moved.since),
						    MAX(sum->until, moved.until),
						    sum->count + moved.count, moved.kind, 0 };
		else
			chunk_add_row(next, &next->losses.set, &moved);
	}
	self->weight += schema_weigh(next);
	self->span.since = next->since;
	array_remove(&self->kept, 0, 1);
	chunk_free(oldest);
}

int live_source_step(struct source *source, int wait_ms, struct hc_error *error)
{
	struct live_source *self = (struct live_source *)source;
	struct chunk *chunk;
	int going = step(self, wait_ms, &chunk, error);

	if (!chunk)
		return going;
	if (!array_append(&self->kept, chunk)) {
		chunk_free(chunk);
		return error_memory(error);
	}
	self->weight += schema_weigh(chunk);
	while (self->weight + self->kept.count * CHUNK_OVERHEAD > self->limit &&
	       self->kept.count > 1)
		drop_oldest(self);
	return going;
}

static void close_live(struct source *source)
{
	struct live_source *self = (struct live_source *)source;

	live_free(self->live);
	array_for_each(chunk, &self->kept)
		chunk_free(*chunk);
	array_free(&self->kept);
	free(self);
}

static struct source *open_live(const struct live_options *options, size_t limit,
				struct hc_error *error)
{
	static const struct source_operations streaming = { .read = read_stream,
							    .close = close_live };
	static const struct source_operations keeping = { .read = read_kept, .close = close_live };
	AUTO_FREE struct live_source *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	if (!(self->live = live_start(options, error)))
		return NULL;
	self->limit = limit;
	self->span.since = self->span.until = live_since(self->live);
	self->source = (struct source){ .operations = limit ? &keeping : &streaming,
					.spans = &self->span,
					.span_count = 1,
					.late_names = limit,
					.streams = !limit };
	return &TAKE(self)->source;
}

struct source *live_source_stream(const struct live_options *options, struct hc_error *error)
{
	return open_live(options, 0, error);
}

struct source *live_source_keep(const struct live_options *options, size_t limit,
				struct hc_error *error)
{
	return open_live(options, MAX(limit, 1), error);
}
