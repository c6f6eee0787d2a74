/*
 * The loader needs no section headers, so a file may have none. Its program headers still lead to
 * several sections.
 */
#pragma once

#include "elf/elf_file.h"

/* As elf_file_open(), and fills in `file->recovered`. */
bool elf_recover_open(struct elf_file *file, struct reader bytes);
