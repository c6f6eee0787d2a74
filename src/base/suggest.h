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

#define NOT_NEAR SIZE_MAX

/*
 * How far a name from outside is from a typed name or glob, for ranking: 0 if the two, or their
 * last components, differ only in case. One that holds the other is near too. Else NOT_NEAR.
 */
size_t name_distance(const char *typed, const char *known);
