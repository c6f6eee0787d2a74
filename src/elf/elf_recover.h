/*
 * The loader needs no section headers, so a file may have none. Its program headers still lead to
 * several sections.
 */
#pragma once

#include "elf/elf_file.h"

/* Fills in `file->recovered`. */
void elf_recover_sections(struct elf_file *file);
