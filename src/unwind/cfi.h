/* Reduces what libdw makes of call frame information to a struct rule. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/rule.h"

/*
 * The rule of `frame` at `address`, or false if it is beyond a struct rule. `end` is set to the
 * address at which another may apply.
 */
bool cfi_rule(Dwarf_Frame *frame, uint64_t address, struct rule *rule, uint64_t *end);
