/* Filling in a struct hc_error. Each function returns -1, so that it can end a `return`. */
#pragma once

#include <errno.h>
#include <stdbool.h>

#include <hindcast/error.h>

#include "base/macros.h"

/* `code` is an errno value. */
int error_set(struct hc_error *error, int code, const char *format, ...) PRINTF(3);

/* "MESSAGE: what errno says". */
int error_system(struct hc_error *error, const char *format, ...) PRINTF(2);

int error_memory(struct hc_error *error);

/* Zeroed memory; or NULL, after error_memory(). */
void *allocate(size_t size, struct hc_error *error);

/* Whether an errno value says that we ran out of something, and so nothing of what we asked for. */
static inline bool error_is_shortage(int code)
{
	return code == EMFILE || code == ENFILE || code == ENOMEM;
}

/* Puts "CONTEXT: " before the message already there. */
int error_prefix(struct hc_error *error, const char *format, ...) PRINTF(2);
