#include "base/suggest.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
	LONGEST_WORD = 63,
	LEAST_OVERLAP = 6,
	MOST_SLIPS = 3, /* in a long name, of which much is like ".service" */
};

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			int least = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;

			least = MIN(least, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)least;
		}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *known)
{
	size_t typed_length = strlen(suggestion->typed);
	size_t known_length = strlen(known);

	if (typed_length > LONGEST_WORD || known_length > LONGEST_WORD)
		return;

	size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
	bool abbreviates =
		typed_length >= 3 && strncasecmp(suggestion->typed, known, typed_length) == 0;

	if (!abbreviates && distance > (typed_length + 1) / 3)
		return;
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = known;
		suggestion->distance = distance;
	}
}

const void *suggestion_search(struct suggestion *suggestion, const void *rows, size_t count,
			      size_t size)
{
	for (const char *row = rows; count--; row += size) {
		const char *name = *(const char *const *)row;

		if (strcmp(name, suggestion->typed) == 0)
			return row;
		suggestion_offer(suggestion, name);
	}
	return NULL;
}

const char *suggestion_hint(struct suggestion *suggestion, const char *prefix)
{
	if (!suggestion->best)
		return "";
	snprintf(suggestion->hint, sizeof(suggestion->hint), " (did you mean %s%s?)", prefix,
		 suggestion->best);
	return suggestion->hint;
}

static size_t word_distance(const char *typed, const char *known)
{
	size_t typed_length = strlen(typed);
	size_t known_length = strlen(known);
	size_t shorter = MIN(typed_length, known_length);
	size_t extra = MAX(typed_length, known_length) - shorter;

	if (shorter == 0)
		return NOT_NEAR;
	if (strncasecmp(typed, known, typed_length) == 0 ||
	    (shorter >= 3 && (strcasestr(known, typed) || strcasestr(typed, known))))
		return extra ? 1 + extra / 8 : 0;
	/* The end of a name that was cut short may be the start of what follows a wildcard. */
	for (size_t overlap = shorter; overlap >= LEAST_OVERLAP; overlap--)
		if (strncasecmp(known + known_length - overlap, typed, overlap) == 0)
			return MOST_SLIPS;
	if (shorter + extra > LONGEST_WORD)
		return NOT_NEAR;

	size_t distance = edit_distance(typed, typed_length, known, known_length);

	return distance <= MIN((typed_length + 1) / 3, MOST_SLIPS) ? distance : NOT_NEAR;
}

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

size_t name_distance(const char *typed, const char *known)
{
	char plain[PATH_MAX];
	size_t length = 0;

	for (; *typed && length < sizeof(plain) - 1; typed++)
		if (*typed != '*')
			plain[length++] = *typed;
	while (length && plain[length - 1] == '/')
		length--;
	plain[length] = '\0';
	return word_distance(last_component(plain), last_component(known));
}
