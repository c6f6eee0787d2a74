#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

struct unit {
	uint64_t scale;
	const char *names[6];
};

static const struct unit size_units[] = {
	{ 1, { "B", "", "byte", "bytes" } },       { KIB, { "KiB", "K", "KB", "Ki" } },
	{ MIB, { "MiB", "M", "MB", "Mi" } },       { GIB, { "GiB", "G", "GB", "Gi" } },
	{ GIB * KIB, { "TiB", "T", "TB", "Ti" } }, { 0 },
};

static const struct unit time_units[] = {
	{ 1, { "ns" } },
	{ MICROSECOND, { "us", "µs" } },
	{ MILLISECOND, { "ms" } },
	{ SECOND, { "s", "sec", "secs", "second", "seconds" } },
	{ MINUTE, { "m", "min", "mins", "minute", "minutes" } },
	{ HOUR, { "h", "hr", "hrs", "hour", "hours" } },
	{ DAY, { "d", "day", "days" } },
	{ 7 * DAY, { "w", "week", "weeks" } },
	{ 0 },
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static uint64_t scale_of(const struct unit *units, const char *name, size_t length)
{
	for (; units->scale; units++)
		for (const char *const *known = units->names; *known; known++)
			if (strlen(*known) == length && strncasecmp(*known, name, length) == 0)
				return units->scale;
	return 0;
}

/* Adds one number with its unit to `total`, and moves `text` past it. */
static bool add_quantity(const char **text, const struct unit *units, uint64_t *total)
{
	const char *next = *text;
	unsigned __int128 digits = 0;
	uint64_t divisor = 1;
	size_t count = 0;

	for (; isdigit((unsigned char)*next) && count < 19; count++)
		digits = digits * 10 + (unsigned)(*next++ - '0');
	if (*next == '.')
		for (next++; isdigit((unsigned char)*next) && count < 19; count++, divisor *= 10)
			digits = digits * 10 + (unsigned)(*next++ - '0');
	next = skip_blanks(next);

	size_t length = strcspn(next, " \t.0123456789");
	uint64_t scale = scale_of(units, next, length);
	unsigned __int128 sum = *total + digits * scale / divisor;

	if (count == 0 || scale == 0 || sum > INT64_MAX)
		return false;
	*total = (uint64_t)sum;
	*text = skip_blanks(next + length);
	return true;
}

/* To much of Europe 2.048M is two gigabytes, and a store cut to a thousandth does not come back. */
static bool may_part_thousands(const char *number)
{
	static const char digits[] = "0123456789";
	size_t whole = strspn(number, digits);

	return whole >= 1 && whole <= 3 && number[0] != '0' && number[whole] == '.' &&
	       strspn(number + whole + 1, digits) == 3;
}

bool number_parse(const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno && *number <= most;
}

int size_parse(const char *text, uint64_t *bytes, struct hc_error *error)
{
	const char *next = skip_blanks(text);

	*bytes = 0;
	if (may_part_thousands(next))
		return error_set(error, EINVAL,
				 "the point in '%s' could mark thousands or a fraction; write it "
				 "like 1500M or 1.5G",
				 text);
	if (!add_quantity(&next, size_units, bytes) || *next)
		return error_set(error, EINVAL, "'%s' is not a size; write it like 512M or 1.5G",
				 text);
	return 0;
}

int duration_parse(const char *text, int64_t *nanoseconds, struct hc_error *error)
{
	const char *next = skip_blanks(text);
	uint64_t total = 0;

	if (strcmp(next, "0") != 0)
		do {
			if (!add_quantity(&next, time_units, &total))
				return error_set(
					error, EINVAL,
					"'%s' is not a duration; give each number its unit, "
					"like 90s, 1h30m or 7d",
					text);
		} while (*next);
	*nanoseconds = (int64_t)total;
	return 0;
}

/* Three digits or so of the largest unit that fits. */
static struct short_text format_scaled(const char *sign, uint64_t value, const struct unit *unit)
{
	struct short_text result;

	while (unit[1].scale && value >= unit[1].scale)
		unit++;

	double scaled = (double)value / (double)unit->scale;

	snprintf(result.text, sizeof(result.text), scaled < 100 ? "%s%.3g %s" : "%s%.0f %s", sign,
		 scaled, unit->names[0]);
	return result;
}

struct short_text size_format(uint64_t bytes)
{
	return format_scaled("", bytes, size_units);
}

struct short_text duration_format(int64_t nanoseconds)
{
	const char *sign = nanoseconds < 0 ? "-" : "";
	uint64_t value = nanoseconds < 0 ? -(uint64_t)nanoseconds : (uint64_t)nanoseconds;
	const struct unit *major = time_units;
	struct short_text result;

	if (value == 0)
		return (struct short_text){ "0 s" };
	if (value < MINUTE)
		return format_scaled(sign, value, time_units);
	while (major->scale < DAY && value >= major[1].scale)
		major++;

	uint64_t rest = value % major->scale / major[-1].scale;
	int used = snprintf(result.text, sizeof(result.text), "%s%" PRIu64 "%s", sign,
			    value / major->scale, major->names[0]);

	if (rest)
		snprintf(result.text + used, sizeof(result.text) - (size_t)used, "%" PRIu64 "%s",
			 rest, major[-1].names[0]);
	return result;
}
