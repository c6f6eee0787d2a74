/* What every unit test needs: cmocka, a check that shows an error's message, and seeded chance. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/macros.h"

/* Fails with the message in `error` unless `condition` holds. */
#define assert_done(condition, error)                    \
	do {                                             \
		if (!(condition))                        \
			fail_msg("%s", (error).message); \
	} while (0)

#define assert_contains(text, part)                                    \
	do {                                                           \
		if (!strstr(text, part))                               \
			fail_msg("\"%s\" lacks \"%s\"", (text), part); \
	} while (0)

/* The next number below `limit` in the sequence that `seed` began. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 24) % limit;
}
