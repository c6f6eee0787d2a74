/*
 * Names from outside, made fit to show. They are any bytes but NUL, chosen by whoever runs in a
 * container. Each function appends valid UTF-8, with U+FFFD for bytes that are not.
 */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* Changes nothing else. For formats with their own escapes, like JSON. */
void text_put_valid(struct buffer *buffer, const char *text);

/* For a terminal: characters that control it or reorder a line become \n, \x1b or \u202e. */
void text_put_visible(struct buffer *buffer, const char *text);

/* One frame of a folded stack: as for a terminal, and a semicolon becomes a colon. */
void text_put_frame(struct buffer *buffer, const char *text);

/* Visible text as the content or an attribute of XML. */
void text_put_xml(struct buffer *buffer, const char *visible);

/* The terminal columns that visible text takes. */
size_t text_width(const char *visible);

/* Visible text in at most `width` columns, with "…" in place of its end or its middle. */
void text_put_cut_end(struct buffer *buffer, const char *visible, size_t width);
void text_put_cut_middle(struct buffer *buffer, const char *visible, size_t width);
