/* Building a flame in a scan. All time off the CPU is included unless the selection names its
 * events. */
#pragma once

#include "analysis/flame/flame.h"

/* Fills in a flame that is zeroed, but for its limits. */
void flame_scan(struct scan *scan, struct flame *flame, const struct selection *selection);

/* The same for one side of a comparison, which is of no use until flame_compare(). */
void flame_scan_side(struct scan *scan, struct flame *flame, const struct selection *selection);

/* Makes `baseline` the second side of `flame`. The caller still frees both. */
int flame_compare(struct flame *flame, struct flame *baseline, struct hc_error *error);
