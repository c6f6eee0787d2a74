/*
 * The table does not say where the text starts (since Go 1.26), nor always have a section of its
 * own (before that). The runtime learns both from its `moduledata`, and so do we.
 */
#include "elf/go_module.h"

#include "base/units.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* The words of a `moduledata`. A slice takes three: its address, its length and its capacity. */
enum {
	MODULE_TABLE = 0,
	MODULE_NAMES = 1,
	MODULE_FUNCTIONS = 13,
	MODULE_FUNCTIONS_SIZE = 14,
	MODULE_LOWEST_CODE = 20,
	MODULE_HIGHEST_CODE = 21,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA = 40,
	MODULE_WORDS
};

/* The words of the table's header. Those from the names on are offsets in the table. */
enum {
	HEADER_FUNCTION_COUNT = 0,
	HEADER_NAMES = 3,
	HEADER_UNITS = 4,
	HEADER_FILES = 5,
	HEADER_SEQUENCES = 6,
	HEADER_FUNCTIONS = 7,
	HEADER_WORDS
};

static void read_words(const struct elf_file *file, struct reader *reader, uint64_t *words,
		       size_t count)
{
	for (size_t i = 0; i < count; i++)
		words[i] = elf_file_read_word(file, reader);
}

/* The index has a pair for each function, and ends with where the last one does. */
static bool covers(const struct go_module *module, uint64_t lowest, uint64_t highest)
{
	struct reader first = module->functions;
	struct reader last = module->functions;

	reader_items(&last, module->function_count, 2 * sizeof(uint32_t));
	return module->text + reader_u32(&first) == lowest &&
	       module->text + reader_u32(&last) == highest && !last.failed;
}

/* It passes the checks that the runtime makes as it starts, or it is some other data. */
static bool read_module(const struct elf_file *file, struct reader data, struct go_module *module)
{
	uint64_t words[MODULE_WORDS];
	uint64_t offsets[HEADER_WORDS];
	size_t header_size = 8 + HEADER_WORDS * elf_file_word_size(file);
	struct reader start = data;

	/* This much tells it from nearly all other data, of which there may be a great deal. */
	read_words(file, &start, words, MODULE_NAMES + 1);
	if (words[MODULE_NAMES] - words[MODULE_TABLE] - header_size > 4 * KIB)
		return false;
	read_words(file, &data, words, MODULE_WORDS);

	uint64_t table = words[MODULE_TABLE];
	struct reader whole = elf_file_bytes_at(
		file, table, words[MODULE_FUNCTIONS] + words[MODULE_FUNCTIONS_SIZE] - table);
	struct reader header = whole;
	uint32_t magic = reader_u32(&header);

	reader_u16(&header);

	uint8_t instruction_size = reader_u8(&header);
	uint8_t word_size = reader_u8(&header);

	read_words(file, &header, offsets, HEADER_WORDS);
	*module = (struct go_module){
		.text = words[MODULE_TEXT],
		.function_count = offsets[HEADER_FUNCTION_COUNT],
		.has_start_lines = magic == MAGIC_GO_1_20,
		.instruction_size = instruction_size,
		.whole = whole,
		.names = reader_from(whole, offsets[HEADER_NAMES]),
		.units = reader_from(whole, offsets[HEADER_UNITS]),
		.files = reader_from(whole, offsets[HEADER_FILES]),
		.function_data = words[magic == MAGIC_GO_1_18 ? MODULE_FUNCTION_DATA_1_18
							      : MODULE_FUNCTION_DATA],
		.sequences = reader_from(whole, offsets[HEADER_SEQUENCES]),
		.functions = reader_from(whole, offsets[HEADER_FUNCTIONS]),
	};
	return !data.failed && !header.failed && word_size == elf_file_word_size(file) &&
	       (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) &&
	       table + offsets[HEADER_NAMES] == words[MODULE_NAMES] &&
	       table + offsets[HEADER_FUNCTIONS] == words[MODULE_FUNCTIONS] &&
	       covers(module, words[MODULE_LOWEST_CODE], words[MODULE_HIGHEST_CODE]);
}

/* Some linkers leave a pointer as zeros, for the loader to fill in. `copy` is of `address`. */
static void relocate(const struct elf_file *file, uint64_t address, struct buffer *copy)
{
	struct elf_section relocations = elf_file_section(file, ".rela.dyn");
	struct elf_section symbols = elf_file_section_at(file, relocations.header.sh_link);
	size_t size = elf_file_word_size(file);
	GElf_Rela entry;

	for (int i = 0; gelf_getrela(relocations.data, i, &entry); i++) {
		uint64_t within = entry.r_offset - address;
		GElf_Sym symbol = { 0 };

		if (within >= copy->size || size > copy->size - within)
			continue;
		gelf_getsym(symbols.data, (int)GELF_R_SYM(entry.r_info), &symbol);
		memcpy(copy->data + within, &(uint64_t){ symbol.st_value + entry.r_addend }, size);
	}
}

static bool search(const struct elf_file *file, uint64_t address, struct reader data,
		   struct go_module *module)
{
	AUTO_BUFFER struct buffer copy = { 0 };

	if (!data.left)
		return false;
	buffer_put(&copy, data.next, data.left);
	relocate(file, address, &copy);
	for (struct reader rest = reader_from(reader_make(copy.data, copy.size),
					      -address % elf_file_word_size(file));
	     rest.left; reader_bytes(&rest, elf_file_word_size(file)))
		if (read_module(file, rest, module))
			return true;
	return false;
}

bool go_module_find(const struct elf_file *file, struct go_module *module)
{
	struct elf_section section = elf_file_section(file, ".go.module");
	GElf_Phdr segment;

	if (!section.data)
		section = elf_file_section(file, ".noptrdata");
	if (file->has_section_headers)
		return search(file, section.header.sh_addr, section.bytes, module);
	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) &&
		    search(file, segment.p_vaddr, elf_file_bytes_from(file, segment.p_vaddr),
			   module))
			return true;
	return false;
}
