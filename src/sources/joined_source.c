#include "sources/joined_source.h"

struct joined_source {
	struct source source; /* whose inner one is the later */
	struct source *earlier;
	ARRAY(struct store_span) spans;
};

static int read_both(struct source *source, const struct request *request, chunk_visitor *visit,
		     void *context, struct hc_error *error)
{
	if (source_read(((struct joined_source *)source)->earlier, request, visit, context, error) <
	    0)
		return -1;
	return source_read(source->inner, request, visit, context, error);
}

static bool list_spans(struct joined_source *self, const struct source *earlier,
		       const struct source *later)
{
	bool listed = true;

	self->spans.count = 0;
	/* A clock that was set back can leave the earlier recording in the later one's future. */
	for (size_t i = 0; i < earlier->span_count; i++)
		if (!later->span_count || earlier->spans[i].until <= later->spans[0].since)
			listed &= array_append(&self->spans, earlier->spans[i]);
	for (size_t i = 0; i < later->span_count; i++)
		listed &= array_append(&self->spans, later->spans[i]);
	self->source.spans = self->spans.items;
	self->source.span_count = self->spans.count;
	return listed;
}

static int refresh_later(struct source *source, struct hc_error *error)
{
	struct joined_source *self = (struct joined_source *)source;

	if (source_refresh(source->inner, error) < 0)
		return -1;
	return list_spans(self, self->earlier, source->inner) ? 0 : error_memory(error);
}

static int64_t step_in_either(const struct source *source, int64_t time)
{
	return MAX(source_step_at(((const struct joined_source *)source)->earlier, time),
		   source_step_at(source->inner, time));
}

static void close_both(struct source *source)
{
	struct joined_source *self = (struct joined_source *)source;

	source_close(&self->earlier);
	array_free(&self->spans);
}

int joined_source_wrap(struct source **later, struct source **earlier, struct hc_error *error)
{
	static const struct source_operations operations = { read_both, close_both, refresh_later,
							     step_in_either };
	struct joined_source *self = source_wrap(later, sizeof(*self), &operations, error);

	if (!self)
		return -1;
	self->earlier = TAKE(*earlier);
	return list_spans(self, self->earlier, self->source.inner) ? 0 : error_memory(error);
}
