#include "base/staged_file.h"

#include <stdio.h>

struct staged_file staged_file_create(int directory, const char *temporary)
{
	int descriptor = own_file_create(directory, temporary, O_WRONLY | O_APPEND);

	return (struct staged_file){ directory, descriptor, descriptor < 0 ? NULL : temporary };
}

int staged_file_commit(struct staged_file *file, const char *name, enum sync_level level)
{
	if (!file->temporary || (level >= SYNC_DATA && fdatasync(file->descriptor) < 0) ||
	    renameat(file->directory, file->temporary, file->directory, name) < 0)
		return -1;
	file->temporary = NULL;
	return level == SYNC_NAME ? fsync(file->directory) : 0;
}

void staged_file_close(struct staged_file *file)
{
	int code = errno;

	if (file->temporary)
		unlinkat(file->directory, TAKE(file->temporary), 0);
	close_descriptor(&file->descriptor);
	errno = code;
}

int file_replace(int directory, const char *temporary, const char *name,
		 const struct buffer *contents, enum sync_level level)
{
	if (contents->failed) {
		errno = ENOMEM;
		return -1;
	}

	AUTO_STAGED_FILE struct staged_file file = staged_file_create(directory, temporary);

	if (file.descriptor < 0 || file_write(file.descriptor, contents->data, contents->size) < 0)
		return -1;
	return staged_file_commit(&file, name, level);
}
