/* Signals as a descriptor to poll. */
#pragma once

#include <signal.h>
#include <sys/signalfd.h>

#include "base/error.h"

/* A pointer to the set of those signals, which lives until the end of the block. */
#define SIGNALS(...) signals_fill(&(sigset_t){ 0 }, (const int[]){ __VA_ARGS__, 0 })

static inline sigset_t *signals_fill(sigset_t *set, const int *numbers)
{
	for (sigemptyset(set); *numbers; numbers++)
		sigaddset(set, *numbers);
	return set;
}

/* Blocks them, and returns a descriptor that reads them without waiting. `before` may be NULL. */
static inline int signals_catch(const sigset_t *set, sigset_t *before, struct hc_error *error)
{
	sigprocmask(SIG_BLOCK, set, before);

	int descriptor = signalfd(-1, set, SFD_NONBLOCK | SFD_CLOEXEC);

	return descriptor < 0 ? error_system(error, "cannot wait for signals") : descriptor;
}
