/* Copies the waits of a selection, for a snapshot. */
#pragma once

#include "scan/scan.h"

/* A new chunk with the spans that were open when the range began; or NULL. */
struct chunk *waits_gather_opening(struct source *source, const struct selection *selection,
				   struct hc_error *error);

/* Both add to `copy`, and may set its `failed`. The opening belongs in the first chunk. */
void waits_copy_opening(struct chunk *copy, const struct chunk *opening);
void waits_copy(struct chunk *copy, const struct selected *selected,
		const struct selection *selection);
