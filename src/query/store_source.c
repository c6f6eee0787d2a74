/* A store as a source. */
#include "query/off_cpu.h"

struct store_source {
	struct source source;
	struct store *store;
};

static int read_store(struct source *source, int64_t since, int64_t until, unsigned flags,
		      chunk_visitor *visit, void *context, struct hc_error *error)
{
	if (store_read(((struct store_source *)source)->store, since, until,
		       flags & SOURCE_FROM_CENSUS ? STORE_FROM_CENSUS : 0, visit, context,
		       error) < 0)
		return -1;
	return flags & SOURCE_OFF_CPU ? off_cpu_read(source, since, until, visit, context, error)
				      : 0;
}

static int refresh_store(struct source *source, struct hc_error *error)
{
	struct store_source *self = (struct store_source *)source;
	struct store *fresh = store_open(store_path(self->store), error);

	if (!fresh)
		return -1;
	store_close(self->store);
	self->store = fresh;
	source->spans = store_spans(fresh, &source->span_count);
	return 0;
}

static void close_store(struct source *source)
{
	store_close(((struct store_source *)source)->store);
	free(source);
}

struct source *store_source_open(const char *path, struct hc_error *error)
{
	static const struct source_operations operations = { read_store, close_store };
	AUTO_FREE struct store_source *self = calloc(1, sizeof(*self));

	if (!self) {
		error_memory(error);
		return NULL;
	}
	self->store = store_open(path, error);
	if (!self->store)
		return NULL;
	self->source.operations = &operations;
	self->source.late_names = true;
	self->source.refresh = refresh_store;
	self->source.spans = store_spans(self->store, &self->source.span_count);
	return &TAKE(self)->source;
}
