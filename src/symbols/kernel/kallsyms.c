#include "symbols/kernel/kallsyms.h"

#include <elf.h>
#include <malloc.h>

#include "base/file.h"
#include "base/reader.h"
#include "base/units.h"
#include "elf/table_builder.h"
#include "host/procfs.h"

#define MAX_FILE_SIZE (128 * MIB)

/* The list gives no sizes, so the last function before a hole needs some end. */
#define MAX_FUNCTION_SIZE (64 * KIB)

struct line {
	uint64_t address;
	char type;
	const char *name;
	const char *module; /* with its brackets, or "" */
};

/* Modules lie within a 32-bit branch of the kernel, on either side of it. */
static uint64_t table_offset(const struct kallsyms *kallsyms, uint64_t address)
{
	return address - kallsyms->text + 2 * GIB;
}

/* "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static bool parse_line(char *text, struct line *line)
{
	line->address = strtoull(text, &text, 16);
	if (text[0] != ' ' || !text[1] || text[2] != ' ')
		return false;
	line->type = text[1];
	text += 3;
	line->name = strsep(&text, "\t");
	line->module = text ?: "";
	return true;
}

/* BPF programs come and go, and __pfx_ marks the padding before each function. */
static bool is_function(const struct line *line)
{
	return strchr("TtWw", line->type) && strcmp(line->module, "[bpf]") != 0 &&
	       !has_prefix(line->name, "__pfx_");
}

static uint64_t find_address(const char *text, const char *line_ending)
{
	const char *found = strstr(text, line_ending);

	while (found && found > text && found[-1] != '\n')
		found--;
	return found ? strtoull(found, NULL, 16) : 0;
}

static struct code_range range_between(uint64_t start, uint64_t end)
{
	return (struct code_range){ start, start && end > start ? end - start : 0 };
}

static struct kernel_ranges find_kernel_ranges(const char *text)
{
	static const char enabler[] = " __local_bh_enable_ip\n";
	const char *line = strstr(text, enabler);

	return (struct kernel_ranges){
		range_between(find_address(text, " __irqentry_text_start\n"),
			      find_address(text, " __irqentry_text_end\n")),
		/* The list is in order of address. */
		range_between(find_address(text, enabler),
			      line ? strtoull(line + strlen(enabler), NULL, 16) : 0),
	};
}

void kallsyms_read_build_id(const char *path, char text[BUILD_ID_TEXT_SIZE])
{
	AUTO_BUFFER struct buffer notes = { 0 };
	struct hc_error ignored;
	Elf64_Nhdr note;

	if (file_read(AT_FDCWD, path, MIB, &notes, &ignored) < 0)
		return;
	for (struct reader reader = reader_make(notes.data, notes.size); reader.left;) {
		reader_copy(&reader, &note, sizeof(note));

		const char *owner = reader_bytes(&reader, roundup((uint64_t)note.n_namesz, 4));
		const uint8_t *value = reader_bytes(&reader, roundup((uint64_t)note.n_descsz, 4));

		if (!reader.failed && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof("GNU") && memcmp(owner, "GNU", sizeof("GNU")) == 0)
			build_id_format(text, value, note.n_descsz);
	}
}

static struct symbol_table *finish(struct table_builder *builder)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	table_builder_finish(builder, &bytes);
	return bytes.failed ? NULL : symbol_table_copy(bytes.data, bytes.size);
}

static void build_tables(struct kallsyms *kallsyms, char *text, const char *notes_path)
{
	AUTO_TABLE_BUILDER struct table_builder functions = { 0 };
	AUTO_TABLE_BUILDER struct table_builder modules = { 0 };
	uint64_t text_end = find_address(text, " _etext\n") ?: UINT64_MAX;
	struct line line;

	while (text) {
		if (!parse_line(strsep(&text, "\n"), &line) || !is_function(&line) ||
		    (!*line.module && line.address >= text_end))
			continue;

		uint64_t size = *line.module ? MAX_FUNCTION_SIZE
					     : MIN(MAX_FUNCTION_SIZE, text_end - line.address);
		struct symbol symbol = {
			.name = line.name,
			.start = table_offset(kallsyms, line.address),
			.end = table_offset(kallsyms, line.address + size),
			.open_ended = true,
			.rank = line.type == 'T' ? SYMBOL_GLOBAL : SYMBOL_LOCAL,
		};

		table_builder_add_symbol(&functions, &symbol);
		symbol.name = line.module;
		table_builder_add_symbol(&modules, &symbol);
	}
	kallsyms_read_build_id(notes_path, functions.build_id);
	kallsyms->functions = finish(&functions);
	kallsyms->modules = finish(&modules);
}

static int explain_hidden(const char *path, struct hc_error *error)
{
	long level = procfs_kernel_setting("kptr_restrict", 0);

	return error_set(error, EPERM,
			 "%s hides its addresses, and kernel.kptr_restrict is %ld; %s", path, level,
			 level >= 2  ? "set it to 1"
			 : geteuid() ? "run as root, or with CAP_SYSLOG"
				     : "run with CAP_SYSLOG");
}

int kallsyms_read(struct kallsyms *kallsyms, const char *path, const char *notes_path,
		  struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };

	*kallsyms = (struct kallsyms){ 0 };
	if (file_read(AT_FDCWD, path, MAX_FILE_SIZE, &text, error) < 0)
		return -1;
	kallsyms->text =
		find_address(text.data, " _text\n") ?: find_address(text.data, " _stext\n");
	if (!kallsyms->text)
		return explain_hidden(path, error);
	kallsyms->kernel_ranges = find_kernel_ranges(text.data);
	build_tables(kallsyms, text.data, notes_path);
	buffer_free(&text);
	malloc_trim(0);
	if (!kallsyms->functions || !kallsyms->modules) {
		kallsyms_free(kallsyms);
		return error_memory(error);
	}
	return 0;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	symbol_table_free(TAKE(kallsyms->functions));
	symbol_table_free(TAKE(kallsyms->modules));
}

void kallsyms_locate(const struct kallsyms *kallsyms, uint64_t address, struct location *location)
{
	*location = (struct location){ .binary = "[kernel]",
				       .build_id = "",
				       .symbol = "",
				       .offset = address - kallsyms->text };
	if (!kallsyms->functions)
		return;

	uint64_t offset = table_offset(kallsyms, address);
	const char *module = symbol_table_look_up(kallsyms->modules, offset)->symbol;

	location->symbol = symbol_table_look_up(kallsyms->functions, offset)->symbol;
	if (*module)
		location->binary = module;
	else
		location->build_id = kallsyms->functions->header->build_id;
}
