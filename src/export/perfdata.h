/* Samples as perf.data, for perf and the tools that read its files. */
#pragma once

#include "scan/scan.h"

/*
 * Writes the selected samples to `file`, which must be empty and seekable unless `as_pipe`. Returns
 * 1; or 0, having written nothing, if there are none. The caller frees `coverage`, which it zeroed.
 */
int perfdata_export(struct source *source, const struct selection *selection, int file,
		    bool as_pipe, struct coverage *coverage, struct hc_error *error);
