#include "elf/elf_file.h"

#include <elfutils/libdwelf.h>

#include "unwind/arch.h"

static bool has_named_section(Elf *elf)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return false;
	for (size_t i = 1; gelf_getshdr(elf_getscn(elf, i), &header); i++)
		if (*(elf_strptr(elf, names, header.sh_name) ?: ""))
			return true;
	return false;
}

#define DROP_SECTION_HEADERS(type, start)                                            \
	(memset((start) + offsetof(type, e_shoff), 0, sizeof(((type *)0)->e_shoff)), \
	 memset((start) + offsetof(type, e_shnum), 0, sizeof(type) - offsetof(type, e_shnum)))

/* The loader never looks at section headers, so they may be cut off, or hold anything. */
static void open_elf(struct elf_file *file)
{
	char *start = (char *)file->bytes.next;

	file->elf = elf_memory(start, file->bytes.left);
	file->has_section_headers = has_named_section(file->elf);
	if (file->has_section_headers || file->bytes.left < sizeof(Elf64_Ehdr) ||
	    memcmp(start, ELFMAG, SELFMAG) != 0)
		return;
	elf_end(file->elf);
	if (start[EI_CLASS] == ELFCLASS64)
		DROP_SECTION_HEADERS(Elf64_Ehdr, start);
	else
		DROP_SECTION_HEADERS(Elf32_Ehdr, start);
	file->elf = elf_memory(start, file->bytes.left);
}

bool elf_file_open(struct elf_file *file, struct reader bytes)
{
	const void *id;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	*file = (struct elf_file){ .bytes = bytes };
	open_elf(file);
	if (!gelf_getehdr(file->elf, &file->header))
		return false;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
		    (file->code.count == MAX_SEGMENTS || !array_append(&file->code, segment)))
			return false;

	ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);

	if (id_size > 0)
		build_id_format(file->build_id, id, (size_t)id_size);
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(TAKE(file->elf));
	array_free(&file->code);
}

bool elf_file_is_native(const struct elf_file *file)
{
	return file->header.e_machine == arch.elf_machine && gelf_getclass(file->elf) == ELFCLASS64;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index)
{
	struct elf_section found = { .bytes = reader_make("", 0) };

	if (index - FIRST_RECOVERED < RECOVERED_COUNT)
		return file->recovered[index - FIRST_RECOVERED].data
			       ? file->recovered[index - FIRST_RECOVERED]
			       : found;

	Elf_Scn *section = elf_getscn(file->elf, index);
	Elf_Data *data = gelf_getshdr(section, &found.header) ? elf_getdata(section, NULL) : NULL;

	if (data && data->d_buf) {
		found.data = data;
		found.bytes = reader_make(data->d_buf, data->d_size);
	}
	return found;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
	static const char *const recovered[RECOVERED_COUNT] = {
		[RECOVERED_DYNSYM] = ".dynsym",        [RECOVERED_DYNSTR] = ".dynstr",
		[RECOVERED_VERSIONS] = ".gnu.version", [RECOVERED_RELA_DYN] = ".rela.dyn",
		[RECOVERED_RELA_PLT] = ".rela.plt",    [RECOVERED_EH_FRAME] = ".eh_frame",
	};
	size_t names = SHN_UNDEF;
	size_t count = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(file->elf, &names);
	elf_getshdrnum(file->elf, &count);
	for (size_t i = count; i-- > 1;)
		if (gelf_getshdr(elf_getscn(file->elf, i), &header) &&
		    strcmp(elf_strptr(file->elf, names, header.sh_name) ?: "", name) == 0)
			return elf_file_section_at(file, i);
	for (size_t i = 0; i < RECOVERED_COUNT; i++)
		if (strcmp(recovered[i], name) == 0)
			return elf_file_section_at(file, FIRST_RECOVERED + i);
	return (struct elf_section){ .bytes = reader_make("", 0) };
}

const char *elf_file_string(const struct elf_file *file, size_t index, size_t offset)
{
	if (index < FIRST_RECOVERED)
		return elf_strptr(file->elf, index, offset);

	struct reader rest = reader_from(elf_file_section_at(file, index).bytes, offset);
	const char *text = reader_string(&rest);

	return rest.failed ? NULL : text;
}

size_t elf_file_word_size(const struct elf_file *file)
{
	return file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
}

uint64_t elf_file_read_word(const struct elf_file *file, struct reader *reader)
{
	return elf_file_word_size(file) == 8 ? reader_u64(reader) : reader_u32(reader);
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size, uint64_t *offset)
{
	array_for_each(segment, &file->code) {
		uint64_t within = address - segment->p_vaddr;

		if (within < segment->p_filesz && size <= segment->p_filesz - within) {
			*offset = segment->p_offset + within;
			return *offset < file->bytes.left && size <= file->bytes.left - *offset;
		}
	}
	return false;
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	array_for_each(segment, &file->code)
		if (offset - segment->p_offset < segment->p_filesz) {
			*address = segment->p_vaddr + (offset - segment->p_offset);
			return true;
		}
	return false;
}

struct reader elf_file_bytes_from(const struct elf_file *file, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t within = address - segment.p_vaddr;
		struct reader rest = reader_from(file->bytes, segment.p_offset + within);

		if (segment.p_type == PT_LOAD && within < segment.p_filesz)
			return reader_part(&rest, MIN(segment.p_filesz - within, rest.left));
	}
	return (struct reader){ .failed = true };
}

struct reader elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint64_t size)
{
	struct reader rest = elf_file_bytes_from(file, address);

	return reader_part(&rest, size);
}

bool elf_file_names_all(const struct elf_file *file)
{
	struct elf_section symbols = elf_file_section(file, ".symtab");
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(symbols.data, i, &entry); i++)
		if (entry.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC) && entry.st_size)
			return true;
	return false;
}

/* Turns its bounds from addresses into offsets. */
static void add_symbol(const struct elf_file *file, struct symbol symbol,
		       struct table_builder *builder)
{
	uint64_t size = symbol.end - symbol.start;

	if (!elf_file_offset(file, symbol.start, size, &symbol.start))
		return;
	symbol.end = symbol.start + size;
	table_builder_add_symbol(builder, &symbol);
}

/* Hand-written assembly often gives its functions no type, and no size. */
static bool may_be_function(const GElf_Sym *entry)
{
	unsigned type = GELF_ST_TYPE(entry->st_info);

	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
}

static enum symbol_rank rank_of(const GElf_Sym *entry)
{
	unsigned binding = GELF_ST_BIND(entry->st_info);

	return binding == STB_LOCAL  ? SYMBOL_LOCAL
	       : binding == STB_WEAK ? SYMBOL_WEAK
				     : SYMBOL_GLOBAL;
}

static void add_section(const struct elf_file *file, const struct elf_file *source,
			const char *name, struct table_builder *builder)
{
	struct elf_section section = elf_file_section(source, name);
	GElf_Sym entry;
	GElf_Shdr container;

	for (int i = 0; gelf_getsym(section.data, i, &entry); i++) {
		if (!may_be_function(&entry))
			continue;

		struct symbol symbol = {
			.name = elf_file_string(source, section.header.sh_link, entry.st_name),
			.start = entry.st_value,
			.end = entry.st_value + entry.st_size,
			.open_ended = entry.st_size == 0,
			.rank = rank_of(&entry),
		};

		if (symbol.open_ended &&
		    gelf_getshdr(elf_getscn(source->elf, entry.st_shndx), &container) &&
		    (container.sh_flags & SHF_EXECINSTR))
			symbol.end = container.sh_addr + container.sh_size;
		if (symbol.open_ended && !source->has_section_headers &&
		    GELF_ST_TYPE(entry.st_info) == STT_FUNC)
			symbol.end += elf_file_bytes_from(source, symbol.start).left;
		if (symbol.name)
			add_symbol(file, symbol, builder);
	}
}

void elf_file_add_symbols(const struct elf_file *file, const struct elf_file *source,
			  struct table_builder *builder)
{
	add_section(file, source, ".symtab", builder);
	add_section(file, source, ".dynsym", builder);
}
