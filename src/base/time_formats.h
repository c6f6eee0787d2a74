/* The ways in which people and programs write a day and a clock time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	NOT_WRITTEN = -1
};

/* What a text says, before it is known which instant it means. */
struct written_time {
	/* Each of these five may be NOT_WRITTEN. */
	int year;
	int month; /* from 1 */
	int day;
	int weekday;             /* 0 is Sunday */
	int days_ago;            /* "today" is 0 */
	bool day_or_month_first; /* as in 01/02/2026, so `month` and `day` may be swapped */
	int clock_s;
	int64_t fraction_ns;
	bool has_offset;
	int offset_s;
	char zone[8]; /* an abbreviation like "CEST", or "" */
};

/* False if all of `text` fits none of the formats. Its blanks must be single spaces. */
bool written_time_read(const char *text, struct written_time *written);

/* Reads ".25" or ",25" if that is next, and moves `text` past it. */
int64_t time_take_fraction(const char **text);
