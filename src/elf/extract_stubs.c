#include "base/map.h"
#include "elf/extract.h"
#include "unwind/arch.h"

/* A slot that an IFUNC of the same file fills has no symbol, but the address of its resolver. */
static const char *resolver_name(const struct elf_file *file, struct elf_section symbols,
				 uint64_t address)
{
	const char *best = NULL;
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(symbols.data, i, &entry); i++) {
		if (entry.st_value != address || GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC)
			continue;

		const char *name = elf_file_string(file, symbols.header.sh_link, entry.st_name);

		if (name && (!best || strlen(name) < strlen(best)))
			best = name;
	}
	return best;
}

/* Maps each slot of the GOT to the name of what is put there. */
static void name_slots(const struct elf_file *file, const char *section, bool with_resolvers,
		       struct map *slots)
{
	struct elf_section relocations = elf_file_section(file, section);
	struct elf_section symbols = elf_file_section_at(file, relocations.header.sh_link);
	GElf_Rela relocation;
	GElf_Sym entry;

	for (int i = 0; gelf_getrela(relocations.data, i, &relocation); i++) {
		int index = (int)GELF_R_SYM(relocation.r_info);
		const char *name = NULL;

		if (index && gelf_getsym(symbols.data, index, &entry))
			name = elf_file_string(file, symbols.header.sh_link, entry.st_name);
		else if (with_resolvers)
			name = resolver_name(file, symbols, (uint64_t)relocation.r_addend);
		if (name && !map_put(slots, relocation.r_offset, (void *)name))
			return;
	}
}

static void name_stubs(struct reader code, uint64_t address, uint64_t offset, uint64_t size,
		       const struct map *slots, struct table_builder *builder)
{
	for (; code.left >= size; address += size, offset += size) {
		const char *name =
			map_get(slots, arch_stub_slot(reader_part(&code, size), address));

		if (!name)
			continue;

		struct symbol stub = { table_builder_printf(builder, "%s@plt", name), offset,
				       offset + size, false, SYMBOL_LOCAL };

		table_builder_add_symbol(builder, &stub);
	}
}

static void add_section(const struct elf_file *file, struct elf_section section,
			const struct map *slots, struct table_builder *builder)
{
	uint64_t address = section.header.sh_addr;
	uint64_t offset;

	if (!section.data || !elf_file_offset(file, address, section.bytes.left, &offset))
		return;
	arch_infer_stubs(section.bytes, offset, &builder->rules);
	name_stubs(section.bytes, address, offset, section.header.sh_entsize ?: arch.stub_size,
		   slots, builder);
}

/* Nothing but its stub jumps through a slot of .rela.plt, so the stubs can be told anywhere. */
static void search_code(const struct elf_file *file, const struct map *slots,
			struct table_builder *builder)
{
	array_for_each(segment, &file->code) {
		uint64_t skipped = -segment->p_vaddr % arch.stub_size;
		uint64_t address = segment->p_vaddr + skipped;

		name_stubs(elf_file_bytes_from(file, address), address, segment->p_offset + skipped,
			   arch.stub_size, slots, builder);
	}
}

void extract_stubs(const struct elf_file *file, struct table_builder *builder)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	CLEANUP(map_free) struct map slots = { 0 };

	if (!elf_file_is_native(file))
		return;
	name_slots(file, ".rela.plt", true, &slots);
	if (!file->has_section_headers)
		search_code(file, &slots, builder);
	name_slots(file, ".rela.dyn", false, &slots);
	for (size_t i = 0; i < LENGTH(sections); i++)
		add_section(file, elf_file_section(file, sections[i]), &slots, builder);
	rule_map_finish_layer(&builder->rules);
}
