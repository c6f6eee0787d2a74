#include "base/units.h"
#include "elf/extract.h"
#include "unwind/arch.h"
#include "unwind/code_flow.h"

#define MAX_UNSIZED_FUNCTION 65536

/* Following code takes a second for each 16 MiB, and Chromium has 220 MiB without rules. */
#define LARGE_STRETCH (4 * MIB)
#define PROBE_SIZE (16 * KIB)
#define ENTRY_SIZE (4 * KIB)

enum {
	PROBES = 64,
	/* Chromium has about 40 a probe. A build without frame pointers has a few for alloca(). */
	LEAST_PROLOGUES = 8,
};

typedef ARRAY(struct code_stretch) stretch_list;

static size_t count_prologues(const char *code, size_t size)
{
	const char *end = code + size;
	size_t count = 0;

	for (; (code = memmem(code, (size_t)(end - code), arch.prologue, strlen(arch.prologue)));
	     code++)
		count++;
	return count;
}

static bool is_large_and_framed(struct reader code)
{
	size_t framed = 0;

	for (size_t probe = 0; code.left >= LARGE_STRETCH && probe < PROBES; probe++)
		framed += count_prologues((const char *)code.next + probe * (code.left / PROBES),
					  PROBE_SIZE) >= LEAST_PROLOGUES;
	return framed >= PROBES * 3 / 4;
}

/* Of one that is left to its frame pointers, only the entry point is followed. */
static void add_stretch(const struct elf_file *file, struct code_stretch stretch,
			struct code_flow *flow, stretch_list *framed)
{
	uint64_t to_entry = file->header.e_entry - stretch.address;

	if (!is_large_and_framed(stretch.code)) {
		code_flow_add(flow, stretch.address, stretch.offset, stretch.code);
		return;
	}
	flow->failed |= !array_append(framed, stretch);
	if (to_entry < stretch.code.left)
		code_flow_add(flow, file->header.e_entry, stretch.offset + to_entry,
			      reader_make(stretch.code.next + to_entry,
					  MIN(stretch.code.left - to_entry, ENTRY_SIZE)));
}

/* Adds what no rule covers of the `size` bytes of code at `address`. */
static void add_uncovered(const struct elf_file *file, uint64_t address, uint64_t size,
			  const struct rule_map *rules, struct code_flow *flow,
			  stretch_list *framed)
{
	uint64_t first;

	if (!elf_file_offset(file, address, size, &first))
		return;

	uint64_t start = first;

	for (size_t i = 0; i <= rules->spans.count && start < first + size; i++) {
		bool is_last = i == rules->spans.count;
		uint64_t end =
			MIN(is_last ? UINT64_MAX : rules->spans.items[i].start, first + size);

		if (start < end)
			add_stretch(file,
				    (struct code_stretch){
					    address + (start - first), start,
					    reader_make(file->bytes.next + start, end - start),
					    NULL },
				    flow, framed);
		if (!is_last)
			start = MAX(start, rules->spans.items[i].end);
	}
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(((const GElf_Shdr *)left)->sh_addr, ((const GElf_Shdr *)right)->sh_addr);
}

/* Some linkers put constants in the segment of the code, and only the sections tell them apart. */
static void add_code(const struct elf_file *file, const struct rule_map *rules,
		     struct code_flow *flow, stretch_list *framed)
{
	AUTO_ARRAY ARRAY(GElf_Shdr) sections = { 0 };
	GElf_Shdr header;

	for (size_t i = 1; gelf_getshdr(elf_getscn(file->elf, i), &header); i++)
		if (header.sh_flags & SHF_EXECINSTR)
			flow->failed |= !array_append(&sections, header);
	array_sort(&sections, compare_addresses);
	array_for_each(section, &sections)
		add_uncovered(file, section->sh_addr, section->sh_size, rules, flow, framed);
	if (!sections.count)
		array_for_each(segment, &file->code)
			add_uncovered(file, segment->p_vaddr, segment->p_filesz, rules, flow,
				      framed);
}

/* A label may lie anywhere, and the cold part of a function is entered with its frame made. */
static bool is_entry(const struct symbol *symbol)
{
	return !symbol->open_ended && symbol->rank != SYMBOL_PLACEHOLDER &&
	       !strstr(symbol->name, ".cold");
}

void extract_sizes(const struct elf_file *file, struct table_builder *builder)
{
	array_for_each(symbol, &builder->symbols)
		if (symbol->open_ended && elf_file_is_native(file)) {
			uint64_t size = MIN(symbol->end - symbol->start, MAX_UNSIZED_FUNCTION);

			symbol->end = symbol->start +
				      (code_flow_extent(
					       reader_make(file->bytes.next + symbol->start, size))
					       ?: 1);
		}
}

void extract_inferred(const struct elf_file *file, struct table_builder *builder)
{
	AUTO_CODE_FLOW struct code_flow flow = { 0 };
	AUTO_ARRAY stretch_list framed = { 0 };
	uint64_t address;

	if (!elf_file_is_native(file))
		return;
	add_code(file, &builder->rules, &flow, &framed);
	array_for_each(symbol, &builder->symbols)
		if (is_entry(symbol) && elf_file_address(file, symbol->start, &address))
			code_flow_add_entry(&flow, address);
	code_flow_infer(&flow, file->header.e_entry, &builder->rules);
	array_for_each(stretch, &framed)
		rule_map_add(&builder->rules, stretch->offset, stretch->offset + stretch->code.left,
			     &arch.framed);
	rule_map_finish_layer(&builder->rules);
}
