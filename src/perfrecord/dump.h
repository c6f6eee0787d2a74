/* One dump of backward rings: their records in order of time, with what it takes to name them. */
#pragma once

#include "capture/ring.h"
#include "perfdata/dump_feature.h"
#include "perfrecord/record_file.h"
#include "perfrecord/task_log.h"

struct dump_entry {
	uint64_t time;  /* on the samples' clock */
	uint64_t order; /* among those with the same time */
	const struct perf_event_header *header;
	const struct hc_ring *ring; /* NULL for a record of our own making */
};

struct dump_copy {
	const struct hc_ring *ring;
	struct buffer records;
	bool wrapped;
};

/* Its user fills in the first fields and zeroes the rest. Its own times are monotonic. */
struct dump {
	struct task_log *task_log;
	int64_t clock_offset; /* from monotonic time to the samples' */
	uint64_t since;
	uint64_t until; /* before any ring is copied */

	ARRAY(struct dump_copy) copies;
	ARRAY(struct dump_entry) entries;
	struct dump_feature feature;
};

void dump_free(struct dump *dump);

/*
 * Takes a ring's records from the head `position` on, and moves that past them. Those after `until`
 * are left for the next dump, so that all rings are cut at one instant.
 */
int dump_copy_ring(struct dump *dump, const struct hc_ring *ring, uint64_t *position,
		   struct hc_error *error);

/* Notes a loss, from the dump's start to `until`, that no record tells of. */
void dump_add_loss(struct dump *dump, enum loss_kind kind, uint64_t count, uint64_t until);

/* Waits a little for names that are still being captured, then writes it all. */
int dump_write(struct dump *dump, struct record_file *file, struct hc_error *error);

/* Decodes a record of `ring`, and makes its time monotonic. `header` is set even if it fails. */
bool dump_decode(const struct hc_ring *ring, const struct perf_event_header *header,
		 int64_t clock_offset, struct hc_record *record);
