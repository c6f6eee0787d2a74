/*
 * Split DWARF: the binary keeps a skeleton of each unit, with its addresses and lines, and the rest
 * is in a .dwo file or in a package of them (.dwp). For the sandbox only.
 */
#pragma once

#include "elf/dwarf_view.h"

/* A .dwo file, or a package. */
struct split_file {
	struct elf_file elf;
	struct dwarf_view owner; /* of what was unpacked */
	struct reader index;     /* of a package */
	struct reader strings;
	struct reader parts[4];
	uint64_t id; /* of a .dwo file's unit */
};

/* A zeroed one is empty. The readers are the binary's own sections. */
struct split_files {
	ARRAY(struct split_file) files;
	struct reader addresses;
	struct reader ranges; /* of DWARF 4 */
};

/* The other half of one skeleton. */
struct split_unit {
	struct dwarf_view view;
	Dwarf_Die die;
	uint8_t address_size;
	uint64_t base; /* the address that ranges count from */
	struct reader addresses;
	struct reader ranges; /* from the unit's own base on */
	bool has_range_lists; /* as in DWARF 5 */
};

/* Borrows `bytes`. A file that is neither kind is left out. */
void split_files_add(struct split_files *files, struct reader bytes);
void split_files_free(struct split_files *files);

/* The name of the unit's .dwo file, or NULL if it is no skeleton. */
const char *split_unit_name(Dwarf_Die *unit);

/* Finds the unit with the skeleton's id. A zeroed `unit` needs closing even after a failure. */
bool split_unit_open(struct split_unit *unit, const struct split_files *files, Dwarf_Die *skeleton);
void split_unit_close(struct split_unit *unit);

/* Calls `visit` for each range of the code of `die`. libdw can only for a file that it opened. */
typedef void range_visitor(void *context, uint64_t start, uint64_t end);
void split_unit_ranges(const struct split_unit *unit, Dwarf_Die *die, range_visitor *visit,
		       void *context);
