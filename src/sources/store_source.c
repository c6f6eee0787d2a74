#include "sources/store_source.h"

struct store_source {
	struct source source;
	struct source before;
	struct store *store;
	bool ignores_sums;
};

static int read_store(struct source *source, const struct request *request, chunk_visitor *visit,
		      void *context, struct hc_error *error)
{
	AUTO_FREE struct store_range *ranges = calloc(request->count, sizeof(*ranges));
	struct store_request blocks = { ranges, request->count,
					.skipped_tables = TABLES_LARGE & ~request->tables };

	if (!ranges)
		return error_memory(error);
	for (size_t i = 0; i < request->count; i++) {
		struct want want = request->wants[i];

		blocks.with_before |= want.selection->of_before;
		want_widen(&want, 0, request->look_ahead_ns);
		ranges[i] = (struct store_range){
			want.since,           want.until,
			want.from_checkpoint, want.read_from,
			want.coarsest,        { want.selection->since, want.selection->until }
		};
	}
	return store_read(((struct store_source *)source)->store, &blocks, visit, context, error);
}

static int open_store(struct store_source *self, const char *path, struct hc_error *error)
{
	struct store *fresh = (self->ignores_sums ? store_open_samples : store_open)(path, error);

	if (!fresh)
		return -1;
	store_close(self->store);
	self->store = fresh;
	self->source.spans = store_spans(fresh, &self->source.span_count);
	self->source.newest = store_newest(fresh);
	self->source.outage = store_outage(fresh);
	self->before.spans = store_spans_before(fresh, &self->before.span_count);
	return 0;
}

static int refresh_store(struct source *source, struct hc_error *error)
{
	struct store_source *self = (struct store_source *)source;

	return open_store(self, store_path(self->store), error);
}

static int64_t step_at(const struct source *source, int64_t time)
{
	return resolution_step_ns(
		store_finest_resolution(((const struct store_source *)source)->store, time));
}

static void close_store(struct source *source)
{
	store_close(((struct store_source *)source)->store);
	free(source);
}

static struct source *open_source(const char *path, bool ignores_sums, struct hc_error *error)
{
	static const struct source_operations operations = { read_store, close_store, refresh_store,
							     step_at };
	static const struct source_operations none;
	AUTO_FREE struct store_source *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	*self = (struct store_source){
		.source = { .operations = &operations,
			    .before = &self->before,
			    .is_store = true,
			    .late_names = true },
		.before = { .operations = &none, .is_store = true },
		.ignores_sums = ignores_sums,
	};
	return open_store(self, path, error) < 0 ? NULL : &TAKE(self)->source;
}

struct source *store_source_open(const char *path, struct hc_error *error)
{
	return open_source(path, false, error);
}

struct source *store_source_open_samples(const char *path, struct hc_error *error)
{
	return open_source(path, true, error);
}

const struct store *store_source_store(const struct source *source)
{
	return ((const struct store_source *)source)->store;
}
