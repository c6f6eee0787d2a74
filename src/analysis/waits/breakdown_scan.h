/* Joins what waits and cgroup files say of a range and of the period before. */
#pragma once

#include "analysis/waits/breakdown.h"

/* Fills in a zeroed breakdown. */
void breakdown_scan(struct scan *scan, struct breakdown *breakdown,
		    const struct selection *selection);
