/* Folded stacks, "comm;root;...;leaf COUNT", which flame graph tools read. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

/* An empty profile with the keys and the mode that folded_print() needs. */
struct profile folded_profile(void);

/* Writes the stacks of one of the profile's events, as the format has no room for a second. */
int folded_print(const struct profile *profile, uint32_t event, FILE *stream,
		 struct hc_error *error);
