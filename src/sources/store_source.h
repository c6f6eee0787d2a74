/* History or a snapshot as a source. */
#pragma once

#include "scan/source.h"

struct source *store_source_open(const char *path, struct hc_error *error);

/* The same, without the time of which only sums remain. */
struct source *store_source_open_samples(const char *path, struct hc_error *error);

/* Of one that is not wrapped. Borrowed until it is refreshed. */
const struct store *store_source_store(const struct source *source);
