/* A function's name as it is kept: demangled, and of bounded length. */
#pragma once

#include "base/buffer.h"

#define SYMBOL_NAME_LIMIT 1024 /* bytes */

struct shortened_name {
	char text[SYMBOL_NAME_LIMIT + 1];
};

/*
 * `name` itself if it is within the limit. Otherwise, in `room`, its start and its end around a
 * hash of the whole, so that two names stay two and one name is the same in every build.
 */
const char *symbol_name_shorten(const char *name, struct shortened_name *room);

/*
 * A C++ or Rust name without parameters or hash, borrowed from `room`. NULL for any other, and for
 * one that would take too much stack or time.
 */
const char *symbol_name_demangle(const char *symbol, struct buffer *room);
