#include "config/values.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "host/cgroup_pattern.h"

int value_text(const char *text, void *field, struct hc_error *error UNUSED)
{
	snprintf(field, INI_VALUE_SIZE, "%s", text);
	return 0;
}

int value_path(const char *text, void *field, struct hc_error *error)
{
	return text[0] == '/' ? value_text(text, field, error)
			      : error_set(error, EINVAL, "'%s' is not an absolute path", text);
}

int value_cgroup(const char *text, void *field, struct hc_error *error)
{
	value_text(cgroup_pattern_from_pasted(text), field, error);
	return cgroup_pattern_check(field, error);
}

int value_switch(const char *text, void *field, struct hc_error *error)
{
	static const char *const words[] = { "off", "on", "no", "yes", "false", "true", "0", "1" };

	for (size_t index = 0; index < LENGTH(words); index++)
		if (strcasecmp(text, words[index]) == 0) {
			*(bool *)field = index % 2;
			return 0;
		}
	return error_set(error, EINVAL, "'%s' is neither on nor off", text);
}

int value_size(const char *text, void *field, struct hc_error *error)
{
	return size_parse(text, field, error);
}

int value_duration(const char *text, void *field, struct hc_error *error)
{
	return duration_parse(text, field, error);
}

void value_write_text(const void *field, struct buffer *text)
{
	buffer_printf(text, "%s", (const char *)field);
}

void value_write_switch(const void *field, struct buffer *text)
{
	buffer_printf(text, "%s", *(const bool *)field ? "on" : "off");
}

struct unit {
	uint64_t scale;
	const char *name;
};

/* In the first unit that loses nothing. The last has a scale of 1. */
static void put_exactly(uint64_t value, const struct unit *unit, struct buffer *text)
{
	while (value % unit->scale)
		unit++;
	buffer_printf(text, "%" PRIu64 "%s", value / unit->scale, unit->name);
}

void value_write_size(const void *field, struct buffer *text)
{
	static const struct unit units[] = { { GIB, "G" }, { MIB, "M" }, { KIB, "K" }, { 1, "" } };

	put_exactly(*(const uint64_t *)field, units, text);
}

void value_write_duration(const void *field, struct buffer *text)
{
	static const struct unit units[] = { { DAY, "d" },          { HOUR, "h" },
					     { MINUTE, "m" },       { SECOND, "s" },
					     { MILLISECOND, "ms" }, { 1, "ns" } };

	put_exactly((uint64_t)(*(const int64_t *)field), units, text);
}
