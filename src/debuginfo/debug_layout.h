/* A debug file, and where the code that it describes lay in its binary. */
#pragma once

#include "elf/elf_file.h"

/* How the offset of a frame becomes the address that debug info speaks of. */
struct debug_placement {
	enum {
		PLACED_BY_BIAS,   /* as it was recorded */
		PLACED_BY_BINARY, /* by the program headers of the binary itself */
		PLACED_IN_KERNEL, /* from the symbol _text */
	} kind;
	uint64_t bias;
};

/* The files of the tasks for names and lines. One that is unneeded or missing may be any file. */
enum {
	DEBUG_FILE,
	DEBUG_BINARY_FILE,
	DEBUG_SHARED_FILE,
	DEBUG_OFFSETS_FILE, /* of uint64_t, for debug_parse_lines() */
	DEBUG_PACKAGE_FILE, /* .dwp */
	DEBUG_SPLIT_FILES,  /* .dwo files, each after a uint64_t of its size, padded to one */
	DEBUG_FILE_COUNT
};

/*
 * `objcopy --only-keep-debug` empties the segments and moves them up, so a debug file's own program
 * headers would give wrong addresses. Those of `binary` are the real ones, or stand in for them.
 */
struct debug_layout {
	struct elf_file debug;
	struct elf_file binary;
};

#define AUTO_DEBUG_LAYOUT CLEANUP(debug_layout_close)

/* In the sandbox, fills in a zeroed one from a task's files. Close it even after a failure. */
bool debug_layout_open(struct debug_layout *layout, const struct debug_placement *placement,
		       const struct reader *files);
void debug_layout_close(struct debug_layout *layout);
