/* Sizes and durations as people write and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* Text returned by value: it lives until the end of the expression, or in a variable. */
struct short_text {
	char text[48];
};

/* Decimal digits and nothing else, for a number of at most `most`. */
bool number_parse(const char *text, uint64_t most, uint64_t *number);

/* "4096", "512K", "1.5 GB", "1g", "2MiB". Every unit is a power of 1024. */
int size_parse(const char *text, uint64_t *bytes, struct hc_error *error);

/* "250ms", "1.5s", "1h30m", "7 days". A number needs its unit, except for 0. */
int duration_parse(const char *text, int64_t *nanoseconds, struct hc_error *error);

/* "512 B", "1.5 MiB". */
struct short_text size_format(uint64_t bytes);

/* "12 ms", "1.5 s", "5m", "1h30m", "7d". */
struct short_text duration_format(int64_t nanoseconds);
