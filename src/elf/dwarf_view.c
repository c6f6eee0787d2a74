#include "elf/dwarf_view.h"

#include <endian.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "base/units.h"

#define COMPRESSED_BY_ZSTD 2
#define GNU_MAGIC "ZLIB"
#define MAX_UNPACKED GIB

struct elf_section dwarf_section(const struct elf_file *file, const char *name)
{
	struct elf_section section = elf_file_section(file, name);
	char gnu_name[32];

	snprintf(gnu_name, sizeof(gnu_name), ".z%s", name + 1);
	return section.data ? section : elf_file_section(file, gnu_name);
}

static struct reader unpack(struct dwarf_view *view, struct reader packed, uint64_t method,
			    uint64_t size)
{
	AUTO_FREE void *bytes = size && size < MAX_UNPACKED ? malloc(size) : NULL;
	uLongf got = size;
	bool good = false;

	if (bytes && method == COMPRESSED_BY_ZSTD)
		good = ZSTD_decompress(bytes, size, packed.next, packed.left) == size;
	else if (bytes && method == ELFCOMPRESS_ZLIB)
		good = uncompress(bytes, &got, packed.next, packed.left) == Z_OK && got == size;
	if (!good || !array_append(&view->unpacked, bytes))
		return reader_make("", 0);
	return reader_make(TAKE(bytes), size);
}

struct reader dwarf_view_unpack(struct dwarf_view *view, const struct elf_file *file,
				const char *name)
{
	struct elf_section section = dwarf_section(file, name);
	struct reader bytes = section.bytes;

	if (section.header.sh_flags & SHF_COMPRESSED) {
		uint32_t method = (uint32_t)elf_file_read_word(file, &bytes);
		uint64_t size = elf_file_read_word(file, &bytes);

		elf_file_read_word(file, &bytes); /* its alignment */
		return unpack(view, bytes, method, size);
	}
	if (!section.data || elf_file_section(file, name).data)
		return bytes;
	reader_bytes(&bytes, strlen(GNU_MAGIC));

	uint64_t size = be64toh(reader_u64(&bytes));

	return unpack(view, bytes, ELFCOMPRESS_ZLIB, size);
}

void dwarf_view_add(struct dwarf_view *view, const char *name, struct reader bytes)
{
	if (bytes.left)
		view->image.failed |=
			!array_append(&view->parts, (struct dwarf_part){ name, bytes });
}

struct reader dwarf_view_add_from(struct dwarf_view *view, const struct elf_file *file,
				  const char *name)
{
	struct reader bytes = dwarf_view_unpack(view, file, name);

	dwarf_view_add(view, name, bytes);
	return bytes;
}

/* Headers alone: of no section, of each part, and of their names, which come last. */
static void make_image(struct dwarf_view *view, uint16_t machine)
{
	uint16_t count = (uint16_t)(view->parts.count + 2);
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = count,
		.e_shstrndx = (uint16_t)(count - 1),
	};
	Elf64_Shdr names = { .sh_type = SHT_STRTAB,
			     .sh_offset = sizeof(header) + count * sizeof(names),
			     .sh_size = 1 };

	buffer_put(&view->image, &header, sizeof(header));
	buffer_put_zeros(&view->image, sizeof(Elf64_Shdr));
	array_for_each(part, &view->parts) {
		Elf64_Shdr section = { .sh_name = (uint32_t)names.sh_size,
				       .sh_type = SHT_PROGBITS,
				       .sh_size = 1 };

		buffer_put(&view->image, &section, sizeof(section));
		names.sh_size += strlen(part->name) + 1;
	}
	buffer_put(&view->image, &names, sizeof(names));
	buffer_put_zeros(&view->image, 1);
	array_for_each(part, &view->parts)
		buffer_put(&view->image, part->name, strlen(part->name) + 1);
}

Dwarf *dwarf_view_open(struct dwarf_view *view, const struct elf_file *file)
{
	make_image(view, file->header.e_machine);
	if (view->image.failed)
		return NULL;
	view->elf = elf_memory(view->image.data, view->image.size);
	/* This is how libelf has a section given new contents, and it copies nothing. */
	for (size_t i = 0; i < view->parts.count; i++) {
		Elf_Data *data = elf_getdata(elf_getscn(view->elf, i + 1), NULL);

		if (!data)
			return NULL;
		data->d_buf = (void *)view->parts.items[i].bytes.next;
		data->d_size = view->parts.items[i].bytes.left;
	}
	view->dwarf = dwarf_begin_elf(view->elf, DWARF_C_READ, NULL);
	return view->dwarf;
}

void dwarf_view_close(struct dwarf_view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	array_for_each(bytes, &view->unpacked)
		free(*bytes);
	array_free(&view->unpacked);
	array_free(&view->parts);
	buffer_free(&view->image);
	*view = (struct dwarf_view){ 0 };
}
