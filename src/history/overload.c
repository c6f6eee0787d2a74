#include "history/overload.h"

#include "base/macros.h"

enum {
	/* A single stall, which can touch two chunks, is not an overload. */
	TOLERATED_OVERFLOWS = 2,
	SHORTEST_REST = 10,
	LONGEST_REST = 600,
	CALM_TO_HALVE = 60,
};

static bool rings_overflowed(const struct chunk *chunk)
{
	for (uint32_t row = 0; row < chunk->losses.count; row++)
		if (loss_find(chunk_text(chunk, chunk->losses.items[row].kind)) ==
		    LOSS_LOST_RECORDS)
			return true;
	return false;
}

bool overload_review(struct overload *overload, const struct chunk *chunk)
{
	if (overload->rest_left)
		return --overload->rest_left > 0;
	if (!rings_overflowed(chunk)) {
		overload->overflows = 0;
		if (++overload->calm % CALM_TO_HALVE == 0)
			overload->last_rest /= 2;
		return false;
	}
	if (++overload->overflows <= TOLERATED_OVERFLOWS)
		return false;

	unsigned rest = MIN(MAX(2 * overload->last_rest, SHORTEST_REST), LONGEST_REST);

	*overload = (struct overload){ .rest_left = rest, .last_rest = rest };
	return true;
}
