/*
 * A runtime may write a container's name after its first samples were stored. This source gives
 * them the name that the same container id has in another chunk. While one lacks its name,
 * chunks are held back, up to a bound.
 */
#pragma once

#include "scan/source.h"

/* Puts itself in the place of `*source`, and takes that over. After a failure nothing changed. */
int container_source_wrap(struct source **source, struct hc_error *error);
