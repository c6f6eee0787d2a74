#include "render/trace_counters.h"

#include "render/answer.h"
#include "render/trace_event.h"

enum {
	MOST_POINTS = 1 << 24
};

enum track_kind {
	TRACK_TIME,  /* nanoseconds that passed, shown as the threads that it takes to spend them */
	TRACK_COUNT, /* shown as a rate */
};

struct trace_point {
	int64_t second; /* when it begins */
	uint32_t track;
	uint32_t kind;
	/* Not part of the key. */
	double sum;
};

struct trace_counters trace_counters_make(void)
{
	return (struct trace_counters){ .points.set =
						row_set_make(sizeof(struct trace_point),
							     offsetof(struct trace_point, sum)) };
}

static bool add_point(struct trace_counters *counters, const char *cgroup, const char *what,
		      enum track_kind kind, int64_t time, double amount)
{
	struct trace_point point = {
		.second = time - time % SECOND,
		.track = string_pool_printf(&counters->tracks, "%s %s",
					    answer_name(*cgroup ? cgroup : NULL), what),
		.kind = kind,
	};
	uint32_t row = row_set_intern(&counters->points.set, &point);

	if (point.track == ROW_NONE || row >= MOST_POINTS)
		return false;
	counters->points.items[row].sum += amount;
	return true;
}

bool trace_counters_add(struct trace_counters *counters, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++) {
		const struct chunk_sample *sample = &chunk->samples.items[row];
		const struct chunk_event *event = &chunk->events.items[sample->event];
		uint32_t cgroup = chunk->threads.items[sample->thread].cgroup;

		if (selected_has_sample(chunk, row, selected) &&
		    !add_point(counters, chunk_text(chunk, chunk->cgroups.items[cgroup].path),
			       chunk_text(chunk, event->name),
			       event->flags & CHUNK_EVENT_NANOSECONDS ? TRACK_TIME : TRACK_COUNT,
			       sample->time, (double)sample->period))
			return false;
	}
	return true;
}

static int compare_points(const void *left, const void *right)
{
	const struct trace_point *a = left;
	const struct trace_point *b = right;

	return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->second, b->second);
}

static void put_value(const struct trace_counters *counters, const struct trace_point *point,
		      int64_t time, double value, struct json *json)
{
	static const char *const units[] = {
		[TRACK_TIME] = "(threads)", [TRACK_COUNT] = "(per second)"
	};

	trace_event_begin(json, "C", string_pool_get(&counters->tracks, point->track),
			  TRACE_CGROUPS_PID, TRACE_CGROUPS_PID, time);
	json_begin_object(json, "args");
	json_put_real(json, units[point->kind], value);
	json_end_object(json);
	json_end_object(json);
}

void trace_counters_write(struct trace_counters *counters, const struct coverage *coverage,
			  struct json *json)
{
	if (counters->points.count)
		trace_event_name(json, "process_name", TRACE_CGROUPS_PID, TRACE_CGROUPS_PID,
				 "cgroups");
	array_sort(&counters->points, compare_points);
	array_for_each(point, &counters->points) {
		/* The first and last seconds were only partly recorded. */
		int64_t since = MAX(point->second, coverage->recorded_since);
		int64_t until = MIN(point->second + SECOND, coverage->recorded_until);

		if (since >= until) {
			since = point->second;
			until = since + SECOND;
		}
		put_value(counters, point, since,
			  point->sum / (double)(until - since) *
				  (point->kind == TRACK_COUNT ? SECOND : 1),
			  json);
		/* A track holds its value until it is given another. */
		if (point == array_last(&counters->points) || point[1].track != point->track ||
		    point[1].second != point->second + SECOND)
			put_value(counters, point, until, 0, json);
	}
}

void trace_counters_free(struct trace_counters *counters)
{
	string_pool_free(&counters->tracks);
	row_set_free(&counters->points.set);
}
