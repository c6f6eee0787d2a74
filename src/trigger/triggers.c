#include "trigger/triggers.h"

#include <sys/resource.h>

#include "base/staged_file.h"
#include "trigger/trigger.h"

#define CHECK_INTERVAL_NS SECOND
#define BUSY_INTERVAL_NS (200 * MILLISECOND)
#define TEMPORARY_FILE TRIGGER_STATE_FILE ".tmp"

static struct trigger *add(struct triggers *triggers, struct trigger_state *state)
{
	struct trigger *trigger = array_reserve(&triggers->list, triggers->list.count + 1)
					  ? trigger_new(state)
					  : NULL;

	if (trigger)
		triggers->list.items[triggers->list.count++] = trigger;
	return trigger;
}

/* So that a restart neither cuts a cooldown short nor loses a snapshot that was pending. */
static int load_states(struct triggers *triggers, const struct site *site, struct hc_error *error)
{
	CLEANUP(trigger_states_free) trigger_states states = { 0 };
	struct hc_error failure;

	triggers->loaded = true;
	if (trigger_states_load(&states, site->base, &failure) < 0)
		log_printf(&site->log, "warning: earlier firings are forgotten: %s",
			   failure.message);
	array_for_each(state, &states)
		if (!add(triggers, state))
			return error_memory(error);
	return 0;
}

static struct trigger *find_or_add(struct triggers *triggers, const char *name)
{
	struct trigger_state state = { 0 };

	array_for_each(trigger, &triggers->list)
		if (strcmp((*trigger)->state.name, name) == 0)
			return *trigger;
	snprintf(state.name, sizeof(state.name), "%s", name);
	return add(triggers, &state);
}

int triggers_follow(struct triggers *triggers, const struct site *site, const struct config *config,
		    struct hc_error *error)
{
	if (!triggers->loaded && load_states(triggers, site, error) < 0)
		return -1;
	array_for_each(trigger, &triggers->list)
		if (!config_find_trigger(config, (*trigger)->state.name))
			trigger_stop_watching(*trigger);
	array_for_each(rule, &config->triggers) {
		struct trigger *trigger = find_or_add(triggers, rule->name);

		if (!trigger)
			return error_memory(error);
		if (trigger_follow(trigger, rule, error) < 0)
			return -1;
	}
	/* New ones begin to count now. The others know that it is too soon to judge. */
	triggers->next_check = 0;
	return 0;
}

void triggers_put(const struct triggers *triggers, struct json *json, const char *name,
		  const char *base)
{
	json_begin_array(json, name);
	array_for_each(trigger, &triggers->list)
		trigger_state_put(json, &(*trigger)->state, base);
	json_end_array(json);
}

static int write_states(const struct triggers *triggers, const struct site *site,
			struct hc_error *error)
{
	AUTO_STAGED_FILE struct staged_file file =
		staged_file_create(site->directory, TEMPORARY_FILE);
	struct json json = { .stream = file.descriptor < 0 ? NULL : fdopen(file.descriptor, "a") };

	if (!json.stream)
		return error_system(error, "cannot write %s/" TEMPORARY_FILE, site->base);
	take_descriptor(&file.descriptor);
	triggers_put(triggers, &json, NULL, site->base);

	bool failed = json_finish(&json, error) < 0 || ferror(json.stream);

	if (fclose(json.stream) != 0 || failed ||
	    !share_file(site->directory, TEMPORARY_FILE, site->group) ||
	    staged_file_commit(&file, TRIGGER_STATE_FILE, SYNC_NOTHING) < 0)
		return error_system(error, "cannot write %s/" TRIGGER_STATE_FILE, site->base);
	return 0;
}

static void save_states(struct triggers *triggers, const struct site *site)
{
	struct hc_error failure;

	triggers->unwritten = write_states(triggers, site, &failure) < 0;
	if (triggers->unwritten && !triggers->write_failed)
		log_printf(&site->log, "warning: %s", failure.message);
	triggers->write_failed = triggers->unwritten;
}

/* Half of ours, shared equally by the triggers that open counters. */
static size_t descriptors_for_each(const struct triggers *triggers)
{
	struct rlimit limit = { 0 };
	size_t count = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	array_for_each(trigger, &triggers->list)
		count += (*trigger)->rule.condition.subject == SUBJECT_EVENT;
	return limit.rlim_cur / 2 / MAX(count, 1);
}

uint64_t triggers_advance(struct triggers *triggers, const struct site *site, bool is_stopping,
			  uint64_t now)
{
	if (now >= triggers->next_check && !is_stopping) {
		size_t descriptor_limit = descriptors_for_each(triggers);

		array_for_each(trigger, &triggers->list)
			trigger_check(*trigger, site, descriptor_limit);
		triggers->next_check = clock_monotonic() + CHECK_INTERVAL_NS;
	}
	for (size_t i = triggers->list.count; i-- > 0;) {
		struct trigger *trigger = triggers->list.items[i];

		trigger_advance(trigger, site, now);
		triggers->unwritten |= trigger->state_changed || is_stopping;
		trigger->state_changed = false;
		if (!trigger->check && !trigger_is_busy(trigger)) {
			trigger_free(trigger);
			array_remove(&triggers->list, i, 1);
			triggers->unwritten = true;
		}
	}
	if (triggers->unwritten)
		save_states(triggers, site);

	uint64_t next = triggers->list.count && !is_stopping ? triggers->next_check : NEVER;

	return triggers_are_busy(triggers) ? MIN(next, now + BUSY_INTERVAL_NS) : next;
}

bool triggers_are_busy(const struct triggers *triggers)
{
	array_for_each(trigger, &triggers->list)
		if (trigger_is_busy(*trigger))
			return true;
	return false;
}

void triggers_free(struct triggers *triggers)
{
	array_for_each(trigger, &triggers->list)
		trigger_free(*trigger);
	array_free(&triggers->list);
}
