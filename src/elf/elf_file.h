/* An ELF file in memory, of either word size. For use in the sandbox only. */
#pragma once

#include <gelf.h>

#include "base/array.h"
#include "base/reader.h"
#include "elf/table_builder.h"

enum {
	MAX_SEGMENTS = 64
};

struct elf_section {
	GElf_Shdr header;
	Elf_Data *data;      /* NULL if the section is missing or has no contents */
	struct reader bytes; /* then empty */
};

/* The sections that can be found without their headers. */
enum elf_recovered {
	RECOVERED_DYNSYM,
	RECOVERED_DYNSTR,
	RECOVERED_VERSIONS,
	RECOVERED_RELA_DYN,
	RECOVERED_RELA_PLT,
	RECOVERED_EH_FRAME,
	RECOVERED_COUNT
};

/* Their indexes begin here. */
#define FIRST_RECOVERED 0xffffff00

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	struct reader bytes;
	ARRAY(GElf_Phdr) code; /* the executable PT_LOAD segments */
	char build_id[BUILD_ID_TEXT_SIZE];
	bool has_section_headers;
	struct elf_section recovered[RECOVERED_COUNT];
};

#define AUTO_ELF_FILE CLEANUP(elf_file_close)

/* Borrows `bytes`, which must be writable. The file needs closing even after a failure. */
bool elf_file_open(struct elf_file *file, struct reader bytes);
void elf_file_close(struct elf_file *file);

/* Whether its code is of the one kind that can be unwound. */
bool elf_file_is_native(const struct elf_file *file);

/* The last of that name: in a .dwo file, the units of types come before that of the code. */
struct elf_section elf_file_section(const struct elf_file *file, const char *name);
struct elf_section elf_file_section_at(const struct elf_file *file, size_t index);

/* The text at `offset` in the section `index`, or NULL. */
const char *elf_file_string(const struct elf_file *file, size_t index, size_t offset);

size_t elf_file_word_size(const struct elf_file *file);
uint64_t elf_file_read_word(const struct elf_file *file, struct reader *reader);

/* Where in the file the `size` bytes of code at `address` lie. False if they are not code. */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size,
		     uint64_t *offset);

/* The reverse. False if `offset` is not in the code. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* The `size` bytes that are loaded at `address`, before relocation. It has failed if none are. */
struct reader elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint64_t size);

/* The same for all from there to the end of the segment. */
struct reader elf_file_bytes_from(const struct elf_file *file, uint64_t address);

/* Whether its .symtab has local functions too, so that none lies unnamed after another. */
bool elf_file_names_all(const struct elf_file *file);

/* Adds the functions of .symtab and .dynsym in `source`: `file` itself, or its debug file. */
void elf_file_add_symbols(const struct elf_file *file, const struct elf_file *source,
			  struct table_builder *builder);
