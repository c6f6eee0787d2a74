/* The gzipped protocol buffer that pprof, Parca and Pyroscope read. */
#pragma once

#include <stdio.h>

#include "analysis/profile/profile.h"

/* An empty profile with the keys and the mode that pprof_write() needs. */
struct profile pprof_profile(void);

/* A profile with no rows gives a valid file with no samples. Write errors stay in the stream. */
int pprof_write(const struct profile *profile, FILE *stream, struct hc_error *error);
