/* What the files that make a batch's tables share. */
#pragma once

#include "fleet/batch.h"
#include "fleet/wire.h"

enum {
	SUM_LABELS = 4,
	SUM_VALUES = 3,
};

/* A row. Its labels are runs of columns in RowBinary, known by their numbers in `labels`. */
struct sum {
	uint32_t origin; /* a label too: the columns before `time` */
	uint32_t time;
	uint32_t labels[SUM_LABELS];
	/* Not part of the key. */
	uint64_t values[SUM_VALUES];
};

/* The values of a sum of FLEET_COVERAGE. */
enum {
	SINCE,
	UNTIL,
	LOST
};

struct builder {
	const struct batch_request *request;
	struct batch *batch;
	struct string_pool labels;
	struct buffer label; /* the one being written */
	struct row_set sums[FLEET_TABLE_COUNT];
	uint32_t origin;  /* of the chunk at hand */
	struct sum spare; /* what is written to once memory has run out */
	bool failed;
};

/* Ends the label being written, and returns its number. */
uint32_t builder_take_label(struct builder *builder);

/* Takes the origin that was the last to record in the step of `time`. */
void builder_set_origin_at(struct builder *builder, int64_t time);

/* The row with these labels in the step of `time`, borrowed until the next call. */
struct sum *builder_sum(struct builder *builder, enum fleet_table table, int64_t time,
			const uint32_t labels[SUM_LABELS]);

static inline bool builder_wants(const struct builder *builder, int64_t time)
{
	return time >= builder->request->since && time < builder->request->until;
}
