/*
 * What tells a file from other builds. Go before 1.24, musl-gcc and lld make no build id unless
 * they are asked to, and without one a query could not trust the lines in the file at a recorded
 * path.
 */
#pragma once

#include "elf/elf_file.h"

/* It begins with no hexadecimal digit, so it is never passed on as a real build id. */
#define CONTENT_ID_PREFIX "hash-"

/* Its build id; else, if it has lines, the prefix and a hash of them and of its code; else "". */
void content_id_find(const struct elf_file *file, char id[BUILD_ID_TEXT_SIZE]);
