/* A list of perf events, opened together over CPUs, threads or a cgroup. */
#ifndef HINDCAST_EVENTS_H
#define HINDCAST_EVENTS_H

#include <linux/perf_event.h>
#include <stddef.h>
#include <sys/types.h>

#include <hindcast/error.h>

struct hc_events;
struct hc_event; /* owned by its list */

/* What to watch. With neither threads nor a cgroup, every task on the CPUs. */
struct hc_target {
	size_t size;     /* of this struct */
	const int *cpus; /* by default, all that are online */
	size_t cpu_count;
	const pid_t *threads; /* set `inherit` in an event to follow their children too */
	size_t thread_count;
	const char *cgroup; /* its path in the hierarchy that holds perf_event; descendants count */
};

/* An empty list. */
HC_API struct hc_events *hc_events_new(struct hc_error *error);

/* Stops and closes the events. A stream can still read what they left in their rings. */
HC_API void hc_events_free(struct hc_events *events);

/*
 * Adds the events that `text` names as `perf record -e` would, such as "cycles,sched:sched_w*".
 * Tracepoints sample every hit, with their payload, and the others 4,000 times a second.
 */
HC_API int hc_events_parse(struct hc_events *events, const char *text, struct hc_error *error);

/* Adds a copy of `attr`, whose `size` must be set. Its clock is monotonic unless it names one. */
HC_API struct hc_event *hc_events_add(struct hc_events *events, const struct perf_event_attr *attr,
				      const char *name, struct hc_error *error);

/* The events, in the order in which they were added. Past the last is NULL. */
HC_API size_t hc_events_count(const struct hc_events *events);
HC_API struct hc_event *hc_events_at(const struct hc_events *events, size_t index);

/*
 * Opens each event, disabled, once a CPU and thread. `target` may be NULL. Threads that have gone
 * are skipped, unless all have. After a failure nothing is open, and the call may be repeated.
 */
HC_API int hc_events_open(struct hc_events *events, const struct hc_target *target,
			  struct hc_error *error);

/* Starts or pauses all the events of an open list. */
HC_API int hc_events_enable(struct hc_events *events, struct hc_error *error);
HC_API int hc_events_disable(struct hc_events *events, struct hc_error *error);

/* The name that it was parsed from or added with. Borrowed from the event. */
HC_API const char *hc_event_name(const struct hc_event *event);

/*
 * The event's attributes, which may be changed until it is opened. Opening adds what merging
 * needs: `sample_id_all`, and the identifier, thread and time of each record.
 */
HC_API struct perf_event_attr *hc_event_attr(struct hc_event *event);

/* Has the kernel drop a tracepoint's hits unless `filter` holds. Filters add up. */
HC_API int hc_event_add_filter(struct hc_event *event, const char *filter, struct hc_error *error);

#endif
