/*
 * What a dump carries beyond perf's format, in a feature section that perf skips: what was known of
 * each address in its samples, since their binaries may be gone, and losses that have no record.
 * Times are on the samples' clock.
 */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/reader.h"
#include "base/string_pool.h"
#include "chunk/loss.h"
#include "symbolizer/symbolizer.h"

struct dump_feature_loss {
	uint32_t kind; /* a number in `strings` */
	uint64_t count;
	uint64_t since;
	uint64_t until;
};

/* A zeroed one is empty. When memory runs out `failed` is set. */
struct dump_feature {
	struct string_pool strings;
	ARRAY(struct dump_feature_loss) losses;
	struct map places; /* by a hash of the binary and the offset */
	bool failed;
};

void dump_feature_free(struct dump_feature *feature);

/* Does nothing if `count` is 0. */
void dump_feature_add_loss(struct dump_feature *feature, enum loss_kind kind, uint64_t count,
			   uint64_t since, uint64_t until);

/*
 * Keeps a location's symbol, and its rule and bias if it has them. Binaries without a build id are
 * told apart by their paths alone, so where two with one path disagree, neither's symbol is kept.
 */
void dump_feature_keep(struct dump_feature *feature, const struct location *location,
		       bool in_kernel);

/*
 * Completes a location that has its binary, build id and offset, or in the kernel just its offset.
 * What it gains is borrowed from the dump feature. False if nothing was kept of it.
 */
bool dump_feature_recall(const struct dump_feature *feature, struct location *location,
			 bool in_kernel);

void dump_feature_encode(const struct dump_feature *feature, struct buffer *body);

/* Fails if a later release wrote it in a newer format. `name` is the file's. */
int dump_feature_check_format(struct reader body, const char *name, struct hc_error *error);

/* Fills in an empty one from untrusted bytes. False, leaving it empty, if they are malformed. */
bool dump_feature_decode(struct dump_feature *feature, struct reader body);
