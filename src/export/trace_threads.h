/*
 * The thread tracks of a JSON trace. Perfetto ignores that format's own stack samples, so each
 * sample is an instant, and the frames that neighbouring samples share are drawn as nested slices.
 */
#pragma once

#include "render/json.h"
#include "scan/scan.h"

struct trace_lane;

/* Start with trace_threads_make(). */
struct trace_threads {
	struct json *json;
	ROW_SET(struct trace_lane) lanes;
	struct string_pool names;
	ARRAY(uint32_t) frame_names; /* of the chunk at hand; ROW_NONE until looked at */
	ARRAY(uint32_t) stack;       /* of the sample at hand, leaf first */
	struct buffer scratch;
};

struct trace_threads trace_threads_make(struct json *json);

/* Writes the selected samples. False when memory runs out. */
bool trace_threads_add(struct trace_threads *threads, const struct selected *selected);

/* Ends the slices that are still open. */
void trace_threads_finish(struct trace_threads *threads);

void trace_threads_free(struct trace_threads *threads);
