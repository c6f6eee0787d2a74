/* Reads some steps of history into a batch. */
#pragma once

#include "fleet/batch.h"

/*
 * Adds to a batch, which begins zeroed. A step gives the same rows whatever blocks hold it, and
 * whichever steps go with it. Free the batch even after a failure.
 */
int batch_build(struct batch *batch, const struct batch_request *request, struct hc_error *error);
