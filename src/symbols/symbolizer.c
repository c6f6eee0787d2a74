#include "symbols/symbolizer.h"

#include <string.h>

#include "symbols/arch.h"
#include "symbols/binaries.h"
#include "symbols/kallsyms.h"
#include "symbols/offline.h"

struct symbolizer {
	struct offline *offline; /* if set, it answers, and the rest is unused */
	struct binaries *binaries;
	struct kallsyms kernel;
	struct hc_error kernel_warning;
};

struct symbolizer *symbolizer_new(struct hc_error *error)
{
	AUTO_FREE struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	if (!symbolizer) {
		error_memory(error);
		return NULL;
	}
	/* The fork comes first, so that no kernel address is ever in the sandbox's memory. */
	symbolizer->binaries = binaries_new(BINARIES_MAX_BYTES, BINARIES_MAX_FILES, error);
	if (!symbolizer->binaries)
		return NULL;
	if (kallsyms_read(&symbolizer->kernel, "/proc/kallsyms", "/sys/kernel/notes",
			  &symbolizer->kernel_warning) < 0)
		error_prefix(&symbolizer->kernel_warning, "kernel frames will have no names");
	return TAKE(symbolizer);
}

struct symbolizer *symbolizer_new_offline(struct offline *offline, struct hc_error *error)
{
	struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	if (symbolizer)
		symbolizer->offline = offline;
	else
		error_memory(error);
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	binaries_free(symbolizer->binaries);
	kallsyms_free(&symbolizer->kernel);
	free(symbolizer);
}

void symbolizer_update(struct symbolizer *symbolizer, uint64_t now)
{
	binaries_update(symbolizer->binaries, now);
}

void symbolizer_notice(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner)
{
	binaries_notice(symbolizer->binaries, mapping, owner);
}

static void describe(const struct table *table, struct location *location)
{
	const struct table_answer *answer = table_look_up(table, location->offset);

	location->build_id = table->header->build_id;
	location->symbol = answer->symbol;
	location->rule = answer->rule;
}

bool symbolizer_locate(struct symbolizer *symbolizer, const struct mapping *mapping,
		       const struct mapping_owner *owner, uint64_t address, uint64_t time,
		       struct location *location)
{
	const struct mapped_file *file = mapping->file;
	const struct table *table = NULL;
	bool settled = symbolizer->offline ||
		       binaries_find(symbolizer->binaries, mapping, owner, time, &table);

	/* Code that nothing describes, such as a JIT's, can only be left by its frame pointer. */
	*location = (struct location){ file->path, "", "", address, settled ? &arch.framed : NULL };
	if (mapped_file_has_path(file))
		location->offset = address - mapping->start + mapping->offset;
	else if (strcmp(file->path, "[vdso]") == 0)
		location->offset = address - mapping->start;
	else if (file->path[0] != '[')
		location->binary = "[anon]";
	if (symbolizer->offline && !offline_recall(symbolizer->offline, file, location))
		table = offline_find(symbolizer->offline, mapping, &location->build_id);
	if (table)
		describe(table, location);
	return settled;
}

void symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address, UNUSED uint64_t time,
			      struct location *location)
{
	if (symbolizer->offline)
		offline_locate_kernel(symbolizer->offline, address, location);
	else
		kallsyms_locate(&symbolizer->kernel, address, location);
}

const char *symbolizer_kernel_warning(const struct symbolizer *symbolizer)
{
	if (symbolizer->offline)
		return offline_kernel_warning(symbolizer->offline);
	return symbolizer->kernel.functions ? NULL : symbolizer->kernel_warning.message;
}

uint64_t symbolizer_take_failures(struct symbolizer *symbolizer)
{
	if (symbolizer->offline)
		return offline_take_failures(symbolizer->offline);
	return binaries_take_failures(symbolizer->binaries);
}
