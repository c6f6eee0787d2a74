/* Last-level cache occupancy and memory bandwidth. docs/reference/cache.md describes them. */
#pragma once

#include "collect/meter_collector.h"

extern const struct collector_type resctrl_collector;
