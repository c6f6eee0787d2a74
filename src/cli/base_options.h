/* The options by which a command about the daemon finds it. */
#pragma once

#include "cli/options.h"
#include "settings/base_path.h"

/* --config and --base, for a struct place. */
extern const struct option_spec place_options[];

/*
 * Adds the --config and --base that the user gave to each command that a message advises, like
 * `hindcast daemon start`, which would otherwise be about another daemon. Returns the message.
 */
const struct hc_error *base_options_complete_advice(const struct place *place,
						    struct hc_error *advice);
