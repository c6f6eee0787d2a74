/* Tells an offline symbolizer what perf.data says of its binaries and its kernel. */
#pragma once

#include "perfdata/dump_feature.h"
#include "perfdata/reader.h"
#include "symbolizer/offline.h"

/* `clock_offset` turns the file's times into wall-clock ones. Borrows `feature`. */
struct offline *replay_symbols_new(const struct perfdata *data, const struct dump_feature *feature,
				   int64_t clock_offset, struct hc_error *error);

/* Learns from a mapping of the kernel or a module, and ignores any other record. */
int replay_symbols_apply(struct offline *symbols, const struct hc_record *record,
			 struct hc_error *error);
