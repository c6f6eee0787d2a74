#include "base/steps.h"

#include "base/clock.h"
#include "base/times.h"

/* Wide enough that no length or time can overflow it. */
typedef __int128 wide_time;

static int64_t narrow(wide_time time)
{
	return (int64_t)MAX(MIN(time, INT64_MAX), INT64_MIN);
}

static int64_t offset_at(wide_time time)
{
	return time_zone_offset_ns(narrow(time));
}

static int64_t remainder_of(wide_time time, int64_t length_ns)
{
	return (int64_t)((time % length_ns + length_ns) % length_ns);
}

struct steps steps_on_clock(int64_t length_ns, int64_t time)
{
	bool local = length_ns >= HOUR;

	return (struct steps){ length_ns, local ? 0 : offset_at(time), local };
}

struct steps steps_from(int64_t length_ns, int64_t origin)
{
	bool local = length_ns % HOUR == 0;
	wide_time shown = (wide_time)origin + (local ? offset_at(origin) : 0);

	return (struct steps){ length_ns, remainder_of(-shown, length_ns), local };
}

/* No zone changes twice within a day. */
int64_t next_clock_change(int64_t since, int64_t until)
{
	int64_t offset_ns = offset_at(since);
	int64_t later = since;

	while (later < until && offset_at(later) == offset_ns) {
		since = later;
		later = narrow(MIN((wide_time)later + DAY, until));
	}
	if (offset_at(later) == offset_ns)
		return 0;
	while (later - since > 1) {
		int64_t middle = since + (later - since) / 2;

		*(offset_at(middle) == offset_ns ? &since : &later) = middle;
	}
	return later;
}

/* When the local clock first showed `shown`, or jumped past it. */
static wide_time first_reaching(wide_time shown)
{
	wide_time by_old = shown - offset_at(shown - DAY);
	wide_time by_new = shown - offset_at(shown + DAY);

	if (by_old + offset_at(by_old) == shown)
		return by_old;
	if (by_new + offset_at(by_new) == shown)
		return by_new;
	return next_clock_change(narrow(by_new), narrow(by_old)) ?: by_old;
}

struct time_step step_at_time(struct steps steps, int64_t time)
{
	int64_t offset_ns = steps.local ? offset_at(time) : 0;
	wide_time shown = (wide_time)time + offset_ns;

	shown -= remainder_of(shown + steps.phase_ns, steps.length_ns);

	wide_time since = shown - offset_ns;
	wide_time until = since + steps.length_ns;

	/* A change by a whole number of steps moves no edge, so an hour that repeats is two. */
	if (!steps.local ||
	    ((offset_at(since - DAY) - offset_ns) % steps.length_ns == 0 &&
	     (offset_at(until + DAY) - offset_ns) % steps.length_ns == 0 && steps.length_ns < DAY))
		return (struct time_step){ narrow(since), narrow(until) };
	for (until = first_reaching(shown); until <= time; until = first_reaching(shown)) {
		since = until;
		shown += steps.length_ns;
	}
	return (struct time_step){ narrow(since), narrow(until) };
}

static int64_t common_divisor(int64_t a, int64_t b)
{
	return b ? common_divisor(b, a % b) : llabs(a);
}

struct steps steps_make_even(struct steps steps, int64_t since, int64_t until)
{
	if (!steps.local)
		return steps;

	/* A change just before the range may be what stretches its first step. */
	int64_t change = narrow((wide_time)since - DAY);
	int64_t offset_ns = offset_at(change);
	int64_t length_ns = steps.length_ns;
	wide_time phase_ns = (wide_time)steps.phase_ns + offset_ns;

	while ((change = next_clock_change(change, until))) {
		length_ns = common_divisor(length_ns, offset_at(change) - offset_ns);
		if (step_at_time(steps, change).since == change)
			length_ns = common_divisor(length_ns,
						   remainder_of(change + phase_ns, length_ns));
	}
	return (struct steps){ length_ns, remainder_of(phase_ns, length_ns), false };
}
