#include "top/interruptible_source.h"

struct interruptible_source {
	struct source source;
	read_heeder *heed;
	void *context;
};

struct passage {
	const struct interruptible_source *self;
	double since;
	double until;
	chunk_visitor *visit;
	void *context;
};

static int pass_on(const struct chunk *chunk, void *context, struct hc_error *error)
{
	const struct passage *passage = context;
	double done =
		((double)chunk->since - passage->since) / MAX(passage->until - passage->since, 1);

	if (!passage->self->heed((int)(MIN(MAX(done, 0), 1) * 100), passage->self->context))
		return error_set(error, ECANCELED, "the read was given up");
	return passage->visit(chunk, passage->context, error);
}

static int read_heedfully(struct source *source, int64_t since, int64_t until, unsigned flags,
			  chunk_visitor *visit, void *context, struct hc_error *error)
{
	struct passage passage = { (struct interruptible_source *)source, (double)since,
				   (double)until, visit, context };

	return source->inner->operations->read(source->inner, since, until, flags, pass_on,
					       &passage, error);
}

static void close_interruptible(struct source *source)
{
	free(source);
}

int interruptible_source_wrap(struct source **source, read_heeder *heed, void *context,
			      struct hc_error *error)
{
	static const struct source_operations operations = { read_heedfully, close_interruptible };
	struct interruptible_source *self = calloc(1, sizeof(*self));

	if (!self)
		return error_memory(error);
	source_wrap(source, &self->source, &operations);
	self->heed = heed;
	self->context = context;
	return 0;
}
