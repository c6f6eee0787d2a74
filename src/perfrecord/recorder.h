/* The inside of a recording, shared by the files that start it, rotate it and take its commands. */
#pragma once

#include <poll.h>

#include "base/clock.h"
#include "capture/cpu_watch.h"
#include "perfrecord/backward_rings.h"
#include "perfrecord/forward_rings.h"
#include "perfrecord/recording_outcome.h"
#include "process/control.h"
#include "process/workload.h"

struct recorder {
	struct record_options *options;
	recording_printer *print;
	struct recording_outcome *outcome;

	int signals;
	sigset_t callers_mask;
	struct control control;
	struct message reply; /* to the current request */
	struct workload workload;
	struct record_target target;
	struct cpu_watch cpus;
	struct hc_events *side_band; /* empty if no ring is a forward one */
	struct event_catalogue catalogue;
	struct checked_path place; /* of the file */
	struct record_file file;
	struct forward_rings forward;
	struct backward_rings *backward; /* NULL if no ring is a backward one */

	ARRAY(struct pollfd) polled;
	uint64_t enable_at; /* monotonic like the next, or 0 */
	uint64_t rotate_at;
	uint64_t retry_at; /* after a dump has failed, its size alone is no cause until then */
	int64_t latest_stamp;
	bool stopping;
};

static inline bool recorder_drains(const struct recorder *recorder)
{
	return recorder->side_band->list.count > 0;
}

/* A notice is left out under -q. */
void recorder_print(const struct recorder *recorder, enum recording_message kind,
		    const char *format, ...) PRINTF(3);

#define recorder_log(recorder, ...) recorder_print(recorder, RECORDING_LOG, __VA_ARGS__)
#define recorder_notice(recorder, ...) recorder_print(recorder, RECORDING_NOTICE, __VA_ARGS__)

/* Logs what a file covers, or why there is no dump. Whoever has asked for one is told the same. */
void recorder_report(struct recorder *recorder, enum message_kind kind, const char *outcome);

/* Opens and maps the events, begins the first file, and enables them. */
int recorder_start(struct recorder *recorder, struct hc_error *error);

/* Finishes the file, gives it a dump's name, and begins the next. It says so if `must_report`. */
int recorder_rotate(struct recorder *recorder, bool must_report, struct hc_error *error);

/* Finishes the last file. */
int recorder_finish(struct recorder *recorder, struct hc_error *error);

/* Answers `copy ID`: see perfrecord/ring_copy.h. */
void recorder_copy_rings(struct recorder *recorder, const char *id);

/* Carries out the next command that is waiting, if there is one. */
int recorder_run_command(struct recorder *recorder, struct hc_error *error);

/* Logs one line an event. `form` is what follows `evlist`. */
void recorder_list_events(const struct recorder *recorder, const char *form);
