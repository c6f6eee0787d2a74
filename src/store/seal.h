/* Turning an open segment into a sealed one. A kill at any step leaves a whole store. */
#pragma once

#include "store/catalog.h"

/* The copy being made. A writer removes any that it finds. */
#define SEAL_TEMPORARY "sealing.tmp"

/*
 * Seals the segment and brings `segment` up to date. The compact copy may fill `room` bytes; where
 * that or the disk is too small, the segment keeps its blocks as they are. One that holds nothing
 * is removed, and its size becomes 0.
 */
int segment_seal(struct segment *segment, int directory, uint64_t room, struct hc_error *error);
