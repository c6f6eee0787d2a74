/*
 * A fleet as a source. It holds sums, not samples: each read has the server add up all that its
 * want does not tell apart, and yields the result as chunks.
 */
#pragma once

#include "fleet/clickhouse.h"
#include "scan/keys.h"
#include "scan/selection.h"
#include "scan/source.h"

/*
 * Widens the selection's range to whole steps, and learns what the fleet has of that. Borrows the
 * strings of `options`.
 */
struct source *fleet_source_open(const struct clickhouse_options *options,
				 struct selection *selection, struct hc_error *error);

/* Fails if a key asks for what is not shipped. */
int fleet_check_keys(const struct keys *keys, struct hc_error *error);

/* The same for a length of time that an answer is cut into. */
int fleet_check_step(int64_t step_ns, struct hc_error *error);
