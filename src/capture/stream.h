/* What the recorder needs of a stream beyond the public API. */
#pragma once

#include <hindcast/stream.h>

#include "base/array.h"

typedef ARRAY(int) descriptor_list;

/* As hc_stream_wait(), but any of `others` ends the wait too, without being an interruption. */
int stream_wait_also(struct hc_stream *stream, const descriptor_list *others, int timeout_ms,
		     struct hc_error *error);

/*
 * Begins a pass that reaches up to now, without sleeping. It makes no system call unless a ring may
 * have dropped records.
 */
int stream_catch_up(struct hc_stream *stream, struct hc_error *error);

/*
 * The kernel wakes the reader for each half of a ring that it writes, however much has been read.
 * One whose timeouts alone keep the rings from filling can do without. It hears of no task's exit.
 */
void stream_ignore_wakeups(struct hc_stream *stream, bool ignore);

/* Whether a watched descriptor was readable at the last hc_stream_wait(). */
bool stream_is_interrupted(const struct hc_stream *stream);

/* When the earliest loss began that a later pass will tell of, or UINT64_MAX. */
uint64_t stream_loss_ahead(const struct hc_stream *stream);
