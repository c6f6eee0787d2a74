/*
 * Asking a running recorder for all that its rings hold, without consuming it. The request is
 * `copy ID` on its control FIFO. It is not acknowledged, since acknowledgements have one reader,
 * the daemon. The answer is a file that appears in the recorder's directory: the copy, or the
 * reason why there is none.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct ring_copy_names {
	char partial[48];
	char copy[48];
	char refusal[48];
};

/* False unless `id` is a number. */
bool ring_copy_name(struct ring_copy_names *names, const char *id);

/* Answers the request `id` with `reason` in place of a copy. */
void ring_copy_refuse(const char *id, const char *reason);

/*
 * Asks the recorder that runs in `directory`, with a FIFO `control` there. Returns a descriptor of
 * the copy, which is perf.data and has no name any more; or -1.
 */
int ring_copy_fetch(const char *directory, struct hc_error *error);
