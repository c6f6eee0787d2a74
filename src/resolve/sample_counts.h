/*
 * A sample of an event with :S carries running counts: its own, or those of its whole group. It
 * stands for one sample of each event that has advanced, whose period is that advance.
 */
#pragma once

#include <hindcast/record.h>

#include "base/error.h"
#include "base/row_set.h"

struct last_count;

/* Fill in the first three members, and zero the rest. */
struct sample_counts {
	/* The event that has this id, or NULL. */
	const struct hc_event *(*find)(const void *events, uint64_t id);
	const void *events;
	bool joins_late; /* earlier samples are missing, so each first count is only a start */
	ROW_SET(struct last_count) last;
	uint64_t unread; /* counts that belong to no event, or found no room */
};

/* Borrows the sample for the call. */
typedef void sample_taker(const struct hc_record *sample, void *context);

/* Gives `take` each sample that `sample` stands for: itself, if it carries no counts. */
void sample_counts_split(struct sample_counts *counts, const struct hc_record *sample,
			 sample_taker *take, void *context);

/* Makes a decoded sample that of `event`. The payload is of the event that wrote it alone. */
void sample_assign(struct hc_record *sample, const struct hc_event *event, uint64_t period);

void sample_counts_free(struct sample_counts *counts);
