/* Adds the event "off-cpu" to a source. Its samples are made from the stored waits as it is read.
 */
#pragma once

#include "query/selection.h"
#include "query/source.h"

/*
 * They come in chunks of their own, not in order of time with the others, and only for the threads
 * that `selection` wants. Borrows `selection`.
 */
int off_cpu_source_wrap(struct source **source, const struct selection *selection,
			struct hc_error *error);
