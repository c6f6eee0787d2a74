/* The keys of [trigger-NAME]. */
#pragma once

#include "config/keys.h"
#include "settings/condition.h"

#define TRIGGER_PREFIX "trigger-"

enum {
	TRIGGER_NAME_SIZE = 100,
	TRIGGER_LIMIT = 64,
};

struct trigger_rule {
	char name[TRIGGER_NAME_SIZE];
	unsigned line; /* of its first header */
	char when[INI_VALUE_SIZE];
	struct condition condition;
	char cgroup[INI_VALUE_SIZE];
	char filter[INI_VALUE_SIZE];
	char signal[INI_VALUE_SIZE];
	int64_t before_ns;
	int64_t after_ns;
	int64_t cooldown_ns;
	uint64_t quota;
	uint64_t frequency; /* 0 leaves it to the daemon */
};

/* Whether it is safe in a path and as a word. */
bool trigger_name_is_valid(const char *name);

/* A rule with the defaults. */
int trigger_rule_begin(struct trigger_rule *rule, const char *name, struct hc_error *error);

extern const struct config_key trigger_keys[];

/* Checks what depends on more than one key. */
int trigger_rule_finish(const struct trigger_rule *rule, struct hc_error *error);

/* Takes the next session's name, in lower case, off what is left of `signal`. False at the end. */
bool trigger_rule_next_session(const char **rest, char name[INI_VALUE_SIZE]);
