#include "debuginfo/debug_layout.h"

#include "elf/elf_recover.h"

static bool find_symbol(const struct elf_file *file, const char *name, uint64_t *address)
{
	struct elf_section symbols = elf_file_section(file, ".symtab");
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(symbols.data, i, &entry); i++) {
		const char *text = elf_strptr(file->elf, symbols.header.sh_link, entry.st_name);

		if (text && strcmp(text, name) == 0) {
			*address = entry.st_value;
			return true;
		}
	}
	return false;
}

bool debug_layout_open(struct debug_layout *layout, const struct debug_placement *placement,
		       const struct reader *files)
{
	GElf_Phdr everything = { .p_vaddr = placement->bias, .p_filesz = UINT32_MAX };

	if (!elf_recover_open(&layout->debug, files[DEBUG_FILE]))
		return false;
	if (placement->kind == PLACED_BY_BINARY)
		return elf_recover_open(&layout->binary, files[DEBUG_BINARY_FILE]);
	if (placement->kind == PLACED_IN_KERNEL &&
	    !find_symbol(&layout->debug, "_text", &everything.p_vaddr))
		return false;
	layout->binary.bytes.left = everything.p_filesz;
	return array_append(&layout->binary.code, everything);
}

void debug_layout_close(struct debug_layout *layout)
{
	elf_file_close(&layout->debug);
	elf_file_close(&layout->binary);
}
