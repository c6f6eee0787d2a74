/* The waits that were going on when a snapshot begins. */
#pragma once

#include "scan/scan.h"

/* A new chunk with the spans that were open when the range began; or NULL. */
struct chunk *waits_gather_opening(struct source *source, const struct selection *selection,
				   struct hc_error *error);

/* Adds them to `copy`, the first chunk, and may set its `failed`. */
void waits_copy_opening(struct chunk *copy, const struct chunk *opening);
