/*
 * A shared library that is loaded only by the process that needs it. Linking to curl or a TLS stack
 * would cost every recording process their memory, and every command their start-up time.
 *
 *	#define CURL_FUNCTIONS(F) F(curl_easy_init) F(curl_easy_cleanup)
 *	LIBRARY(libcurl, "libcurl.so.4", "libcurl4", CURL_FUNCTIONS)
 *
 * gives `struct libcurl`, with a pointer of the right type for each function, and
 * `int libcurl_load(struct libcurl *, struct hc_error *)`. In meson.build, take the headers alone:
 * `dependency('libcurl').partial_dependency(compile_args: true)`.
 */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * Fills `functions`, an array of pointers, in the order of `names`, which ends with NULL. The
 * library stays loaded. `package` is what the error says to install.
 */
int library_load(const char *soname, const char *package, const char *const *names, void *functions,
		 struct hc_error *error);

/* NOLINTBEGIN(bugprone-macro-parentheses): these are names, not expressions */
#define LIBRARY_MEMBER(function) __typeof__(function) *function;
#define LIBRARY_NAME(function) #function,

#define LIBRARY(name, soname, package, FUNCTIONS)                                    \
	struct name {                                                                \
		FUNCTIONS(LIBRARY_MEMBER)                                            \
	};                                                                           \
	static inline int name##_load(struct name *library, struct hc_error *error)  \
	{                                                                            \
		static const char *const names[] = { FUNCTIONS(LIBRARY_NAME) NULL }; \
                                                                                     \
		return library_load(soname, package, names, library, error);         \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
