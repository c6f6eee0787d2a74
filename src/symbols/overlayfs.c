#include "symbols/overlayfs.h"

#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "host/procfs.h"

enum {
	HEADERS_SIZE = 4096
};

bool overlayfs_holds(int handle)
{
	struct statfs filesystem;

	return fstatfs(handle, &filesystem) == 0 && filesystem.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* The mapping of `tid` that begins at `start`, and the one before it of the same file's start. */
static bool find_mapping(pid_t tid, uint64_t start, struct buffer *maps, struct hc_mmap *found,
			 struct hc_mmap *headers)
{
	*headers = (struct hc_mmap){ 0 };
	if (procfs_read_maps(PROCFS_ROOT, tid, maps, NULL) < 0)
		return false;
	for (char *rest = maps->data; procfs_next_any_mapping(&rest, found);) {
		if (found->inode && found->offset == 0)
			*headers = *found;
		if (found->start == start)
			return headers->inode == found->inode && headers->device == found->device;
	}
	return false;
}

bool overlayfs_maps_as(int handle, const struct mapped_file *file)
{
	AUTO_CLOSE int contents = file_reopen(handle, O_RDONLY | O_NONBLOCK);
	AUTO_BUFFER struct buffer maps = { 0 };
	void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, contents, 0);
	struct hc_mmap ours;
	struct hc_mmap headers;

	if (page == MAP_FAILED)
		return false;

	bool found = find_mapping(gettid(), (uintptr_t)page, &maps, &ours, &headers);

	munmap(page, 1);
	return found && ours.device == file->device && ours.inode == file->inode;
}

/* Directories look different from another root, and either name may end in " (deleted)". */
static bool have_one_name(const char *one, const char *other)
{
	size_t length = strcspn(basename(one), " ");

	return strcspn(basename(other), " ") == length &&
	       memcmp(basename(one), basename(other), length) == 0;
}

enum overlayfs_comparison overlayfs_compare(int handle, const struct mapping *mapping, pid_t tid)
{
	AUTO_BUFFER struct buffer maps = { 0 };
	char on_disk[HEADERS_SIZE] = { 0 };
	char in_memory[HEADERS_SIZE];
	struct hc_mmap code;
	struct hc_mmap headers;

	/* It reads nothing after an exec, so what it does read is of the maps that follow. */
	AUTO_CLOSE int memory =
		open(path_format(PROCFS_ROOT "/%d/mem", tid).text, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int contents = file_reopen(handle, O_RDONLY | O_NONBLOCK);

	if (!find_mapping(tid, mapping->start, &maps, &code, &headers) ||
	    !have_one_name(code.path, mapping->file->path) ||
	    pread(memory, in_memory, HEADERS_SIZE, (off_t)headers.start) != HEADERS_SIZE ||
	    pread(contents, on_disk, HEADERS_SIZE, 0) < 0)
		return OVERLAYFS_CANNOT_TELL;
	return memcmp(on_disk, in_memory, HEADERS_SIZE) == 0 ? OVERLAYFS_SAME_BUILD
							     : OVERLAYFS_OTHER_BUILD;
}
