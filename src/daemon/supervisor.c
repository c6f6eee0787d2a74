#include "daemon/supervisor.h"

#include <stdio.h>

int supervisor_prepare(struct supervisor *supervisor, const struct place *place,
		       struct config *config, struct hc_error *error)
{
	struct site *site = &supervisor->site;

	*supervisor = (struct supervisor){
		.base_is_fixed = place->base != NULL,
		.since = clock_monotonic(),
	};
	if (site_open(site, error) < 0 ||
	    place_find_config(place, supervisor->config_path, error) < 0 ||
	    place_find_resctrl(place, site->resctrl, error) < 0)
		return -1;
	supervisor->watch.path =
		supervisor->config_path[0] ? supervisor->config_path : DEFAULT_CONFIG;
	file_watch_reset(&supervisor->watch);
	if (config_load(config, supervisor->config_path, error) < 0)
		return -1;
	return place_find_base(place, site->base, error);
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
	supervisor->site.history = config->history;
	if (!rules_copy(&supervisor->site.monitors, &config->monitors))
		return error_memory(error);
	array_for_each(session, &supervisor->site.sessions)
		if (!config_find(config, (*session)->plan.name))
			session_remove(*session, "it has left the config");
	array_for_each(plan, &config->sessions)
		if (site_follow(&supervisor->site, plan, error) < 0)
			return -1;
	return triggers_follow(&supervisor->triggers, &supervisor->site, config, error);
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
	file_watch_reset(&supervisor->watch);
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
	array_for_each(session, &supervisor->site.sessions)
		session_remove(*session, "the daemon is stopping");
}

uint64_t supervisor_advance(struct supervisor *supervisor, uint64_t now)
{
	if (file_watch_changed(&supervisor->watch, now)) {
		AUTO_CONFIG struct config config = { 0 };
		struct hc_error logged;

		supervisor_reload(supervisor, &config, &logged);
		now = clock_monotonic();
	}

	uint64_t for_sessions = site_advance(&supervisor->site, now);
	uint64_t for_triggers = triggers_advance(&supervisor->triggers, &supervisor->site,
						 supervisor->stopping, now);

	return MIN(MIN(for_sessions, for_triggers), supervisor->watch.next_check);
}

bool supervisor_is_settled(const struct supervisor *supervisor)
{
	array_for_each(session, &supervisor->site.sessions)
		if ((*session)->supervision.state == SESSION_STARTING ||
		    (*session)->supervision.state == SESSION_STOPPING)
			return false;
	return true;
}

void supervisor_free(struct supervisor *supervisor)
{
	site_free(&supervisor->site);
	triggers_free(&supervisor->triggers);
}
