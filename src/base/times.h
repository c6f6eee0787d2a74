/* Instants, in nanoseconds since the epoch, as people and programs write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/units.h"

/*
 * Reads "now"; "5m", "-5m" or "5m ago"; "@UNIX.FRACTION"; or a day ("2026-12-25", "today",
 * "yesterday"), a clock time ("03:12", "03:12:07.5") or both, which includes RFC 3339. The zone is
 * the local one unless "Z", "UTC" or an offset follows the clock time.
 *
 * A clock time with no day is the latest such time up to `now`. A local time that a change of the
 * clocks skipped or repeated is an error.
 */
int time_parse(const char *text, int64_t now, int64_t *time, struct hc_error *error);

/* For programs, RFC 3339: "2026-12-25T03:12:07.000000000Z". */
struct short_text time_format(int64_t time);

/* For people, in the local zone: "2026-12-25 03:12:07", with `digits` decimals, at most 9. */
struct short_text time_format_local(int64_t time, int digits);

/* The same without the day: "03:12:07". */
struct short_text time_format_clock(int64_t time, int digits);

/* How far the local zone is ahead of UTC at `time`. */
int64_t time_zone_offset_ns(int64_t time);

struct range_text {
	char text[128];
};

/* "2026-12-25 03:12:07 to 03:17:07 CET", with as much as it takes to tell the ends apart. */
struct range_text time_format_range(int64_t since, int64_t until);
