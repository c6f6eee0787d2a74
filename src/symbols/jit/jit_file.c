#include "symbols/jit/jit_file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/file.h"
#include "host/procfs.h"
#include "symbols/process_files.h"

#define TAIL_SIZE KIB

/* Files are stamped from a clock that moves only at the scheduler's ticks. */
#define STAMP_LAG (20 * MILLISECOND)

/* How much one reading may take, and how much may be unread before it skips to the end. */
struct read_limits {
	size_t bytes;
	uint64_t unread;
	uint64_t end;
};

static int open_tmp_of(pid_t pid, struct stat *status)
{
	AUTO_CLOSE int root = open(path_format(PROCFS_ROOT "/%d/root", pid).text,
				   O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int directory = file_open_resolving(root, "tmp", O_PATH | O_DIRECTORY,
						       RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);

	return directory < 0 || fstat(directory, status) < 0 ? -1 : take_descriptor(&directory);
}

/* Once the process has gone, its last lines are in reach of anyone who shares its /tmp. */
static int open_directory(struct jit_file *file, const struct mapping_owner *owner,
			  struct stat *status)
{
	const pid_t candidates[] = { owner->tid, owner->pid, owner->ppid, getpid() };

	for (size_t i = 0; i < LENGTH(candidates); i++) {
		AUTO_CLOSE int directory = open_tmp_of(candidates[i], status);
		bool is_own = i < 2;
		struct procfs_ids ids;

		if (directory < 0)
			continue;
		if (status->st_dev == file->directory_device &&
		    status->st_ino == file->directory_inode)
			return take_descriptor(&directory);
		if (is_own && procfs_read_ids(PROCFS_ROOT, candidates[i], &ids, NULL) == 0) {
			file->inner_pid = ids.inner_pid;
			file->user = ids.user;
			file->directory_device = status->st_dev;
			file->directory_inode = status->st_ino;
			return take_descriptor(&directory);
		}
	}
	return -1;
}

/* A link or a mount in the file's place could lead to what only we may read. */
static int find_file(int directory, pid_t pid, struct stat *status, struct jit_news *news)
{
	AUTO_CLOSE int handle = file_open_resolving(directory, path_format("perf-%d.map", pid).text,
						    O_PATH, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);

	if (handle < 0 || fstat(handle, status) < 0 || !S_ISREG(status->st_mode)) {
		news->incomplete = handle >= 0 || errno != ENOENT;
		return -1;
	}
	news->changed = file_stamp_read(status).changed;
	return take_descriptor(&handle);
}

/* A writer whose file was truncated under it leaves a hole, so a NUL ends a line as well. */
static bool ends_line(char byte)
{
	return byte == '\n' || byte == '\0';
}

/* Hashes the bytes before `offset`, and returns whether a line begins there. */
static bool read_tail(int contents, uint64_t offset, uint64_t *hash)
{
	char tail[TAIL_SIZE];
	size_t wanted = MIN(offset, sizeof(tail));
	ssize_t size = pread(contents, tail, wanted, (off_t)(offset - wanted));

	*hash = size > 0 ? XXH3_64bits(tail, (size_t)size) : 0;
	return size <= 0 || ends_line(tail[size - 1]);
}

static bool move_to(struct jit_file *file, int contents, uint64_t offset)
{
	file->offset = offset;
	return read_tail(contents, offset, &file->tail_hash);
}

/* Finds where to go on, and returns whether a line begins there. */
static bool resume(struct jit_file *file, int contents, uint64_t size,
		   const struct read_limits *limits, struct jit_news *news)
{
	uint64_t hash;
	bool at_line = read_tail(contents, file->offset, &hash);

	/* A file that is written afresh may keep its inode, and outgrow its old size unseen. */
	if (size < file->offset || hash != file->tail_hash)
		at_line = move_to(file, contents, file->start = 0);
	if (size - file->offset > limits->unread) {
		at_line = move_to(file, contents, size - limits->end);
		news->skipped = true;
		news->incomplete = size - file->start > JIT_SEARCH_MAX_BYTES;
	}
	return at_line;
}

static void read_lines(struct jit_file *file, int contents, uint64_t size,
		       const struct read_limits *limits, struct jit_news *news)
{
	bool at_line = resume(file, contents, size, limits, news);
	size_t wanted = MIN(size - file->offset, limits->bytes);
	char *text = wanted ? buffer_reserve(&news->lines, wanted) : NULL;
	ssize_t result = text ? pread(contents, text, wanted, (off_t)file->offset) : 0;
	size_t got = (size_t)MAX(result, 0);
	size_t whole = got;

	news->more = got == wanted && wanted < size - file->offset;
	while (whole && !ends_line(text[whole - 1]))
		whole--;
	for (size_t i = 0; !at_line && i < whole && !ends_line(text[i]); i++)
		text[i] = '\0';
	news->lines.size = whole;
	if (whole)
		move_to(file, contents, file->offset + whole);
	else if (got >= JIT_FILE_MAX_LINE)
		move_to(file, contents, file->offset + got);
}

static void read_file(struct jit_file *file, int handle, uint64_t size, int64_t started,
		      const struct read_limits *limits, struct jit_news *news)
{
	AUTO_CLOSE int contents = read_process_file(handle);

	if (contents < 0) {
		news->incomplete = true;
	} else if (news->changed + STAMP_LAG < started) {
		/* An earlier process left it. This one may yet append to it. */
		move_to(file, contents, file->start = size);
	} else {
		news->exists = true;
		read_lines(file, contents, size, limits, news);
	}
}

/* Anyone can write to /tmp. The process may have changed its user since it was first seen. */
static bool may_have_written(struct jit_file *file, pid_t tid, uid_t author, uid_t administrator)
{
	struct procfs_ids ids;

	if (author == 0 || author == administrator || author == file->user)
		return true;
	if (procfs_read_ids(PROCFS_ROOT, tid, &ids, NULL) < 0 || ids.user != author)
		return false;
	file->user = author;
	return true;
}

static int64_t start_of(const struct mapping_owner *owner)
{
	return (int64_t)owner->since + clock_offset(CLOCK_REALTIME);
}

/* A handle on the process's file, if it has one that can be believed; or -1. */
static int find_own_file(struct jit_file *file, const struct mapping_owner *owner,
			 struct stat *status, struct jit_news *news)
{
	struct stat parent;
	AUTO_CLOSE int directory = open_directory(file, owner, &parent);
	AUTO_CLOSE int handle =
		directory < 0 ? -1 : find_file(directory, file->inner_pid, status, news);

	/* What is written after the program's end is its successor's. */
	if (handle < 0 || (owner->until != UINT64_MAX &&
			   news->changed > (int64_t)owner->until + clock_offset(CLOCK_REALTIME)))
		return -1;
	if (may_have_written(file, owner->tid, status->st_uid, parent.st_uid))
		return take_descriptor(&handle);
	news->incomplete = news->changed >= start_of(owner);
	return -1;
}

void jit_file_read(struct jit_file *file, const struct mapping_owner *owner, size_t limit,
		   struct jit_news *news)
{
	struct stat status;
	struct read_limits limits = { limit, JIT_FILE_MAX_UNREAD, JIT_FILE_END };
	AUTO_CLOSE int handle = find_own_file(file, owner, &status, news);

	if (handle >= 0)
		read_file(file, handle, (uint64_t)status.st_size, start_of(owner), &limits, news);
}

enum jit_search_outcome jit_file_search(struct jit_file *file, const struct mapping_owner *owner,
					const struct jit_regions *regions, struct code_map *found)
{
	struct stat status;
	AUTO_CLOSE int handle = find_own_file(file, owner, &status, &(struct jit_news){ 0 });
	AUTO_CLOSE int contents = read_process_file(handle);
	uint64_t hash;

	/* Just after a skip, the offset may be in the middle of a line. */
	if (contents < 0 || !read_tail(contents, file->offset, &hash) || hash != file->tail_hash)
		return JIT_SEARCH_FAILED;
	return jit_search(contents, file->start, file->offset, regions, found);
}

void jit_file_read_recorded(struct jit_file *file, pid_t pid, int64_t started, size_t limit,
			    struct jit_news *news)
{
	struct stat status;
	AUTO_CLOSE int directory = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int handle = directory < 0 ? -1 : find_file(directory, pid, &status, news);
	struct read_limits limits = { limit, JIT_SEARCH_MAX_BYTES, JIT_SEARCH_MAX_BYTES };

	if (handle >= 0)
		read_file(file, handle, (uint64_t)status.st_size, started, &limits, news);
}

bool jit_news_apply(struct jit_news *news, uint64_t since, struct code_map *map)
{
	struct code code = { .since = since };
	bool all_fit = true;

	for (size_t done = 0; done < news->lines.size;) {
		char *line = news->lines.data + done;
		char *end = strchrnul(line, '\n');

		done += (size_t)(end - line) + 1;
		*end = '\0';
		*strchrnul(line, '\r') = '\0';
		if (jit_line_parse(line, &code))
			all_fit &= code_map_add(map, &code);
	}
	return all_fit;
}
