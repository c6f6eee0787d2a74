/* Keeping a flame within its limits. Both calls return false when memory runs out. */
#pragma once

#include "analysis/flame/flame.h"

/*
 * Lengthens the steps while that helps, and then moves the samples of the rarest stacks to nodes
 * named "[rare]". More samples can be added afterwards, but the nodes have new numbers.
 */
bool flame_fold(struct flame *flame);

/* Adds the loss "rare-stacks" to each side that has some. */
bool flame_count_rare(struct flame *flame);
