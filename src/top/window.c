#include "top/window.h"

#include "base/clock.h"
#include "base/times.h"

static const int64_t round_durations[] = {
	MILLISECOND,
	2 * MILLISECOND,
	5 * MILLISECOND,
	10 * MILLISECOND,
	20 * MILLISECOND,
	50 * MILLISECOND,
	100 * MILLISECOND,
	200 * MILLISECOND,
	500 * MILLISECOND,
	SECOND,
	2 * SECOND,
	5 * SECOND,
	10 * SECOND,
	30 * SECOND,
	MINUTE,
	2 * MINUTE,
	5 * MINUTE,
	10 * MINUTE,
	30 * MINUTE,
	HOUR,
	2 * HOUR,
	6 * HOUR,
	12 * HOUR,
	DAY,
	2 * DAY,
	7 * DAY,
	28 * DAY,
};

int64_t round_duration_above(int64_t ns)
{
	size_t index = 0;

	while (index < LENGTH(round_durations) - 1 && round_durations[index] < ns)
		index++;
	return round_durations[index];
}

int64_t round_duration_below(int64_t ns)
{
	size_t index = LENGTH(round_durations) - 1;

	while (index > 0 && round_durations[index] > ns)
		index--;
	return round_durations[index];
}

int64_t round_time(int64_t time, int64_t step_ns)
{
	return time - ((time + time_zone_offset_ns(time)) % step_ns + step_ns) % step_ns;
}

struct store_span recorded_extent(const struct source *source)
{
	/* A file may claim any time. This, in the year 2116, leaves room to add to it. */
	const int64_t latest = INT64_MAX / 2;

	if (source->span_count == 0)
		return (struct store_span){ 0 };
	return (struct store_span){
		MIN(MAX(source->spans[0].since, 0), latest),
		MIN(MAX(source->spans[source->span_count - 1].until, 0), latest),
	};
}

int64_t recorded_within(const struct source *source, int64_t since, int64_t until)
{
	int64_t sum = 0;

	for (size_t i = 0; i < source->span_count; i++)
		if (source->spans[i].since < until && source->spans[i].until > since)
			sum += MIN(source->spans[i].until, until) -
			       MAX(source->spans[i].since, since);
	return sum;
}

/* Times look best, and readings fit best, when the ends are whole seconds. */
static int64_t resolution_of(const struct window *window)
{
	return MIN(round_duration_below(window->length_ns), SECOND);
}

void window_settle(struct window *window, const struct source *source)
{
	struct store_span extent = recorded_extent(source);
	int64_t resolution_ns = resolution_of(window);

	if (window->live) {
		window->until = round_time(MIN(source_newest(source), extent.until), resolution_ns);
		window->anchor = 0;
		return;
	}

	int64_t last = round_time(extent.until + resolution_ns - 1, resolution_ns);
	int64_t first = round_time(extent.since, resolution_ns) + window->length_ns;

	window->until = MIN(MAX(window->until, first), last);
}

/* The step of the sum that `time` cuts through, or 0. */
static int64_t step_cut_at(const struct source *source, int64_t time)
{
	int64_t step_ns = source_step_at(source, time);

	return time % step_ns && time > recorded_extent(source).since ? step_ns : 0;
}

int64_t window_fit_sums(struct window *window, const struct source *source)
{
	int64_t fitted_ns = 0;

	while (!window->live) {
		int64_t at_start_ns = step_cut_at(source, window_since(window));
		int64_t at_end_ns = step_cut_at(source, window->until);
		int64_t step_ns = MAX(at_start_ns, at_end_ns);
		int64_t middle = window->anchor ?: window->until - window->length_ns / 2;

		if (step_ns == 0 || step_ns <= fitted_ns)
			break;
		window->length_ns = (window->length_ns + step_ns - 1) / step_ns * step_ns;
		window->until = (middle + (window->length_ns + step_ns) / 2) / step_ns * step_ns;
		fitted_ns = step_ns;
	}
	return fitted_ns;
}

/* The recorded instant that is nearest to the window on one side of it. */
static int64_t across_gap(const struct window *window, const struct source *source, int direction)
{
	int64_t before = window->until;

	for (size_t i = 0; i < source->span_count; i++) {
		if (source->spans[i].since >= window->until)
			return direction > 0 ? source->spans[i].since : before;
		before = source->spans[i].until;
	}
	return before;
}

bool window_step(struct window *window, const struct source *source, int direction)
{
	int64_t resolution_ns = resolution_of(window);
	int64_t from = window->until;

	window->live = false;
	window->until += direction * window->length_ns;
	if (recorded_within(source, window_since(window), window->until) == 0) {
		int64_t edge = across_gap(window, source, direction);

		window->until = direction > 0 ? round_time(edge, resolution_ns) + window->length_ns
					      : round_time(edge + resolution_ns - 1, resolution_ns);
	}
	window_settle(window, source);
	if (COMPARE(window->until, from) != direction) {
		window->until = from;
		return false;
	}
	window->anchor = 0;
	return true;
}

static void centre(struct window *window, const struct source *source, int64_t time)
{
	int64_t resolution_ns = resolution_of(window);

	window->anchor = time;
	window->until = round_time(time + window->length_ns / 2 + resolution_ns / 2, resolution_ns);
	window_settle(window, source);
}

void window_zoom(struct window *window, const struct source *source, int direction)
{
	int64_t middle = window->until - window->length_ns / 2;

	window->length_ns = direction > 0 ? round_duration_above(window->length_ns + 1)
					  : round_duration_below(window->length_ns - 1);
	centre(window, source, window->anchor ?: middle);
}

void window_jump(struct window *window, const struct source *source, int64_t time)
{
	struct store_span extent = recorded_extent(source);

	window->live = false;
	centre(window, source, MIN(MAX(time, extent.since), extent.until));
}
