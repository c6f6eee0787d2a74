/* Joins what waits and cgroup files say of a range and of the period before. */
#pragma once

#include "analysis/waits/breakdown.h"

/* Fills in a zeroed breakdown. */
void breakdown_scan(struct scan *scan, struct breakdown *breakdown,
		    const struct selection *selection);

/* Refuses a selection of which no true account can be given. Ask before the scan. */
int breakdown_check(const struct selection *selection, struct hc_error *error);
