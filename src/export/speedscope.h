/* speedscope's own JSON: one profile for each event, with the thread's name as the root frame. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

/* An empty profile with the keys and the mode that speedscope_write() needs. */
struct profile speedscope_profile(void);

int speedscope_write(const struct profile *profile, FILE *stream, struct hc_error *error);
