/*
 * What debug files say of frames that were recorded without them. Each file is parsed in the
 * sandbox: once for all its names, and once for a whole batch of lines. Calls block.
 */
#pragma once

#include "base/string_pool.h"
#include "debuginfo/debug_finder.h"

struct debug_info;

/* The number of no binary, of which nothing is known. */
#define NO_DEBUG_BINARY ROW_NONE

/* A function, or one that was inlined into another, and the line that it had reached. */
struct source_frame {
	uint32_t function; /* these two are for debug_info_text() */
	uint32_t file;
	uint32_t line; /* 0 if unknown */
};

/* Forks the parser, so call it before starting any thread. */
struct debug_info *debug_info_new(const struct debug_places *places, struct hc_error *error);
void debug_info_free(struct debug_info *info);

/* The number by which to ask about a binary. Nothing is looked for yet. */
uint32_t debug_info_binary(struct debug_info *info, const char *path, const char *build_id,
			   const struct debug_placement *placement);

/* The function at `offset`, or "". It lives as long as `info`. */
const char *debug_info_name(struct debug_info *info, uint32_t binary, uint64_t offset);

/* Lines take three steps: ask for each place, look them all up, and fetch each one's frames. */
void debug_info_ask(struct debug_info *info, uint32_t binary, uint64_t offset);
void debug_info_look_up(struct debug_info *info);

/* How many frames there are, innermost first. They are borrowed until the next look-up. */
size_t debug_info_frames(struct debug_info *info, uint32_t binary, uint64_t offset,
			 const struct source_frame **frames);

/* "" if unknown. Borrowed until the next call that is not to debug_info_frames(). */
const char *debug_info_text(const struct debug_info *info, uint32_t string);

/* Adds a sentence for each kind of trouble so far: what was missing, unreadable or too much. */
void debug_info_warn(const struct debug_info *info, struct string_pool *warnings);
