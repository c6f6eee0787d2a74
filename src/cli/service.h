/*
 * The process of a service (settings/service.h). Its hidden command is one line:
 *
 *	return service_main(&fleet_service, ship, argc, argv);
 *
 * The daemon counts it as started at its first service_wait(), so bind sockets and read secrets
 * before that: a failure then reaches whoever ran `daemon start` or `daemon reload`.
 */
#pragma once

#include "process/commands.h"
#include "settings/service.h"

struct service_process {
	const char *base;
	struct service_settings settings;
	struct commands commands;
};

/*
 * Runs in the session's directory, with SIGPIPE ignored and few privileges (process/privileges.h),
 * until service_wait() returns false.
 */
typedef int service_body(struct service_process *process, struct hc_error *error);

/* Returns the exit status. */
int service_main(const struct service *service, service_body *body, int argc, char **argv);

/* Answers the daemon for `timeout_ms`. False once it is time to stop. */
bool service_wait(struct service_process *process, int timeout_ms);
