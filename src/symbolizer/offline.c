/* The files of a recording: finds each here, checks that it is the same, and has it parsed. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <xxhash.h>

#include "base/file.h"
#include "elf/table_builder.h"
#include "symbolizer/offline.h"
#include "symbolizer/offline_state.h"
#include "symbols/process_files.h"

#define MAX_FILES 262144
#define MAX_TABLE_BYTES GIB
#define TIMEOUT_S 30
#define RECORDED_ID_DIGITS 40

struct recorded_file {
	struct symbol_table *table; /* or NULL */
	int64_t changed; /* if known only by its inode, it is good for mappings made since */
	bool counted;    /* as a failure */
	char build_id[BUILD_ID_TEXT_SIZE];
};

struct offline *offline_new(const struct offline_origin *origin, struct hc_error *error)
{
	AUTO_FREE struct offline *offline = allocate(sizeof(*offline), error);

	if (!offline)
		return NULL;
	offline->origin = *origin;
	offline->sandbox = sandbox_new(error);
	return offline->sandbox ? TAKE(offline) : NULL;
}

void offline_free(struct offline *offline)
{
	if (!offline)
		return;
	map_for_each(entry, &offline->files)
		symbol_table_free(((struct recorded_file *)entry->value)->table);
	map_free_with_values(&offline->files);
	map_free_with_values(&offline->ids);
	array_free(&offline->kernel.modules);
	kallsyms_free(&offline->kernel.here);
	offline_free_code(&offline->code);
	sandbox_free(offline->sandbox);
	free(offline);
}

static uint64_t hash_of(const char *path)
{
	return XXH3_64bits(path, strlen(path));
}

int offline_expect(struct offline *offline, const char *path, const uint8_t *build_id, size_t size,
		   struct hc_error *error)
{
	struct recorded_id *known = map_get(&offline->ids, hash_of(path));
	struct recorded_id id = { 0 };

	if (size == 0)
		return 0;
	build_id_format(id.text, build_id, size);
	if (known) {
		known->disputed |= strcmp(known->text, id.text) != 0;
		return 0;
	}
	if (offline->ids.count == MAX_FILES)
		return error_set(error, E2BIG, "the recording lists more than %d build ids",
				 MAX_FILES);
	known = malloc(sizeof(*known));
	if (!known || !map_put(&offline->ids, hash_of(path), known)) {
		free(known);
		return error_memory(error);
	}
	*known = id;
	return 0;
}

const char *offline_expected_id(const struct offline *offline, const char *path)
{
	const struct recorded_id *id = map_get(&offline->ids, hash_of(path));

	return id && !id->disputed ? id->text : "";
}

bool offline_id_matches(const char *recorded, const char *found)
{
	size_t length = strlen(recorded);

	return length && strncmp(recorded, found, length) == 0 &&
	       (length == RECORDED_ID_DIGITS || !found[length + strspn(found + length, "0")]);
}

static bool take_outline(const struct offline *offline, int file, struct outline *outline)
{
	uint64_t seed = 0;
	struct sandbox_call call = { parse_outline, &seed, sizeof(seed), &file, 1, TIMEOUT_S };
	AUTO_CLOSE int output = sandbox_run(offline->sandbox, &call);

	if (output < 0 || pread(output, outline, sizeof(*outline), 0) != (ssize_t)sizeof(*outline))
		return false;
	outline->build_id[sizeof(outline->build_id) - 1] = '\0';
	outline->debug_link[sizeof(outline->debug_link) - 1] = '\0';
	return true;
}

/* Takes over `candidate`, which may be -1. NULL if `build_id` is given, and is not its own. */
static struct symbol_table *parse(const struct offline *offline, int candidate, const char *path,
				  const char *build_id)
{
	AUTO_CLOSE int file = candidate;
	struct outline outline;

	if (file < 0 || !take_outline(offline, file, &outline) ||
	    (*build_id && !offline_id_matches(build_id, outline.build_id)))
		return NULL;

	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	int files[1 + MAX_DEBUG_FILES] = { file };
	size_t count =
		1 + (outline.stripped ? open_debug_files(root, path, &outline, files + 1) : 0);
	struct table_request request = { 0 };

	snprintf(request.name, sizeof(request.name), "%s", basename(path));

	struct sandbox_call call = {
		parse_table, &request, sizeof(request), files, count, TIMEOUT_S
	};
	AUTO_CLOSE int output = sandbox_run(offline->sandbox, &call);

	while (--count)
		close(files[count]);
	return output < 0 ? NULL : symbol_table_map(output);
}

/* `perf record` keeps a copy of each binary that had samples, under its build id. */
static int open_cached(const char *build_id, const char *name)
{
	const char *chosen = secure_getenv("PERF_BUILDID_DIR");
	const char *top = chosen ?: secure_getenv("HOME") ?: "";
	struct path_text path = path_format("%s%s/.build-id/%.2s/%s/%s", top,
					    chosen ? "" : "/.debug", build_id, build_id + 2, name);

	return open_regular_file(path.text);
}

static int open_same_inode(const struct mapped_file *file, int64_t *changed)
{
	struct file_stamp stamp = { 0 };
	AUTO_CLOSE int handle = file->inode ? open_recorded_file(file, &stamp) : -1;
	AUTO_CLOSE int contents = read_process_file(handle);
	long generation = 0;

	/* A deleted file's number goes to the next one made, which is often its next build. */
	if (contents >= 0 && file->generation &&
	    ioctl(contents, FS_IOC_GETVERSION, &generation) == 0 &&
	    (uint32_t)generation != (uint32_t)file->generation)
		return -1;
	*changed = stamp.changed;
	return take_descriptor(&contents);
}

static struct symbol_table *load(struct offline *offline, const struct mapping *mapping,
				 struct recorded_file *recorded)
{
	const char *path = mapping->file->path;
	const char *id = recorded->build_id;
	bool is_vdso = !mapped_file_has_path(mapping->file);

	if (*id)
		return parse(offline, is_vdso ? open_vdso() : open_regular_file(path), path, id)
			       ?: parse(offline, open_cached(id, is_vdso ? "vdso" : "elf"), path,
					id);
	if (!is_vdso)
		return parse(offline, open_same_inode(mapping->file, &recorded->changed), path, "");
	return offline_is_this_kernel(offline) ? parse(offline, open_vdso(), path, "") : NULL;
}

static struct recorded_file *add_file(struct offline *offline, const struct mapping *mapping)
{
	const struct mapped_file *file = mapping->file;
	struct recorded_file *recorded =
		offline->files.count < MAX_FILES ? calloc(1, sizeof(*recorded)) : NULL;

	if (!recorded || !map_put(&offline->files, file->key, recorded)) {
		free(recorded);
		return NULL;
	}
	if (file->build_id_size)
		build_id_format(recorded->build_id, file->build_id, file->build_id_size);
	else
		snprintf(recorded->build_id, sizeof(recorded->build_id), "%s",
			 offline_expected_id(offline, file->path));
	if (offline->table_bytes < MAX_TABLE_BYTES)
		recorded->table = load(offline, mapping, recorded);
	offline->table_bytes += recorded->table ? recorded->table->size : 0;
	return recorded;
}

static void count_failure(struct offline *offline, const struct mapped_file *file)
{
	if (offline->failures++ == 0)
		error_set(&offline->first_failure, ENOENT, "%s", file->path);
}

const struct symbol_table *offline_find(struct offline *offline, const struct mapping *mapping,
					const char **build_id)
{
	const struct mapped_file *file = mapping->file;

	*build_id = "";
	/* A 32-bit process has another vDSO under the same name. */
	if (!mapped_file_has_path(file) &&
	    (mapping->start <= UINT32_MAX || strcmp(file->path, "[vdso]") != 0))
		return NULL;

	struct recorded_file *recorded =
		map_get(&offline->files, file->key) ?: add_file(offline, mapping);
	uint64_t mapped = MAX(mapping->time, offline->origin.first_time);

	if (!recorded) {
		count_failure(offline, file);
		return NULL;
	}
	*build_id = recorded->build_id;
	if (recorded->table && recorded->changed <= (int64_t)mapped + offline->origin.clock_offset)
		return recorded->table;
	if (!recorded->counted)
		count_failure(offline, file);
	recorded->counted = true;
	return NULL;
}

bool offline_recall(const struct offline *offline, const struct mapped_file *file,
		    struct location *location)
{
	if (!offline->origin.recall)
		return false;

	char build_id[BUILD_ID_TEXT_SIZE] = "";
	struct location recalled = *location;

	build_id_format(build_id, file->build_id, file->build_id_size);
	recalled.build_id = build_id;
	if (!offline->origin.recall(&recalled, false, offline->origin.context))
		return false;
	*location = recalled;
	return true;
}

uint64_t offline_take_failures(struct offline *offline)
{
	uint64_t failures = offline->failures - offline->failures_taken + offline->code.failures;

	offline->code.failures = 0;
	offline->failures_taken = offline->failures;
	return failures;
}

const char *offline_binaries_warning(struct offline *offline)
{
	char others[48] = "";

	if (!offline->failures)
		return NULL;
	if (offline->failures > 1)
		snprintf(others, sizeof(others), " and %" PRIu64 " more", offline->failures - 1);
	error_set(
		&offline->warning, ENOENT,
		"no function names for %.300s%s: the build that ran is neither at its path nor in "
		"~/.debug",
		offline->first_failure.message, others);
	return offline->warning.message;
}
