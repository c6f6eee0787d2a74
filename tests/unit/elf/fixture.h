/* Files mapped into the test itself, which is then the process that owns them. */
#pragma once

#include <link.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "symbolizer/symbolizer.h"
#include "unit/unit.h"

static inline struct mapping_owner myself(void)
{
	return (struct mapping_owner){ .pid = getpid(), .tid = getpid(), .ppid = getppid() };
}

/* Above the highest pid there can be. */
static inline struct mapping_owner the_departed(void)
{
	return (struct mapping_owner){ .pid = 1 << 23, .tid = 1 << 23, .ppid = 1 << 23 };
}

static inline void read_file(const char *path, struct buffer *contents)
{
	struct hc_error error;

	assert_done(file_read(AT_FDCWD, path, GIB, contents, &error) == 0, error);
}

/* A file that is there already keeps its inode. */
static inline void write_file(const char *path, const void *bytes, size_t size)
{
	AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(file_write(file, bytes, size), 0);
}

static inline struct mapped_file *describe_file(const char *path, uint64_t device, uint64_t inode)
{
	struct mapped_file *file = calloc(1, sizeof(*file) + strlen(path) + 1);

	file->key = device << 32 ^ inode;
	file->device = device;
	file->inode = inode;
	memcpy(file->path, path, strlen(path) + 1);
	return file;
}

static inline struct mapping map_file(const char *path)
{
	AUTO_CLOSE int file = open(path, O_RDONLY);
	struct stat status;

	assert_int_equal(fstat(file, &status), 0);

	size_t size = roundup((size_t)status.st_size, (size_t)getpagesize());
	uint64_t start = (uint64_t)mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);

	return (struct mapping){ start, start + size, 0, clock_monotonic(),
				 describe_file(path, status.st_dev, status.st_ino) };
}

static inline void unmap_file(struct mapping *mapping)
{
	munmap((void *)mapping->start, mapping->end - mapping->start);
	free(mapping->file);
}

static inline int translate_address(struct dl_phdr_info *object, UNUSED size_t size, void *context)
{
	uint64_t *address = context;

	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
		uint64_t within = *address - object->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
			*address = segment->p_offset + within;
			return 1;
		}
	}
	return 0;
}

/* Where a loaded function lies in its file. */
static inline uint64_t offset_of(const void *function)
{
	uint64_t address = (uint64_t)function;

	assert_true(dl_iterate_phdr(translate_address, &address));
	return address;
}
