/* A small perf.data with every kind of record and feature that we read. */
#pragma once

#include "fuzz.h"

void perfdata_seed(bool pipe, bool compressed, struct buffer *file);
