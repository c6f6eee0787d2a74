/* Instants, in nanoseconds since the epoch, as people and programs write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/units.h"

/*
 * Reads an age ("now", "5m", "5m ago", Grafana's "now-1h"), a time since the epoch, or a day and a
 * clock time in one of the formats of time_formats.c. The zone is the local one unless it is given.
 *
 * A clock time with no day is the latest such time up to `now`. Whatever could mean two instants
 * is an error, as is a local time that a change of the clocks skipped.
 */
int time_parse(const char *text, int64_t now, int64_t *time, struct hc_error *error);

/* The ends of a range as they were typed. Either may be NULL. */
struct typed_range {
	const char *since;
	const char *until;
	const char *prefix; /* of "since" and "until" in an error, like "--" */
};

/*
 * Sets each end that was typed. An end with no day takes it from the other: `until` is the first
 * such time after `since`, even one after `now`. It is for the caller to refuse an empty range.
 */
int time_parse_range(struct typed_range typed, int64_t now, int64_t *since, int64_t *until,
		     struct hc_error *error);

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
