/* What all answers share: the range, the losses, and the way a name or a count is shown. */
#pragma once

#include "base/units.h"
#include "render/json.h"
#include "scan/coverage.h"

/* The members "since", "until", "recorded_ns" and "losses" of the open object. */
void answer_put_json(struct json *json, const struct coverage *coverage);

/* The last of them alone. */
void answer_put_losses(struct json *json, const struct loss *losses, size_t count);

/* For an answer that comes in parts. Fails with EPIPE once nobody reads, even with nothing to
 * write. */
int answer_flush(FILE *stream, struct hc_error *error);

/* One line: the range, and which part of it was recorded if not all. */
void answer_print_range(const struct coverage *coverage, FILE *stream);

/* A line for each kind of loss that could change the answer, each beginning with `prefix`. */
void answer_print_losses(const struct coverage *coverage, const char *prefix, FILE *stream);

/* The line of the kind of this one of its losses, if that is the first of the kind. */
void answer_print_loss(const struct coverage *coverage, const struct loss *loss, const char *prefix,
		       FILE *stream);

/* The range, and then the losses. */
void answer_print_coverage(const struct coverage *coverage, const char *loss_prefix, FILE *stream);

/* Any bytes, made safe for a terminal. */
void answer_print_visible(const char *text, FILE *stream);

/* How many of `count` rows to show. A limit of 0 is none. */
static inline size_t answer_rows(size_t count, uint64_t limit)
{
	return limit ? MIN(limit, count) : count;
}

/* A name, or words in brackets for NULL, which is unknown, and for an empty one. */
const char *answer_name(const char *name);

/* "12.3%", or "<0.1%" for what would round to nothing but is not. */
struct short_text answer_percent(double percent);

/* "+12%", "-3%", "x14" from ten times as much, "new" or "gone". */
struct short_text answer_change(double before, double after);

/* "1,234,567". */
struct short_text answer_count(uint64_t count);
