/*
 * Prints a cgroup's events as they happen, each with the names that its thread had at the time.
 *
 *	cc live.c $(pkg-config --cflags --libs hindcast) -o live
 *	sudo ./live sched:sched_process_exec / 10
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <hindcast/hindcast.h>

static struct hc_error error;

static void check(bool done)
{
	if (!done) {
		fprintf(stderr, "live: %s\n", error.message);
		exit(1);
	}
}

static void print(struct hc_tracker *tracker, const struct hc_record *record)
{
	if (record->kind == HC_RECORD_LOSS)
		fprintf(stderr, "live: lost %ju\n", (uintmax_t)record->loss.count);
	if (record->kind != HC_RECORD_SAMPLE)
		return;

	const char *cgroup = hc_cgroups_path(hc_tracker_cgroups(tracker), record->sample.cgroup_id);
	const struct hc_task *task =
		hc_tasks_find(hc_tracker_tasks(tracker), record->tid, record->time);

	printf("%.6f %s %d %s %s\n", (double)record->time / 1e9, hc_event_name(record->event),
	       record->tid, task ? hc_task_name(task, record->time) : "?", cgroup ? cgroup : "?");
}

static struct hc_events *start(const char *names, const char *cgroup, struct hc_stream *stream)
{
	struct hc_target target = { .size = sizeof(target), .cgroup = cgroup };
	struct hc_events *events = hc_events_new(&error);

	check(events && hc_events_parse(events, names, &error) == 0);
	for (size_t index = 0; index < hc_events_count(events); index++)
		hc_event_attr(hc_events_at(events, index))->sample_type |= PERF_SAMPLE_CGROUP;
	check(hc_events_open(events, &target, &error) == 0 &&
	      hc_events_map(events, NULL, &error) == 0 &&
	      hc_stream_add(stream, events, &error) == 0 && hc_events_enable(events, &error) == 0);
	return events;
}

int main(int argc, char **argv)
{
	if (argc != 4) {
		fprintf(stderr, "usage: live EVENTS CGROUP SECONDS\n");
		return 2;
	}

	struct hc_tracker *tracker = hc_tracker_new(NULL, &error);
	struct hc_stream *stream = tracker ? hc_stream_new(NULL, &error) : NULL;

	check(stream);

	struct hc_consumer *consumer =
		hc_consumer_new(hc_tracker_tasks(tracker), NULL, NULL, &error);

	check(consumer);

	struct hc_events *events = start(argv[1], argv[2], stream);
	time_t deadline = time(NULL) + strtol(argv[3], NULL, 10);

	for (int more; (more = hc_stream_wait(stream, 100, &error));) {
		check(more > 0 && hc_tracker_update(tracker, &error) == 0);
		for (const struct hc_record *record; (record = hc_stream_next(stream));)
			print(tracker, record);
		hc_consumer_advance(consumer, hc_stream_time(stream));
		fflush(stdout);
		if (time(NULL) > deadline) {
			/* The rings outlive the events, so the loop goes on until they are empty.
			 */
			hc_events_free(events);
			events = NULL;
		}
	}
	hc_consumer_free(consumer);
	hc_stream_free(stream);
	hc_tracker_free(tracker);
	return 0;
}
