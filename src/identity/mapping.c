#include "identity/mapping.h"

#include <string.h>

/* Compiled in, so that the library needs nothing but libc. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/macros.h"

/* The kernel marks a file that was unlinked, but it is the same file as before. */
static size_t length_without_mark(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length >= sizeof(mark) && strcmp(path + length - strlen(mark), mark) == 0)
		return length - strlen(mark);
	return length;
}

struct mapped_file *mapped_file_get(struct map *files, const struct hc_mmap *mmap)
{
	size_t length = length_without_mark(mmap->path);
	uint64_t numbers[] = { mmap->device, mmap->inode, mmap->generation,
			       mmap->build_id ? XXH64(mmap->build_id, mmap->build_id_size, 0) : 0 };
	uint64_t key = XXH64(mmap->path, length, XXH64(numbers, sizeof(numbers), 0));
	struct mapped_file *file = map_get(files, key);

	if (!file) {
		file = calloc(1, sizeof(*file) + length + 1);
		if (!file || !map_put(files, key, file)) {
			free(file);
			return NULL;
		}
		file->key = key;
		file->device = mmap->device;
		file->inode = mmap->inode;
		file->generation = mmap->generation;
		file->build_id_size = (uint8_t)MIN(mmap->build_id_size, sizeof(file->build_id));
		if (mmap->build_id)
			memcpy(file->build_id, mmap->build_id, file->build_id_size);
		memcpy(file->path, mmap->path, length);
	}
	file->references++;
	return file;
}

void mapped_file_unref(struct map *files, struct mapped_file *file)
{
	if (--file->references == 0)
		free(map_remove(files, file->key));
}
