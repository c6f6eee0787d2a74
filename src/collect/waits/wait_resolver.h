/* History's waits: names the entries of wait_collector.h, and writes them into the chunk. */
#pragma once

#include "collect/collector.h"

extern const struct collector_type waits_collector;
