/* Finding the known word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

#include "base/macros.h"

/* Start with `{ .typed = word }`, then offer each known word. All strings are borrowed. */
struct suggestion {
	const char *typed;
	const char *best; /* NULL until a word is near enough */
	size_t distance;
	char hint[96];
};

void suggestion_offer(struct suggestion *suggestion, const char *known);

/* The row whose name was typed, or NULL after each has been offered. A row begins with its name. */
#define suggestion_find(suggestion, table) \
	((typeof(&*(table)))suggestion_search(suggestion, table, LENGTH(table), sizeof(*(table))))
const void *suggestion_search(struct suggestion *suggestion, const void *rows, size_t count,
			      size_t size);

/* " (did you mean PREFIXBEST?)", or "" if no word was near. It lives in `suggestion`. */
const char *suggestion_hint(struct suggestion *suggestion, const char *prefix);
