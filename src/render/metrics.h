/* Running totals as Prometheus' text, under cAdvisor's names where the meaning is the same. */
#pragma once

#include "analysis/metrics/running_totals.h"
#include "base/buffer.h"

void metrics_put(const struct running_totals *totals, struct buffer *text);

/* Only what cgroupfs gives, labelled by path alone, for the cgroups that `is_public` accepts. */
void metrics_put_public(const struct running_totals *totals,
			bool (*is_public)(const char *cgroup, const void *context),
			const void *context, struct buffer *text);
