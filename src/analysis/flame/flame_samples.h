/* Adds samples to a flame's tree and cells as they are read, so that memory stays within limits. */
#pragma once

#include "analysis/flame/flame.h"

/* Reads one more side. */
int flame_add_side(struct flame *flame, struct source *source, struct selection selection,
		   struct hc_error *error);
