/* The JSON trace that Perfetto and chrome://tracing open: threads, samples and counter tracks. */
#pragma once

#include <stdio.h>

#include "scan/scan.h"

/* Writes the trace as it is read, and sets `*found` if it has samples. */
void perfetto_export_scan(struct scan *scan, const struct selection *selection, FILE *stream,
			  struct coverage *coverage, bool *found);
