/*
 * libdw's lookups by address need .debug_aranges, which clang and Go leave out, and search a unit
 * afresh for each address. So all addresses are sorted, and each unit that has any is walked once.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/string_pool.h"
#include "debuginfo/debug_parse.h"
#include "debuginfo/debug_split.h"
#include "elf/go_function.h"
#include "elf/symbol_name.h"

enum {
	MAX_NESTING = 512
};

struct position {
	const char *file;
	uint64_t line;
};

/* A function, or one place where a function was inlined. Number 0 is none. */
struct scope {
	const char *name; /* these two are borrowed from the file, and may be NULL */
	const char *linkage_name;
	struct position call;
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
	struct split_files split_files;
	const struct elf_file *file;
	const struct go_module *go; /* or NULL */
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
	return array_lower_bound(&search->sites, address, address);
}

/* The unit that is being walked. */
struct visit {
	struct search *search;
	Dwarf_Die *unit;
	const struct split_unit *split; /* its other half, or NULL */
	uint32_t scope;                 /* to give to the sites in a range */
	bool claimed;
};

static void claim_range(void *context, uint64_t start, uint64_t end)
{
	struct visit *visit = context;
	struct search *search = visit->search;

	/* Linkers move the ranges of code that they discard to 0 or 1. */
	if (start <= 1)
		return;
	for (size_t i = first_site_from(search, start);
	     i < search->sites.count && search->sites.items[i].address < end; i++) {
		search->sites.items[i].unit = *visit->unit;
		search->sites.items[i].scope = visit->scope;
		visit->claimed = true;
	}
}

/* Gives the unit and `scope` to the sites within `die`, and returns whether there were any. */
static bool claim_sites(struct visit *visit, Dwarf_Die *die, uint32_t scope)
{
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	visit->scope = scope;
	visit->claimed = false;
	if (visit->split)
		split_unit_ranges(visit->split, die, claim_range, visit);
	else
		for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;)
			claim_range(visit, start, end);
	return visit->claimed;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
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

/* Returns its number, or 0 if it holds no site. */
static uint32_t add_scope(struct visit *visit, Dwarf_Die *die, uint32_t outer)
{
	struct search *search = visit->search;
	uint32_t number = (uint32_t)search->scopes.count;

	if (!claim_sites(visit, die, number))
		return 0;

	struct scope scope = { text_of(die, DW_AT_name),
			       text_of(die, DW_AT_linkage_name)
				       ?: text_of(die, DW_AT_MIPS_linkage_name),
			       position_of_call(visit->unit, die), outer };

	search->output->failed |= !array_append(&search->scopes, scope);
	return number;
}

/* A function may be defined in a namespace, a class or another function, so all is visited. */
static void walk(struct visit *visit, Dwarf_Die *parent, uint32_t outer, unsigned nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inner = outer;

		if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
			inner = add_scope(visit, &die, tag == DW_TAG_subprogram ? 0 : outer);
		walk(visit, &die, inner, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static void put_string(struct buffer *output, const char *text)
{
	buffer_put(output, text, strlen(text) + 1);
}

/* Returns whether it holds any site. A skeleton may itself say what was inlined. */
static bool walk_unit(struct search *search, Dwarf_Die *unit)
{
	CLEANUP(split_unit_close) struct split_unit split = { 0 };
	struct visit visit = { .search = search, .unit = unit };
	const char *split_name = split_unit_name(unit) ?: "";

	if (!claim_sites(&visit, unit, 0))
		return false;
	if (*split_name && split_unit_open(&split, &search->split_files, unit)) {
		visit.split = &split;
	} else if (*split_name) {
		put_string(search->output, split_name);
		put_string(search->output, text_of(unit, DW_AT_comp_dir) ?: "");
	}
	walk(&visit, visit.split ? &split.die : unit, 0, 0);
	return true;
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

/* In C a linkage name is only an alias, like __GI_malloc. */
static void put_function(struct search *search, const struct scope *scope)
{
	AUTO_BUFFER struct buffer room = { 0 };
	const char *plain =
		scope->linkage_name ? symbol_name_demangle(scope->linkage_name, &room) : NULL;

	put_text(search, plain ?: scope->name);
}

static struct position position_of_site(struct site *site)
{
	Dwarf_Line *row = dwarf_getsrc_die(&site->unit, site->address);
	int line = 0;

	dwarf_lineno(row, &line);
	return (struct position){ dwarf_linesrc(row, NULL, NULL), (uint64_t)MAX(line, 0) };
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

static void put_go_site(struct search *search, const struct site *site)
{
	struct go_frame frames[DEBUG_MAX_INLINE_DEPTH];
	size_t count = search->go ? go_frames_at(search->file, search->go, site->address, frames,
						 LENGTH(frames))
				  : 0;

	buffer_put_varint(search->output, count);
	for (size_t i = 0; i < count; i++) {
		put_text(search, frames[i].function);
		put_text(search, frames[i].line ? frames[i].file : "");
		buffer_put_varint(search->output, *frames[i].file ? frames[i].line : 0);
	}
}

static void put_site(struct search *search, struct site *site)
{
	struct scope *scopes = search->scopes.items;
	size_t depth = 1;

	if (!site->unit.addr) {
		put_go_site(search, site);
		return;
	}
	for (uint32_t scope = site->scope; (scope = scopes[scope].outer);)
		depth++;
	buffer_put_varint(search->output, MIN(depth, DEBUG_MAX_INLINE_DEPTH));

	struct position position = position_of_site(site);

	/* Of too deep a nest, the outer frames are the ones kept. */
	for (struct scope *scope = &scopes[site->scope]; depth > 0; depth--) {
		if (depth <= DEBUG_MAX_INLINE_DEPTH) {
			put_function(search, scope);
			put_position(search, &site->unit, position);
		}
		position = scope->call;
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
		useful |= walk_unit(search, &unit);
	put_string(search->output, "");
	array_sort(&search->sites, compare_positions);
	for (size_t i = 0; i < search->sites.count && !search->output->failed; i++)
		put_site(search, &search->sites.items[i]);
	return useful || status > 0 || search->go;
}

static Dwarf *open_dwarf(struct dwarf_view *view, const struct elf_file *file,
			 struct split_files *split_files)
{
	static const char *const needed[] = { ".debug_info",    ".debug_abbrev",
					      ".debug_str",     ".debug_str_offsets",
					      ".debug_line",    ".debug_line_str",
					      ".debug_rnglists" };

	for (size_t i = 0; i < LENGTH(needed); i++)
		dwarf_view_add_from(view, file, needed[i]);
	split_files->addresses = dwarf_view_add_from(view, file, ".debug_addr");
	split_files->ranges = dwarf_view_add_from(view, file, ".debug_ranges");
	return dwarf_view_open(view, file);
}

static void add_split_files(struct split_files *split_files, const struct reader *files)
{
	split_files_add(split_files, files[DEBUG_PACKAGE_FILE]);
	for (struct reader rest = files[DEBUG_SPLIT_FILES]; rest.left;) {
		uint64_t size = reader_u64(&rest);

		split_files_add(split_files, reader_part(&rest, size));
		reader_bytes(&rest, -size % sizeof(size));
	}
}

bool debug_parse_lines(const void *placement, const struct reader *files, UNUSED size_t file_count,
		       struct buffer *output)
{
	AUTO_DEBUG_LAYOUT struct debug_layout layout = { 0 };
	AUTO_ELF_FILE struct elf_file shared_file = { 0 };
	AUTO_DWARF_VIEW struct dwarf_view shared = { 0 };
	AUTO_DWARF_VIEW struct dwarf_view view = { 0 };
	struct search search = { .file = &layout.debug, .output = output };
	struct go_module module;

	if (!debug_layout_open(&layout, placement, files))
		return false;

	Dwarf *dwarf = open_dwarf(&view, &layout.debug, &search.split_files);

	/* The debug file itself stands in for a shared file that is missing. */
	if (dwarf && elf_file_open(&shared_file, files[DEBUG_SHARED_FILE]) &&
	    strcmp(shared_file.build_id, layout.debug.build_id) != 0)
		dwarf_setalt(dwarf, open_dwarf(&shared, &shared_file, &(struct split_files){ 0 }));
	add_split_files(&search.split_files, files);
	search.go = go_module_find(&layout.debug, &module) ? &module : NULL;

	bool good =
		read_sites(&search, &layout, files[DEBUG_OFFSETS_FILE]) && answer(&search, dwarf);

	array_free(&search.sites);
	array_free(&search.scopes);
	string_pool_free(&search.told);
	split_files_free(&search.split_files);
	return good;
}
