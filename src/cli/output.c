#include "cli/output.h"

#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>

#include "base/staged_file.h"
#include "base/units.h"

struct temporary_name {
	char text[NAME_MAX + 1];
};

static struct temporary_name name_beside(const struct checked_path *target)
{
	struct temporary_name name;
	uint32_t number = (uint32_t)getpid();

	getrandom(&number, sizeof(number), GRND_INSECURE);
	snprintf(name.text, sizeof(name.text), "%.200s.%06x", target->name, number & 0xffffff);
	return name;
}

/* A temporary name exists only while signals are held, so none of them can leave it behind. */
static sigset_t hold_signals(void)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

static void release_signals(const sigset_t *before)
{
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

#define AUTO_RELEASE_SIGNALS CLEANUP(release_signals) UNUSED

static int create_named(int directory, const char *name)
{
	return openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE_MODE);
}

/* NFS, FUSE and the overlayfs of older kernels have no O_TMPFILE. */
static int create_unnamed(const struct checked_path *target)
{
	int file =
		openat(target->directory, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, PRIVATE_FILE_MODE);

	if (file >= 0 || errno != EOPNOTSUPP)
		return file;

	AUTO_RELEASE_SIGNALS const sigset_t before = hold_signals();
	struct temporary_name name = name_beside(target);

	if ((file = create_named(target->directory, name.text)) >= 0)
		unlinkat(target->directory, name.text, 0);
	return file;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* An input that is a directory has its files spared too. */
int output_spare(const struct output *output, const char *input, struct hc_error *error)
{
	const struct checked_path *target = &output->target;
	struct stat directory;
	struct stat read;

	if (!input || !S_ISREG(target->status.st_mode) ||
	    (strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &read) : stat(input, &read)) < 0)
		return 0;
	if (is_same_file(&target->status, &read) ||
	    (fstat(target->directory, &directory) == 0 && is_same_file(&directory, &read)))
		return error_set(error, EINVAL, "%s is being read; give -o another file",
				 output->path);
	return 0;
}

/* /dev/stdout may lead to a regular file, but its opener expects the bytes in that very one. */
static bool is_written_directly(const struct checked_path *target)
{
	return target->is_descriptor || (target->file >= 0 && !S_ISREG(target->status.st_mode));
}

int output_open(struct output *output, const char *path, const char *input, struct hc_error *error)
{
	struct checked_path *target = &output->target;

	*output = (struct output){ .path = path, .target = CHECKED_PATH_CLOSED };
	if (strcmp(path, "-") == 0) {
		output->stream = stdout;
		return 0;
	}
	if (checked_path_open(target, path, 0, "write", error) < 0 ||
	    output_spare(output, input, error) < 0)
		return -1;

	AUTO_CLOSE int file = is_written_directly(target)
				      ? file_reopen(target->file, O_WRONLY | O_APPEND | O_NOCTTY)
				      : create_unnamed(target);

	if (file < 0 || !(output->stream = fdopen(file, "w")))
		return error_system(error, "cannot write %s", path);
	take_descriptor(&file);
	return 0;
}

static int set_mode_and_sync(int file, const struct stat *earlier)
{
	bool keeps_mode = earlier->st_mode && earlier->st_uid == geteuid();

	return fchmod(file, keeps_mode ? earlier->st_mode & ACCESSPERMS : PRIVATE_FILE_MODE)
		       ?: fsync(file);
}

static int link_as(int file, int directory, const char *name)
{
	return linkat(AT_FDCWD, descriptor_path(file).text, directory, name, AT_SYMLINK_FOLLOW);
}

static int copy_whole(int file, int copy)
{
	off_t offset = 0;
	ssize_t size;

	while ((size = sendfile(copy, file, &offset, GIB)) > 0)
		;
	return (int)size;
}

/* A link replaces nothing, and a file that once had a name cannot get another and is copied. */
static int give_name(int file, const struct checked_path *target)
{
	if (link_as(file, target->directory, target->name) == 0)
		return 0;

	AUTO_RELEASE_SIGNALS const sigset_t before = hold_signals();
	struct temporary_name name = name_beside(target);
	int copy = -1;

	if (link_as(file, target->directory, name.text) < 0 &&
	    (copy = create_named(target->directory, name.text)) < 0)
		return -1;

	AUTO_STAGED_FILE struct staged_file staged = { target->directory, copy, name.text };

	if (copy >= 0 &&
	    (copy_whole(file, copy) < 0 || set_mode_and_sync(copy, &target->status) < 0))
		return -1;
	return staged_file_commit(&staged, target->name, SYNC_NOTHING);
}

int output_finish(struct output *output, struct hc_error *error)
{
	const struct checked_path *target = &output->target;
	int file = fileno(output->stream);

	if (output->stream == stdout) /* which cli_finish() checks */
		return 0;
	if (fflush(output->stream) != 0 || ferror(output->stream) ||
	    (!is_written_directly(target) &&
	     (set_mode_and_sync(file, &target->status) < 0 || give_name(file, target) < 0)))
		return error_system(error, "cannot write %s", output->path);
	return 0;
}

void output_close(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(TAKE(output->stream));
	if (output->path)
		checked_path_close(&output->target);
}
