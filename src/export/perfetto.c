#include "export/perfetto.h"

#include "export/trace_counters.h"
#include "export/trace_event.h"
#include "export/trace_threads.h"
#include "render/answer.h"

struct trace {
	struct json json;
	bool has_readings;
	struct trace_threads threads;
	struct trace_counters counters;
};

static void put_marks(struct json *json, const struct coverage *coverage)
{
	array_for_each(mark, &coverage->marks) {
		trace_event_begin(json, "i", mark->trigger, TRACE_RECORDER_PID, TRACE_RECORDER_PID,
				  mark->time);
		json_put_text(json, "cat", "trigger");
		json_put_text(json, "s", "g");
		json_begin_object(json, "args");
		json_put_text(json, "cgroup", mark->cgroup);
		json_put_text(json, "reason", mark->reason);
		json_end_object(json);
		json_end_object(json);
	}
}

/* Losses of different kinds overlap, and slices of one track may not, so each is an instant. */
static void put_losses(struct json *json, const struct coverage *coverage)
{
	array_for_each(loss, &coverage->losses) {
		trace_event_begin(json, "i", loss->kind, TRACE_RECORDER_PID, TRACE_RECORDER_PID,
				  MAX(loss->since, coverage->since));
		json_put_text(json, "cat", "loss");
		json_put_text(json, "s", "t");
		json_begin_object(json, "args");
		json_put_unsigned(json, "count", loss->count);
		json_put_time(json, "until", loss->until);
		json_end_object(json);
		json_end_object(json);
	}
}

static int add_chunk(const struct selected *selected, void *context, struct hc_error *error)
{
	struct trace *trace = context;

	trace->has_readings |= selected->chunk->series.count > 1;
	if (trace_threads_add(&trace->threads, selected) &&
	    trace_counters_add(&trace->counters, selected))
		return 0;
	return error_set(error, ENOMEM, "the trace is too large to hold; export a shorter range");
}

static void trace_free(struct trace *trace)
{
	trace_threads_free(&trace->threads);
	trace_counters_free(&trace->counters);
	buffer_free(&trace->json.valid);
}

int perfetto_export(struct source *source, const struct selection *selection, FILE *stream,
		    struct coverage *coverage, struct hc_error *error)
{
	CLEANUP(trace_free)
	struct trace trace = { .json.stream = stream,
			       .threads = trace_threads_make(&trace.json),
			       .counters = trace_counters_make() };
	struct json *json = &trace.json;

	json_begin_object(json, NULL);
	json_begin_array(json, "traceEvents");
	trace_event_name(json, "process_name", TRACE_RECORDER_PID, TRACE_RECORDER_PID, "hindcast");
	trace_event_name(json, "thread_name", TRACE_RECORDER_PID, TRACE_RECORDER_PID, "losses");
	if (scan_samples(source, selection, coverage, add_chunk, &trace, error) < 0)
		return -1;
	if (trace.has_readings &&
	    trace_counters_add_readings(&trace.counters, source, selection, error) < 0)
		return -1;
	trace_threads_finish(&trace.threads);
	trace_counters_write(&trace.counters, coverage, json);
	put_marks(json, coverage);
	put_losses(json, coverage);
	json_end_array(json);
	json_begin_object(json, "otherData");
	answer_put_json(json, coverage);
	json_end_object(json);
	json_end_object(json);
	return json_finish(json, error) < 0 ? -1 : trace.threads.lanes.count > 0;
}
