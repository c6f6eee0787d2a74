#include "debuginfo/debug_finder.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "elf/content_id.h"
#include "symbols/process_files.h"

#define SURVEY_TIMEOUT_S 10

struct quest {
	struct debug_finder *finder;
	const char *build_id;
	const char *path;
	uint32_t content;
	struct debug_survey *survey; /* of the last file looked at */
	int found;
};

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* Takes over `candidate`, which may be -1. Returns whether it has the build id. */
static bool consider(struct quest *quest, int candidate)
{
	AUTO_CLOSE int file = candidate;
	struct debug_survey *survey = quest->survey;

	if (file < 0 || quest->found >= 0)
		return false;

	struct sandbox_call call = { debug_parse_survey, NULL, 0, &file, 1, SURVEY_TIMEOUT_S };
	AUTO_CLOSE int output = sandbox_run(quest->finder->sandbox, &call);

	if (output < 0 || pread(output, survey, sizeof(*survey), 0) != (ssize_t)sizeof(*survey))
		return false;
	TERMINATE(survey->build_id);
	TERMINATE(survey->debug_link);
	TERMINATE(survey->shared_build_id);
	TERMINATE(survey->shared_path);
	if (strcmp(survey->build_id, quest->build_id) != 0)
		return false;
	if ((survey->content & quest->content) == quest->content)
		quest->found = take_descriptor(&file);
	return true;
}

PRINTF(2) static bool consider_path(struct quest *quest, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	AUTO_CLOSE int handle = length < PATH_MAX && quest->found < 0 ? reach_path(path) : -1;

	return handle >= 0 && consider(quest, reach_contents(handle));
}

static void search_directory(struct quest *quest, const char *directory)
{
	const char *id = quest->build_id;
	const char *name = basename(quest->path);

	consider_path(quest, "%s/.build-id/%.2s/%s.debug", directory, id, id + 2);
	consider_path(quest, "%s/%s.debug", directory, name);
	consider_path(quest, "%s/%s", directory, name);
	/* Where dwz's files are, in a package that was unpacked elsewhere. */
	if (strncmp(quest->path, DEBUG_DIRECTORY "/", strlen(DEBUG_DIRECTORY "/")) == 0)
		consider_path(quest, "%s%s", directory, quest->path + strlen(DEBUG_DIRECTORY));
}

static void search_beside_binary(struct quest *quest)
{
	if (*quest->path != '/' || !consider_path(quest, "%s", quest->path) || quest->found >= 0)
		return;

	AUTO_CLOSE int root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct survey binary = { 0 };
	int files[MAX_DEBUG_FILES];

	memcpy(binary.debug_link, quest->survey->debug_link, sizeof(binary.debug_link));
	for (size_t i = 0, count = reach_debug_files(root, quest->path, &binary, files); i < count;
	     i++)
		consider(quest, files[i]);
}

static bool is_build_id(const char *text)
{
	size_t length = strspn(text, "0123456789abcdef");

	return length > 2 && length < BUILD_ID_TEXT_SIZE && !text[length];
}

int debug_finder_open(struct debug_finder *finder, const char *build_id, const char *path,
		      uint32_t content, struct debug_survey *survey)
{
	struct quest quest = { finder, build_id, path, content, survey, .found = -1 };
	bool is_made_up = strncmp(build_id, CONTENT_ID_PREFIX, strlen(CONTENT_ID_PREFIX)) == 0;

	if (!is_build_id(build_id + (is_made_up ? strlen(CONTENT_ID_PREFIX) : 0)))
		return -1;
	for (size_t i = 0; i < finder->places.directory_count; i++)
		search_directory(&quest, finder->places.directories[i]);
	search_directory(&quest, DEBUG_DIRECTORY);
	search_beside_binary(&quest);
	if (quest.found < 0 && !finder->places.local_only && !is_made_up &&
	    content != DEBUG_HAS_GO_TABLE)
		consider(&quest,
			 debug_server_fetch(&finder->server, build_id, content & DEBUG_HAS_CODE));
	return quest.found;
}

int debug_finder_open_shared(struct debug_finder *finder, int file,
			     const struct debug_survey *survey)
{
	AUTO_BUFFER struct buffer path = { 0 };
	struct debug_survey shared;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", file);

	AUTO_FREE char *own_path = realpath(link, NULL);

	if (*survey->shared_path != '/' && own_path)
		buffer_put(&path, own_path, strlen(own_path) - strlen(basename(own_path)));
	buffer_printf(&path, "%s", survey->shared_path);
	return debug_finder_open(finder, survey->shared_build_id, buffer_text(&path), 0, &shared);
}
