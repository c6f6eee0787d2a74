#include "symbols/process_files.h"

#include <inttypes.h>
#include <link.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/overlayfs.h"

/* overlayfs may put the number of a layer in the top bits of what stat() gives. */
#define INODE_MASK ((UINT64_C(1) << 48) - 1)

/*
 * A handle on a regular file, or -1. O_PATH opens nothing, so a FIFO or a device that was put in
 * the file's place is not disturbed. Below a `root` other than AT_FDCWD, no link leads out.
 */
static int find_file(int root, struct stat *status, const char *path)
{
	AUTO_CLOSE int handle = file_open_resolving(
		root, path, O_PATH, root == AT_FDCWD ? 0 : RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);

	if (handle < 0 || fstat(handle, status) < 0 || !S_ISREG(status->st_mode))
		return -1;
	return take_descriptor(&handle);
}

static int open_root(pid_t pid)
{
	return open(path_format("/proc/%d/root", pid).text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct file_stamp file_stamp_read(const struct stat *status)
{
	/* A filesystem in user space can report any time at all. */
	int64_t seconds = MIN(MAX(status->st_ctim.tv_sec, 0), INT64_MAX / SECOND / 2);

	return (struct file_stamp){ seconds * SECOND + status->st_ctim.tv_nsec, status->st_size };
}

static bool same_inode(int handle, const struct stat *status, const struct mapped_file *file)
{
	return ((status->st_ino ^ file->inode) & INODE_MASK) == 0 ||
	       (overlayfs_holds(handle) && overlayfs_maps_as(handle, file));
}

/* On two filesystems, stat() and a mapping give different devices for one file. */
static bool may_be_same_device(int handle, const struct stat *status,
			       const struct mapped_file *file)
{
	struct statfs filesystem;

	return status->st_dev == file->device ||
	       (fstatfs(handle, &filesystem) == 0 && (filesystem.f_type == OVERLAYFS_SUPER_MAGIC ||
						      filesystem.f_type == BTRFS_SUPER_MAGIC));
}

/* A stamp that lies ahead was made before the clock was set back. */
static bool changed_since(const struct stat *status, uint64_t time)
{
	int64_t changed = file_stamp_read(status).changed;

	return changed > (int64_t)time + clock_offset(CLOCK_REALTIME) &&
	       changed <= clock_wall() + SECOND;
}

/* No route leads to the file any more, though some may seem to. */
#define OVERWRITTEN (-2)

static int find_by_address(const struct mapping *mapping, const struct mapping_owner *owner,
			   pid_t tid, struct stat *status)
{
	AUTO_CLOSE int handle = find_file(AT_FDCWD, status,
					  path_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
						      tid, mapping->start, mapping->end)
						  .text);
	enum overlayfs_comparison comparison = OVERLAYFS_CANNOT_TELL;

	if (handle < 0)
		return -1;

	bool is_same = same_inode(handle, status, mapping->file);

	/* A mapping that was found in /proc may be as old as its program. */
	if ((!is_same || changed_since(status, MIN(owner->since, mapping->time))) &&
	    overlayfs_holds(handle))
		comparison = overlayfs_compare(handle, mapping, tid);
	if (comparison == OVERLAYFS_OTHER_BUILD)
		return OVERWRITTEN;
	return is_same || comparison == OVERLAYFS_SAME_BUILD ? take_descriptor(&handle) : -1;
}

static int find_by_path(const struct mapping *mapping, pid_t pid, bool is_owner,
			struct stat *status)
{
	AUTO_CLOSE int root = open_root(pid);
	AUTO_CLOSE int handle = root < 0 ? -1 : find_file(root, status, mapping->file->path);

	if (handle < 0 || !same_inode(handle, status, mapping->file))
		return -1;
	/* Under another's root, the same path and number may well be on another filesystem. */
	if (!is_owner && !may_be_same_device(handle, status, mapping->file))
		return -1;
	/* A deleted file's number goes to the next one made, which is often its next build. */
	if (changed_since(status, mapping->time))
		return -1;
	return take_descriptor(&handle);
}

/* A program that has moved its code has no mapping of it left to go by. */
static int find_as_program(const struct mapping *mapping, pid_t pid, struct stat *status)
{
	AUTO_CLOSE int handle = find_file(AT_FDCWD, status, path_format("/proc/%d/exe", pid).text);

	return handle >= 0 && status->st_nlink == 0 && status->st_ino == mapping->file->inode &&
			       status->st_dev == mapping->file->device
		       ? take_descriptor(&handle)
		       : -1;
}

int open_mapped_file(const struct mapping *mapping, const struct mapping_owner *owner,
		     struct file_stamp *stamp)
{
	struct stat status;
	int handle = find_by_address(mapping, owner, owner->tid, &status);

	if (handle == -1 && owner->pid != owner->tid)
		handle = find_by_address(mapping, owner, owner->pid, &status);
	if (handle == OVERWRITTEN)
		return -1;
	if (handle < 0)
		handle = find_by_path(mapping, owner->tid, true, &status);
	if (handle < 0 && owner->until == UINT64_MAX)
		handle = find_as_program(mapping, owner->tid, &status);
	if (handle < 0)
		handle = find_by_path(mapping, owner->ppid, false, &status);
	if (handle < 0)
		handle = find_by_path(mapping, getpid(), false, &status);
	if (handle >= 0)
		*stamp = file_stamp_read(&status);
	return handle;
}

int open_regular_file(const char *path)
{
	struct stat status;
	AUTO_CLOSE int handle = find_file(AT_FDCWD, &status, path);

	return read_process_file(handle);
}

int open_recorded_file(const struct mapped_file *file, struct file_stamp *stamp)
{
	struct stat status;
	AUTO_CLOSE int handle = find_file(AT_FDCWD, &status, file->path);

	if (handle < 0 || !same_inode(handle, &status, file) ||
	    !may_be_same_device(handle, &status, file))
		return -1;
	*stamp = file_stamp_read(&status);
	return take_descriptor(&handle);
}

int open_process_root(const struct mapping_owner *owner)
{
	const pid_t candidates[] = { owner->tid, owner->pid, owner->ppid, getpid() };
	int root = -1;

	for (size_t i = 0; root < 0 && i < LENGTH(candidates); i++)
		root = open_root(candidates[i]);
	return root;
}

int read_process_file(int handle)
{
	/* Without O_NONBLOCK, whoever holds a lease on the file could make us wait. */
	return handle < 0 ? -1 : file_reopen(handle, O_RDONLY | O_NONBLOCK);
}

int open_vdso(void)
{
	const ElfW(Ehdr) *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	AUTO_CLOSE int file = memfd_create("vdso", MFD_CLOEXEC);

	if (!image || file < 0 ||
	    file_write(file, image, image->e_shoff + image->e_shnum * image->e_shentsize) < 0)
		return -1;
	return take_descriptor(&file);
}

size_t open_debug_files(int root, const char *path, const struct outline *outline,
			int files[MAX_DEBUG_FILES])
{
	static const struct {
		const char *before;
		const char *after;
	} places[MAX_DEBUG_FILES - 1] = { { "", "" }, { "", "/.debug" }, { DEBUG_DIRECTORY, "" } };
	const char *id = outline->build_id;
	const char *link = outline->debug_link;
	int directory_length = (int)((strrchr(path, '/') ?: path) - path);
	int handles[MAX_DEBUG_FILES];
	size_t tried = 0;
	size_t found = 0;
	struct stat status;

	/* Both names come from the binary, which must not steer us into other directories. */
	if (strlen(id) > 2 && !id[strspn(id, "0123456789abcdef")])
		handles[tried++] = find_file(
			root, &status,
			path_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2).text);
	for (size_t i = 0; i < LENGTH(places) && *link && !strchr(link, '/'); i++)
		handles[tried++] =
			find_file(root, &status,
				  path_format("%s%.*s%s/%s", places[i].before, directory_length,
					      path, places[i].after, link)
					  .text);
	for (size_t i = 0; i < tried; i++) {
		if ((files[found] = read_process_file(handles[i])) >= 0)
			found++;
		close_descriptor(&handles[i]);
	}
	return found;
}
