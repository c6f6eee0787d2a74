/* Starting a session's process so that it cannot outlive the daemon. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Runs `arguments` in `directory`, in a process group of its own, with an empty environment and
 * its output on `output`. When `*lifeline` is closed, as it is however the caller dies, the whole
 * group gets SIGTERM. Returns the pid.
 */
pid_t spawn(char *const *arguments, int directory, int output, int *lifeline,
	    struct hc_error *error);

/* The same, and no file that it writes can grow past `largest_file` bytes. */
pid_t spawn_bounded(char *const *arguments, int directory, int output, rlim_t largest_file,
		    int *lifeline, struct hc_error *error);
