#include "symbols/kernel/kernel.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/worker.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/ksymbols.h"

/* No record tells of a module, so their list is read this often while samples fall in one. */
#define MODULES_INTERVAL (250 * MILLISECOND)
#define MODULES_MAX_BYTES (4 * MIB)

/* A host that keeps losing records is not helped by reading /proc/kallsyms without pause. */
#define PROGRAMS_INTERVAL (5 * SECOND)

struct module {
	uint64_t start;
	uint64_t size;
	char name[64]; /* like "[ext4]" */
};

struct module_list {
	ARRAY(struct module) modules; /* by start */
	uint64_t read_at;
};

struct kernel {
	struct worker *worker;
	struct kallsyms functions; /* of the kernel itself, and of the modules in `loaded` */
	struct module_list loaded;
	struct code_map modules;
	struct code_map programs;
	bool programs_known; /* a list and the records since then give them all */
	uint64_t programs_listed;
	uint64_t programs_doubted;
	bool inspecting;
	uint64_t now;
	uint64_t failures;
	struct hc_error warning;
};

struct inspection {
	struct job job;
	struct kernel *kernel;
	struct module_list known; /* borrowed: it does not change during an inspection */
	bool lists_programs;

	struct module_list loaded;
	struct kallsyms functions; /* only if the modules have changed */
	struct ksymbol_list programs;
};

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct module *)left)->start, ((const struct module *)right)->start);
}

/* "NAME SIZE USES USERS STATE 0xADDRESS". A kernel without modules has no such file. */
static void read_modules(struct module_list *list)
{
	AUTO_BUFFER struct buffer text = { 0 };

	list->read_at = clock_monotonic();
	if (file_read(AT_FDCWD, "/proc/modules", MODULES_MAX_BYTES, &text, NULL) < 0)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		struct module module = { .start = strtoull(strstr(line, " 0x") ?: "", NULL, 16) };

		snprintf(module.name, sizeof(module.name), "[%.60s]", strsep(&line, " "));
		module.size = strtoull(line ?: "", NULL, 10);
		if (module.start && !array_append(&list->modules, module))
			break;
	}
	array_sort(&list->modules, compare_starts);
}

static bool lists_module(const struct module_list *list, const struct module *module)
{
	const struct module *found =
		list->modules.count ? bsearch(module, list->modules.items, list->modules.count,
					      sizeof(*module), compare_starts)
				    : NULL;

	return found && found->size == module->size && strcmp(found->name, module->name) == 0;
}

static bool has_new_module(const struct module_list *list, const struct module_list *known)
{
	array_for_each(module, &list->modules)
		if (!lists_module(known, module))
			return true;
	return false;
}

static int read_functions(struct kallsyms *functions, struct hc_error *error)
{
	return kallsyms_read(functions, "/proc/kallsyms", "/sys/kernel/notes", error);
}

static void run_inspection(struct job *job)
{
	struct inspection *inspection = (struct inspection *)job;

	read_modules(&inspection->loaded);
	if (has_new_module(&inspection->loaded, &inspection->known))
		read_functions(&inspection->functions, NULL);
	if (inspection->lists_programs)
		ksymbol_list_read(&inspection->programs);
}

/* Each change is dated to the last list that lacked it. Takes over `list`. */
static void take_modules(struct kernel *kernel, struct module_list *list)
{
	uint64_t since = kernel->loaded.read_at;

	array_for_each(module, &kernel->loaded.modules)
		if (!lists_module(list, module))
			code_map_remove(&kernel->modules, module->start,
					module->start + module->size, since);
	/* A size includes data that may lie elsewhere, so a module ends where the next begins. */
	for (size_t i = 0; i < list->modules.count; i++) {
		const struct module *module = &list->modules.items[i];
		uint64_t next = i + 1 < list->modules.count ? module[1].start : UINT64_MAX;
		struct code code = { .start = module->start,
				     .end = MIN(module->start + module->size, next),
				     .since = since,
				     .name = module->name };

		kernel->failures += !code_map_add(&kernel->modules, &code);
	}
	array_free(&kernel->loaded.modules);
	kernel->loaded = *list;
	*list = (struct module_list){ 0 };
}

static void take_programs(struct kernel *kernel, struct ksymbol_list *list, uint64_t time)
{
	kernel->programs_listed = time;
	kernel->programs_known = kernel->programs_doubted <= time;
	/* A record knows better, whether it came before the list was read or since. */
	array_for_each(code, &list->code) {
		code->since = kernel->programs_doubted;
		if (!code_map_find(&kernel->programs, code->start, time))
			kernel->failures += !code_map_add(&kernel->programs, code);
	}
}

static void finish_inspection(struct job *job)
{
	struct inspection *inspection = (struct inspection *)job;
	struct kernel *kernel = inspection->kernel;

	kernel->inspecting = false;
	if (inspection->functions.functions) {
		kallsyms_free(&kernel->functions);
		kernel->functions = inspection->functions;
	}
	if (job->ran && inspection->lists_programs)
		take_programs(kernel, &inspection->programs, inspection->loaded.read_at);
	if (job->ran)
		take_modules(kernel, &inspection->loaded);
	ksymbol_list_free(&inspection->programs);
	free(inspection);
}

static void inspect(struct kernel *kernel, bool lists_programs)
{
	struct inspection *inspection = kernel->inspecting ? NULL : malloc(sizeof(*inspection));

	if (!inspection)
		return;
	*inspection = (struct inspection){
		.job = { .run = run_inspection, .finish = finish_inspection },
		.kernel = kernel,
		.known = kernel->loaded,
		.lists_programs = lists_programs,
	};
	kernel->inspecting = worker_submit(kernel->worker, &inspection->job);
	if (!kernel->inspecting)
		free(inspection);
}

void kernel_observe(struct kernel *kernel, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_LOSS) {
		code_map_remove(&kernel->programs, 0, UINT64_MAX, record->loss.since);
		kernel->programs_known = false;
		kernel->programs_doubted = record->time;
	} else {
		kernel->failures += !ksymbols_apply(&kernel->programs, record);
	}
}

static bool locate_in_module(struct kernel *kernel, const struct code *module, uint64_t time,
			     struct location *location)
{
	if (strcmp(location->binary, module->name) != 0)
		location->symbol = "";
	location->binary = module->name;
	if (kernel->now >= kernel->loaded.read_at + MODULES_INTERVAL)
		inspect(kernel, false);
	return time <= kernel->loaded.read_at + 2 * MODULES_INTERVAL;
}

/* Nothing known owns the address, but a module or a program that is yet to be listed may. */
static bool search_for_owner(struct kernel *kernel, uint64_t time)
{
	bool lists_programs = !kernel->programs_known &&
			      (!kernel->programs_listed ||
			       kernel->now >= kernel->programs_listed + PROGRAMS_INTERVAL);

	if (!kernel->functions.functions || (!lists_programs && time <= kernel->loaded.read_at))
		return true;
	inspect(kernel, lists_programs);
	return false;
}

bool kernel_locate(struct kernel *kernel, uint64_t address, uint64_t time,
		   struct location *location)
{
	kallsyms_locate(&kernel->functions, address, location);
	if (*location->symbol && strcmp(location->binary, "[kernel]") == 0)
		return true;

	const struct code *program = ksymbols_find(&kernel->programs, address, time);
	const struct code *module = ksymbols_find(&kernel->modules, address, time);

	if (module && !program)
		return locate_in_module(kernel, module, time, location);
	location->binary = program ? program->binary : "[kernel]";
	location->symbol = program ? program->name : "";
	if (program)
		location->build_id = "";
	return program || search_for_owner(kernel, time);
}

void kernel_update(struct kernel *kernel, uint64_t now, uint64_t horizon)
{
	kernel->now = now;
	worker_collect(kernel->worker);
	code_map_collect(&kernel->programs, horizon);
	code_map_collect(&kernel->modules, horizon);
}

const char *kernel_warning(const struct kernel *kernel)
{
	return kernel->functions.functions ? NULL : kernel->warning.message;
}

struct kernel_ranges kernel_code_ranges(const struct kernel *kernel)
{
	return kernel->functions.kernel_ranges;
}

uint64_t kernel_take_failures(struct kernel *kernel)
{
	uint64_t failures = kernel->failures;

	kernel->failures = 0;
	return failures;
}

struct kernel *kernel_new(struct hc_error *error)
{
	AUTO_FREE struct kernel *kernel = allocate(sizeof(*kernel), error);
	struct module_list loaded = { 0 };

	if (!kernel)
		return NULL;
	if (!(kernel->worker = worker_new("kernel-symbols", 1, error)))
		return NULL;
	kernel->modules.max_bytes = MODULES_MAX_BYTES;
	kernel->programs.max_bytes = KSYMBOLS_MAX_BYTES;
	/* In this order, a module that comes in between is seen to be new by the next list. */
	read_modules(&loaded);
	take_modules(kernel, &loaded);
	if (read_functions(&kernel->functions, &kernel->warning) < 0)
		error_prefix(&kernel->warning, "kernel frames will have no names");
	return TAKE(kernel);
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	worker_free(kernel->worker);
	kallsyms_free(&kernel->functions);
	array_free(&kernel->loaded.modules);
	code_map_free(&kernel->modules);
	code_map_free(&kernel->programs);
	free(kernel);
}
