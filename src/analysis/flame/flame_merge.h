/* Bringing the samples of one flame into the tree of another. */
#pragma once

#include "analysis/flame/flame.h"

/*
 * Adds the only side of `other` to this side of `flame`: to what that has of the same range, or as
 * a new one. It empties `other`. False when memory runs out.
 */
bool flame_merge(struct flame *flame, size_t side, struct flame *other);
