/* Keeps the sessions that run in step with the config. */
#pragma once

#include "daemon/file_watch.h"
#include "session/session.h"
#include "trigger/triggers.h"

struct supervisor {
	struct site site;
	bool base_is_fixed;         /* by --base, so the config's does not count */
	char config_path[PATH_MAX]; /* "" while there is none */
	struct file_watch watch;
	struct hc_error rejection; /* why the config on disk is not in force; else its code is 0 */
	unsigned reloads;          /* so far, refused ones included */
	struct triggers triggers;
	uint64_t since;
	bool stopping;
};

/*
 * Finds and reads the config and settles the base, but touches neither the base nor a session.
 * `config` is zeroed; as with config_load(), free it in any case.
 */
int supervisor_prepare(struct supervisor *supervisor, const struct place *place,
		       struct config *config, struct hc_error *error);

/* Starts, restarts and stops sessions as the config asks, without waiting for any. */
int supervisor_follow(struct supervisor *supervisor, const struct config *config,
		      struct hc_error *error);

/* Reads the config again, into a zeroed `config`, and follows it. A faulty one changes nothing. */
int supervisor_reload(struct supervisor *supervisor, struct config *config, struct hc_error *error);

/* Begins to stop every session. It has done when the site has none. */
void supervisor_stop(struct supervisor *supervisor, const char *why);

/* Does what is due, and returns when to call it again if no signal or answer comes first. */
uint64_t supervisor_advance(struct supervisor *supervisor, uint64_t now);

/* Whether no session is on its way up or down. */
bool supervisor_is_settled(const struct supervisor *supervisor);

void supervisor_free(struct supervisor *supervisor);
