/*
 * Chosen sections of DWARF, shown to libdw as a file of their own. libdw would unpack every section
 * of the real file, knows no zstd, and cannot pick a unit out of a package. A zeroed view is empty.
 */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

struct dwarf_part {
	const char *name; /* like ".debug_info" */
	struct reader bytes;
};

struct dwarf_view {
	ARRAY(struct dwarf_part) parts;
	ARRAY(void *) unpacked;
	struct buffer image;
	Elf *elf;
	Dwarf *dwarf;
};

#define AUTO_DWARF_VIEW CLEANUP(dwarf_view_close)

/* The section `name` of `file` as it is stored: under that name, or GNU's for a compressed one. */
struct elf_section dwarf_section(const struct elf_file *file, const char *name);

/* Its contents, which are writable, and live as long as both view and file. Empty if damaged. */
struct reader dwarf_view_unpack(struct dwarf_view *view, const struct elf_file *file,
				const char *name);

/* Borrows both. */
void dwarf_view_add(struct dwarf_view *view, const char *name, struct reader bytes);

/* Both at once. */
struct reader dwarf_view_add_from(struct dwarf_view *view, const struct elf_file *file,
				  const char *name);

/* Opens what was added, for the processor of `file`; or returns NULL. It is the view's. */
Dwarf *dwarf_view_open(struct dwarf_view *view, const struct elf_file *file);
void dwarf_view_close(struct dwarf_view *view);
