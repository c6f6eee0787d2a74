#include "base/times.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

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
