/* A batch's readings: the tally of each step, as one row for each cgroup or task. */
#pragma once

#include "fleet/batch_builder.h"
#include "scan/scan.h"

/* Add it after the analysis that fills in the coverage, which tells each step's origin. */
void builder_scan_readings(struct scan *scan, struct builder *builder);
