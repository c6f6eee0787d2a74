#include "daemon/supervisor.h"

#include <stdio.h>

int supervisor_prepare(struct supervisor *supervisor, const struct place *place,
		       struct config *config, struct hc_error *error)
{
	struct site *site = &supervisor->site;

	*supervisor = (struct supervisor){
		.site = { .directory = -1, .group = NO_GROUP, .log = LOG_STANDARD_ERROR },
		.base_is_fixed = place->base != NULL,
		.since = clock_monotonic(),
	};
	if (!realpath("/proc/self/exe", site->executable))
		return error_system(error, "cannot find this program through /proc/self/exe");
	if (place_find_config(place, supervisor->config_path, error) < 0 ||
	    place_find_resctrl(place, site->resctrl, error) < 0)
		return -1;
	supervisor->watch.path =
		supervisor->config_path[0] ? supervisor->config_path : DEFAULT_CONFIG;
	watch_reset(&supervisor->watch);
	if (config_load(config, supervisor->config_path, error) < 0)
		return -1;
	return place_find_base(place, site->base, error);
}

struct session *supervisor_find(const struct supervisor *supervisor, const char *name)
{
	array_for_each(session, &supervisor->sessions)
		if (strcmp((*session)->plan.name, name) == 0)
			return *session;
	return NULL;
}

static int adopt_group(struct site *site, gid_t group, struct hc_error *error)
{
	if (share_base(site->directory, site->base, group, error) < 0)
		return -1;
	site->group = group;
	return 0;
}

static int follow(struct supervisor *supervisor, const struct config *config,
		  struct hc_error *error)
{
	for (const char *warning = NULL; (warning = config_next_warning(config, warning));)
		log_printf(&supervisor->site.log, "warning: %s", warning);
	supervisor->history = config->history;
	if (!rules_copy(&supervisor->site.monitors, &config->monitors))
		return error_memory(error);
	array_for_each(session, &supervisor->sessions)
		if (!config_find(config, (*session)->plan.name))
			session_dismiss(*session, "it has left the config");
	array_for_each(plan, &config->sessions) {
		struct session *session = supervisor_find(supervisor, plan->name);

		if (session)
			session_follow(session, plan);
		else if (array_reserve(&supervisor->sessions, supervisor->sessions.count + 1) &&
			 (session = session_new(&supervisor->site, plan)))
			supervisor->sessions.items[supervisor->sessions.count++] = session;
		else
			return error_memory(error);
	}
	return triggers_follow(&supervisor->triggers, supervisor, config, error);
}

int supervisor_follow(struct supervisor *supervisor, const struct config *config,
		      struct hc_error *error)
{
	if (adopt_group(&supervisor->site, config->group, error) < 0)
		return -1;
	return follow(supervisor, config, error);
}

static int check_base(const struct supervisor *supervisor, const struct config *config,
		      struct hc_error *error)
{
	const char *wanted = config->base[0] ? config->base : DEFAULT_BASE;
	struct stat ours;
	struct stat theirs;

	if (supervisor->base_is_fixed || strcmp(wanted, supervisor->site.base) == 0 ||
	    (stat(wanted, &theirs) == 0 && fstat(supervisor->site.directory, &ours) == 0 &&
	     ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino))
		return 0;
	return error_set(error, EBUSY,
			 "%s: [daemon] base cannot change from %s to %s until the daemon restarts",
			 supervisor->config_path, supervisor->site.base, wanted);
}

int supervisor_reload(struct supervisor *supervisor, struct config *config, struct hc_error *error)
{
	const struct log *log = &supervisor->site.log;
	struct hc_error cause;

	if (supervisor->stopping)
		return error_set(error, ESHUTDOWN, "the daemon is stopping");
	supervisor->reloads++;
	watch_reset(&supervisor->watch);
	if (!supervisor->config_path[0] && access(DEFAULT_CONFIG, F_OK) == 0)
		snprintf(supervisor->config_path, PATH_MAX, DEFAULT_CONFIG);
	if (config_load(config, supervisor->config_path, &cause) < 0 ||
	    check_base(supervisor, config, &cause) < 0 ||
	    adopt_group(&supervisor->site, config->group, &cause) < 0) {
		error_set(error, cause.code, "%s; the running config stays in force",
			  cause.message);
		log_printf(log, "error: %s", error->message);
		supervisor->rejection = *error;
		return -1;
	}
	supervisor->rejection = (struct hc_error){ 0 };
	log_printf(log, "config reloaded");
	return follow(supervisor, config, error);
}

void supervisor_stop(struct supervisor *supervisor, const char *why)
{
	if (!supervisor->stopping)
		log_printf(&supervisor->site.log, "daemon stopping: %s", why);
	supervisor->stopping = true;
	array_for_each(session, &supervisor->sessions)
		session_dismiss(*session, "the daemon is stopping");
}

uint64_t supervisor_advance(struct supervisor *supervisor, uint64_t now)
{
	if (watch_changed(&supervisor->watch, now)) {
		AUTO_CONFIG struct config config = { 0 };
		struct hc_error logged;

		supervisor_reload(supervisor, &config, &logged);
		now = clock_monotonic();
	}

	uint64_t next = supervisor->watch.next_look;

	for (size_t i = supervisor->sessions.count; i-- > 0;) {
		struct session *session = supervisor->sessions.items[i];

		session_advance(session, now);
		next = MIN(next, session->deadline);
		if (!session->wanted && !session->pid) {
			session_free(session);
			array_remove(&supervisor->sessions, i, 1);
		}
	}

	uint64_t next_for_triggers = triggers_advance(&supervisor->triggers, supervisor, now);

	return MIN(next, next_for_triggers);
}

bool supervisor_is_settled(const struct supervisor *supervisor)
{
	array_for_each(session, &supervisor->sessions)
		if ((*session)->state == SESSION_STARTING || (*session)->state == SESSION_STOPPING)
			return false;
	return true;
}

void supervisor_free(struct supervisor *supervisor)
{
	array_for_each(session, &supervisor->sessions)
		session_free(*session);
	array_free(&supervisor->sessions);
	array_free(&supervisor->site.monitors);
	triggers_free(&supervisor->triggers);
}
