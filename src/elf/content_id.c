#include "elf/content_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "elf/dwarf_view.h"
#include "elf/go_module.h"

static uint64_t add(uint64_t hash, struct reader bytes)
{
	return XXH3_64bits_withSeed(bytes.next, bytes.left, hash);
}

void content_id_find(const struct elf_file *file, char id[BUILD_ID_TEXT_SIZE])
{
	static const char *const sections[] = { ".debug_line", ".debug_line_str", ".debug_str" };
	struct go_module module;
	uint64_t hash = 0;

	memcpy(id, file->build_id, BUILD_ID_TEXT_SIZE);
	if (*id)
		return;
	if (go_module_find(file, &module))
		hash = add(module.text, module.whole);
	else if (!dwarf_section(file, ".debug_line").data)
		return;
	for (size_t i = 0; i < LENGTH(sections); i++)
		hash = add(hash, dwarf_section(file, sections[i]).bytes);
	array_for_each(segment, &file->code)
		hash = add(hash, elf_file_bytes_from(file, segment->p_vaddr));
	snprintf(id, BUILD_ID_TEXT_SIZE, CONTENT_ID_PREFIX "%016" PRIx64, hash);
}
