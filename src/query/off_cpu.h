/* The event "off-cpu". A store holds no such samples: they are made from its waits as it is read.
 */
#pragma once

#include "query/source.h"

/*
 * Visits chunks that hold those samples alone, for at least the threads of the source's focus. A
 * wait is cut into one sample for each of the focus's steps.
 */
int off_cpu_read(struct source *source, int64_t since, int64_t until, chunk_visitor *visit,
		 void *context, struct hc_error *error);
