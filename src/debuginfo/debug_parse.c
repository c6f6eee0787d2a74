#include "debuginfo/debug_parse.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>

#include "elf/content_id.h"
#include "elf/elf_recover.h"
#include "elf/go_module.h"

static uint32_t content_of(const struct elf_file *file)
{
	static const struct {
		const char *section;
		enum debug_content content;
	} signs[] = {
		{ ".symtab", DEBUG_HAS_SYMBOLS },
		{ ".debug_line", DEBUG_HAS_LINES },
		{ ".zdebug_line", DEBUG_HAS_LINES },
		{ ".text", DEBUG_HAS_CODE },
	};
	struct go_module module;
	uint32_t content = go_module_find(file, &module) ? DEBUG_HAS_GO_TABLE : 0;

	for (size_t i = 0; i < LENGTH(signs); i++)
		if (elf_file_section(file, signs[i].section).data)
			content |= signs[i].content;
	return content | (file->has_section_headers ? 0 : DEBUG_HAS_CODE);
}

/* libdw can read this too, but only after it has unpacked all the DWARF. */
static void read_shared_link(const struct elf_file *file, struct debug_outline *outline)
{
	struct reader link = elf_file_section(file, ".gnu_debugaltlink").bytes;

	snprintf(outline->shared_path, sizeof(outline->shared_path), "%s", reader_string(&link));
	build_id_format(outline->shared_build_id, link.next, link.left);
}

bool debug_parse_outline(UNUSED const void *argument, const struct reader *files,
			 UNUSED size_t file_count, struct buffer *output)
{
	AUTO_ELF_FILE struct elf_file file = { 0 };
	struct debug_outline outline = { 0 };
	GElf_Word checksum;

	if (!elf_recover_open(&file, files[0]))
		return false;
	outline.content = content_of(&file);
	content_id_find(&file, outline.build_id);
	snprintf(outline.debug_link, sizeof(outline.debug_link), "%s",
		 dwelf_elf_gnu_debuglink(file.elf, &checksum) ?: "");
	read_shared_link(&file, &outline);
	buffer_put(output, &outline, sizeof(outline));
	return true;
}

bool debug_parse_names(const void *placement, const struct reader *files, UNUSED size_t file_count,
		       struct buffer *output)
{
	AUTO_DEBUG_LAYOUT struct debug_layout layout = { 0 };
	AUTO_TABLE_BUILDER struct table_builder builder = { 0 };

	if (!debug_layout_open(&layout, placement, files))
		return false;
	elf_file_add_symbols(&layout.binary, &layout.debug, &builder);
	table_builder_finish(&builder, output);
	return true;
}
