#include "cli/output.h"

#include <libgen.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/own.h"

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat status;

	return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
	       status.st_ino == other->st_ino;
}

/* Whether an existing file is the input, or one of the files of an input that is a directory. */
static bool belongs_to(const char *target, const char *input)
{
	AUTO_FREE char *copy = strdup(target);
	struct stat status;

	if ((strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(input, &status)) < 0)
		return false;
	return is_same_file(target, &status) || (copy && is_same_file(dirname(copy), &status));
}

/* /dev/stdout may lead to a regular file, but its opener expects the bytes in that very one. */
static bool names_a_descriptor(const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int handle = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));

	return handle < 0 && errno == ELOOP;
}

static FILE *open_beside(struct output *output, mode_t mode)
{
	snprintf(output->temporary, sizeof(output->temporary), "%s.XXXXXX", output->target);

	AUTO_CLOSE int file = mkostemp(output->temporary, O_CLOEXEC);

	if (file < 0) {
		*output->temporary = '\0';
		return NULL;
	}

	FILE *stream = fchmod(file, mode) < 0 ? NULL : fdopen(file, "w");

	if (stream)
		take_descriptor(&file);
	return stream;
}

int output_spare(const struct output *output, const char *input, struct hc_error *error)
{
	struct stat status;

	if (input && stat(output->target, &status) == 0 && S_ISREG(status.st_mode) &&
	    belongs_to(output->target, input))
		return error_set(error, EINVAL, "%s is being read; give -o another file",
				 output->path);
	return 0;
}

int output_open(struct output *output, const char *path, const char *input, struct hc_error *error)
{
	struct stat status;

	output->path = path;
	if (strcmp(path, "-") == 0) {
		output->stream = stdout;
		return 0;
	}
	if (own_path_check(path, &status, error) < 0)
		return -1;

	/* What was no link just now is replaced and never followed, whatever it has become. */
	bool is_link = S_ISLNK(status.st_mode) && stat(path, &status) == 0;

	if (!is_link || !realpath(path, output->target))
		snprintf(output->target, sizeof(output->target), "%s", path);
	if (output_spare(output, input, error) < 0)
		return -1;
	if (!status.st_mode || S_ISLNK(status.st_mode))
		output->stream = open_beside(output, PRIVATE_FILE_MODE);
	else if (S_ISREG(status.st_mode) && !(is_link && names_a_descriptor(path)))
		output->stream = open_beside(output, status.st_uid == geteuid()
							     ? status.st_mode & ACCESSPERMS
							     : PRIVATE_FILE_MODE);
	else
		output->stream = fopen(path, "ae");
	return output->stream ? 0 : error_system(error, "cannot write %s", path);
}

int output_finish(struct output *output, struct hc_error *error)
{
	if (output->stream == stdout) /* which cli_finish() checks */
		return 0;
	if (fflush(output->stream) != 0 || ferror(output->stream) ||
	    (*output->temporary &&
	     (fsync(fileno(output->stream)) < 0 || rename(output->temporary, output->target) < 0)))
		return error_system(error, "cannot write %s", output->path);
	*output->temporary = '\0';
	return 0;
}

void output_close(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(TAKE(output->stream));
	if (*output->temporary)
		unlink(output->temporary);
}
