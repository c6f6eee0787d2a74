#include "trigger/trigger.h"

#include <inttypes.h>

#include "base/text.h"
#include "host/procfs.h"

#define STORE_PATIENCE_NS (15 * SECOND)

enum {
	DEFAULT_RATE_FACTOR = 5
};

static struct firing *latest(const struct trigger *trigger)
{
	return trigger->state.firings.count ? array_last(&trigger->state.firings) : NULL;
}

static bool has_pending_snapshot(const struct trigger *trigger)
{
	return latest(trigger) && latest(trigger)->state == SNAPSHOT_PENDING;
}

bool trigger_is_busy(const struct trigger *trigger)
{
	return has_pending_snapshot(trigger) || trigger->signals.count;
}

struct trigger *trigger_new(struct trigger_state *state)
{
	struct trigger *trigger = calloc(1, sizeof(*trigger));

	if (!trigger)
		return NULL;
	trigger->state = *state;
	trigger->rule.quota = UINT64_MAX;
	*state = (struct trigger_state){ 0 };

	const struct firing *firing = latest(trigger);

	if (firing) {
		int64_t age_ns = MAX(clock_wall() - firing->time, 0);

		trigger->fired_at = (int64_t)clock_monotonic() - age_ns;
		trigger->ends_at = trigger->fired_at + MIN(firing->until - firing->time, DAY);
	}
	return trigger;
}

void trigger_dismiss(struct trigger *trigger)
{
	condition_check_free(TAKE(trigger->check));
}

void trigger_free(struct trigger *trigger)
{
	trigger_dismiss(trigger);
	snapshot_saver_free(&trigger->saver);
	array_free(&trigger->signals);
	array_free(&trigger->state.firings);
	free(trigger);
}

int trigger_follow(struct trigger *trigger, const struct trigger_rule *rule, struct hc_error *error)
{
	if (strcmp(rule->when, trigger->rule.when) != 0 ||
	    strcmp(rule->cgroup, trigger->rule.cgroup) != 0 ||
	    strcmp(rule->filter, trigger->rule.filter) != 0)
		trigger_dismiss(trigger);
	trigger->rule = *rule;
	memcpy(trigger->state.when, rule->when, sizeof(rule->when));
	memcpy(trigger->state.cgroup, rule->cgroup, sizeof(rule->cgroup));
	trigger->state_changed = true;
	if (!trigger->check)
		trigger->check = condition_check_new(&trigger->rule);
	return trigger->check ? 0 : error_memory(error);
}

/* Both texts may hold a cgroup's name. */
static void log_line(const struct trigger *trigger, const struct site *site, const char *what,
		     const char *detail)
{
	AUTO_BUFFER struct buffer line = { 0 };

	text_put_visible(&line, what);
	buffer_printf(&line, ": ");
	text_put_visible(&line, detail);
	log_printf(&site->log, "trigger %s %s", trigger->state.name, buffer_text(&line));
}

static void note_failure(struct trigger *trigger, const struct site *site,
			 const struct hc_error *failure)
{
	latest(trigger)->failure = *failure;
	trigger->state_changed = true;
	log_line(trigger, site, "failed", failure->message);
}

static struct session *history_of(const struct supervisor *supervisor)
{
	struct session *session = supervisor_find(supervisor, HISTORY_SESSION);

	return session && session->plan.is_history ? session : NULL;
}

static uint64_t raised_frequency(const struct trigger *trigger, const struct supervisor *supervisor)
{
	uint64_t wanted =
		trigger->rule.frequency ?: DEFAULT_RATE_FACTOR * supervisor->history.frequency;

	return MIN(wanted, (uint64_t)procfs_kernel_setting("perf_event_max_sample_rate", LONG_MAX));
}

static void tell_history(struct trigger *trigger, const struct supervisor *supervisor)
{
	const struct firing *firing = latest(trigger);
	struct session *history = history_of(supervisor);
	struct snapshot_path path = firing_snapshot_path(trigger->state.name, firing);
	struct trigger_notice notice = { .time = (uint64_t)trigger->fired_at,
					 .until = (uint64_t)trigger->ends_at,
					 .frequency = raised_frequency(trigger, supervisor),
					 .trigger = trigger->state.name,
					 .snapshot = path.text,
					 .cgroup = firing->cgroup,
					 .reason = firing->reason.text };
	AUTO_BUFFER struct buffer command = { 0 };
	struct hc_error failure;

	trigger_notice_put_command(&notice, &command);
	if (session_is_up(history) &&
	    channel_send(&history->channel, buffer_text(&command), notice.time + MINUTE))
		return;
	error_set(&failure, ESRCH, "history was down, so its rate was not raised");
	note_failure(trigger, &supervisor->site, &failure);
}

/* At once, and not after `after`, by when an overwrite ring would have lost the cause. */
static void signal_sessions(struct trigger *trigger, const struct supervisor *supervisor)
{
	char name[INI_VALUE_SIZE];
	struct hc_error failure;

	for (const char *rest = trigger->rule.signal; trigger_rule_next_session(&rest, name);) {
		const struct session *session = supervisor_find(supervisor, name);

		if (session &&
		    array_append(&trigger->signals,
				 session_call_make(session, true, (uint64_t)trigger->fired_at)))
			continue;
		error_set(&failure, ESRCH, "cannot signal the session %s", name);
		note_failure(trigger, &supervisor->site, &failure);
	}
}

static void fire(struct trigger *trigger, const struct supervisor *supervisor,
		 const struct condition_check_verdict *verdict)
{
	const struct trigger_rule *rule = &trigger->rule;
	int64_t now = (int64_t)clock_monotonic();
	int64_t time = now + clock_offset(CLOCK_REALTIME);
	/* A range leaves out its end, and the mark belongs in it. */
	struct firing firing = { .time = time,
				 .since = time - rule->before_ns,
				 .until = time + MAX(rule->after_ns, MILLISECOND),
				 .reason = condition_explain(&rule->condition, verdict->rise),
				 .state = history_of(supervisor) ? SNAPSHOT_PENDING
								 : SNAPSHOT_NONE };
	char what[FIRING_CGROUP_SIZE + 16];

	snprintf(firing.cgroup, sizeof(firing.cgroup), "%s", verdict->cgroup);
	if (trigger->state.firings.count == FIRINGS_KEPT)
		array_remove(&trigger->state.firings, 0, 1);
	if (!array_append(&trigger->state.firings, firing))
		return;
	trigger->fired_at = now;
	trigger->ends_at = now + rule->after_ns;
	trigger->state_changed = true;
	snprintf(what, sizeof(what), "fired in %s", firing.cgroup);
	log_line(trigger, &supervisor->site, what, firing.reason.text);
	if (firing.state == SNAPSHOT_PENDING)
		tell_history(trigger, supervisor);
	signal_sessions(trigger, supervisor);
}

static bool is_ready(const struct trigger *trigger)
{
	/* Snapshots are named by the second. */
	int64_t rest_ns = MAX(trigger->rule.cooldown_ns, SECOND);

	return !latest(trigger) || (!trigger_is_busy(trigger) &&
				    (int64_t)clock_monotonic() - trigger->fired_at >= rest_ns);
}

void trigger_look(struct trigger *trigger, const struct supervisor *supervisor,
		  size_t descriptor_limit)
{
	struct trigger_state *state = &trigger->state;
	struct condition_check_verdict verdict;

	if (!trigger->check)
		return;
	condition_check_look(trigger->check, descriptor_limit, &verdict);
	if (verdict.problem.message[0] && verdict.problem.code != state->problem.code)
		log_line(trigger, &supervisor->site, "may not fire", verdict.problem.message);
	state->problem = verdict.problem;
	state->cgroups_watched = verdict.watched;
	if (verdict.cgroup && is_ready(trigger))
		fire(trigger, supervisor, &verdict);
	else if (verdict.cgroup)
		latest(trigger)->held_back++;
}

static void advance_signals(struct trigger *trigger, const struct supervisor *supervisor,
			    uint64_t now)
{
	for (size_t i = trigger->signals.count; i-- > 0;) {
		struct session_call *call = &trigger->signals.items[i];
		char what[SESSION_NAME_SIZE + 16];
		struct hc_error failure;

		if (!session_call_advance(call, supervisor, now))
			continue;
		snprintf(what, sizeof(what), "signalled %s", call->session);
		error_set(&failure, EIO, "the session %s did not dump: %s", call->session,
			  call->outcome);
		if (call->state == SESSION_CALL_DONE)
			log_line(trigger, &supervisor->site, what, call->outcome);
		else
			note_failure(trigger, &supervisor->site, &failure);
		array_remove(&trigger->signals, i, 1);
	}
}

static bool snapshot_is_due(const struct trigger *trigger, const struct supervisor *supervisor,
			    uint64_t now)
{
	const struct session *history = history_of(supervisor);

	/* With history gone for good, all that there will be is on the disk. */
	return !history || (int64_t)now - trigger->ends_at >= STORE_PATIENCE_NS ||
	       (int64_t)history->disk_report.state.complete_until > trigger->ends_at + MILLISECOND;
}

static void notice_removals(struct trigger *trigger, const struct site *site)
{
	array_for_each(firing, &trigger->state.firings)
		if (firing->state == SNAPSHOT_SAVED &&
		    faccessat(site->directory,
			      firing_snapshot_path(trigger->state.name, firing).text, F_OK, 0) < 0)
			firing->state = SNAPSHOT_REMOVED;
}

static void advance_snapshot(struct trigger *trigger, const struct supervisor *supervisor,
			     uint64_t now)
{
	const struct site *site = &supervisor->site;
	struct firing *firing = latest(trigger);
	struct hc_error failure;
	int outcome = 0;

	if (trigger->saver.pid)
		outcome = snapshot_saver_advance(&trigger->saver, site, now, &failure);
	else if (snapshot_is_due(trigger, supervisor, now))
		outcome = snapshot_saver_start(&trigger->saver, site, trigger->state.name, firing,
					       trigger->rule.quota, &failure);
	if (outcome == 0)
		return;
	firing->state = outcome > 0 ? SNAPSHOT_SAVED : SNAPSHOT_FAILED;
	trigger->state_changed = true;
	notice_removals(trigger, site);
	if (outcome > 0) {
		log_line(trigger, site, "saved", trigger->saver.path.text);
	} else {
		error_prefix(&failure, "cannot save the snapshot");
		note_failure(trigger, site, &failure);
	}
}

void trigger_advance(struct trigger *trigger, const struct supervisor *supervisor, uint64_t now)
{
	advance_signals(trigger, supervisor, now);
	if (has_pending_snapshot(trigger))
		advance_snapshot(trigger, supervisor, now);
}
