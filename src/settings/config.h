/* What a config means. A config that loads has been checked in full, `run` lines included. */
#pragma once

#include "base/array.h"
#include "settings/base_path.h"
#include "settings/history_settings.h"
#include "settings/monitor_settings.h"
#include "settings/service.h"
#include "settings/sharing.h"
#include "settings/trigger_rule.h"

enum {
	SESSION_NAME_SIZE = 100,
	SESSION_LIMIT = 128,
	RUN_SIZE = 3 * INI_VALUE_SIZE,
};

/* One session, as the config wants it. */
struct plan {
	char name[SESSION_NAME_SIZE];
	bool is_history;
	const struct service *service; /* NULL for one that records */
	char run[RUN_SIZE];            /* as it is listed */
	char words[RUN_SIZE];          /* the same as arguments, each followed by a NUL */
	size_t words_size;
	unsigned line; /* of its `run`, or else of its first header */
};

/* Whether it is a [session-NAME], which runs `record`. */
static inline bool plan_is_record(const struct plan *plan)
{
	return !plan->is_history && !plan->service;
}

struct config {
	char base[PATH_MAX]; /* "" if it is not set */
	gid_t group;         /* or NO_GROUP */
	ARRAY(struct plan)
	sessions; /* in order of first appearance, history among them; then services */
	struct history_settings history;
	monitor_rules monitors;
	ARRAY(struct trigger_rule) triggers;
	struct buffer warnings; /* each followed by a NUL */
};

#define AUTO_CONFIG CLEANUP(config_free)

/*
 * Reads the file at `path` into a zeroed config; "" stands for no file, and gives history of the
 * whole host. After a failure the config holds the warnings so far, and must still be freed.
 */
int config_load(struct config *config, const char *path, struct hc_error *error);

/* The same for text. `path` is for messages. */
int config_parse(struct config *config, const char *path, const char *text, size_t size,
		 struct hc_error *error);

void config_free(struct config *config);

/* The session of that name, or NULL. */
struct plan *config_find(const struct config *config, const char *name);

struct trigger_rule *config_find_trigger(const struct config *config, const char *name);

/* The warning after `previous`, which is NULL for the first; NULL after the last. */
const char *config_next_warning(const struct config *config, const char *previous);

/* `command`, which ends with NULL, and then the plan's words. Free the array alone. */
char **plan_arguments(const struct plan *plan, const char *const *command, int *count);
