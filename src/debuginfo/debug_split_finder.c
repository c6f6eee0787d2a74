#include "debuginfo/debug_split_finder.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "symbols/process_files.h"

#define MAX_GATHERED_BYTES (512 * MIB)
#define MAX_WANTED 65536

#define open_path(...) open_regular_file(path_format(__VA_ARGS__).text)

int split_finder_open_package(const struct split_places *places)
{
	AUTO_FREE char *debug_path = realpath(descriptor_path(places->debug_file).text, NULL);
	int file = -1;

	for (size_t i = 0; file < 0 && i < places->debug->directory_count; i++)
		file = open_path("%s/%s.dwp", places->debug->directories[i],
				 basename(places->binary));
	if (file < 0 && debug_path)
		file = open_path("%s.dwp", debug_path);
	if (file < 0)
		file = open_path("%s.dwp", places->binary);
	return file >= 0 ? file : open_path(DEBUG_DIRECTORY "%s.dwp", places->binary);
}

struct gathering {
	int file;
	uint64_t size;
	struct stat last; /* several places may lead to one file */
};

/* Takes over `candidate`, which may be -1. */
static void append(struct gathering *gathering, int candidate)
{
	AUTO_CLOSE int file = candidate;
	struct stat status;

	if (file < 0 || fstat(file, &status) < 0 ||
	    (uint64_t)status.st_size + 2 * sizeof(uint64_t) >
		    MAX_GATHERED_BYTES - gathering->size ||
	    (status.st_ino == gathering->last.st_ino && status.st_dev == gathering->last.st_dev))
		return;

	uint64_t size = (uint64_t)status.st_size;

	if (lseek(gathering->file, (off_t)gathering->size, SEEK_SET) < 0 ||
	    file_write(gathering->file, &size, sizeof(size)) < 0 ||
	    sendfile(gathering->file, file, NULL, size) != status.st_size)
		return;
	gathering->size += sizeof(size) + size + -size % sizeof(size);
	gathering->last = status;
}

/* With -gsplit-dwarf=single, the sections stay in the object file. */
static bool is_split_name(const char *name)
{
	const char *suffix = strrchr(name, '.') ?: "";

	return strcmp(suffix, ".dwo") == 0 || strcmp(suffix, ".o") == 0;
}

int split_finder_gather(const struct split_places *places, struct reader wanted)
{
	AUTO_CLOSE int file = memfd_create("hindcast-split", MFD_CLOEXEC);
	struct gathering gathering = { .file = file };
	int beside = (int)(basename(places->binary) - places->binary);

	for (int count = 0; file >= 0 && count < MAX_WANTED && wanted.left && *wanted.next;
	     count++) {
		const char *name = reader_string(&wanted);
		const char *directory = reader_string(&wanted);

		if (!is_split_name(name))
			continue;
		append(&gathering, open_path("%s/%s", *name == '/' ? "" : directory, name));
		append(&gathering, open_path("%.*s%s", beside, places->binary, name));
		append(&gathering, open_path("%.*s%s", beside, places->binary, basename(name)));
		for (size_t i = 0; i < places->debug->directory_count; i++) {
			append(&gathering, open_path("%s/%s", places->debug->directories[i], name));
			append(&gathering,
			       open_path("%s/%s", places->debug->directories[i], basename(name)));
		}
	}
	return file < 0 || ftruncate(file, (off_t)gathering.size) < 0 ? -1 : take_descriptor(&file);
}
