/* A cmocka fixture: each test runs with an empty directory of its own as the current one. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "unit/unit.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

static inline int scratch_enter(void **state)
{
	*state = strdup("/tmp/hindcast-unit-XXXXXX");
	return *state && mkdtemp(*state) ? chdir(*state) : -1;
}

static inline int scratch_remove(const char *path, UNUSED const struct stat *status,
				 UNUSED int kind, UNUSED struct FTW *position)
{
	return remove(path);
}

static inline int scratch_leave(void **state)
{
	AUTO_FREE char *path = *state;

	return chdir("/") ?: nftw(path, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);
}

/* Replaces the file at a relative path, making the directories that lead to it. */
static inline void scratch_write(const char *path, const void *bytes, size_t size)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		AUTO_FREE char *parent = strndup(path, (size_t)(slash - path));

		mkdir(parent, 0700);
	}
	unlink(path);

	AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(file_write(file, bytes, size), 0);
}

static inline void scratch_write_text(const char *path, const char *text)
{
	scratch_write(path, text, strlen(text));
}
