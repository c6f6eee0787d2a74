#include "base/time_formats.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

/*
 * The first that fits is taken. What is in brackets may be missing, a comma may come before a
 * blank, and case does not matter. take_field() has the meaning of each %.
 */
static const char *const formats[] = {
	"%T[ %Z][ %n]", "%n[[ at] %T[ %Z]]", "%nT%T[ %Z]",
	/* RFC 3339, Python, log4j, PostgreSQL; systemd adds "; 2h ago", and Go "m=+0.25". */
	"[%a ]%Y-%m-%d[ %T[ %Z]][;%*][ m=%*]", "%Y-%m-%dT%T[ %Z]",
	"%Y%M%DT%C[%Z]",                            /* ISO 8601's basic form */
	"%Y/%m/%d[ %T[ %Z]]",                       /* nginx's error log, Go's log */
	"%d/%b/%Y:%T[ %Z]",                         /* access logs */
	"%d/%b/%Y[ %T[ %Z]]",                       /* Django, Flask */
	"%d-%b-%Y[ %T[ %Z]]",                       /* Tomcat, PHP */
	"%d.%m.%Y[ %T[ %Z]]",                       /* most of Europe */
	"%o/%d/%Y[ %T[ %Z]]",                       /* browsers */
	"[%a ]%b %d %T[ %Z][ %Y[ %Z]]",             /* syslog, journalctl, date, dmesg -T, git */
	"[%a ]%d %b %T[ %Z][ %Y]",                  /* date in en_GB */
	"[%a ]%d %b[ %Y][[ at] %T[ %Z]]",           /* date -R, HTTP, kubectl describe, Redis */
	"[%a ]%b %d[ %Y][[ @][ at] %T[ %Z]][ (%*]", /* Kibana, Java, JavaScript */
	"%L%M%D %T",                                /* klog and glog */
};

/* Each take_ function moves `text` past what it reads. After a failure, anywhere. */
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

static size_t count_letters(const char *text)
{
	size_t count = 0;

	while (isalpha((unsigned char)text[count]))
		count++;
	return count;
}

/* Three letters of a name are enough. Returns its index, or NOT_WRITTEN. */
static int take_name(const char **text, const char *const *names)
{
	size_t length = count_letters(*text);

	for (int index = 0; length >= 3 && names[index]; index++)
		if (strncasecmp(*text, names[index], length) == 0) {
			*text += length;
			return index;
		}
	return NOT_WRITTEN;
}

int64_t time_take_fraction(const char **text)
{
	int64_t nanoseconds = 0;

	if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
		return 0;
	++*text;
	for (int64_t scale = SECOND / 10; isdigit((unsigned char)**text); scale /= 10)
		nanoseconds += (*(*text)++ - '0') * scale;
	return nanoseconds;
}

/* The hours that "am" or "pm" adds, or NOT_WRITTEN with `text` unmoved. */
static int take_half_of_day(const char **text)
{
	static const char *const words[] = { "am", "pm", "a.m.", "p.m." };

	for (int index = 0; index < (int)LENGTH(words); index++) {
		const char *next = *text + (**text == ' ');

		if (take_word(&next, words[index]) && !isalpha((unsigned char)*next)) {
			*text = next;
			return index % 2 * 12;
		}
	}
	return NOT_WRITTEN;
}

static bool take_clock(const char **text, struct written_time *written)
{
	int hour;
	int minute = 0;
	int second = 0;

	if (!take_number(text, 1, 2, 23, &hour))
		return false;

	bool has_minute = take_word(text, ":");

	if (has_minute && !take_number(text, 2, 2, 59, &minute))
		return false;
	if (has_minute && take_word(text, ":")) {
		if (!take_number(text, 2, 2, 60, &second))
			return false;
		written->fraction_ns = time_take_fraction(text);
	}

	int half = take_half_of_day(text);

	written->clock_s =
		((half == NOT_WRITTEN ? hour : hour % 12 + half) * 60 + minute) * 60 + second;
	return half == NOT_WRITTEN ? has_minute : hour >= 1 && hour <= 12;
}

static bool take_bare_clock(const char **text, struct written_time *written)
{
	int digits;

	if (!take_number(text, 6, 6, 235960, &digits))
		return false;
	written->clock_s = (digits / 10000 * 60 + digits / 100 % 100) * 60 + digits % 100;
	written->fraction_ns = time_take_fraction(text);
	return digits / 100 % 100 < 60 && digits % 100 <= 60;
}

static bool take_offset(const char **text, int fewest_digits, struct written_time *written)
{
	int sign = **text == '-' ? -1 : 1;
	int hours;
	int minutes = 0;

	if (!take_word(text, sign < 0 ? "-" : "+") ||
	    !take_number(text, fewest_digits, 2, 23, &hours))
		return false;
	if ((take_word(text, ":") || isdigit((unsigned char)**text)) &&
	    !take_number(text, 2, 2, 59, &minutes))
		return false;
	written->has_offset = true;
	written->offset_s = sign * (hours * 60 + minutes) * 60;
	return true;
}

static bool take_abbreviation(const char **text, struct written_time *written)
{
	size_t length = count_letters(*text);

	snprintf(written->zone, sizeof(written->zone), "%.*s", (int)length, *text);
	*text += length;
	return length >= 3 && length <= 5 && strcasecmp(written->zone, "today") != 0;
}

/* "Z", "GMT+1", "+01:00", "CET", or Go's "+0100 CET" and "+0400 +04". */
static bool take_zone(const char **text, struct written_time *written)
{
	if (take_word(text, "Z") || take_word(text, "UTC") || take_word(text, "GMT")) {
		written->has_offset = true;
		return (**text != '+' && **text != '-') || take_offset(text, 1, written);
	}
	if (isalpha((unsigned char)**text))
		return take_abbreviation(text, written);
	if (!take_offset(text, 2, written))
		return false;

	const char *next = *text;
	struct written_time again = { 0 };

	if (take_word(&next, " ") &&
	    (isalpha((unsigned char)*next)
		     ? take_abbreviation(&next, &again)
		     : take_offset(&next, 2, &again) && again.offset_s == written->offset_s))
		*text = next;
	return true;
}

static bool take_field(const char **text, char field, struct written_time *written)
{
	static const char *const weekdays[] = { "sunday",   "monday", "tuesday",  "wednesday",
						"thursday", "friday", "saturday", NULL };
	static const char *const months[] = { "january",   "february", "march",    "april",
					      "may",       "june",     "july",     "august",
					      "september", "october",  "november", "december",
					      NULL };

	switch (field) {
	case 'Y':
		return take_number(text, 4, 4, 9999, &written->year);
	case 'o': /* the month, or else the day */
		written->day_or_month_first = true;
		return take_number(text, 1, 2, 99, &written->month);
	case 'm':
	case 'M': /* of two digits */
		return take_number(text, field == 'M' ? 2 : 1, 2, 99, &written->month);
	case 'd':
	case 'D':
		return take_number(text, field == 'D' ? 2 : 1, 2, 99, &written->day);
	case 'b':
		return (written->month = take_name(text, months) + 1) > 0;
	case 'a':
		return (written->weekday = take_name(text, weekdays)) != NOT_WRITTEN;
	case 'n':
		written->days_ago = take_word(text, "yesterday");
		return written->days_ago || take_word(text, "today");
	case 'T':
		return take_clock(text, written);
	case 'C':
		return take_bare_clock(text, written);
	case 'Z':
		return take_zone(text, written);
	case 'L': /* a log level */
		return **text && strchr("IWEF", *(*text)++);
	default: /* all the rest */
		*text += strlen(*text);
		return true;
	}
}

static const char *after_brackets(const char *format)
{
	for (int depth = 1; depth; format++)
		depth += (*format == '[') - (*format == ']');
	return format;
}

static bool fits(const char *text, const char *format, struct written_time *written)
{
	for (; *format; format++) {
		if (*format == '[') {
			struct written_time with = *written;

			if (!fits(text, format + 1, &with))
				return fits(text, after_brackets(format + 1), written);
			*written = with;
			return true;
		}
		if (*format == '%') {
			if (!take_field(&text, *++format, written))
				return false;
		} else if (*format == ' ') {
			/* A zone may also touch its clock time. */
			if (!take_word(&text, ", ") && !take_word(&text, " ") &&
			    !has_prefix(format, " %Z"))
				return false;
		} else if (*format != ']' && !take_word(&text, (char[]){ *format, '\0' })) {
			return false;
		}
	}
	return !*text;
}

bool written_time_read(const char *text, struct written_time *written)
{
	for (size_t index = 0; index < LENGTH(formats); index++) {
		*written = (struct written_time){ .year = NOT_WRITTEN,
						  .month = NOT_WRITTEN,
						  .day = NOT_WRITTEN,
						  .weekday = NOT_WRITTEN,
						  .days_ago = NOT_WRITTEN };
		if (fits(text, formats[index], written))
			return true;
	}
	return false;
}
