#include "symbols/load.h"

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"

#define SURVEY_TIMEOUT_S 5
#define PARSE_TIMEOUT_S 30

static void set_name(struct load *load, const char *path)
{
	snprintf(load->request.name, sizeof(load->request.name), "%s", basename(path));

	char *mark = strstr(load->request.name, " (deleted)");

	if (mark)
		*mark = '\0';
}

struct load *load_new(const struct mapping *mapping)
{
	size_t file_size = offsetof(struct mapped_file, path) + strlen(mapping->file->path) + 1;
	AUTO_FREE struct mapped_file *file = malloc(MAX(file_size, sizeof(*file)));
	struct load *load = file ? malloc(sizeof(*load)) : NULL;

	if (!load)
		return NULL;
	memcpy(file, mapping->file, file_size);
	*load = (struct load){ .mapping = *mapping, .root = -1 };
	load->mapping.file = TAKE(file);
	set_name(load, mapping->file->path);
	return load;
}

void load_close_files(struct load *load)
{
	close_descriptor(&load->root);
	while (load->file_count)
		close(load->files[--load->file_count]);
}

void load_free(struct load *load)
{
	load_close_files(load);
	table_free(load->table);
	free(load->mapping.file);
	free(load);
}

/* Closing an open file can wait for its filesystem, and closing a handle cannot. */
static int exchange_for_handle(int contents)
{
	AUTO_CLOSE int file = contents;

	return file < 0 ? -1 : file_reopen(file, O_PATH);
}

static int open_mapped_file(struct load *load)
{
	struct load_result *result = &load->result;
	AUTO_CLOSE int handle = reach_mapped_file(&load->mapping, &load->owner, &result->stamp);

	if (handle < 0)
		return -1;
	if (result->stamp.changed == load->known.changed &&
	    result->stamp.size == load->known.size) {
		result->outcome = LOAD_UNCHANGED;
		return -1;
	}
	load->root = reach_root(&load->owner);

	AUTO_CLOSE int trial = reach_contents(handle);

	return trial < 0 ? -1 : take_descriptor(&handle);
}

void load_open(struct job *job)
{
	struct load *load = (struct load *)job;

	load->result.time = clock_monotonic();
	load->files[0] = load->mapping.file->inode ? open_mapped_file(load) : reach_vdso();
	load->file_count = load->files[0] >= 0;
}

/* The table also depends on the binary's name, and on which debug files there are. */
static void add_surroundings(struct load *load)
{
	struct survey *survey = &load->survey;
	struct stat status;

	survey->build_id[sizeof(survey->build_id) - 1] = '\0';
	survey->debug_link[sizeof(survey->debug_link) - 1] = '\0';
	if (survey->stripped && load->root >= 0)
		load->file_count += reach_debug_files(load->root, load->mapping.file->path, survey,
						      load->files + 1);
	for (size_t i = 1; i < load->file_count; i++)
		load->files[i] = exchange_for_handle(load->files[i]);
	close_descriptor(&load->root);
	survey->content = XXH3_64bits_withSeed(load->request.name, strlen(load->request.name),
					       survey->content);
	for (size_t i = 1; i < load->file_count && fstat(load->files[i], &status) == 0; i++) {
		uint64_t identity[] = { status.st_dev, status.st_ino,
					(uint64_t)status.st_ctim.tv_sec,
					(uint64_t)status.st_ctim.tv_nsec };

		survey->content = XXH3_64bits_withSeed(identity, sizeof(identity), survey->content);
	}
}

/* A lack of descriptors says nothing about the file. */
static int run_in_sandbox(struct load *load, const struct sandbox_call *call)
{
	int output = sandbox_run(load->sandbox, call);

	if (output >= 0 || errno == ENOEXEC)
		load->result.outcome = LOAD_READ;
	else if (errno == ETIMEDOUT)
		load->result.outcome = LOAD_TIMED_OUT;
	return output;
}

void load_survey(struct job *job)
{
	struct load *load = (struct load *)job;
	struct sandbox_call call = { parse_survey, &load->seed, sizeof(load->seed),
				     load->files,  1,           SURVEY_TIMEOUT_S };
	AUTO_CLOSE int output = run_in_sandbox(load, &call);

	if (output >= 0 &&
	    pread(output, &load->survey, sizeof(load->survey), 0) == (ssize_t)sizeof(load->survey))
		add_surroundings(load);
	else
		load_close_files(load);
}

void load_parse(struct job *job)
{
	struct load *load = (struct load *)job;
	struct sandbox_call call = { parse_table, &load->request,   sizeof(load->request),
				     load->files, load->file_count, PARSE_TIMEOUT_S };
	AUTO_CLOSE int output = run_in_sandbox(load, &call);

	load->table = output < 0 ? NULL : table_map(output);
}
