/* Keeps the daemon's triggers in step with the config, and their states in the base. */
#pragma once

#include "render/json.h"
#include "session/session.h"

/* A zeroed one is empty. */
struct triggers {
	ARRAY(struct trigger *) list;
	bool loaded;    /* what earlier daemons saved has been read */
	bool unwritten; /* something has changed since it was */
	bool write_failed;
	uint64_t next_check;
};

int triggers_follow(struct triggers *triggers, const struct site *site, const struct config *config,
		    struct hc_error *error);

/* Does what is due, and returns when to call it again if no signal or answer comes first. */
uint64_t triggers_advance(struct triggers *triggers, const struct site *site, bool is_stopping,
			  uint64_t now);

/* Whether a snapshot or a signal is still to be seen to. Stopping waits for that. */
bool triggers_are_busy(const struct triggers *triggers);

/* Their states, as an array. */
void triggers_put(const struct triggers *triggers, struct json *json, const char *name,
		  const char *base);

void triggers_free(struct triggers *triggers);
