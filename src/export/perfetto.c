#include "export/perfetto.h"

#include "export/trace_counters.h"
#include "export/trace_event.h"
#include "export/trace_threads.h"
#include "render/answer.h"
#include "scan/intervals.h"
#include "scan/loss_effect.h"
#include "scan/waits/off_cpu.h"

struct trace {
	struct json json;
	struct coverage *coverage;
	bool *found;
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

	if (selected->chunk->series.count > 1 &&
	    intervals_check_count(trace->coverage->recorded_ns, SECOND, error) < 0)
		return -1;
	if (coverage_add_truncated(trace->coverage, selected) &&
	    trace_threads_add(&trace->threads, selected) &&
	    trace_counters_add(&trace->counters, selected))
		return 0;
	return error_set(error, ENOMEM, "the trace is too large to hold; export a shorter range");
}

static void trace_free(void *state)
{
	struct trace *trace = state;

	trace_threads_free(&trace->threads);
	trace_counters_free(&trace->counters);
	buffer_free(&trace->json.valid);
}

static int want(struct scan_entry *entry, const struct source *source UNUSED,
		struct hc_error *error UNUSED)
{
	struct trace *trace = entry->state;
	struct json *json = &trace->json;

	entry->want.tables = TABLES_SAMPLES;
	entry->want.steps.length_ns = SECOND; /* of off-cpu samples */
	entry->coverage->basis.uses = loss_uses_of(NULL, false, &entry->selection);
	trace->threads = trace_threads_make(json);
	trace->counters = trace_counters_make();
	json_begin_object(json, NULL);
	json_begin_array(json, "traceEvents");
	trace_event_name(json, "process_name", TRACE_RECORDER_PID, TRACE_RECORDER_PID, "hindcast");
	trace_event_name(json, "thread_name", TRACE_RECORDER_PID, TRACE_RECORDER_PID, "losses");
	return 0;
}

static int finish(void *state, struct hc_error *error)
{
	struct trace *trace = state;
	struct json *json = &trace->json;

	trace_threads_finish(&trace->threads);
	trace_counters_write(&trace->counters, trace->coverage, json);
	put_marks(json, trace->coverage);
	put_losses(json, trace->coverage);
	json_end_array(json);
	json_begin_object(json, "otherData");
	answer_put_json(json, trace->coverage);
	json_end_object(json);
	json_end_object(json);
	*trace->found = trace->threads.lanes.count > 0;
	return json_finish(json, error);
}

void perfetto_export_scan(struct scan *scan, const struct selection *selection, FILE *stream,
			  struct coverage *coverage, bool *found)
{
	static const struct analysis analysis = { sizeof(struct trace), want, add_chunk,
						  .finish = finish, .free = trace_free };
	struct scan_entry *entry = scan_add(
		scan, &analysis, selection, coverage,
		&(struct trace){ .json.stream = stream, .coverage = coverage, .found = found });

	off_cpu_scan(scan, entry, OFF_CPU_WITH_STACKS, (struct steps){ 0 });
	/* Too long a range is refused only if it turns out to have readings. */
	if (entry && scan->source->is_store &&
	    intervals_check_count(coverage->recorded_ns, SECOND, NULL) == 0)
		trace_counters_scan_readings(scan, &((struct trace *)entry->state)->counters,
					     selection);
}
