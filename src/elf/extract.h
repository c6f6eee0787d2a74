/* The sources of names and unwinding rules in a binary, other than its symbol tables. */
#pragma once

#include "elf/elf_file.h"

/* The rules of .eh_frame, and the placeholder NAME+0xADDRESS for each function that it lists. */
void extract_eh_frame(const struct elf_file *file, const char *name, bool with_rules,
		      struct table_builder *builder);

/* The same from the .debug_frame of `source`, which is `file` itself or its debug file. */
void extract_debug_frame(const struct elf_file *file, const struct elf_file *source,
			 const char *name, struct table_builder *builder);

/* Names and rules from the table that Go's runtime needs, and so survives stripping. */
void extract_go(const struct elf_file *file, struct table_builder *builder);

/* FUNCTION@plt for each stub, and rules for the stubs that the linker gave none. */
void extract_stubs(const struct elf_file *file, struct table_builder *builder);

/* Ends the symbols that have no size where their code does, not at the next that is left. */
void extract_sizes(const struct elf_file *file, struct table_builder *builder);

/* Rules from the instructions of the code that no other source spoke of. It comes last. */
void extract_inferred(const struct elf_file *file, struct table_builder *builder);
