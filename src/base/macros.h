/* The few macros and scope guards that every file may use. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Calls `function` with the variable's address when the variable goes out of scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointer)
#define AUTO_ARRAY AUTO_FREE /* an ARRAY() begins with the pointer to its items */
#define AUTO_CLOSE CLEANUP(close_descriptor)
#define AUTO_CLOSEDIR CLEANUP(close_directory)

/* Takes a pointer out of its guard. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Scatters `key` over the slots of a table that has 2 to the power of `bits`. */
static inline size_t hash_bits(uint64_t key, unsigned bits)
{
	return (size_t)(key * 0x9e3779b97f4a7c15ULL >> (64 - bits));
}

static inline int take_descriptor(int *descriptor)
{
	int taken = *descriptor;

	*descriptor = -1;
	return taken;
}

static inline void free_pointer(void *address)
{
	free(*(void **)address);
}

static inline void close_descriptor(int *descriptor)
{
	if (*descriptor >= 0)
		close(take_descriptor(descriptor));
}

static inline void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}
