/*
 * A service is a process that the daemon keeps beside the recorders, so that neither its libraries
 * nor its stalls can touch them. It is supervised as a session is, and is shown by `status`, but is
 * no part of perf's list. Its keys reach it as KEY=VALUE arguments; cli/service.h is that side.
 */
#pragma once

#include "config/keys.h"

enum {
	SERVICE_LIMIT = 2,
	SERVICE_KEY_LIMIT = 8,
};

/* By the index of each key. "" where the config has none. */
struct service_settings {
	char values[SERVICE_KEY_LIMIT][INI_VALUE_SIZE];
};

/* A value is shown by `status` and in the log, so a secret must be the name of a file. */
#define SERVICE_KEY(index, name, read) \
	[index] = { name, offsetof(struct service_settings, values[index]), read, value_write_text }

struct service {
	const char *name;                              /* of its session */
	const char *command;                           /* the hidden command that is its process */
	const char *section;                           /* of the config */
	struct config_key keys[SERVICE_KEY_LIMIT + 1]; /* it runs only if the first is set */
	/* Checks the keys against each other, if the first is set. May be NULL. */
	int (*check)(const struct service_settings *settings, struct hc_error *error);
};
