/*
 * Keeps a breakdown small however varied its waits are. What is heaviest stays as it is, and the
 * rest is added up under fewer names, so that every total holds.
 */
#pragma once

#include "analysis/waits/wait_groups.h"

bool breakdown_is_large(const struct wait_grouper *grouper);

/*
 * Names, stacks and groups get new numbers, so forget any that are held elsewhere. False when
 * memory runs out.
 */
bool breakdown_trim(struct wait_grouper *grouper);

/* Adds the finished groups of the period before, which has a breakdown of its own. */
bool breakdown_add_groups(struct breakdown *breakdown, const struct breakdown *before);
