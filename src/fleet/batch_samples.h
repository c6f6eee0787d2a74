/* A batch's samples and stacks. */
#pragma once

#include "fleet/batch_builder.h"

void builder_add_samples(struct builder *builder, const struct chunk *chunk);
