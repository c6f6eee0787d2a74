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
