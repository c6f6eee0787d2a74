/* The kernel of a recording has names only if it is the running one, wherever that was loaded. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "symbolizer/offline.h"
#include "symbolizer/offline_state.h"

#define KERNEL_NOTES "/sys/kernel/notes"
#define MAX_MODULES 8192

void offline_place_kernel(struct offline *offline, const char *symbol, uint64_t address)
{
	offline->kernel.text = address;
	offline->kernel.text_is_exact = address && strcmp(symbol, "_text") == 0;
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" and "[snd_pcm]" are both "[snd_pcm]". */
static void set_name(struct recorded_module *module, const char *path)
{
	const char *name = basename(path);

	name += *name == '[';
	snprintf(module->name, sizeof(module->name), "[%.*s]", (int)MIN(strcspn(name, ".]"), 60),
		 name);
	for (char *dash = module->name; (dash = strchr(dash, '-'));)
		*dash = '_';
}

int offline_add_module(struct offline *offline, const struct hc_mmap *mmap, struct hc_error *error)
{
	struct recorded_kernel *kernel = &offline->kernel;
	struct recorded_module module = { .start = mmap->start, .end = mmap->start + mmap->size };
	size_t index = array_upper_bound(&kernel->modules, start, module.start);

	set_name(&module, mmap->path);
	snprintf(module.build_id, sizeof(module.build_id), "%s",
		 offline_expected_id(offline, mmap->path));
	if (index && kernel->modules.items[index - 1].start == module.start) {
		kernel->modules.items[index - 1] = module;
		return 0;
	}
	if (kernel->modules.count == MAX_MODULES)
		return error_set(error, E2BIG, "the recording has more than %d kernel modules",
				 MAX_MODULES);
	return array_insert(&kernel->modules, index, module) ? 0 : error_memory(error);
}

/* Without a build id, it takes the same release at the same address. */
static int read_this_kernel(struct recorded_kernel *kernel, const char *release,
			    struct hc_error *error)
{
	char running_id[BUILD_ID_TEXT_SIZE] = "";
	struct utsname running = { 0 };

	uname(&running);
	kallsyms_read_build_id(KERNEL_NOTES, running_id);
	if (!*kernel->build_id && !*release)
		return error_set(error, ENOENT, "the recording does not say which kernel it was");
	if (*kernel->build_id ? !offline_id_matches(kernel->build_id, running_id)
			      : strcmp(release, running.release) != 0)
		return error_set(error, ENOENT, "the recording is of another kernel than this one");
	if (!kernel->text_is_exact)
		return error_set(error, ENOENT, "the recording does not say where the kernel lay");
	if (kallsyms_read(&kernel->here, "/proc/kallsyms", KERNEL_NOTES, error) < 0)
		return -1;
	if (*kernel->build_id || kernel->here.text == kernel->text)
		return 0;
	kallsyms_free(&kernel->here);
	return error_set(error, ENOENT, "the recording is of another boot, and has no build id");
}

bool offline_is_this_kernel(struct offline *offline)
{
	struct recorded_kernel *kernel = &offline->kernel;

	if (!kernel->looked_for) {
		kernel->looked_for = true;
		snprintf(kernel->build_id, sizeof(kernel->build_id), "%s",
			 offline_expected_id(offline, OFFLINE_KERNEL));
		if (read_this_kernel(kernel, offline->origin.release, &kernel->warning) < 0)
			error_prefix(&kernel->warning, "no function names for the kernel");
	}
	return kernel->here.functions != NULL;
}

/* Each line of /proc/modules begins with a name, and has one address. */
static uint64_t loaded_at(const char *name)
{
	AUTO_BUFFER struct buffer text = { 0 };
	size_t length = strlen(name);

	if (file_read(AT_FDCWD, "/proc/modules", 4 * MIB, &text, NULL) < 0)
		return 0;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (strncmp(line, name, length) == 0 && line[length] == ' ')
			return strtoull(strstr(line, " 0x") ?: "", NULL, 16);
	return 0;
}

static void look_for_module(struct recorded_module *module)
{
	char name[sizeof(module->name)];
	char notes[sizeof(name) + 64];
	char loaded_id[BUILD_ID_TEXT_SIZE] = "";

	snprintf(name, sizeof(name), "%.*s", (int)strlen(module->name) - 2, module->name + 1);
	snprintf(notes, sizeof(notes), "/sys/module/%s/notes/.note.gnu.build-id", name);
	kallsyms_read_build_id(notes, loaded_id);

	uint64_t start = loaded_at(name);

	if (*module->build_id ? offline_id_matches(module->build_id, loaded_id)
			      : start == module->start)
		module->start_here = start;
	module->looked_for = true;
}

static void locate_here(struct offline *offline, uint64_t address, struct location *location)
{
	struct recorded_kernel *kernel = &offline->kernel;
	bool is_here = offline_is_this_kernel(offline);
	size_t below = array_upper_bound(&kernel->modules, start, address);
	struct recorded_module *module = below && address < kernel->modules.items[below - 1].end
						 ? &kernel->modules.items[below - 1]
						 : NULL;
	struct location found;

	kernel->needed = true;
	*location = (struct location){ .binary = module ? module->name : OFFLINE_KERNEL,
				       .build_id = module ? module->build_id : kernel->build_id,
				       .symbol = "",
				       .offset = address - kernel->text };
	if (is_here && module && !module->looked_for)
		look_for_module(module);
	if (!is_here || (module && !module->start_here))
		return;
	kallsyms_locate(&kernel->here,
			module ? address - module->start + module->start_here
			       : location->offset + kernel->here.text,
			&found);
	/* Code that has gone since, a BPF program perhaps, may lie where a module does now. */
	if (strcmp(found.binary, location->binary) != 0)
		return;
	location->symbol = found.symbol;
	if (!module)
		location->build_id = found.build_id;
}

void offline_locate_kernel(struct offline *offline, uint64_t address, struct location *location)
{
	const struct offline_origin *origin = &offline->origin;

	location->offset = address - offline->kernel.text;
	if (!origin->recall || !origin->recall(location, true, origin->context))
		locate_here(offline, address, location);
}

const char *offline_kernel_warning(const struct offline *offline)
{
	const struct recorded_kernel *kernel = &offline->kernel;

	return kernel->needed && !kernel->here.functions ? kernel->warning.message : NULL;
}
