/* The words for a field's value. Each function appends them, or nothing if there are none. */
#pragma once

#include "tracepoints/formats.h"

void field_put_label(struct buffer *text, const struct field_format *format, uint64_t number);
void field_put_syscall(struct buffer *text, uint64_t number, bool is_native);

/* For the shapes that are not numbers. */
void field_put_bytes(struct buffer *text, const struct field_format *format, struct reader bytes);
