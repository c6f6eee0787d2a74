/* History's station, on a thread of its own: a cgroup file or a meter may block, and no ring waits.
 */
#pragma once

#include "readings/monitoring.h"

struct gauger;

/* The rules are in force when this returns. Trouble with them goes to `options->notify`. */
struct gauger *gauger_start(const struct station_options *options, const monitor_rules *rules,
			    struct hc_error *error);

/* Frees the gauger, which may be NULL. */
void gauger_stop(struct gauger *gauger);

/* Has a copy of the rules put in force. */
int gauger_set_rules(struct gauger *gauger, const monitor_rules *rules, struct hc_error *error);

/*
 * Asks for the readings that are to go with `chunk`, whose samples tell which cgroups have run.
 * Returns whether they have come, or have been waited for long enough. Call it until it does.
 */
bool gauger_is_ready(struct gauger *gauger, const struct chunk *chunk);

/* Takes readings and waits for them. No more are taken afterwards. */
void gauger_finish(struct gauger *gauger, const struct chunk *chunk);

/* Moves the readings that have come into `chunk`. */
void gauger_write(struct gauger *gauger, struct chunk *chunk);
