#include "elf/function_offset.h"

#include <fcntl.h>

#include "elf/elf_recover.h"

enum {
	SEARCH_TIMEOUT_S = 20,
	VERSION_HIDDEN = 0x8000, /* kept for old programs; new ones call another of that name */
};

struct finding {
	uint64_t offset;
	uint64_t type; /* STT_FUNC, STT_GNU_IFUNC, or STT_NOTYPE if there is none */
};

static void search_table(const struct elf_file *file, const char *table, Elf_Data *versions,
			 const char *name, struct finding *finding)
{
	struct elf_section section = elf_file_section(file, table);
	GElf_Versym version;
	GElf_Sym symbol;

	for (int i = 0; !finding->type && section.data && gelf_getsym(section.data, i, &symbol);
	     i++) {
		const char *own = elf_file_string(file, section.header.sh_link, symbol.st_name);
		unsigned type = GELF_ST_TYPE(symbol.st_info);

		if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF &&
		    own && strcmp(own, name) == 0 &&
		    !(versions && gelf_getversym(versions, i, &version) &&
		      (version & VERSION_HIDDEN)) &&
		    elf_file_offset(file, symbol.st_value, 1, &finding->offset))
			finding->type = type;
	}
}

bool function_offset_search(const void *name, const struct reader *files, UNUSED size_t file_count,
			    struct buffer *output)
{
	AUTO_ELF_FILE struct elf_file file = { 0 };
	struct finding finding = { 0 };

	if (!elf_recover_open(&file, files[0]))
		return false;
	search_table(&file, ".dynsym", elf_file_section(&file, ".gnu.version").data, name,
		     &finding);
	search_table(&file, ".symtab", NULL, name, &finding);
	buffer_put(output, &finding, sizeof(finding));
	return true;
}

int function_offset_find(const char *path, const char *name, uint64_t *offset,
			 struct hc_error *error)
{
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct sandbox_call call = { function_offset_search, name, strlen(name) + 1, &file, 1,
				     SEARCH_TIMEOUT_S };
	struct finding finding;

	if (file < 0)
		return error_system(error, "cannot open %s", path);
	if (call.argument_size > SANDBOX_MAX_ARGUMENT)
		return error_set(error, ENAMETOOLONG, "the name is too long; give its 0xOFFSET");

	struct sandbox *sandbox = sandbox_new(error);

	if (!sandbox)
		return -1;

	AUTO_CLOSE int output = sandbox_run(sandbox, &call);

	sandbox_free(sandbox);
	if (output < 0 || pread(output, &finding, sizeof(finding), 0) != sizeof(finding))
		return error_set(error, ENOEXEC, "%s is not an ELF program or library", path);
	if (finding.type == STT_GNU_IFUNC)
		return error_set(error, ENOTSUP,
				 "%s only picks one of several functions as a program starts; give "
				 "the 0xOFFSET of the one that runs",
				 name);
	if (finding.type != STT_FUNC)
		return error_set(
			error, ENOENT,
			"%s has no function %s; give a name as `nm` prints it, or a 0xOFFSET "
			"in the file",
			path, name);
	*offset = finding.offset;
	return 0;
}
