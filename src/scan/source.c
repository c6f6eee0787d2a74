#include "scan/source.h"

int relay_with_progress(const struct chunk *chunk, void *context, struct hc_error *error)
{
	const struct relay *relay = context;
	const struct source *source = relay->source;
	const struct read_progress *progress = &relay->request->progress;

	if (progress->report && source->span_count) {
		int64_t since = MAX(relay->request->since, source->spans->since);
		int64_t until =
			MIN(relay->request->until, source->spans[source->span_count - 1].until);
		int64_t time = MAX(MIN(chunk->since, until), since);

		if (progress->report((double)(time - since) / MAX((double)until - (double)since, 1),
				     time, progress->context, error) < 0)
			return -1;
	}
	return relay->visit(chunk, relay->context, error);
}

/* Progress is told at the bottom, since a source above may hold chunks back. */
int source_read(struct source *source, const struct request *request, chunk_visitor *visit,
		void *context, struct hc_error *error)
{
	struct relay relay = { source, request, visit, context };

	if (source->inner)
		return source->operations->read(source, request, visit, context, error);
	return source->operations->read(source, request, relay_with_progress, &relay, error);
}

void source_close(struct source **source)
{
	while (*source) {
		struct source *outer = *source;

		*source = outer->inner;
		string_pool_free(&outer->warnings);
		if (outer->operations->close)
			outer->operations->close(outer);
		if (*source)
			free(outer);
	}
}

int source_refresh(struct source *source, struct hc_error *error)
{
	if (source->operations->refresh)
		return source->operations->refresh(source, error);
	if (!source->inner)
		return 0;

	int result = source_refresh(source->inner, error);

	source->spans = source->inner->spans;
	source->span_count = source->inner->span_count;
	return result;
}

int64_t source_newest(const struct source *source)
{
	const struct source *layer = source;

	while (layer->inner && !layer->newest)
		layer = layer->inner;
	if (layer->newest)
		return layer->newest;
	return source->span_count ? source->spans[source->span_count - 1].until : 0;
}

int64_t source_step_at(const struct source *source, int64_t time)
{
	while (source->inner && !source->operations->step_at)
		source = source->inner;
	return source->operations->step_at ? source->operations->step_at(source, time) : 1;
}

void source_widen(const struct source *source, int64_t *since, int64_t *until)
{
	/* A minute's edge may lie within an hour of which only the sum remains. */
	for (enum resolution resolution = RESOLUTION_MINUTES; resolution < RESOLUTION_COUNT;
	     resolution++) {
		int64_t step_ns = source_step_at(source, *until);

		*until += (step_ns - *until % step_ns) % step_ns;
		*since -= *since % source_step_at(source, *since);
	}
}

bool source_select_before(const struct source *source, int64_t since, int64_t until,
			  struct selection *selection)
{
	selection->since = selection_before_since(since, until);
	selection->until = since;
	selection->of_before = source->span_count && since <= source->spans->since;
	if (selection->of_before)
		source = source->before;
	return source && source->span_count && since > source->spans->since;
}

void *source_wrap(struct source **source, size_t size, const struct source_operations *operations,
		  struct hc_error *error)
{
	struct source *outer = allocate(size, error);

	if (!outer)
		return NULL;
	*outer = **source;
	outer->operations = operations;
	outer->inner = *source;
	outer->newest = 0;
	outer->warnings = (struct string_pool){ 0 };
	return *source = outer;
}
