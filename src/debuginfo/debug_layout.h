/* A debug file, and where the code that it describes lay in its binary. For the sandbox only. */
#pragma once

#include "debuginfo/debug_parse.h"
#include "elf/elf_file.h"

/*
 * `objcopy --only-keep-debug` empties the segments and moves them up, so a debug file's own program
 * headers would give wrong addresses. Those of `binary` are the real ones, or stand in for them.
 */
struct debug_layout {
	struct elf_file debug;
	struct elf_file binary;
};

#define AUTO_DEBUG_LAYOUT CLEANUP(debug_layout_close)

/* Fills in a zeroed layout from a task's files. It needs closing even after a failure. */
bool debug_layout_open(struct debug_layout *layout, const struct debug_placement *placement,
		       const struct reader *files);
void debug_layout_close(struct debug_layout *layout);
