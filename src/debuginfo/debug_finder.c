#include "debuginfo/debug_finder.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "elf/content_id.h"
#include "symbols/process_files.h"

#define OUTLINE_TIMEOUT_S 10

struct lookup {
	struct debug_finder *finder;
	const char *build_id;
	const char *path;
	uint32_t content;
	struct debug_outline *outline; /* of the last file looked at */
	int found;
};

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* Takes over `candidate`, which may be -1. Returns whether it has the build id. */
static bool consider(struct lookup *lookup, int candidate)
{
	AUTO_CLOSE int file = candidate;
	struct debug_outline *outline = lookup->outline;

	if (file < 0 || lookup->found >= 0)
		return false;

	struct sandbox_call call = { debug_parse_outline, NULL, 0, &file, 1, OUTLINE_TIMEOUT_S };
	AUTO_CLOSE int output = sandbox_run(lookup->finder->sandbox, &call);

	if (output < 0 || pread(output, outline, sizeof(*outline), 0) != (ssize_t)sizeof(*outline))
		return false;
	TERMINATE(outline->build_id);
	TERMINATE(outline->debug_link);
	TERMINATE(outline->shared_build_id);
	TERMINATE(outline->shared_path);
	if (strcmp(outline->build_id, lookup->build_id) != 0)
		return false;
	if ((outline->content & lookup->content) == lookup->content)
		lookup->found = take_descriptor(&file);
	return true;
}

static bool consider_path(struct lookup *lookup, const char *path)
{
	return lookup->found < 0 && consider(lookup, open_regular_file(path));
}

static void search_directory(struct lookup *lookup, const char *directory)
{
	const char *id = lookup->build_id;
	const char *name = basename(lookup->path);

	consider_path(lookup,
		      path_format("%s/.build-id/%.2s/%s.debug", directory, id, id + 2).text);
	consider_path(lookup, path_format("%s/%s.debug", directory, name).text);
	consider_path(lookup, path_format("%s/%s", directory, name).text);
	/* Where dwz's files are, in a package that was unpacked elsewhere. */
	if (has_prefix(lookup->path, DEBUG_DIRECTORY "/"))
		consider_path(lookup,
			      path_format("%s%s", directory, lookup->path + strlen(DEBUG_DIRECTORY))
				      .text);
}

static void search_beside_binary(struct lookup *lookup)
{
	if (*lookup->path != '/' || !consider_path(lookup, lookup->path) || lookup->found >= 0)
		return;

	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct outline binary = { 0 };
	int files[MAX_DEBUG_FILES];

	memcpy(binary.debug_link, lookup->outline->debug_link, sizeof(binary.debug_link));
	for (size_t i = 0, count = open_debug_files(root, lookup->path, &binary, files); i < count;
	     i++)
		consider(lookup, files[i]);
}

static bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length > 2 && length < BUILD_ID_TEXT_SIZE && !text[length];
}

int debug_finder_open(struct debug_finder *finder, const char *build_id, const char *path,
		      uint32_t content, struct debug_outline *outline)
{
	struct lookup lookup = { finder, build_id, path, content, outline, .found = -1 };
	bool is_made_up = has_prefix(build_id, CONTENT_ID_PREFIX);

	if (!is_build_id(build_id + (is_made_up ? strlen(CONTENT_ID_PREFIX) : 0)))
		return -1;
	for (size_t i = 0; i < finder->places.directory_count; i++)
		search_directory(&lookup, finder->places.directories[i]);
	search_directory(&lookup, DEBUG_DIRECTORY);
	search_beside_binary(&lookup);
	if (lookup.found < 0 && !finder->places.local_only && !is_made_up &&
	    content != DEBUG_HAS_GO_TABLE)
		consider(&lookup,
			 debug_server_fetch(&finder->server, build_id, content & DEBUG_HAS_CODE));
	return lookup.found;
}

int debug_finder_open_shared(struct debug_finder *finder, int file,
			     const struct debug_outline *outline)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct debug_outline shared;
	AUTO_FREE char *own_path = realpath(descriptor_path(file).text, NULL);

	if (*outline->shared_path != '/' && own_path)
		buffer_put(&path, own_path, strlen(own_path) - strlen(basename(own_path)));
	buffer_printf(&path, "%s", outline->shared_path);
	return debug_finder_open(finder, outline->shared_build_id, buffer_text(&path), 0, &shared);
}
