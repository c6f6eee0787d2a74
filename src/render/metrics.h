/* A meter in Prometheus' text format, under cAdvisor's names where the meaning is the same. */
#pragma once

#include "analysis/metrics/running_totals.h"
#include "base/buffer.h"

void metrics_put(const struct running_totals *meter, struct buffer *text);

/* Only what cgroupfs gives, with no label but the path, for the cgroups that `is_public` accepts.
 */
void metrics_put_public(const struct running_totals *meter,
			bool (*is_public)(const char *cgroup, const void *context),
			const void *context, struct buffer *text);
