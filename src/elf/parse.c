#include "elf/parse.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <xxhash.h>

#include "elf/content_id.h"
#include "elf/dwarf_view.h"
#include "elf/elf_recover.h"
#include "elf/extract.h"
#include "elf/go_module.h"

#define MAX_MINI_DEBUG_INFO (256 * MIB)
#define CODE_PER_RULE_BYTE 32 /* compilers make 5 to 20 */

static void outline_bytes(struct outline *outline, const void *bytes, size_t size)
{
	outline->content = XXH3_64bits_withSeed(bytes, size, outline->content);
	outline->work += size;
}

static void outline_section(struct outline *outline, struct elf_section section)
{
	outline_bytes(outline, section.bytes.next, section.bytes.left);
}

/* Symbols and strings are reached through links, which may lead to a section of any name. */
static bool is_linkable(const GElf_Shdr *header)
{
	return header->sh_type == SHT_SYMTAB || header->sh_type == SHT_DYNSYM ||
	       header->sh_type == SHT_STRTAB || header->sh_type == SHT_RELA;
}

static void outline_sections(struct outline *outline, const struct elf_file *file)
{
	static const char *const named[] = {
		".eh_frame", ".gnu_debugdata", ".gnu_debuglink", ".plt",
		".plt.sec",  ".plt.got",       ".iplt",
	};
	GElf_Shdr header;

	for (size_t i = 1; gelf_getshdr(elf_getscn(file->elf, i), &header); i++) {
		outline_bytes(outline, &header, sizeof(header));
		if (is_linkable(&header))
			outline_section(outline, elf_file_section_at(file, i));
	}
	for (size_t i = 0; i < LENGTH(named); i++)
		outline_section(outline, elf_file_section(file, named[i]));
	for (size_t i = 0; i < RECOVERED_COUNT; i++)
		outline_section(outline, elf_file_section_at(file, FIRST_RECOVERED + i));
	outline_section(outline, dwarf_section(file, ".debug_frame"));
}

/* Where much of the code has no rules, or no sections, what is made of it depends on its bytes. */
static void outline_code(struct outline *outline, const struct elf_file *file)
{
	size_t described = elf_file_section(file, ".eh_frame").bytes.left * CODE_PER_RULE_BYTE;

	array_for_each(segment, &file->code) {
		struct reader code = elf_file_bytes_from(file, segment->p_vaddr);

		if (code.left > described || !*file->build_id || !file->has_section_headers)
			outline_bytes(outline, code.next, code.left);
	}
}

/* `strip --strip-debug` leaves the symbols, and takes .debug_frame. */
static bool may_have_debug_file(const struct elf_file *file)
{
	return !elf_file_section(file, ".symtab").data || !dwarf_section(file, ".debug_info").data;
}

static void outline_go(struct outline *outline, const struct elf_file *file)
{
	struct go_module module;

	if (!go_module_find(file, &module))
		return;
	outline_bytes(outline, &module.text, sizeof(module.text));
	outline_bytes(outline, module.whole.next, module.whole.left);
}

/* The build id alone will not do: stripping keeps it, and anyone can copy another's. */
bool parse_outline(const void *argument, const struct reader *files, UNUSED size_t file_count,
		   struct buffer *output)
{
	AUTO_ELF_FILE struct elf_file file = { 0 };
	struct outline outline = { .content = *(const uint64_t *)argument };
	char id[BUILD_ID_TEXT_SIZE];
	GElf_Word checksum;

	if (!elf_recover_open(&file, files[0]))
		return false;
	content_id_find(&file, id);
	outline_bytes(&outline, id, sizeof(id));
	outline_bytes(&outline, file.code.items, file.code.count * sizeof(*file.code.items));
	outline_sections(&outline, &file);
	outline_code(&outline, &file);
	outline_go(&outline, &file);
	outline.stripped = may_have_debug_file(&file);
	memcpy(outline.build_id, file.build_id, sizeof(outline.build_id));
	snprintf(outline.debug_link, sizeof(outline.debug_link), "%s",
		 dwelf_elf_gnu_debuglink(file.elf, &checksum) ?: "");
	buffer_put(output, &outline, sizeof(outline));
	return true;
}

static bool is_debug_file_of(const struct elf_file *debug, const struct elf_file *file)
{
	GElf_Word checksum;

	if (*file->build_id && *debug->build_id)
		return strcmp(file->build_id, debug->build_id) == 0;
	return dwelf_elf_gnu_debuglink(file->elf, &checksum) &&
	       checksum == lzma_crc32(debug->bytes.next, debug->bytes.left, 0);
}

static bool open_debug_file(struct elf_file *debug, const struct elf_file *file,
			    const struct reader *candidates, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (elf_recover_open(debug, candidates[i]) && is_debug_file_of(debug, file) &&
		    (elf_file_section(debug, ".symtab").data ||
		     dwarf_section(debug, ".debug_frame").data))
			return true;
		elf_file_close(debug);
	}
	return false;
}

/* MiniDebugInfo is an xz-compressed ELF file, of the symbols that .dynsym lacks. */
static bool open_mini_debug_info(struct elf_file *debug, const struct elf_file *file,
				 struct buffer *unpacked)
{
	struct reader packed = elf_file_section(file, ".gnu_debugdata").bytes;
	lzma_stream stream = { .next_in = packed.next, .avail_in = packed.left };
	lzma_ret status = packed.left ? lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO, 0)
				      : LZMA_DATA_ERROR;

	while (status == LZMA_OK && unpacked->size < MAX_MINI_DEBUG_INFO &&
	       (stream.next_out = buffer_reserve(unpacked, MIB))) {
		stream.avail_out = MIB;
		status = lzma_code(&stream, LZMA_FINISH);
		unpacked->size = stream.total_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END &&
	       elf_recover_open(debug, reader_make(unpacked->data, unpacked->size));
}

static void add_segments(const struct elf_file *file, struct table_builder *builder)
{
	for (size_t i = 0; i < MIN(file->code.count, TABLE_SEGMENTS); i++) {
		const GElf_Phdr *code = &file->code.items[i];

		if (code->p_offset <= UINT32_MAX)
			builder->segments[i] = (struct table_segment){
				.start = (uint32_t)code->p_offset,
				.size = (uint32_t)MIN(code->p_filesz, UINT32_MAX),
				.bias = code->p_vaddr - code->p_offset,
			};
	}
}

static void add_symbols(const struct elf_file *file, const struct elf_file *debug,
			struct table_builder *builder)
{
	elf_file_add_symbols(file, file, builder);
	if (elf_file_names_all(file))
		return;
	if (debug)
		elf_file_add_symbols(file, debug, builder);
	if (!debug || !elf_file_names_all(debug))
		extract_sizes(file, builder);
}

bool parse_table(const void *argument, const struct reader *files, size_t file_count,
		 struct buffer *output)
{
	const struct table_request *request = argument;
	AUTO_BUFFER struct buffer unpacked = { 0 };
	AUTO_ELF_FILE struct elf_file file = { 0 };
	AUTO_ELF_FILE struct elf_file debug = { 0 };
	AUTO_TABLE_BUILDER struct table_builder builder = { 0 };

	if (!elf_recover_open(&file, files[0]))
		return false;
	content_id_find(&file, builder.build_id);
	add_segments(&file, &builder);
	if (request->header_only) {
		table_builder_finish(&builder, output);
		return true;
	}

	bool has_debug_file = open_debug_file(&debug, &file, files + 1, file_count - 1) ||
			      open_mini_debug_info(&debug, &file, &unpacked);

	add_symbols(&file, has_debug_file ? &debug : NULL, &builder);
	extract_eh_frame(&file, request->name, !request->names_only, &builder);
	extract_go(&file, &builder);
	if (!request->names_only) {
		extract_debug_frame(&file, &file, request->name, &builder);
		if (has_debug_file)
			extract_debug_frame(&file, &debug, request->name, &builder);
	}
	extract_stubs(&file, &builder);
	if (!request->names_only)
		extract_inferred(&file, &builder);
	table_builder_finish(&builder, output);
	return true;
}
