/*
 * Keeps a breakdown small however varied its waits are. What is heaviest stays as it is, and the
 * rest is added up under fewer names, so that every total holds.
 */
#pragma once

#include "analysis/waits/wait_groups.h"

bool breakdown_is_large(const struct wait_grouper *grouper);

/*
 * Names, stacks and groups get new numbers, so forget any that are held elsewhere. With
 * `lists_are_final` only the groups are folded. False when memory runs out.
 */
bool breakdown_trim(struct wait_grouper *grouper, bool lists_are_final);
