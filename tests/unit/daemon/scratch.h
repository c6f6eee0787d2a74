/* A fixture: the test runs in an empty directory of its own, which is removed afterwards. */
#pragma once

#include <ftw.h>
#include <stdio.h>

#include "base/file.h"
#include "unit/unit.h"

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

static inline int enter_scratch(void **state)
{
	char *path = *state = strdup("/tmp/hindcast-unit-XXXXXX");

	return path && mkdtemp(path) ? chdir(path) : -1;
}

static inline int remove_entry(const char *path, const struct stat *file UNUSED, int kind UNUSED,
			       struct FTW *place UNUSED)
{
	return remove(path);
}

static inline int leave_scratch(void **state)
{
	AUTO_FREE char *path = *state;

	return chdir("/") < 0 ? -1 : nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline void write_file(const char *path, const char *text)
{
	AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0700);

	assert_int_equal(file_write(file, text, strlen(text)), 0);
}
