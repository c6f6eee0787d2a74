#include "sources/cached_source.h"

#include "scan/scan.h"

struct cached_source {
	struct source source;
	uint64_t limit;
	bool was_read;
	bool is_whole;
	struct spool spool;
};

static int keep(const struct chunk *chunk, void *context, struct hc_error *error)
{
	const struct relay *relay = context;
	struct cached_source *self = relay->source;

	if (self->is_whole &&
	    (self->spool.size + schema_weigh(chunk) > self->limit ||
	     spool_add(&self->spool, &(struct selected){ .chunk = chunk }, NULL) < 0)) {
		self->is_whole = false;
		spool_free(&self->spool);
	}
	return relay->visit(chunk, relay->context, error);
}

static int pass_on(const struct selected *kept, void *context, struct hc_error *error)
{
	return relay_with_progress(kept->chunk, context, error);
}

static int read_cached(struct source *source, const struct request *request, chunk_visitor *visit,
		       void *context, struct hc_error *error)
{
	struct cached_source *self = (struct cached_source *)source;
	struct relay relay = { self, request, visit, context };

	if (!self->is_whole) {
		self->is_whole = !self->was_read;
		self->was_read = true;

		int result = source_read(source->inner, request, keep, &relay, error);

		self->is_whole &= result == 0;
		return result;
	}
	array_for_each(kept, &self->spool.chunks)
		if (request_touches(request, &kept->extent) &&
		    spool_visit(&self->spool, kept, pass_on, &relay, error) < 0)
			return -1;
	return 0;
}

static void close_cached(struct source *source)
{
	spool_free(&((struct cached_source *)source)->spool);
}

int cached_source_wrap(struct source **source, uint64_t limit, struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_cached,
							     .close = close_cached };
	struct cached_source *self = source_wrap(source, sizeof(*self), &operations, error);

	if (self)
		self->limit = limit;
	return self ? 0 : -1;
}

static int ignore(const struct selected *selected UNUSED, void *state UNUSED,
		  struct hc_error *error UNUSED)
{
	return 0;
}

int cached_source_fill(struct source *source, struct read_progress progress, struct hc_error *error)
{
	static const struct analysis analysis = { 0, scan_want_samples, .add = ignore };
	struct scan scan = { source, .progress = progress };

	scan_add(&scan, &analysis, &(struct selection){ .until = AFTER_ALL_TIME }, NULL, "");
	return scan_run(&scan, error);
}
