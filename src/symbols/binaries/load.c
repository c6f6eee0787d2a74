#include "symbols/binaries/load.h"

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/file.h"
#include "host/procfs.h"

#define OUTLINE_TIMEOUT_S 5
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
	AUTO_FREE struct mapped_file *file = mapped_file_copy(mapping->file);
	struct load *load = file ? malloc(sizeof(*load)) : NULL;

	if (!load)
		return NULL;
	*load = (struct load){ .mapping = *mapping,
			       .files = { -1, .device = mapping->file->device } };
	load->mapping.file = TAKE(file);
	set_name(load, mapping->file->path);
	return load;
}

void load_close_files(struct load_files *files)
{
	close_descriptor(&files->root);
	while (files->count)
		close(files->handles[--files->count]);
}

void load_free(struct load *load)
{
	load_close_files(&load->files);
	symbol_table_free(load->table);
	free(load->mapping.file);
	free(load);
}

/* Closing an open file can wait for its filesystem, and closing a handle cannot. */
static int exchange_for_handle(int contents)
{
	AUTO_CLOSE int file = contents;

	return file < 0 ? -1 : file_reopen(file, O_PATH);
}

static bool is_same_stamp(struct file_stamp left, struct file_stamp right)
{
	return left.changed == right.changed && left.size == right.size;
}

/* Deleting a file changes its stamp, and not its contents. */
static bool is_as_opened(const struct load *load)
{
	const struct stat *then = &load->status;
	struct stat now;

	if (fstat(load->files.handles[0], &now) < 0)
		return false;
	return is_same_stamp(file_stamp_read(&now), file_stamp_read(then)) ||
	       (now.st_nlink < then->st_nlink && now.st_size == then->st_size &&
		now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
		now.st_mtim.tv_nsec == then->st_mtim.tv_nsec);
}

/* 0 if it is unknown. */
static uint64_t mount_of(int parent, const char *path)
{
	struct statx status;

	if (statx(parent, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MNT_ID, &status) < 0)
		return 0;
	return status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0;
}

/* The same. */
static uint64_t mount_namespace_of(pid_t pid)
{
	struct stat status;
	struct path_text path = path_format(PROCFS_ROOT "/%d/ns/mnt", pid);

	return stat(path.text, &status) < 0 ? 0 : status.st_ino;
}

/* Nobody unmounts the host's root, and a container's mounts are detached even if they are busy. */
static bool may_block_unmount(int handle, pid_t tid)
{
	uint64_t mount = mount_of(handle, "");

	if (mount && (mount == mount_of(AT_FDCWD, "/") ||
		      mount == mount_of(AT_FDCWD, PROCFS_ROOT "/1/root")))
		return false;

	uint64_t namespace = mount_namespace_of(tid);

	return !namespace || namespace == mount_namespace_of(getpid()) ||
	       namespace == mount_namespace_of(1);
}

static int open_file_of(struct load *load)
{
	struct load_result *result = &load->result;
	struct file_stamp before = result->stamp;
	AUTO_CLOSE int handle = open_mapped_file(&load->mapping, &load->owner, &result->stamp);

	if (handle < 0)
		return -1;
	if (is_same_stamp(result->stamp, load->known)) {
		result->outcome = LOAD_UNCHANGED;
		return -1;
	}
	load->is_another = !is_same_stamp(result->stamp, before);
	load->files.root = open_process_root(&load->owner);
	load->may_block_unmount = may_block_unmount(handle, load->owner.tid);

	AUTO_CLOSE int trial = read_process_file(handle);

	return trial < 0 ? -1 : take_descriptor(&handle);
}

void load_open(struct job *job)
{
	struct load *load = (struct load *)job;
	struct load_files *files = &load->files;

	load->result.time = clock_monotonic();
	load->is_another = false;
	if (!files->count || !is_as_opened(load)) {
		load_close_files(files);
		load->has_outline = false;
		load->result.since = load->mapping.time;
		files->handles[0] = load->mapping.file->inode ? open_file_of(load) : open_vdso();
		files->count = files->handles[0] >= 0;
		if (files->count && fstat(files->handles[0], &load->status) < 0)
			load_close_files(files);
	}
}

static void add_to_content(struct load *load, const void *bytes, size_t size)
{
	load->outline.content = XXH3_64bits_withSeed(bytes, size, load->outline.content);
}

/* Whoever can write to a file could change it after the outline, unseen, and so plant a table. */
static void add_writers(struct load *load)
{
	const struct stat *status = &load->status;
	bool is_shared = (status->st_mode & S_IWOTH) ||
			 ((status->st_mode & S_IWGRP) && status->st_gid != status->st_uid);
	uint64_t writers[] = { status->st_uid, is_shared ? status->st_gid + 1ULL : 0,
			       status->st_mode & S_IWOTH ? status->st_ino : 0 };

	/* The vDSO's memfd is open to all, and reached by none. */
	if (load->mapping.file->inode)
		add_to_content(load, writers, sizeof(writers));
}

/* The table also depends on the binary's name, and on which debug files there are. */
static void add_surroundings(struct load *load)
{
	struct load_files *files = &load->files;
	struct outline *outline = &load->outline;
	struct stat status;

	outline->build_id[sizeof(outline->build_id) - 1] = '\0';
	outline->debug_link[sizeof(outline->debug_link) - 1] = '\0';
	if (outline->stripped && files->root >= 0)
		files->count += open_debug_files(files->root, load->mapping.file->path, outline,
						 files->handles + 1);
	for (size_t i = 1; i < files->count; i++)
		files->handles[i] = exchange_for_handle(files->handles[i]);
	close_descriptor(&files->root);
	add_to_content(load, load->request.name, strlen(load->request.name));
	add_writers(load);
	for (size_t i = 1; i < files->count && fstat(files->handles[i], &status) == 0; i++) {
		uint64_t identity[] = { status.st_dev, status.st_ino,
					(uint64_t)status.st_ctim.tv_sec,
					(uint64_t)status.st_ctim.tv_nsec };

		add_to_content(load, identity, sizeof(identity));
	}
}

/* A lack of descriptors says nothing about the file. */
static int run_in_sandbox(struct load *load, const struct sandbox_call *call)
{
	AUTO_CLOSE int output = sandbox_run_slice(load->sandbox, call, &load->process,
						  load->slice_ns, &load->cpu_ns);

	if (output >= 0 || errno == ENOEXEC)
		load->result.outcome = LOAD_READ;
	else if (errno == ETIMEDOUT)
		load->result.outcome = LOAD_TIMED_OUT;
	/* While it is paused, what has been found so far also serves the file's new mappings. */
	if ((output < 0 && !load->process.is_paused) || is_as_opened(load))
		return take_descriptor(&output);
	sandbox_end(&load->process);
	load->result.outcome = LOAD_ABANDONED;
	return -1;
}

void load_outline(struct job *job)
{
	struct load *load = (struct load *)job;
	struct sandbox_call call = { parse_outline,       &load->seed, sizeof(load->seed),
				     load->files.handles, 1,           OUTLINE_TIMEOUT_S };
	AUTO_CLOSE int output = run_in_sandbox(load, &call);

	load->has_outline = output >= 0 && pread(output, &load->outline, sizeof(load->outline),
						 0) == (ssize_t)sizeof(load->outline);
	if (load->has_outline)
		add_surroundings(load);
}

void load_parse(struct job *job)
{
	struct load *load = (struct load *)job;
	struct sandbox_call call = { parse_table,
				     &load->request,
				     sizeof(load->request),
				     load->files.handles,
				     load->request.header_only ? 1 : load->files.count,
				     load->request.header_only ? OUTLINE_TIMEOUT_S
							       : PARSE_TIMEOUT_S };
	AUTO_CLOSE int output = run_in_sandbox(load, &call);

	load->table = output < 0 ? NULL : symbol_table_map(output);
}
