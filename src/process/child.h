/*
 * Running one of our own commands. The child leads a process group, has an empty environment, and
 * cannot outlive its parent: however that dies, the whole group gets SIGTERM.
 */
#pragma once

#include <signal.h>

#include "process/log.h"

struct child_options {
	char *const *arguments;
	int directory; /* or AT_FDCWD */
	int output;
	int errors;
	bool has_channel;      /* on its standard input, where process/control.h finds it */
	bool is_background;    /* it runs at nice 10, and leaves no core dump */
	uint64_t memory_bytes; /* 0 for no limit */
	uint64_t file_bytes;   /* likewise. A write past it fails, so the child can clean up */
};

/* With a `pid` of 0 there is none, and the other members mean nothing. */
struct child {
	pid_t pid;
	int channel; /* for process/message.h, or -1 */
	int death_pipe;
};

int child_start(struct child *child, const struct child_options *options, struct hc_error *error);

/* Never waits, and does not reap it. */
bool child_has_exited(const struct child *child, siginfo_t *status);

/* Whether only threads remain that no signal ends, as when a FUSE server does not answer. */
bool child_is_stuck(const struct child *child);

/*
 * Says how a child ended that logged to `output`. The code is 0 unless the child itself failed:
 * `record` passes on the exit status of its command.
 */
void child_explain_exit(const siginfo_t *status, const struct log *output, struct hc_error *reason);

/* Kills all that is left of its group, reaps it, and returns the CPU time that it took. */
int64_t child_reap(struct child *child, bool waits);

/* Sends its group SIGTERM, if there is a child, and forgets it. */
void child_release(struct child *child);
