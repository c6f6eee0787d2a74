/* What only a running daemon knows of itself. It travels as JSON, so the versions may differ. */
#pragma once

#include "daemon/supervisor.h"
#include "process/cost.h"

/* The daemon, or one of its sessions. */
struct process_status {
	const char *name;
	const char *state;  /* starting, running, stopping, failed or ended */
	const char *reason; /* why it last went down, or "" */
	const char *run;
	bool is_service;
	int64_t pid;    /* 0 while it is down */
	int64_t age_ns; /* since it started, or went down */
	int64_t restarts;
	struct cost cost;
};

/* Strings are never NULL, and live until daemon_status_free(). */
struct daemon_status {
	struct process_status daemon;
	ARRAY(struct process_status) sessions;
	const char *config;    /* its path, or "" */
	const char *rejection; /* why the config on disk is not in force, or "" */
	int64_t max_size;      /* both are 0 when history is off */
	int64_t max_age_ns;
	double cpu_budget; /* where 1 is a whole CPU; 0 if an older daemon has none */
	struct unwritten unwritten;
	const char *write_failure; /* why history is not being written, or "" */
	struct json_object *document;
};

/* The daemon's side. */
void daemon_status_put(const struct supervisor *supervisor, struct buffer *text);

/* The client's side: fills in a zeroed struct, or fails as client_ask() does. */
int daemon_status_fetch(struct daemon_status *status, const char *base, struct hc_error *error);
void daemon_status_free(struct daemon_status *status);
