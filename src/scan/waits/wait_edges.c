#include "scan/waits/wait_edges.h"

/* Either share is an estimate. The plain one is kept if they differ by this much of the range. */
#define NEGLIGIBLE 0.005

static bool is_near(int64_t since, int64_t until, int64_t edge)
{
	return since < (__int128)edge + SOURCE_LATENESS_NS &&
	       until > (__int128)edge - SOURCE_LATENESS_NS;
}

bool wait_edges_add(struct wait_edges *edges, const struct wait_watch *watch, int32_t tid,
		    int64_t since, int64_t until)
{
	if (!is_near(since, until, watch->since) && !is_near(since, until, watch->until))
		return true;
	return array_append(&edges->waits, (struct long_wait){ tid, since, until });
}

static int compare_waits(const void *left, const void *right)
{
	const struct long_wait *a = left;
	const struct long_wait *b = right;

	return COMPARE(a->tid, b->tid) ?: COMPARE(a->since, b->since);
}

static void sort(struct wait_edges *edges)
{
	if (!edges->sorted)
		array_sort(&edges->waits, compare_waits);
	edges->sorted = true;
}

double wait_edges_shortfall(struct wait_edges *edges, const struct wait_watch *watch,
			    const struct chunk_wait_period *period)
{
	double even = wait_watch_fraction(watch, period);
	double shortfall_ns = 0;
	int64_t reached = period->since;

	sort(edges);
	array_for_each(wait, &edges->waits) {
		if (wait > edges->waits.items && wait->tid != wait[-1].tid)
			reached = period->since;

		int64_t since = MAX(wait->since, reached);
		int64_t until = MIN(wait->until, period->until);

		if (until <= since)
			continue;
		shortfall_ns += even * (double)(until - since) -
				(double)wait_watch_overlap(watch, since, until);
		reached = until;
	}
	return shortfall_ns;
}

double wait_edges_share(struct wait_edges *edges, const struct wait_watch *watch, int32_t tid,
			const struct chunk_wait_period *period)
{
	int64_t left = period->until - period->since;
	int64_t left_in_range = wait_watch_overlap(watch, period->since, period->until);
	int64_t reached = period->since;

	sort(edges);
	for (size_t index = array_lower_bound(&edges->waits, tid, tid);
	     index < edges->waits.count && edges->waits.items[index].tid == tid; index++) {
		int64_t since = MAX(edges->waits.items[index].since, reached);
		int64_t until = MIN(edges->waits.items[index].until, period->until);

		if (until <= since)
			continue;
		left -= until - since;
		left_in_range -= wait_watch_overlap(watch, since, until);
		reached = until;
	}

	double even = wait_watch_fraction(watch, period);
	double moved_ns = (double)left_in_range - even * (double)left;

	if (MAX(moved_ns, -moved_ns) <= NEGLIGIBLE * (double)(watch->until - watch->since))
		return even;
	return (double)left_in_range / (double)left;
}

void wait_edges_free(struct wait_edges *edges)
{
	array_free(&edges->waits);
}
