#include "trigger/trigger.h"

#include "host/procfs.h"

enum {
	DEFAULT_RATE_FACTOR = 5
};

static struct firing *latest(const struct trigger *trigger)
{
	return trigger->state.firings.count ? array_last(&trigger->state.firings) : NULL;
}

bool trigger_is_busy(const struct trigger *trigger)
{
	return trigger->cycle.phase != TRIGGER_IDLE || trigger->dumps.count;
}

struct trigger *trigger_new(struct trigger_state *state)
{
	struct trigger *trigger =
		array_reserve(&state->firings, FIRINGS_KEPT) ? calloc(1, sizeof(*trigger)) : NULL;

	if (!trigger)
		return NULL;
	trigger->state = *state;
	trigger->rule.quota = UINT64_MAX;
	*state = (struct trigger_state){ 0 };

	const struct firing *firing = latest(trigger);

	if (firing) {
		int64_t fired_at = (int64_t)clock_monotonic() - MAX(clock_wall() - firing->time, 0);

		trigger->cycle = (struct trigger_cycle){
			.phase = firing->state == SNAPSHOT_PENDING ? TRIGGER_RECORDING
								   : TRIGGER_IDLE,
			.has_fired = true,
			.fired_at = fired_at,
			.ends_at = fired_at + MIN(firing->until - firing->time, DAY),
		};
	}
	return trigger;
}

void trigger_stop_watching(struct trigger *trigger)
{
	condition_check_free(TAKE(trigger->check));
}

void trigger_free(struct trigger *trigger)
{
	trigger_stop_watching(trigger);
	snapshot_saver_free(&trigger->saver);
	session_calls_free(&trigger->dumps);
	array_free(&trigger->state.firings);
	free(trigger);
}

int trigger_follow(struct trigger *trigger, const struct trigger_rule *rule, struct hc_error *error)
{
	if (strcmp(rule->when, trigger->rule.when) != 0 ||
	    strcmp(rule->cgroup, trigger->rule.cgroup) != 0 ||
	    strcmp(rule->filter, trigger->rule.filter) != 0)
		trigger_stop_watching(trigger);
	trigger->rule = *rule;
	memcpy(trigger->state.when, rule->when, sizeof(rule->when));
	memcpy(trigger->state.cgroup, rule->cgroup, sizeof(rule->cgroup));
	trigger->state_changed = true;
	if (!trigger->check)
		trigger->check = condition_check_new(&trigger->rule);
	return trigger->check ? 0 : error_memory(error);
}

static void note_failure(struct trigger *trigger, const struct site *site,
			 const struct hc_error *failure)
{
	latest(trigger)->failure = *failure;
	trigger->state_changed = true;
	log_printf(&site->log, "trigger %s failed: %s", trigger->state.name, failure->message);
}

static uint64_t raised_frequency(const struct trigger *trigger, const struct site *site)
{
	uint64_t wanted = trigger->rule.frequency ?: DEFAULT_RATE_FACTOR * site->history.frequency;

	return MIN(wanted, (uint64_t)procfs_kernel_setting("perf_event_max_sample_rate", LONG_MAX));
}

static void tell_history(struct trigger *trigger, const struct site *site)
{
	const struct firing *firing = latest(trigger);
	struct session *history = site_history(site);
	struct snapshot_path path = firing_snapshot_path(trigger->state.name, firing);
	struct trigger_notice notice = { .time = (uint64_t)trigger->cycle.fired_at,
					 .until = (uint64_t)trigger->cycle.ends_at,
					 .frequency = raised_frequency(trigger, site),
					 .trigger = trigger->state.name,
					 .snapshot = path.text,
					 .cgroup = firing->cgroup,
					 .reason = firing->reason.text };
	struct message request = trigger_notice_encode(&notice);
	struct hc_error failure;

	if (session_is_up(history) && session_send(history, &request))
		return;
	error_set(&failure, ESRCH, "history was down, so its rate was not raised");
	note_failure(trigger, site, &failure);
}

/* At once, and not after `after`, by when an overwrite ring would have lost the cause. */
static void signal_sessions(struct trigger *trigger, const struct site *site)
{
	char name[INI_VALUE_SIZE];
	struct hc_error failure;

	for (const char *rest = trigger->rule.signal; trigger_rule_next_session(&rest, name);) {
		struct session *session = site_find(site, name);

		if (session && session_call(session, MESSAGE_DUMP,
					    (uint64_t)trigger->cycle.fired_at, &trigger->dumps))
			continue;
		error_set(&failure, ESRCH, "cannot signal the session %s", name);
		note_failure(trigger, site, &failure);
	}
}

static void fire(struct trigger *trigger, const struct site *site,
		 const struct condition_check_verdict *verdict)
{
	const struct trigger_rule *rule = &trigger->rule;
	int64_t time = trigger->cycle.fired_at + clock_offset(CLOCK_REALTIME);
	/* A range leaves out its end, and the mark belongs in it. */
	struct firing firing = { .time = time,
				 .since = time - rule->before_ns,
				 .until = time + MAX(rule->after_ns, MILLISECOND),
				 .reason = condition_explain(&rule->condition, verdict->rise),
				 .state = trigger->cycle.phase == TRIGGER_RECORDING
						  ? SNAPSHOT_PENDING
						  : SNAPSHOT_NONE };

	snprintf(firing.cgroup, sizeof(firing.cgroup), "%s", verdict->cgroup);
	if (trigger->state.firings.count == FIRINGS_KEPT)
		array_remove(&trigger->state.firings, 0, 1);
	trigger->state.firings.items[trigger->state.firings.count++] = firing;
	trigger->state_changed = true;
	log_printf(&site->log, "trigger %s fired in %s: %s", trigger->state.name, firing.cgroup,
		   firing.reason.text);
	if (firing.state == SNAPSHOT_PENDING)
		tell_history(trigger, site);
	signal_sessions(trigger, site);
}

static enum trigger_action step(struct trigger *trigger, const struct site *site,
				enum trigger_event_kind kind, uint64_t now)
{
	const struct session *history = site_history(site);
	struct trigger_event event = {
		.kind = kind,
		.awaits_dumps = trigger->dumps.count > 0,
		.has_history = history != NULL,
		.stored_until = history ? (int64_t)history->storage.complete_until : 0,
	};

	return trigger_cycle_step(&trigger->cycle, &trigger->rule, &event, (int64_t)now);
}

void trigger_check(struct trigger *trigger, const struct site *site, size_t descriptor_limit)
{
	struct trigger_state *state = &trigger->state;
	struct condition_check_verdict verdict;

	if (!trigger->check)
		return;
	condition_check_look(trigger->check, descriptor_limit, &verdict);
	if (verdict.problem.message[0] && verdict.problem.code != state->problem.code)
		log_printf(&site->log, "trigger %s may not fire: %s", state->name,
			   verdict.problem.message);
	state->problem = verdict.problem;
	state->cgroups_watched = verdict.watched;
	if (!verdict.cgroup)
		return;
	if (step(trigger, site, TRIGGER_ON_CONDITION, clock_monotonic()) == TRIGGER_DO_FIRE)
		fire(trigger, site, &verdict);
	else
		latest(trigger)->held_back++;
}

static void report_dumps(struct trigger *trigger, const struct site *site)
{
	for (size_t i = trigger->dumps.count; i-- > 0;) {
		const struct session_call *call = trigger->dumps.items[i];
		struct hc_error failure;

		if (!call->reply)
			continue;
		error_set(&failure, EIO, "the session %s did not dump: %s", call->session,
			  call->outcome);
		if (call->reply == MESSAGE_DONE)
			log_printf(&site->log, "trigger %s signalled %s: %s", trigger->state.name,
				   call->session, call->outcome);
		else
			note_failure(trigger, site, &failure);
		free(trigger->dumps.items[i]);
		array_remove(&trigger->dumps, i, 1);
	}
}

static void notice_removals(struct trigger *trigger, const struct site *site)
{
	array_for_each(firing, &trigger->state.firings)
		if (firing->state == SNAPSHOT_SAVED &&
		    faccessat(site->directory,
			      firing_snapshot_path(trigger->state.name, firing).text, F_OK, 0) < 0)
			firing->state = SNAPSHOT_REMOVED;
}

void trigger_advance(struct trigger *trigger, const struct site *site, uint64_t now)
{
	enum trigger_action action = step(trigger, site, TRIGGER_ON_TIME, now);
	struct firing *firing = latest(trigger);
	struct hc_error failure;
	int outcome = 0;

	report_dumps(trigger, site);
	if (action == TRIGGER_DO_KILL_SAVER)
		kill(trigger->saver.child.pid, SIGKILL);
	if (action == TRIGGER_DO_SAVE)
		outcome = snapshot_saver_start(&trigger->saver, site, trigger->state.name, firing,
					       trigger->rule.quota, &failure);
	else if (trigger->cycle.phase == TRIGGER_SAVING)
		outcome = snapshot_saver_advance(&trigger->saver, site, &failure);
	if (outcome == 0)
		return;
	step(trigger, site, TRIGGER_ON_SAVE_END, now);
	firing->state = outcome > 0 ? SNAPSHOT_SAVED : SNAPSHOT_FAILED;
	trigger->state_changed = true;
	notice_removals(trigger, site);
	if (outcome > 0) {
		log_printf(&site->log, "trigger %s saved: %s", trigger->state.name,
			   trigger->saver.path.text);
	} else {
		error_prefix(&failure, "cannot save the snapshot");
		note_failure(trigger, site, &failure);
	}
}
