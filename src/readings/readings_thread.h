/* History's monitoring, on a thread of its own, since a cgroup file or a meter may block. */
#pragma once

#include "readings/monitoring.h"

struct readings_thread;

/* The rules are in force when this returns. Trouble with them goes to `options->notify`. */
struct readings_thread *readings_thread_start(const struct monitoring_options *options,
					      const monitor_rules *rules, struct hc_error *error);

/* Frees the readings thread, which may be NULL. */
void readings_thread_stop(struct readings_thread *readings);

/* Has a copy of the rules put in force. */
int readings_thread_set_rules(struct readings_thread *readings, const monitor_rules *rules,
			      struct hc_error *error);

/*
 * Asks for the readings that are to go with `chunk`, whose samples tell which cgroups have run.
 * Returns whether they have come, or have been waited for long enough. Call it until it does.
 */
bool readings_thread_is_ready(struct readings_thread *readings, const struct chunk *chunk);

/* Takes readings and waits for them. No more are taken afterwards. */
void readings_thread_finish(struct readings_thread *readings, const struct chunk *chunk);

/* Moves the readings that have come into `chunk`. */
void readings_thread_write(struct readings_thread *readings, struct chunk *chunk);
