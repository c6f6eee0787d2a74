/* One sample in full: when, who, its fields and perhaps its stack. */
#pragma once

#include "chunk/chunk.h"
#include "render/json.h"

/* Appends whole lines, fit for a terminal. The first begins with `lead`. */
void sample_put_text(struct buffer *text, const char *lead, const struct chunk *chunk,
		     const struct chunk_sample *sample, bool with_stack);

/* Appends "COMM PID/TID CGROUP". */
void sample_put_thread(struct buffer *text, const struct chunk *chunk, uint32_t thread);

/* Both write members of the open object. */
void sample_put_json(struct json *json, const struct chunk *chunk,
		     const struct chunk_sample *sample, bool with_stack);
void sample_put_thread_json(struct json *json, const struct chunk *chunk, uint32_t thread);
