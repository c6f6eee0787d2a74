/* The functions of the kernel and its modules, as /proc/kallsyms listed them when it was read. */
#pragma once

#include "elf/symbol_table.h"
#include "host/kernel_ranges.h"
#include "symbols/location.h"

/* A zeroed one knows no names. */
struct kallsyms {
	struct symbol_table *functions;
	struct symbol_table *modules;
	uint64_t text; /* the address of _text */
	struct kernel_ranges kernel_ranges;
};

/* `notes_path` holds the kernel's ELF notes. An error says how to get the names. */
int kallsyms_read(struct kallsyms *kallsyms, const char *path, const char *notes_path,
		  struct hc_error *error);
void kallsyms_free(struct kallsyms *kallsyms);

void kallsyms_locate(const struct kallsyms *kallsyms, uint64_t address, struct location *location);

/* Sets `text` if the ELF notes at `path`, the kernel's or a module's, hold a build id. */
void kallsyms_read_build_id(const char *path, char text[BUILD_ID_TEXT_SIZE]);
