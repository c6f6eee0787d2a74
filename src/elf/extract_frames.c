#include <dwarf.h>
#include <inttypes.h>

#include "elf/dwarf_view.h"
#include "elf/extract.h"
#include "unwind/cfi.h"

/* libdw gives the rule at an address, but not the list of functions: that is read here. */
struct walk {
	const struct elf_file *file;
	struct elf_section section;
	bool is_loaded; /* .eh_frame, and not .debug_frame */
	Dwarf_Off next;
	Dwarf_Off cie_offset;
	uint8_t encoding; /* of the addresses in that CIE's functions */
};

static uint64_t read_number(const struct walk *walk, struct reader *reader, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return elf_file_read_word(walk->file, reader);
	case DW_EH_PE_udata4:
		return reader_u32(reader);
	case DW_EH_PE_sdata4:
		return (uint64_t)(int32_t)reader_u32(reader);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return reader_u64(reader);
	default:
		reader_fail(reader);
		return 0;
	}
}

static bool read_entry(const struct walk *walk, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(walk->file->header.e_ident, walk->section.data, walk->is_loaded,
			      offset, next, entry) == 0;
}

static uint8_t find_encoding(const struct walk *walk, Dwarf_Off cie_offset)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!read_entry(walk, cie_offset, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;

	struct reader data =
		reader_make(entry.cie.augmentation_data, entry.cie.augmentation_data_size);

	for (const char *letter = entry.cie.augmentation; *letter; letter++) {
		if (*letter == 'R')
			return reader_u8(&data);
		if (*letter == 'L')
			reader_u8(&data);
		if (*letter == 'P')
			read_number(walk, &data, reader_u8(&data));
	}
	return DW_EH_PE_absptr;
}

static bool find_bounds(struct walk *walk, const Dwarf_FDE *fde, uint64_t *start, uint64_t *size)
{
	struct reader reader = reader_make(fde->start, (size_t)(fde->end - fde->start));

	if (fde->CIE_pointer != walk->cie_offset) {
		walk->cie_offset = fde->CIE_pointer;
		walk->encoding = find_encoding(walk, fde->CIE_pointer);
	}
	*start = read_number(walk, &reader, walk->encoding);
	*size = read_number(walk, &reader, walk->encoding);
	if ((walk->encoding & 0x70) == DW_EH_PE_pcrel)
		*start += walk->section.header.sh_addr +
			  (uint64_t)(fde->start - walk->section.bytes.next);
	return !reader.failed;
}

static void add_rules(Dwarf_CFI *cfi, uint64_t start, uint64_t size, uint64_t offset,
		      struct rule_map *rules)
{
	for (uint64_t done = 0; done < size;) {
		AUTO_FREE Dwarf_Frame *frame = NULL;
		struct rule rule;
		uint64_t end;

		if (dwarf_cfi_addrframe(cfi, start + done, &frame) < 0)
			return;

		bool good = cfi_rule(frame, start + done, &rule, &end);

		if (end <= start + done)
			return;
		end = MIN(end - start, size);
		rule_map_add(rules, offset + done, offset + end, good ? &rule : NULL);
		done = end;
	}
}

struct function {
	const uint8_t *bounds; /* where its entry holds them */
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	bool is_code; /* otherwise it has no offset */
};

static bool next_function(struct walk *walk, struct function *function)
{
	Dwarf_CFI_Entry entry;

	while (walk->section.data && read_entry(walk, walk->next, &walk->next, &entry)) {
		if (dwarf_cfi_cie_p(&entry) ||
		    !find_bounds(walk, &entry.fde, &function->start, &function->size))
			continue;
		function->bounds = entry.fde.start;
		/* Linkers move the entries of code that they discard to 0. */
		function->is_code =
			function->start && elf_file_offset(walk->file, function->start,
							   function->size, &function->offset);
		return true;
	}
	return false;
}

static struct walk begin_walk(const struct elf_file *file, struct elf_section section,
			      bool is_loaded)
{
	return (struct walk){ file, section, is_loaded, 0, UINT64_MAX, DW_EH_PE_omit };
}

static void add_functions(struct walk walk, Dwarf_CFI *cfi, const char *name,
			  struct table_builder *builder)
{
	for (struct function function; next_function(&walk, &function);) {
		if (!function.is_code || rule_map_covers(&builder->rules, function.offset))
			continue;

		struct symbol placeholder = {
			.name = table_builder_printf(builder, "%s+0x%" PRIx64, name,
						     function.start),
			.start = function.offset,
			.end = function.offset + function.size,
			.rank = SYMBOL_PLACEHOLDER,
		};

		table_builder_add_symbol(builder, &placeholder);
		if (cfi)
			add_rules(cfi, function.start, function.size, function.offset,
				  &builder->rules);
	}
	rule_map_finish_layer(&builder->rules);
}

void extract_eh_frame(const struct elf_file *file, const char *name, bool with_rules,
		      struct table_builder *builder)
{
	Dwarf_CFI *cfi =
		with_rules && elf_file_is_native(file) ? dwarf_getcfi_elf(file->elf) : NULL;

	add_functions(begin_walk(file, elf_file_section(file, ".eh_frame"), true), cfi, name,
		      builder);
	dwarf_cfi_end(cfi);
}

/* libdw would take the entry of a large discarded function for that of the first real ones. */
static void empty_discarded(struct walk walk)
{
	size_t word = elf_file_word_size(walk.file);

	for (struct function function; next_function(&walk, &function);)
		if (!function.is_code && walk.encoding == DW_EH_PE_absptr)
			memset((uint8_t *)function.bounds + word, 0, word);
}

void extract_debug_frame(const struct elf_file *file, const struct elf_file *source,
			 const char *name, struct table_builder *builder)
{
	AUTO_DWARF_VIEW struct dwarf_view view = { 0 };

	if (!elf_file_is_native(file))
		return;

	struct reader bytes = dwarf_view_add_from(&view, source, ".debug_frame");
	Elf_Data data = { .d_buf = (void *)bytes.next, .d_size = bytes.left };
	struct walk walk =
		begin_walk(file, (struct elf_section){ .data = &data, .bytes = bytes }, false);

	if (!bytes.left)
		return;
	empty_discarded(walk);
	add_functions(walk, dwarf_getcfi(dwarf_view_open(&view, file)), name, builder);
}
