/* Two recordings of one host, the one after the other, as one source. */
#pragma once

#include "scan/source.h"

/* Puts itself in the place of `*later`, which may still grow. Takes over both. */
int joined_source_wrap(struct source **later, struct source **earlier, struct hc_error *error);
