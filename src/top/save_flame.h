/* Saving what is in view as a flame graph. */
#pragma once

#include "base/units.h"
#include "scan/scan.h"
#include "scan/selection.h"

/* Writes a page in the current directory, over no other file, and gives its name. */
int save_flame(struct scan *scan, const struct selection *selection, struct short_text *name,
	       struct hc_error *error);
