/*
 * Whether a loss could change an answer. Text shows only those that could; JSON and `status` have
 * them all.
 */
#pragma once

#include "scan/coverage.h"

/* Less than this share of an answer does not change it. */
#define NOTABLE_SHARE 0.01

/* What an answer of samples with these keys rests on. */
unsigned loss_uses_of(const struct keys *keys, bool leaves, const struct selection *selection);

/* Adds the selected samples to `coverage->basis`. False when memory runs out. */
bool loss_weigh_samples(struct coverage *coverage, const struct selected *selected);

/* Whether the coverage's losses of this kind, taken together, could change its answer. */
bool loss_matters(const struct coverage *coverage, const char *kind);
