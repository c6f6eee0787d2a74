/* The meter of last-level cache occupancy and memory bandwidth. docs/cache.md describes it. */
#pragma once

#include "monitor/station.h"
#include "monitor/tree.h"

/* Removes the groups that a dead hindcast left. Borrows the options. */
struct meter *cache_meter_open(const struct station_options *options, struct hc_error *error);
