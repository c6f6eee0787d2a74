/*
 * libdw's lookups by address need .debug_aranges, which clang and Go leave out, and search a unit
 * afresh for each address. So all addresses are sorted, and each unit that has any is walked once.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/string_pool.h"
#include "symbols/debug_layout.h"
#include "symbols/symbol_name.h"

enum {
	MAX_NESTING = 512
};

/* A function, or one place where a function was inlined. Number 0 is none. */
struct scope {
	Dwarf_Die die;
	uint32_t outer; /* an earlier scope, into which it was inlined */
};

struct site {
	uint64_t address;  /* 0 if it has none */
	uint32_t position; /* in the request */
	uint32_t scope;    /* the innermost */
	Dwarf_Die unit;    /* `addr` is NULL if none covers it */
};

struct search {
	ARRAY(struct site) sites;
	ARRAY(struct scope) scopes;
	struct string_pool told;
	struct buffer *output;
};

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(((const struct site *)left)->address, ((const struct site *)right)->address);
}

static int compare_positions(const void *left, const void *right)
{
	return COMPARE(((const struct site *)left)->position,
		       ((const struct site *)right)->position);
}

static size_t first_site_from(const struct search *search, uint64_t address)
{
	size_t low = 0;

	for (size_t high = search->sites.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (search->sites.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Gives `unit` and `scope` to the sites within `die`, and returns whether there were any. */
static bool claim_sites(struct search *search, Dwarf_Die *die, const Dwarf_Die *unit,
			uint32_t scope)
{
	bool claimed = false;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		/* Linkers move the ranges of code that they discard to 0 or 1. */
		if (start <= 1)
			continue;
		for (size_t i = first_site_from(search, start);
		     i < search->sites.count && search->sites.items[i].address < end; i++) {
			search->sites.items[i].unit = *unit;
			search->sites.items[i].scope = scope;
			claimed = true;
		}
	}
	return claimed;
}

/* A function may be defined in a namespace, a class or another function, so all is visited. */
static void walk(struct search *search, const Dwarf_Die *unit, Dwarf_Die *parent, uint32_t outer,
		 unsigned nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inner = outer;

		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
			struct scope scope = { die, tag == DW_TAG_subprogram ? 0 : outer };

			inner = (uint32_t)search->scopes.count;
			if (!claim_sites(search, &die, unit, inner))
				inner = 0;
			else if (!array_append(&search->scopes, scope))
				search->output->failed = true;
		}
		walk(search, unit, &die, inner, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void put_text(struct search *search, const char *whole)
{
	struct shortened_name room;
	const char *text = symbol_name_shorten(whole ?: "", &room);
	size_t length = strlen(text);
	uint32_t fresh = string_pool_count(&search->told);
	uint32_t number = length ? string_pool_intern(&search->told, text, length) : 0;

	search->output->failed |= number == ROW_NONE;
	buffer_put_varint(search->output, number);
	if (number == fresh) {
		buffer_put(search->output, text, length);
		buffer_put_zeros(search->output, 1);
	}
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* In C a linkage name is only an alias, like __GI_malloc. */
static void put_function(struct search *search, Dwarf_Die *die)
{
	const char *linked =
		text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name);
	AUTO_BUFFER struct buffer room = { 0 };
	const char *plain = linked ? symbol_name_demangle(linked, &room) : NULL;

	put_text(search, plain ?: text_of(die, DW_AT_name));
}

struct position {
	const char *file;
	uint64_t line;
};

static struct position position_of_site(struct site *site)
{
	Dwarf_Line *row = dwarf_getsrc_die(&site->unit, site->address);
	int line = 0;

	dwarf_lineno(row, &line);
	return (struct position){ dwarf_linesrc(row, NULL, NULL), (uint64_t)MAX(line, 0) };
}

static struct position position_of_call(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct position position = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word file;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &position.line) ==
		    0 &&
	    dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		position.file = dwarf_filesrc(files, file, NULL, NULL);
	return position;
}

/* Line 0 is a compiler's way to say that no one line made the code. */
static void put_position(struct search *search, Dwarf_Die *unit, struct position position)
{
	const char *directory = text_of(unit, DW_AT_comp_dir) ?: "";
	size_t length = strlen(directory);
	AUTO_BUFFER struct buffer path = { 0 };

	if (position.file && position.line) {
		bool whole = *position.file == '/' || length == 0 ||
			     (strncmp(position.file, directory, length) == 0 &&
			      position.file[length] == '/');

		buffer_printf(&path, "%s%s%s", whole ? "" : directory, whole ? "" : "/",
			      position.file);
	}
	put_text(search, buffer_text(&path));
	buffer_put_varint(search->output, path.size ? position.line : 0);
}

static void put_site(struct search *search, struct site *site)
{
	struct scope *scopes = search->scopes.items;
	size_t depth = 1;

	if (!site->unit.addr) {
		buffer_put_varint(search->output, 0);
		return;
	}
	for (uint32_t scope = site->scope; (scope = scopes[scope].outer);)
		depth++;
	buffer_put_varint(search->output, MIN(depth, DEBUG_MAX_INLINE_DEPTH));

	struct position position = position_of_site(site);

	/* Of too deep a nest, the outer frames are the ones kept. */
	for (struct scope *scope = &scopes[site->scope]; depth > 0; depth--) {
		if (depth <= DEBUG_MAX_INLINE_DEPTH) {
			put_function(search, scope == scopes ? NULL : &scope->die);
			put_position(search, &site->unit, position);
		}
		if (scope->outer)
			position = position_of_call(&site->unit, &scope->die);
		scope = &scopes[scope->outer];
	}
}

static bool read_sites(struct search *search, const struct debug_layout *layout,
		       struct reader offsets)
{
	while (offsets.left) {
		struct site site = { .position = (uint32_t)search->sites.count };

		elf_file_address(&layout->binary, reader_u64(&offsets), &site.address);
		if (!array_append(&search->sites, site))
			return false;
	}
	array_sort(&search->sites, compare_addresses);
	return array_append(&search->scopes, (struct scope){ 0 });
}

/* False if the units are damaged, and none before the damage was of use. */
static bool answer(struct search *search, Dwarf *dwarf)
{
	Dwarf_CU *at = NULL;
	Dwarf_Die unit;
	bool useful = false;
	int status;

	while ((status = dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL)) == 0)
		if (claim_sites(search, &unit, &unit, 0)) {
			walk(search, &unit, &unit, 0, 0);
			useful = true;
		}
	array_sort(&search->sites, compare_positions);
	for (size_t i = 0; i < search->sites.count && !search->output->failed; i++)
		put_site(search, &search->sites.items[i]);
	return useful || status > 0;
}

/* NULL where the debug file itself stands in for a shared file that is missing. */
static Dwarf *open_shared(struct elf_file *file, const struct debug_layout *layout,
			  struct reader bytes)
{
	if (!elf_file_open(file, bytes) || strcmp(file->build_id, layout->debug.build_id) == 0)
		return NULL;
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

bool debug_parse_lines(const void *placement, const struct reader *files, UNUSED size_t file_count,
		       struct buffer *output)
{
	AUTO_DEBUG_LAYOUT struct debug_layout layout = { 0 };
	AUTO_ELF_FILE struct elf_file shared_file = { 0 };
	struct search search = { .output = output };

	if (!debug_layout_open(&layout, placement, files))
		return false;

	Dwarf *dwarf = dwarf_begin_elf(layout.debug.elf, DWARF_C_READ, NULL);
	Dwarf *shared = open_shared(&shared_file, &layout, files[DEBUG_SHARED_FILE]);
	bool good = dwarf && read_sites(&search, &layout, files[DEBUG_OFFSETS_FILE]);

	if (good) {
		dwarf_setalt(dwarf, shared);
		good = answer(&search, dwarf);
	}
	array_free(&search.sites);
	array_free(&search.scopes);
	string_pool_free(&search.told);
	dwarf_end(dwarf);
	dwarf_end(shared);
	return good;
}
