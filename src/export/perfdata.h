/* Samples as perf.data, for perf and the tools that read its files. */
#pragma once

#include "scan/scan.h"

/*
 * Writes the selected samples to `file`, which must be empty and seekable unless `as_pipe`, and
 * sets
 * `*found`. If there are none, nothing is written.
 */
void perfdata_export_scan(struct scan *scan, const struct selection *selection, int file,
			  bool as_pipe, struct coverage *coverage, bool *found);
