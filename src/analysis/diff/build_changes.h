/* What a change of build means for a comparison: where its sides part, and which rows match. */
#pragma once

#include "analysis/diff/builds.h"

/* One build took another's place. The strings are those of the builds it was found among. */
struct replacement {
	uint32_t binary; /* 0 if there was none */
	uint32_t ids[BUILD_SIDES];
	/* When each ran alone. An end that no other build bounds is open. */
	struct store_span alone[BUILD_SIDES];
};

/*
 * That of the busiest binary that had one, and the nearest to `time` if it had several. It looks at
 * the later side, or at both if they are one stretch of a recording. False if memory ran out.
 */
bool builds_find_replacement(const struct builds *builds, bool in_both_sides, int64_t time,
			     struct replacement *replacement);

/* A function without a name is known by its address, which means nothing in another build. */
struct unmatched_binary {
	uint32_t binary;
	bool is_whole;   /* only one build has names, so none of its functions can be matched */
	bool lacks_id;   /* its builds are told apart only by having no addresses in common */
	uint64_t frames; /* that have no name */
};

typedef ARRAY(struct unmatched_binary) unmatched_list;

/* Fills in an empty list, the busiest first. False if memory ran out. */
bool builds_find_unmatched(const struct builds *builds, unmatched_list *unmatched);

/* All that a comparison has to say of builds. A zeroed one says nothing. */
struct build_changes {
	struct builds asked; /* in the ranges as they were asked for */
	struct replacement replacement;
	struct builds narrowed; /* in those that the replacement left */
	unmatched_list unmatched;
};

#define AUTO_BUILD_CHANGES CLEANUP(build_changes_free)

/* Those of the ranges that are compared, to which `unmatched` refers. */
static inline const struct builds *build_changes_builds(const struct build_changes *changes)
{
	return changes->replacement.binary ? &changes->narrowed : &changes->asked;
}

void build_changes_free(struct build_changes *changes);
