/*
 * What a trigger is and has done, as `status` shows it. It is JSON in three places: in the daemon's
 * status, in the base, where it outlasts the daemon, and in `status --json`.
 */
#pragma once

#include <limits.h>

#include "base/array.h"
#include "render/json.h"
#include "settings/base_path.h"
#include "settings/trigger_rule.h"

enum {
	FIRINGS_KEPT = 10,
	FIRING_CGROUP_SIZE = 2048,
};

enum snapshot_state {
	SNAPSHOT_NONE, /* there is no history to take one of */
	SNAPSHOT_PENDING,
	SNAPSHOT_SAVED,
	SNAPSHOT_FAILED,
	SNAPSHOT_REMOVED, /* for the quota's sake */
	SNAPSHOT_STATE_COUNT
};

extern const char *const snapshot_state_names[SNAPSHOT_STATE_COUNT];

/* Times are by the wall clock. */
struct firing {
	int64_t time;
	int64_t since; /* the snapshot's range */
	int64_t until;
	char cgroup[FIRING_CGROUP_SIZE];
	struct reason reason;
	uint64_t held_back; /* how often the condition was met again before the trigger was ready */
	enum snapshot_state state;
	struct hc_error failure; /* of the snapshot or of a signal; else its message is "" */
};

struct trigger_state {
	char name[TRIGGER_NAME_SIZE];
	char when[INI_VALUE_SIZE];
	char cgroup[INI_VALUE_SIZE];
	uint64_t cgroups_watched;
	struct hc_error problem;      /* why it may miss what it watches for, or "" */
	ARRAY(struct firing) firings; /* the latest, oldest first */
};

typedef ARRAY(struct trigger_state) trigger_states;

struct snapshot_path {
	char text[sizeof(TRIGGER_PREFIX) + TRIGGER_NAME_SIZE + 64];
};

#define SNAPSHOT_SUFFIX ".hindcast"

/* Relative to the base. The names of one trigger's snapshots sort by time. */
struct snapshot_path firing_snapshot_path(const char *trigger, const struct firing *firing);

/* As one item of an array. */
void trigger_state_put(struct json *json, const struct trigger_state *state, const char *base);

/* Appends the states in a JSON array of them. What makes no sense is left out. */
struct json_object;
int trigger_states_parse(trigger_states *states, const struct json_object *array,
			 struct hc_error *error);

/* The same from the base's TRIGGER_STATE_FILE, which may be missing. */
int trigger_states_load(trigger_states *states, const char *base, struct hc_error *error);

void trigger_states_free(trigger_states *states);
