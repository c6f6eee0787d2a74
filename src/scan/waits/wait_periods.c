#include "scan/waits/wait_periods.h"

#include "chunk/extent.h"

static bool is_repeated(const struct wait_watch *watch, const struct chunk_wait_period *period)
{
	return period->since >= watch->stretch_since && period->until <= watch->stretch_until;
}

bool wait_watch_breaks(const struct wait_watch *watch, const struct chunk_wait_period *period)
{
	return !is_repeated(watch, period) && !extent_adjoins(watch->stretch_until, period->since);
}

void wait_watch_add(struct wait_watch *watch, const struct chunk_wait_period *period)
{
	if (is_repeated(watch, period))
		return;
	if (wait_watch_breaks(watch, period))
		watch->stretch_since = period->since;
	watch->stretch_until = period->until;
	watch->watched_ns += wait_watch_overlap(watch, period->since, period->until);
}

int64_t wait_watch_overlap(const struct wait_watch *watch, int64_t since, int64_t until)
{
	since = MAX(since, watch->since);
	until = MIN(until, watch->until);
	return until > since ? until - since : 0;
}

int64_t wait_watch_share(const struct wait_watch *watch, const struct chunk_wait_period *period,
			 uint64_t amount)
{
	int64_t overlap = wait_watch_overlap(watch, period->since, period->until);

	if (!overlap)
		return 0;

	__int128 length = (__int128)period->until - period->since;

	return (int64_t)(((__int128)amount * overlap + length / 2) / length);
}

/* Shows a reader more of a source than it asks for. */
struct wider_source {
	struct source source;
	int64_t foresight_ns;
};

static int read_wider(struct source *source, int64_t since, int64_t until, unsigned flags,
		      chunk_visitor *visit, void *context, struct hc_error *error)
{
	int64_t foresight_ns = ((struct wider_source *)source)->foresight_ns;

	return source->inner->operations->read(
		source->inner, since - MIN(WAIT_ROWS_SLACK_NS, since),
		until + MIN(foresight_ns, AFTER_ALL_TIME - until), flags, visit, context, error);
}

int wait_scan(struct source *source, const struct selection *selection, unsigned flags,
	      int64_t foresight_ns, struct wait_watch *watch, struct coverage *coverage,
	      selected_visitor *visit, void *context, struct hc_error *error)
{
	static const struct source_operations operations = { .read = read_wider };
	struct wider_source wider = { .source = { .operations = &operations,
						  .spans = source->spans,
						  .span_count = source->span_count,
						  .inner = source },
				      .foresight_ns = foresight_ns };
	CLEANUP(coverage_free) struct coverage range = { 0 };

	if (!coverage_begin(&range, source, selection->since, selection->until))
		return error_memory(error);
	*watch = (struct wait_watch){ .since = range.since, .until = range.until };
	return scan(&wider.source, selection, flags, coverage, visit, context, error);
}
