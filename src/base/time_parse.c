/* From a typed time to the instant that it means. `shown` is a clock's reading, taken as UTC. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/time_formats.h"
#include "base/times.h"

#define DAY_S (DAY / SECOND)
#define LAST_SECOND (INT64_MAX / SECOND - 1)
#define DIGITS "0123456789"

enum {
	LONGEST_TEXT = 127,
	NO_INSTANT = -1,
};

/* How a text is to be read. */
struct context {
	const char *text; /* as typed */
	int64_t now;
	int64_t latest; /* a clock time with no day is the last one up to this, */
	int64_t after;  /* or the first one after this, unless it is NO_INSTANT */
	bool is_end;
	struct hc_error *error;
};

/* Abbreviations that mean one offset all over the world. CST, IST, PST and BST do not. */
static const struct {
	const char *name;
	int minutes;
} zones[] = {
	{ "WET", 0 },    { "WEST", 60 },  { "CET", 60 },   { "CEST", 120 },  { "EET", 120 },
	{ "EEST", 180 }, { "MSK", 180 },  { "WAT", 60 },   { "CAT", 120 },   { "SAST", 120 },
	{ "EAT", 180 },  { "PKT", 300 },  { "WIB", 420 },  { "HKT", 480 },   { "JST", 540 },
	{ "KST", 540 },  { "AWST", 480 }, { "ACST", 570 }, { "ACDT", 630 },  { "AEST", 600 },
	{ "AEDT", 660 }, { "NZST", 720 }, { "NZDT", 780 }, { "EST", -300 },  { "EDT", -240 },
	{ "MST", -420 }, { "MDT", -360 }, { "PDT", -420 }, { "AKST", -540 }, { "AKDT", -480 },
	{ "HST", -600 },
};

#define refuse(context, code, format, ...) \
	error_set((context)->error, code, "'%.128s' " format, (context)->text, ##__VA_ARGS__)

static int out_of_range(const struct context *context)
{
	return refuse(context, ERANGE, "is out of range; give a time from 1970 to 2261");
}

static int not_a_time(const struct context *context)
{
	return refuse(context, EINVAL,
		      "is not a time; write it like 5m, 03:12, 3pm, 'yesterday 03:12', "
		      "'2026-12-25 03:12' or @1798168320");
}

static struct tm local_at(time_t second)
{
	struct tm local;

	return *localtime_r(&second, &local);
}

static long offset_at(const struct written_time *written, time_t second)
{
	return written->has_offset ? written->offset_s : local_at(second).tm_gmtoff;
}

static struct short_text offset_format(long offset_s)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%c%02ld:%02ld", offset_s < 0 ? '-' : '+',
		 labs(offset_s) / 3600, labs(offset_s) / 60 % 60);
	return result;
}

/* One of the local zone's own names stays, for find_instants() to check against the time. */
static int settle_zone(const struct context *context, struct written_time *written)
{
	if (!written->zone[0])
		return 0;
	for (int half_year = 0; half_year < 2; half_year++)
		if (strcasecmp(local_at(context->now / SECOND - half_year * 182 * DAY_S).tm_zone,
			       written->zone) == 0)
			return 0;
	for (size_t index = 0; index < LENGTH(zones); index++)
		if (strcasecmp(zones[index].name, written->zone) == 0) {
			written->has_offset = true;
			written->offset_s = zones[index].minutes * 60;
			return 0;
		}
	return refuse(context, EINVAL,
		      "has the zone %s, which is not this host's and has no one meaning; put its "
		      "offset, +HH:MM or -HH:MM, in its place",
		      written->zone);
}

/* The seconds at which the clock showed `shown`: none, one or two, earliest first. It tries the
 * offsets of the day before and the day after, where mktime() would guess. */
static int find_instants(const struct written_time *written, time_t shown, time_t seconds[2])
{
	int count = 0;

	for (int side = -1; side <= 1; side += 2) {
		time_t second = shown - offset_at(written, shown + side * DAY_S);

		if (second + offset_at(written, second) == shown &&
		    (count == 0 || seconds[0] != second) &&
		    (written->has_offset || !written->zone[0] ||
		     strcasecmp(local_at(second).tm_zone, written->zone) == 0))
			seconds[count++] = second;
	}
	return count;
}

static int give(const struct context *context, time_t second, int64_t fraction_ns, int64_t *time)
{
	if (second < 0 || second > LAST_SECOND)
		return out_of_range(context);
	*time = second * SECOND + fraction_ns;
	return 0;
}

static int resolve_shown(const struct context *context, const struct written_time *written,
			 time_t shown, int64_t *time)
{
	time_t seconds[2];
	int count = find_instants(written, shown, seconds);

	if (count == 0 && written->zone[0])
		return refuse(context, EINVAL,
			      "is not a time that %s had here; leave the zone out, or put its "
			      "offset in its place",
			      written->zone);
	if (count == 0)
		return refuse(context, EINVAL,
			      "did not happen here, as the clocks went forward; give a time before "
			      "or after the change");
	if (count == 2)
		return refuse(context, EINVAL,
			      "happened twice here, as the clocks went back; add %s for the first "
			      "or %s for the second",
			      offset_format(shown - seconds[0]).text,
			      offset_format(shown - seconds[1]).text);
	return give(context, seconds[0], written->fraction_ns, time);
}

static time_t shown_on_day_of(const struct written_time *written, int64_t time)
{
	return (time / SECOND + offset_at(written, time / SECOND)) / DAY_S * DAY_S +
	       written->clock_s;
}

static int resolve_latest(const struct context *context, const struct written_time *written,
			  int64_t *time)
{
	time_t shown = shown_on_day_of(written, context->latest);
	time_t latest = context->latest / SECOND;

	if (shown - MAX(offset_at(written, shown - DAY_S), offset_at(written, shown + DAY_S)) >
	    latest)
		shown -= DAY_S;
	return resolve_shown(context, written, shown, time);
}

/* "The first" leaves no doubt even about a time that came twice. */
static int resolve_first(const struct context *context, const struct written_time *written,
			 int64_t *time)
{
	for (time_t shown = shown_on_day_of(written, context->after);; shown += DAY_S) {
		time_t seconds[2];
		int count = find_instants(written, shown, seconds);

		for (int index = 0; index < count; index++)
			if ((__int128)seconds[index] * SECOND + written->fraction_ns >
			    context->after)
				return give(context, seconds[index], written->fraction_ns, time);
		if (count == 0 && shown - offset_at(written, shown) > context->after / SECOND)
			return resolve_shown(context, written, shown, time);
	}
}

/* False for a day like February 30. Leaves its weekday in `date`. */
static bool find_day(const struct written_time *written, int year, struct tm *date,
		     time_t *midnight)
{
	*date = (struct tm){ .tm_year = year - 1900,
			     .tm_mon = written->month - 1,
			     .tm_mday = written->day };
	*midnight = timegm(date);
	return date->tm_mday == written->day && date->tm_mon == written->month - 1;
}

/* A log's day is past, but the end of a range may be a little ahead. */
static int choose_year(const struct written_time *written, time_t now)
{
	int year = local_at(now).tm_year + 1900 + 1;
	struct tm date;
	time_t midnight;

	for (;; year--) {
		find_day(written, year, &date, &midnight);
		if (midnight <= now + 31 * DAY_S || year <= 1970)
			return year;
	}
}

static int resolve_date(const struct context *context, struct written_time *written, int64_t *time)
{
	int first = written->month;
	struct tm date;
	time_t midnight;

	if (written->day_or_month_first && first > 12) {
		written->month = written->day;
		written->day = first;
	} else if (written->day_or_month_first && written->day <= 12 && written->day != first) {
		return refuse(context, EINVAL,
			      "could begin with the day or the month; write YEAR-MONTH-DAY");
	}
	if (written->year == NOT_WRITTEN)
		written->year = choose_year(written, context->now / SECOND);
	if (!find_day(written, written->year, &date, &midnight))
		return refuse(context, EINVAL,
			      "is not a day of the calendar; write YEAR-MONTH-DAY");
	if (written->weekday != NOT_WRITTEN && written->weekday != date.tm_wday)
		return refuse(context, EINVAL,
			      "has the wrong weekday for %04d-%02d-%02d; write YEAR-MONTH-DAY",
			      written->year, written->month, written->day);
	return resolve_shown(context, written, midnight + written->clock_s, time);
}

static int resolve(const struct context *context, struct written_time *written, int64_t *time)
{
	if (settle_zone(context, written) < 0)
		return -1;
	if (written->day != NOT_WRITTEN)
		return resolve_date(context, written, time);
	if (written->days_ago != NOT_WRITTEN)
		return resolve_shown(
			context, written,
			shown_on_day_of(written, context->now) - written->days_ago * DAY_S, time);
	return (context->after == NO_INSTANT ? resolve_latest : resolve_first)(context, written,
									       time);
}

/* Seconds, or with 13, 16 or 19 digits their thousandths and so on. */
static int parse_epoch(const struct context *context, const char *text, int64_t *time)
{
	bool is_marked = *text == '@';
	const char *digits = text + is_marked;
	size_t count = strspn(digits, DIGITS);
	const char *rest = digits + count;
	int64_t fraction_ns = time_take_fraction(&rest);
	bool has_usual_length = count >= 10 && count <= 19 && count % 3 == 1;
	uint64_t number = strtoull(digits, NULL, 10);
	uint64_t parts = 1; /* of a second */

	if (count == 0 || *rest || !(is_marked || has_usual_length))
		return not_a_time(context);
	for (; has_usual_length && digits[0] != '0' && count > 10; count--)
		parts *= 10;
	/* 2026122503 is more likely a day and an hour than a second in 2034. */
	if (!is_marked && number / parts > (uint64_t)(context->now / SECOND + 366 * DAY_S))
		return not_a_time(context);
	return give(context, (time_t)MIN(number / parts, LAST_SECOND + 1),
		    (int64_t)((number % parts * SECOND + (uint64_t)fraction_ns) / parts), time);
}

/* The members that Grafana's units stand for, smallest first. */
#define CALENDAR_UNITS "smhdMy"
#define CALENDAR_FIELDS(tm)                                                             \
	{                                                                               \
		&(tm).tm_sec, &(tm).tm_min, &(tm).tm_hour, &(tm).tm_mday, &(tm).tm_mon, \
			&(tm).tm_year                                                   \
	}

/* Days and longer keep the clock time, and a month that lacks the day gives its last. */
static time_t add_units(time_t second, int count, size_t unit)
{
	struct tm local = local_at(second);
	int *fields[] = CALENDAR_FIELDS(local);
	int day = local.tm_mday;
	bool is_days = fields[unit] == &local.tm_mday;
	long offset_s = local.tm_gmtoff;

	*fields[unit] += count;

	time_t shown = timegm(&local);

	if (unit < 3)
		return shown - offset_s;
	if (!is_days && local.tm_mday != day)
		shown -= local.tm_mday * DAY_S;
	return shown - local_at(shown - offset_s).tm_gmtoff;
}

static time_t start_of_unit(time_t second, size_t unit)
{
	struct tm local = local_at(second);
	int *fields[] = CALENDAR_FIELDS(local);
	long offset_s = local.tm_gmtoff;

	for (size_t below = 0; below < unit; below++)
		*fields[below] = fields[below] == &local.tm_mday;

	time_t shown = timegm(&local);

	return shown - (unit < 3 ? offset_s : local_at(shown - offset_s).tm_gmtoff);
}

/* What follows "now" in Grafana: "-1h", "-1M+2d", "-1d/d". An end is rounded up. */
static int parse_from_now(const struct context *context, const char *text, int64_t *time)
{
	time_t second = context->now / SECOND;
	int64_t fraction_ns = context->now % SECOND;

	for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
		char sign = *text++;

		text += strspn(text, " ");

		size_t digits = strspn(text, DIGITS);
		bool is_weeks = text[digits] == 'w' && sign != '/';
		const char *letter = strchr(CALENDAR_UNITS, is_weeks ? 'd' : text[digits] ?: '?');
		size_t unit = letter ? strlen(CALENDAR_UNITS) - strlen(letter) : 0;

		if (!letter || !strchr("+-/", sign) || (sign == '/') != (digits == 0) || digits > 7)
			return not_a_time(context);
		if (sign == '/') {
			second = add_units(start_of_unit(second, unit), context->is_end, unit);
			fraction_ns = 0;
		} else {
			int count = (int)strtol(text, NULL, 10) * (is_weeks ? 7 : 1);

			second = add_units(second, sign == '-' ? -count : count, unit);
		}
		if (second < 0 || second > LAST_SECOND)
			return out_of_range(context);
		text += digits + 1;
	}
	return give(context, second, fraction_ns, time);
}

static bool parse_age(const char *text, int64_t *age)
{
	char duration[LONGEST_TEXT + 1];
	size_t length = strlen(text);

	if (length > 4 && strcasecmp(text + length - 4, " ago") == 0)
		length -= 4;
	else if (*text == '-')
		text++;
	snprintf(duration, sizeof(duration), "%.*s", (int)length, text);
	return duration_parse(duration, age, NULL) == 0;
}

/* Pages and calendars write no-break spaces, the narrow one before "AM". */
static size_t blank_length(const char *text)
{
	if (isspace((unsigned char)*text))
		return 1;
	if (strncmp(text, "\u00a0", 2) == 0)
		return 2;
	return strncmp(text, "\u202f", 3) == 0 ? 3 : 0;
}

/* Makes each run of blanks one space, and drops what a log or JSON puts around a time. */
static const char *tidy(const char *text, char tidied[LONGEST_TEXT + 1])
{
	size_t length = 0;

	for (size_t blank; *text; text += blank ?: 1) {
		blank = blank_length(text);
		if (blank && (length == 0 || tidied[length - 1] == ' '))
			continue;
		if (length == LONGEST_TEXT)
			return "";
		tidied[length++] = blank ? (char)' ' : *text;
	}
	while (length && strchr(" ]\"',;", tidied[length - 1]))
		length--;
	tidied[length] = '\0';
	return tidied + strspn(tidied, " [\"'");
}

static int parse(const struct context *context, int64_t *time)
{
	char tidied[LONGEST_TEXT + 1];
	const char *text = tidy(context->text, tidied);
	struct written_time written;
	int64_t age;

	tzset();
	if (strncasecmp(text, "now", 3) == 0)
		return parse_from_now(context, text + 3, time);
	if (parse_age(text, &age)) {
		*time = MAX(context->now - age, 0);
		return 0;
	}
	if (written_time_read(text, &written))
		return resolve(context, &written, time);
	return parse_epoch(context, text, time);
}

int time_parse(const char *text, int64_t now, int64_t *time, struct hc_error *error)
{
	return parse(&(struct context){ text, now, now, NO_INSTANT, false, error }, time);
}

static bool names_a_day(const char *text)
{
	char tidied[LONGEST_TEXT + 1];
	struct written_time written;

	return written_time_read(tidy(text, tidied), &written) &&
	       (written.day != NOT_WRITTEN || written.days_ago != NOT_WRITTEN);
}

int time_parse_range(struct typed_range typed, int64_t now, int64_t *since, int64_t *until,
		     struct hc_error *error)
{
	struct context start = { typed.since, now, now, NO_INSTANT, false, error };
	struct context end = { typed.until, now, now, NO_INSTANT, true, error };

	if (typed.until && names_a_day(typed.until) && parse(&end, until) == 0)
		start.latest = MIN(now, MAX(*until - 1, 0));
	if (typed.since && parse(&start, since) < 0)
		return error_prefix(error, "%ssince", typed.prefix);
	if (typed.since)
		end.after = *since;
	if (typed.until && parse(&end, until) < 0)
		return error_prefix(error, "%suntil", typed.prefix);
	return 0;
}
