/* The command that a recording runs. It is held before its exec until the events are ready. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct workload {
	const char *name;
	pid_t pid;   /* 0 if there is none, or once it has been reaped */
	int channel; /* to the held child, or -1 */
	int status;  /* as waitpid() gave it */
};

#define WORKLOAD_NONE ((struct workload){ .channel = -1 })

/* It will run with the signal mask `mask`; with `spare_output`, writing to our standard error. */
int workload_prepare(struct workload *workload, char **command, const sigset_t *mask,
		     bool spare_output, struct hc_error *error);

/* Lets it go, and waits until it has called exec. Does nothing if there is none. */
int workload_release(struct workload *workload, struct hc_error *error);

/* Reaps it, if it has just ended. */
bool workload_has_ended(struct workload *workload);

/* Sends it SIGTERM and waits for it, unless it has ended. */
void workload_stop(struct workload *workload);
