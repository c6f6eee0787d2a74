/* How far the selected stacks can be trusted, and which binaries spoil them. */
#pragma once

#include "scan/scan.h"

enum defect {
	DEFECT_TRUNCATED, /* counted in stacks, and blamed on the outermost frame that was found */
	DEFECT_UNNAMED,   /* counted in frames, once for each sample that has them */
	DEFECT_COUNT
};

/* What was seen to cause a defect. */
enum cause {
	CAUSE_UNKNOWN,
	CAUSE_NO_MAPPING,
	CAUSE_LATE,
	CAUSE_UNREAD,
	/* Of truncated stacks. */
	CAUSE_DEPTH,
	CAUSE_CHAIN_DEPTH,
	CAUSE_NO_RULE,
	CAUSE_NO_FRAME_POINTER,
	CAUSE_BROKEN_CHAIN,
	CAUSE_SHORT_COPY,
	CAUSE_NO_ROOM,
	CAUSE_SHED,
	CAUSE_NO_USER_STACK,
	CAUSE_BAD_FRAME,
	CAUSE_JIT_FRAME,
	CAUSE_WAIT,
	/* Of unnamed frames. */
	CAUSE_STRIPPED,
	CAUSE_STRIPPED_WITHOUT_ID,
	CAUSE_UNREAD_WITH_ID,
	CAUSE_HIDDEN_KERNEL,
	CAUSE_NO_JIT_MAP,
	CAUSE_NOT_LISTED,
	CAUSE_COUNT
};

struct blamed_binary {
	uint32_t path; /* these two are for quality_text() */
	uint32_t build_id;
	uint32_t kind; /* as in a chunk */
	/* Not part of the key. */
	uint64_t count;
	uint64_t by_cause[CAUSE_COUNT];
};

struct defect_tally {
	uint64_t count;
	uint64_t total; /* of all stacks or frames */
	/* The first MOST_BLAMED_BINARIES that were met. Any more are in `count` alone. */
	ROW_SET(struct blamed_binary) binaries;
};

enum {
	MOST_BLAMED_BINARIES = 4096
};

/* A zeroed one is empty. These are plain counts, as periods of different events do not add up. */
struct quality {
	struct defect_tally defects[DEFECT_COUNT];
	struct string_pool strings;
};

/* Adds the selected samples of a chunk. False when memory runs out. */
bool quality_add(struct quality *quality, const struct selected *selected);

/* Puts the worst binaries first. Nothing can be added afterwards. */
void quality_sort(struct quality *quality);

/* Adds what `later` has. False when memory runs out. */
bool quality_merge(struct quality *quality, const struct quality *later);

/* The analysis that is made of those three. */
void quality_scan(struct scan *scan, struct quality *quality, const struct selection *selection);

void quality_free(struct quality *quality);

/* NULL if unknown. */
static inline const char *quality_text(const struct quality *quality, uint32_t string)
{
	return string ? string_pool_get(&quality->strings, string) : NULL;
}
