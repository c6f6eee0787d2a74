/*
 * Samples that wait for something, such as their binary's symbols. Every lookup is by time, so a
 * sample that is resolved late is resolved just as well. A zeroed backlog is empty.
 */
#pragma once

#include <hindcast/record.h>

#include "base/buffer.h"
#include "base/units.h"
#include "budget/shares.h"
#include "unwind/deep/deep_stacks.h"

#define BACKLOG_SIZE_LIMIT (4 * MIB)

struct backlog {
	struct buffer entries; /* in order of arrival */
	uint64_t oldest;
	size_t limit; /* of their size; 0 for BACKLOG_SIZE_LIMIT */
	struct shares shares;
	struct deep_stacks *deep_stacks; /* keeps the rest of their stacks; may be NULL */
};

/*
 * Copies a sample. False if its service has no room for it. One that is within its share while
 * others fill the backlog may take that up to twice the limit.
 */
bool backlog_hold(struct backlog *backlog, const struct hc_record *sample, uint64_t service);

/* Offers each sample to `take`, and drops those for which it returns true. */
void backlog_retry(struct backlog *backlog,
		   bool (*take)(const struct hc_record *sample, void *context), void *context);

/* The time of the oldest sample, or UINT64_MAX. */
uint64_t backlog_oldest(const struct backlog *backlog);

void backlog_free(struct backlog *backlog);
