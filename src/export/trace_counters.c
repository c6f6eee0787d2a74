#include "export/trace_counters.h"

#include "analysis/readings/tally_scan.h"
#include "export/trace_event.h"
#include "render/answer.h"

enum {
	MOST_POINTS = 1 << 24
};

enum track_kind {
	TRACK_TIME,
	TRACK_COUNT,
	TRACK_BYTES,
	TRACK_LEVEL, /* the others are shown as rates */
};

struct trace_point {
	int64_t second; /* when it begins */
	uint32_t track;
	uint32_t kind;
	/* Not part of the key. */
	double sum;
	bool is_sampled; /* such tracks come first, though a scan meets readings between them */
};

struct trace_counters trace_counters_make(void)
{
	return (struct trace_counters){ .points.set =
						row_set_make(sizeof(struct trace_point),
							     offsetof(struct trace_point, sum)) };
}

static bool add_point(struct trace_counters *counters, struct trace_point point, double amount)
{
	uint32_t row = row_set_intern(&counters->points.set, &point);

	if (point.track == ROW_NONE || row >= MOST_POINTS)
		return false;
	counters->points.items[row].sum += amount;
	return true;
}

static bool add_sample(struct trace_counters *counters, const struct chunk *chunk,
		       const struct chunk_sample *sample)
{
	const struct chunk_event *event = &chunk->events.items[sample->event];
	uint32_t cgroup = chunk->threads.items[sample->thread].cgroup;
	const char *path = chunk_text(chunk, chunk->cgroups.items[cgroup].path);
	struct trace_point point = {
		.second = sample->time - sample->time % SECOND,
		.track = string_pool_printf(&counters->tracks, "%s sampled %s",
					    answer_name(*path ? path : NULL),
					    chunk_text(chunk, event->name)),
		.kind = event->flags & CHUNK_EVENT_NANOSECONDS ? TRACK_TIME : TRACK_COUNT,
		.is_sampled = true,
	};

	return add_point(counters, point, (double)sample->period);
}

bool trace_counters_add(struct trace_counters *counters, const struct selected *selected)
{
	const struct chunk *chunk = selected->chunk;

	for (uint32_t row = selected->first_sample; row < selected->end_sample; row++)
		if (selected_has_sample(chunk, row, selected) &&
		    !add_sample(counters, chunk, &chunk->samples.items[row]))
			return false;
	return true;
}

static bool add_reading(struct trace_counters *counters, const struct tally *tally,
			const struct tally_node *node, const struct tally_column *column,
			uint64_t total)
{
	struct trace_point point = {
		.second = tally->coverage.since,
		.track = node->pid ? string_pool_printf(&counters->tracks, "%s pid %d %s",
							node->path, node->pid, column->name)
				   : string_pool_printf(&counters->tracks, "%s %s", node->path,
							column->name),
		.kind = column->flags & CHUNK_MEASURE_LEVEL      ? TRACK_LEVEL
			: column->unit == CHUNK_UNIT_NANOSECONDS ? TRACK_TIME
			: column->unit == CHUNK_UNIT_BYTES       ? TRACK_BYTES
								 : TRACK_COUNT,
	};

	return add_point(counters, point, (double)total);
}

/* Zeros are left out, and with them the many tracks that would hold nothing else. */
static int add_second(const struct tally *tally, void *counters, struct hc_error *error)
{
	for (size_t node = 0; node < tally->nodes.count; node++)
		for (size_t column = 0; column < tally->columns.count; column++) {
			uint64_t total = tally_at(tally, node, column)->total;

			if (total && !tally->columns.items[column].domain &&
			    !add_reading(counters, tally, &tally->nodes.items[node],
					 &tally->columns.items[column], total))
				return error_set(error, ENOMEM,
						 "there are too many readings to hold; export a "
						 "shorter range, or fewer cgroups");
		}
	return 0;
}

void trace_counters_scan_readings(struct scan *scan, struct trace_counters *counters,
				  const struct selection *selection)
{
	tally_scan_steps(scan, selection, SECOND, add_second, counters);
}

static int compare_points(const void *left, const void *right)
{
	const struct trace_point *a = left;
	const struct trace_point *b = right;

	return COMPARE(b->is_sampled, a->is_sampled) ?: COMPARE(a->track, b->track) ?: COMPARE(a->second, b->second);
}

static void put_value(const struct trace_counters *counters, const struct trace_point *point,
		      int64_t time, double value, struct json *json)
{
	static const char *const units[] = {
		[TRACK_TIME] = "(seconds per second)",
		[TRACK_COUNT] = "(per second)",
		[TRACK_BYTES] = "(bytes per second)",
		[TRACK_LEVEL] = "(bytes)",
	};

	trace_event_begin(json, "C", string_pool_get(&counters->tracks, point->track),
			  TRACE_CGROUPS_PID, TRACE_CGROUPS_PID, time);
	json_begin_object(json, "args");
	json_put_real(json, units[point->kind], value);
	json_end_object(json);
	json_end_object(json);
}

static double value_of(const struct trace_point *point, int64_t length_ns)
{
	if (point->kind == TRACK_LEVEL)
		return point->sum;
	return point->sum / (double)length_ns * (point->kind == TRACK_TIME ? 1 : SECOND);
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
		put_value(counters, point, since, value_of(point, until - since), json);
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
