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

bool mmap_may_be_copy(const struct hc_mmap *mmap)
{
	return strcmp(mmap->path, "//anon") == 0 || has_prefix(mmap->path, "[anon") ||
	       mmap->path[length_without_mark(mmap->path)];
}

static uint64_t hash_origin(const struct mapping *origin)
{
	uint64_t numbers[] = { origin->file->key, origin->start, origin->offset, origin->time };

	return XXH64(numbers, sizeof(numbers), 0);
}

bool mapped_file_is_at(const struct mapped_file *file, const char *path)
{
	size_t length = length_without_mark(path);

	return strncmp(file->path, path, length) == 0 && !file->path[length];
}

struct mapped_file *mapped_file_get(struct map *files, const struct hc_mmap *mmap,
				    const struct mapping *origin)
{
	size_t length = length_without_mark(mmap->path);
	uint64_t numbers[] = { mmap->device, mmap->inode, mmap->generation,
			       mmap->build_id ? XXH64(mmap->build_id, mmap->build_id_size, 0) : 0 };
	uint64_t key = XXH64(mmap->path, length,
			     XXH64(numbers, sizeof(numbers), origin ? hash_origin(origin) : 0));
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
		if (origin) {
			file->origin = *origin;
			origin->file->references++;
		}
	}
	file->references++;
	return file;
}

struct mapped_file *mapped_file_copy(const struct mapped_file *file)
{
	size_t size = sizeof(*file) + strlen(file->path) + 1;
	struct mapped_file *copy = malloc(size);

	if (copy) {
		memcpy(copy, file, size);
		copy->origin.file = NULL;
	}
	return copy;
}

void mapped_file_unref(struct map *files, struct mapped_file *file)
{
	while (file && --file->references == 0) {
		struct mapped_file *origin = file->origin.file;

		free(map_remove(files, file->key));
		file = origin;
	}
}
