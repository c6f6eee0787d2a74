/* The gauges of the cgroups in scope: from their files, and from BPF as each is removed. */
#pragma once

#include "collect/collector.h"

extern const struct collector_type cgroups_collector;
