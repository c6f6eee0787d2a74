#include "sources/perfdata_source.h"

#include "perfdata/replay/replay.h"

struct perfdata_source {
	struct source source;
	struct perfdata *data;
	const char *name;
	struct store_span span;
};

static int read_perfdata(struct source *source, const struct request *request, chunk_visitor *visit,
			 void *context, struct hc_error *error)
{
	const struct perfdata_source *self = (struct perfdata_source *)source;
	struct replay_request replay = {
		.data = self->data,
		.name = self->name,
		.since = AFTER_ALL_TIME,
		.fields = request->fields,
		.visit = visit,
		.context = context,
		.warnings = &source->warnings,
	};

	/* No record of a file is late, so nothing around the ranges is needed. */
	for (size_t i = 0; i < request->count; i++) {
		replay.since = MIN(replay.since, request->wants[i].selection->since);
		replay.until = MAX(replay.until, request->wants[i].selection->until);
	}
	return replay_run(&replay, error);
}

static void close_perfdata(struct source *source)
{
	perfdata_close(((struct perfdata_source *)source)->data);
	free(source);
}

struct source *perfdata_source_open(int file, const char *name,
				    struct progress_listener *progress_listener,
				    struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_perfdata,
							     .close = close_perfdata };
	AUTO_FREE struct perfdata_source *self = allocate(sizeof(*self), error);

	if (!self)
		return NULL;
	self->data = perfdata_open(file, name, progress_listener, error);
	if (!self->data)
		return NULL;
	self->name = name;
	self->span = replay_span(self->data);
	self->source =
		(struct source){ .operations = &operations, .spans = &self->span, .span_count = 1 };
	return &TAKE(self)->source;
}
