/*
 * A service is a process that the daemon keeps beside the recorders, so that neither its libraries
 * nor its stalls can touch them. It is supervised as a session is, and is shown by `status`, but is
 * no part of perf's list. Its keys reach it as KEY=VALUE arguments; see cli/service.h for that
 * side.
 */
#pragma once

#include "base/buffer.h"
#include "base/suggest.h"
#include "config/ini.h"

enum {
	SERVICE_LIMIT = 2,
	SERVICE_KEY_LIMIT = 8,
};

/* By the index of each key. "" where the config has none. */
struct service_settings {
	char values[SERVICE_KEY_LIMIT][INI_VALUE_SIZE];
};

/* A value is shown by `status` and in the log, so a secret must be the name of a file. */
struct service_key {
	const char *name;
	int (*check)(const char *value, struct hc_error *error); /* NULL takes any text */
};

struct service {
	const char *name;                           /* of its session */
	const char *command;                        /* the hidden command that is its process */
	const char *section;                        /* of the config */
	struct service_key keys[SERVICE_KEY_LIMIT]; /* it runs only if the first is set */
	/* Checks the keys against each other, if the first is set. May be NULL. */
	int (*check)(const struct service_settings *settings, struct hc_error *error);
};

/* Ends with NULL. */
extern const struct service *const services[SERVICE_LIMIT + 1];

/* Whether the service has that key. If not, each of its keys is offered to `suggestion`. */
bool service_knows(const struct service *service, const char *key, struct suggestion *suggestion);

/* Checks and keeps one value. */
int service_set(const struct service *service, struct service_settings *settings, const char *key,
		const char *value, struct hc_error *error);

/* Appends KEY=VALUE and a NUL for each key that is set. */
void service_put_words(const struct service *service, const struct service_settings *settings,
		       struct buffer *words);

/* The check for a key that names a file: a service's directory is not the config's. */
int service_check_path(const char *value, struct hc_error *error);
