/* A meter in Prometheus' text format, under cAdvisor's names where the meaning is the same. */
#pragma once

#include "base/buffer.h"
#include "query/meter.h"

void metrics_put(const struct meter *meter, struct buffer *text);
