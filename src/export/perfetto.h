/* The JSON trace that Perfetto and chrome://tracing open: threads, samples and counter tracks. */
#pragma once

#include <stdio.h>

#include "scan/scan.h"

/*
 * Writes the trace as it reads. Returns 1; or 0, if it has no samples. The caller frees
 * `coverage`, which it zeroed.
 */
int perfetto_export(struct source *source, const struct selection *selection, FILE *stream,
		    struct coverage *coverage, struct hc_error *error);
