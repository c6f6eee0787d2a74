#include "base/times.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

#define DAY_S (DAY / SECOND)
#define LAST_SECOND (INT64_MAX / SECOND - 1)

/* A reading of a calendar and a clock, before it is known which instant it means. */
struct reading {
	struct tm date;
	bool has_date;
	bool has_day; /* a date, "today" or "yesterday" */
	int days_ago;
	int clock_s;
	int64_t fraction_ns;
	bool has_zone;
	int zone_s;
};

/* Each take_ function moves `text` past what it reads. */
static bool take_word(const char **text, const char *word)
{
	if (strncasecmp(*text, word, strlen(word)) != 0)
		return false;
	*text += strlen(word);
	return true;
}

static bool take_number(const char **text, int fewest, int most, int highest, int *number)
{
	int count = 0;

	for (*number = 0; count < most && isdigit((unsigned char)**text); count++)
		*number = *number * 10 + *(*text)++ - '0';
	return count >= fewest && *number <= highest;
}

static bool take_fraction(const char **text, int64_t *nanoseconds)
{
	if (!take_word(text, "."))
		return true;

	const char *first = *text;

	for (int64_t scale = SECOND / 10; isdigit((unsigned char)**text); scale /= 10)
		*nanoseconds += (*(*text)++ - '0') * scale;
	return *text > first;
}

static bool take_date(const char **text, struct tm *date)
{
	const char *next = *text;
	int year;
	int month;
	int day;

	if (!take_number(&next, 4, 4, 9999, &year) || !take_word(&next, "-") ||
	    !take_number(&next, 1, 2, 99, &month) || !take_word(&next, "-") ||
	    !take_number(&next, 1, 2, 99, &day))
		return false;
	*date = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	*text = next;
	return true;
}

static bool take_clock(const char **text, struct reading *reading)
{
	int hour;
	int minute;
	int second = 0;

	if (!take_number(text, 1, 2, 23, &hour) || !take_word(text, ":") ||
	    !take_number(text, 2, 2, 59, &minute))
		return false;
	if (take_word(text, ":") &&
	    !(take_number(text, 2, 2, 60, &second) && take_fraction(text, &reading->fraction_ns)))
		return false;
	reading->clock_s = (hour * 60 + minute) * 60 + second;
	return true;
}

static bool take_zone(const char **text, struct reading *reading)
{
	int sign = **text == '-' ? -1 : 1;
	int hours;
	int minutes = 0;

	reading->has_zone = true;
	if (take_word(text, "Z") || take_word(text, "UTC"))
		return true;
	if (!take_word(text, sign < 0 ? "-" : "+") || !take_number(text, 2, 2, 23, &hours))
		return false;
	if ((take_word(text, ":") || **text) && !take_number(text, 2, 2, 59, &minutes))
		return false;
	reading->zone_s = sign * (hours * 60 + minutes) * 60;
	return true;
}

static bool parse_reading(const char *text, struct reading *reading)
{
	reading->has_date = take_date(&text, &reading->date);
	reading->days_ago = !reading->has_date && take_word(&text, "yesterday");
	reading->has_day = reading->has_date || reading->days_ago || take_word(&text, "today");
	if (reading->has_day) {
		if (!*text)
			return true;
		if (!take_word(&text, " ") && !take_word(&text, "T"))
			return false;
	}
	if (!take_clock(&text, reading))
		return false;
	text += strspn(text, " ");
	return !*text || (take_zone(&text, reading) && !*text);
}

static long zone_at(const struct reading *reading, time_t second)
{
	struct tm local;

	return reading->has_zone ? reading->zone_s : localtime_r(&second, &local)->tm_gmtoff;
}

/* Seconds since the epoch if the zone were UTC. False for a day like February 30. */
static bool face_value(const struct reading *reading, time_t now, time_t *face)
{
	struct tm date = reading->date;

	if (reading->has_date) {
		*face = timegm(&date) + reading->clock_s;
		return date.tm_mday == reading->date.tm_mday && date.tm_mon == reading->date.tm_mon;
	}
	*face = ((now + zone_at(reading, now)) / DAY_S - reading->days_ago) * DAY_S +
		reading->clock_s;
	if (!reading->has_day && *face - zone_at(reading, *face - DAY_S) > now &&
	    *face - zone_at(reading, *face + DAY_S) > now)
		*face -= DAY_S;
	return true;
}

static struct short_text zone_format(long zone_s)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%c%02ld:%02ld", zone_s < 0 ? '-' : '+',
		 labs(zone_s) / 3600, labs(zone_s) / 60 % 60);
	return result;
}

static int out_of_range(const char *text, struct hc_error *error)
{
	return error_set(error, ERANGE, "'%s' is out of range; give a time from 1970 to 2261",
			 text);
}

/* Tries the zone's offsets of the day before and the day after, where mktime() would guess. */
static int resolve(const char *text, const struct reading *reading, int64_t now, int64_t *time,
		   struct hc_error *error)
{
	time_t face;

	if (!face_value(reading, now / SECOND, &face))
		return error_set(error, EINVAL,
				 "'%s' is not a day of the calendar; write YEAR-MONTH-DAY", text);

	long before = zone_at(reading, face - DAY_S);
	long after = zone_at(reading, face + DAY_S);
	bool before_fits = zone_at(reading, face - before) == before;
	bool after_fits = zone_at(reading, face - after) == after;
	time_t second = face - (before_fits ? before : after);

	if (!before_fits && !after_fits)
		return error_set(error, EINVAL,
				 "'%s' did not happen here, as the clocks went forward; "
				 "give a time before or after the change",
				 text);
	if (before_fits && after_fits && before != after)
		return error_set(error, EINVAL,
				 "'%s' happened twice here, as the clocks went back; "
				 "add %s for the first or %s for the second",
				 text, zone_format(before).text, zone_format(after).text);
	if (second < 0 || second > LAST_SECOND)
		return out_of_range(text, error);
	*time = second * SECOND + reading->fraction_ns;
	return 0;
}

static bool parse_unix(const char *text, long long *second, int64_t *fraction_ns)
{
	char *end;

	if (!take_word(&text, "@") || !isdigit((unsigned char)*text))
		return false;
	*second = strtoll(text, &end, 10);
	text = end;
	return take_fraction(&text, fraction_ns) && !*text;
}

static bool parse_age(const char *text, int64_t *age)
{
	char duration[64];
	size_t length = strlen(text);

	if (strcasecmp(text, "now") == 0)
		return *age = 0, true;
	if (take_word(&text, "-"))
		length--;
	else if (length > 4 && strcasecmp(text + length - 4, " ago") == 0)
		length -= 4;
	snprintf(duration, sizeof(duration), "%.*s", (int)length, text);
	return length < sizeof(duration) && duration_parse(duration, age, NULL) == 0;
}

int time_parse(const char *text, int64_t now, int64_t *time, struct hc_error *error)
{
	struct reading reading = { 0 };
	int64_t fraction_ns = 0;
	long long second;
	int64_t age;

	tzset();
	if (parse_age(text, &age)) {
		*time = MAX(now - age, 0);
		return 0;
	}
	if (parse_unix(text, &second, &fraction_ns)) {
		if (second > LAST_SECOND)
			return out_of_range(text, error);
		*time = second * SECOND + fraction_ns;
		return 0;
	}
	if (parse_reading(text, &reading))
		return resolve(text, &reading, now, time, error);
	return error_set(error, EINVAL,
			 "'%s' is not a time; write it like 5m, 03:12, 'yesterday 03:12', "
			 "'2026-12-25 03:12' or @1798168320",
			 text);
}

static struct short_text format(int64_t time, struct tm *(*split)(const time_t *, struct tm *),
				const char *layout, int digits, const char *suffix)
{
	int64_t fraction_ns = (time % SECOND + SECOND) % SECOND;
	time_t second = time / SECOND - (time % SECOND < 0);
	struct short_text result = { "" };
	char decimals[24];
	struct tm fields;
	size_t used = strftime(result.text, sizeof(result.text), layout, split(&second, &fields));

	snprintf(decimals, sizeof(decimals), ".%09d", (int)fraction_ns);
	snprintf(result.text + used, sizeof(result.text) - used, "%.*s%s", digits ? digits + 1 : 0,
		 decimals, suffix);
	return result;
}

struct short_text time_format(int64_t time)
{
	return format(time, gmtime_r, "%FT%T", 9, "Z");
}

struct short_text time_format_local(int64_t time, int digits)
{
	return format(time, localtime_r, "%F %T", digits, "");
}

struct short_text time_format_clock(int64_t time, int digits)
{
	return format(time, localtime_r, "%T", digits, "");
}

static struct short_text local_part(int64_t time, const char *layout)
{
	return format(time, localtime_r, layout, 0, "");
}

struct range_text time_format_range(int64_t since, int64_t until)
{
	int digits = (uint64_t)until - (uint64_t)since < 10 * SECOND ? 3 : 0;
	bool same_day = strcmp(local_part(since, "%F").text, local_part(until, "%F").text) == 0;
	bool same_zone = strcmp(local_part(since, "%z").text, local_part(until, "%z").text) == 0;
	struct range_text result;

	snprintf(result.text, sizeof(result.text), "%.32s%.12s to %.32s%.12s",
		 time_format_local(since, digits).text,
		 local_part(since, same_zone ? "" : " %Z").text,
		 (same_day ? time_format_clock : time_format_local)(until, digits).text,
		 local_part(until, " %Z").text);
	return result;
}

int64_t time_zone_offset_ns(int64_t time)
{
	struct tm local;

	return localtime_r(&(time_t){ time / SECOND }, &local)->tm_gmtoff * SECOND;
}
