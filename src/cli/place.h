/* The options by which a command about the daemon finds it. */
#pragma once

#include "cli/options.h"

/* --config and --base, for a struct place. */
extern const struct option_spec place_options[];
