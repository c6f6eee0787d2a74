/* Finding the config and the base, the directory that holds all that a daemon makes. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

#define DEFAULT_CONFIG "/etc/hindcast.conf"
#define DEFAULT_BASE "/var/lib/hindcast"

/* Files of the base that `[daemon] group` may use. */
#define SOCKET_NAME "control"
#define TRIGGER_STATE_FILE "triggers.json"

/* What the command line says about where the daemon is. */
struct place {
	const char *config;  /* --config, or NULL */
	const char *base;    /* --base, or NULL */
	bool as_perf;        /* use perf's lookup, which has no defaults */
	const char *resctrl; /* --resctrl, or NULL */
};

/* The absolute path of the config, with its symbolic links unresolved; "" if there is none. */
int place_find_config(const struct place *place, char path[PATH_MAX], struct hc_error *error);

/* The absolute path of the base, which need not exist. Faults elsewhere in the config pass. */
int place_find_base(const struct place *place, char path[PATH_MAX], struct hc_error *error);

/* The absolute path of --resctrl; "" without it. */
int place_find_resctrl(const struct place *place, char path[PATH_MAX], struct hc_error *error);

/* place_find_base() for a command that perf does not have. */
int base_locate(const char *config, const char *base, char path[PATH_MAX], struct hc_error *error);

/* Checks the value of `base =` and copies it into a char[PATH_MAX]. */
int base_parse(const char *value, void *path, struct hc_error *error);

/* The text of a config file. */
int config_file_read(const char *path, struct buffer *text, struct hc_error *error);
