#include "trigger/firing.h"

#include <json.h>
#include <string.h>

#include "base/checked_path.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/times.h"

#define STATE_FILE_LIMIT (16 * MIB)

const char *const snapshot_state_names[] = {
	[SNAPSHOT_NONE] = "none",     [SNAPSHOT_PENDING] = "pending", [SNAPSHOT_SAVED] = "saved",
	[SNAPSHOT_FAILED] = "failed", [SNAPSHOT_REMOVED] = "removed",
};

struct snapshot_path firing_snapshot_path(const char *trigger, const struct firing *firing)
{
	time_t seconds = firing->time / SECOND;
	struct snapshot_path path;
	struct tm parts;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));
	snprintf(path.text, sizeof(path.text), TRIGGER_PREFIX "%s/%s" SNAPSHOT_SUFFIX, trigger,
		 stamp);
	return path;
}

static void put_message(struct json *json, const char *name, const struct hc_error *error)
{
	json_put_text(json, name, error->message[0] ? error->message : NULL);
}

static void put_firing(struct json *json, const struct firing *firing, const char *trigger,
		       const char *base)
{
	char path[PATH_MAX + sizeof(struct snapshot_path)];

	snprintf(path, sizeof(path), "%s/%s", base, firing_snapshot_path(trigger, firing).text);
	json_begin_object(json, NULL);
	json_put_time(json, "time", firing->time);
	json_put_text(json, "cgroup", firing->cgroup);
	json_put_text(json, "reason", firing->reason.text);
	json_put_unsigned(json, "held_back", firing->held_back);
	json_put_time(json, "since", firing->since);
	json_put_time(json, "until", firing->until);
	json_put_text(json, "state", snapshot_state_names[firing->state]);
	json_put_text(json, "snapshot", firing->state == SNAPSHOT_SAVED ? path : NULL);
	put_message(json, "failure", &firing->failure);
	json_end_object(json);
}

void trigger_state_put(struct json *json, const struct trigger_state *state, const char *base)
{
	json_begin_object(json, NULL);
	json_put_text(json, "name", state->name);
	json_put_text(json, "when", state->when);
	json_put_text(json, "cgroup", state->cgroup);
	json_put_unsigned(json, "cgroups_watched", state->cgroups_watched);
	put_message(json, "problem", &state->problem);
	json_begin_array(json, "firings");
	array_for_each(firing, &state->firings)
		put_firing(json, firing, state->name, base);
	json_end_array(json);
	json_end_object(json);
}

static const char *get_text(const struct json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name)) ?: "";
}

#define COPY_TEXT(field, object, name) snprintf(field, sizeof(field), "%s", get_text(object, name))

static bool get_time(const struct json_object *object, const char *name, int64_t *time)
{
	return time_parse(get_text(object, name), 0, time, &(struct hc_error){ 0 }) == 0 &&
	       *time > 0;
}

static size_t length_of(const struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static bool get_firing(const struct json_object *object, struct firing *firing)
{
	*firing = (struct firing){ .held_back = json_object_get_uint64(
					   json_object_object_get(object, "held_back")) };
	COPY_TEXT(firing->cgroup, object, "cgroup");
	COPY_TEXT(firing->reason.text, object, "reason");
	COPY_TEXT(firing->failure.message, object, "failure");
	for (int state = 0; state < SNAPSHOT_STATE_COUNT; state++)
		if (strcmp(get_text(object, "state"), snapshot_state_names[state]) == 0)
			firing->state = state;
	return get_time(object, "time", &firing->time) &&
	       get_time(object, "since", &firing->since) &&
	       get_time(object, "until", &firing->until);
}

static int add_state(trigger_states *states, const struct json_object *object,
		     struct hc_error *error)
{
	const struct json_object *firings = json_object_object_get(object, "firings");
	size_t count = length_of(firings);
	struct firing firing;

	if (!array_append(states, (struct trigger_state){ 0 }))
		return error_memory(error);

	struct trigger_state *state = array_last(states);

	COPY_TEXT(state->name, object, "name");
	COPY_TEXT(state->when, object, "when");
	COPY_TEXT(state->cgroup, object, "cgroup");
	COPY_TEXT(state->problem.message, object, "problem");
	state->cgroups_watched =
		json_object_get_uint64(json_object_object_get(object, "cgroups_watched"));
	for (size_t i = count - MIN(count, FIRINGS_KEPT); i < count; i++)
		if (get_firing(json_object_array_get_idx(firings, i), &firing) &&
		    !array_append(&state->firings, firing))
			return error_memory(error);
	return 0;
}

int trigger_states_parse(trigger_states *states, const struct json_object *array,
			 struct hc_error *error)
{
	/* Those that have left the config linger beyond the limit while a snapshot is pending. */
	for (size_t i = 0; i < MIN(length_of(array), 2 * TRIGGER_LIMIT); i++) {
		const struct json_object *object = json_object_array_get_idx(array, i);

		if (trigger_name_is_valid(get_text(object, "name")) &&
		    add_state(states, object, error) < 0)
			return -1;
	}
	return 0;
}

int trigger_states_load(trigger_states *states, const char *base, struct hc_error *error)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char path[PATH_MAX + sizeof(TRIGGER_STATE_FILE)];

	snprintf(path, sizeof(path), "%s/" TRIGGER_STATE_FILE, base);

	AUTO_CLOSE int file =
		checked_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW, error);

	if (file < 0 || file_read_rest(file, path, STATE_FILE_LIMIT, &text, error) < 0)
		return error->code == ENOENT ? 0 : -1;

	struct json_object *array = json_tokener_parse(text.data);
	int result = array ? trigger_states_parse(states, array, error)
			   : error_set(error, EINVAL, "%s is damaged; remove it", path);

	json_object_put(array);
	return result;
}

void trigger_states_free(trigger_states *states)
{
	array_for_each(state, states)
		array_free(&state->firings);
	array_free(states);
}
