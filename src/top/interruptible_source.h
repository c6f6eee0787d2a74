/* A source that lets its reader attend to other things between chunks, and give up a read. */
#pragma once

#include "scan/source.h"

/* Told how far a read has got, from 0 to 100. False ends the read with ECANCELED. */
typedef bool read_heeder(int percent, void *context);

/* Puts itself in the place of `*source`, and takes that over. After a failure nothing changed. */
int interruptible_source_wrap(struct source **source, read_heeder *heed, void *context,
			      struct hc_error *error);
