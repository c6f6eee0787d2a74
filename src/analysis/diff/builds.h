/*
 * Which builds of each binary ran on the two sides of a comparison, and when. A binary is known by
 * its name alone, since its directory often changes with a release. A zeroed list is empty.
 */
#pragma once

#include "scan/scan.h"

enum build_side {
	BUILD_BEFORE,
	BUILD_AFTER,
	BUILD_SIDES
};

/* Of one side. A frame counts once for each sample whose stack it is on. */
struct build_use {
	uint64_t frames;
	uint64_t nameless_frames;
	/* Of samples on a CPU. A thread that is blocked may have been so since long before. */
	uint64_t samples;
	struct store_span span;
};

struct build {
	uint32_t binary; /* a number of a string, like the next */
	uint32_t id;     /* 0 if it has none */
	/* Not part of the key. */
	struct build_use sides[BUILD_SIDES];
};

/* A nameless function of a build without an id, which has only these to be told by. */
struct nameless_function {
	uint64_t name; /* a hash */
	uint64_t build;
	/* Not part of the key. */
	uint64_t frames[BUILD_SIDES];
};

struct builds {
	struct string_pool strings;
	ROW_SET(struct build) list;
	ROW_SET(struct nameless_function) functions;
	uint64_t samples[BUILD_SIDES]; /* on a CPU */
};

/* Fills in one side. */
void builds_scan(struct scan *scan, struct builds *builds, const struct selection *selection,
		 enum build_side side);

/* How much of the last part of a binary's path is its name. */
size_t binary_name_length(const char *path);

void builds_free(struct builds *builds);

static inline const char *builds_text(const struct builds *builds, uint32_t string)
{
	return string_pool_get(&builds->strings, string);
}
