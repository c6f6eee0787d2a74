/* The meter of last-level cache occupancy and memory bandwidth. docs/reference/cache.md describes
 * it. */
#pragma once

#include "monitor/tree.h"
#include "readings/monitoring.h"

/* Removes the groups that a dead hindcast left. Borrows the options. */
struct meter *cache_meter_open(const struct monitoring_options *options, struct hc_error *error);
