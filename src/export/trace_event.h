/* What all events of a JSON trace share. */
#pragma once

#include "base/clock.h"
#include "render/json.h"

/* Every track belongs to a process, so these stand in for one. They are above any real pid. */
enum {
	TRACE_RECORDER_PID = (1 << 22) + 1,
	TRACE_CGROUPS_PID,
	TRACE_UNKNOWN_PID,
};

/* Opens an event's object. Readers parse a time as a double, which holds whole microseconds. */
static inline void trace_event_begin(struct json *json, const char *phase, const char *name,
				     int32_t pid, int32_t tid, int64_t time)
{
	json_begin_object(json, NULL);
	json_put_text(json, "ph", phase);
	if (name)
		json_put_text(json, "name", name);
	json_put_signed(json, "pid", pid);
	json_put_signed(json, "tid", tid);
	json_put_signed(json, "ts", time / MICROSECOND);
}

/* `what` is "process_name" or "thread_name". */
static inline void trace_event_name(struct json *json, const char *what, int32_t pid, int32_t tid,
				    const char *name)
{
	trace_event_begin(json, "M", what, pid, tid, 0);
	json_begin_object(json, "args");
	json_put_text(json, "name", name);
	json_end_object(json);
	json_end_object(json);
}
