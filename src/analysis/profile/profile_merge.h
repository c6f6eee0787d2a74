/* Moving rows between profiles, and within one. Each call returns false when memory runs out. */
#pragma once

#include "analysis/profile/profile.h"

/* What stands for the callers, or all the frames, of the stacks that were folded. */
#define PROFILE_RARE "[rare]"

/* Adds the rows of `later`, which has the same keys. Neither has its events' totals yet. */
bool profile_merge(struct profile *profile, const struct profile *later);

/*
 * Brings a profile of stacks to about half of `most_rows`. The heaviest stay whole. The others keep
 * their leaf, with the place `rare` as its caller, and the last of them not even that.
 */
bool profile_fold(struct profile *profile, uint32_t rare);

/* The samples of the stacks that end in that place. */
uint64_t profile_count_folded(const struct profile *profile, uint32_t rare);
