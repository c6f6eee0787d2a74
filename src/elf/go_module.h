/* Where a Go program keeps its table of functions, and from which address that table counts. */
#pragma once

#include "elf/elf_file.h"

/* Go 1.18 and later. The readers borrow from the file, and run to the end of the table. */
struct go_module {
	uint64_t text; /* C code may come before it, so it need not be the start of a section */
	uint64_t function_count;
	bool has_start_lines;
	uint8_t instruction_size;
	struct reader whole;
	struct reader names;
	struct reader units; /* for each, where the names of its files are */
	struct reader files;
	uint64_t function_data;  /* the address from which the records count to their trees */
	struct reader sequences; /* of values that change with the program counter */
	struct reader functions; /* an index, and then the records that it points to */
};

/* False unless the file has a table, and a description of it that agrees with the table. */
bool go_module_find(const struct elf_file *file, struct go_module *module);
