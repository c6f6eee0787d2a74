#include "sources/joined_source.h"

struct joined_source {
	struct source source; /* whose inner one is the later */
	struct source *earlier;
	ARRAY(struct store_span) spans;
};

static int read_both(struct source *source, int64_t since, int64_t until, unsigned flags,
		     chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct source *earlier = ((struct joined_source *)source)->earlier;
	struct source *later = source->inner;

	SOURCE_FOCUS(earlier, source->focus);
	if (earlier->operations->read(earlier, since, until, flags, visit, context, error) < 0)
		return -1;
	return later->operations->read(later, since, until, flags, visit, context, error);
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
	free(self);
}

int joined_source_wrap(struct source **later, struct source **earlier, struct hc_error *error)
{
	static const struct source_operations operations = { read_both, close_both };
	AUTO_FREE struct joined_source *self = calloc(1, sizeof(*self));

	if (!self || !list_spans(self, *earlier, *later))
		return error_memory(error);
	source_wrap(later, &self->source, &operations);
	self->earlier = TAKE(*earlier);
	self->source.spans = self->spans.items;
	self->source.span_count = self->spans.count;
	self->source.step_at = step_in_either;
	TAKE(self)->source.refresh = refresh_later;
	return 0;
}
